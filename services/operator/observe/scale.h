// The subresource /scale, of any kind.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "kedahttp/api/spec.h"
#include "kedahttp/base/text.h"
#include "kedahttp/kube/client.h"
#include "kedahttp/kube/discovery.h"
#include "operator/model/scale_fields.h"

namespace kedahttp::controller {

kube::Request ScaleRequest(std::string path, int32_t replicas);
/// The same for a Deployment or StatefulSet, but refused unless it is still at zero.
kube::Request ScaleFromZeroRequest(std::string path, int32_t replicas);

/// The failure is that of a custom object which has no field for its replicas, as when its
/// controller leaves out a zero. Its /scale cannot be read then, but can be written.
bool LacksReplicas(const absl::Status& failure);

/// Reads a workload's count, and writes a higher one.
class ScaleRaiser {
 public:
  /// Takes nothing where LacksReplicas(). An answer that is no higher writes nothing.
  using Choose = std::function<int32_t(std::optional<int32_t> current)>;
  /// The count that was written, if any. kNotFound if there is no such /scale.
  using Done = std::function<void(absl::StatusOr<std::optional<int32_t>>)>;

  explicit ScaleRaiser(const kube::Client& client) : client_(client), discovery_(client) {}

  /// Replaces an earlier call for the same workload.
  void Raise(const std::string& ns, const api::ScaleTargetRef& target, Choose choose, Done done);
  [[nodiscard]] bool IsRaising(const std::string& workload) const {
    return calls_.contains(workload);
  }

 private:
  void ReadAndWrite(const std::string& workload, const std::string& path, const Choose& choose,
                    const Done& done);

  kube::Client client_;
  kube::Discovery discovery_;
  StringMap<net::Call> calls_;
};

}  // namespace kedahttp::controller
