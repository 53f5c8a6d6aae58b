// Which workloads a HorizontalPodAutoscaler scales, so that mode builtin keeps off them.
#pragma once

#include <functional>
#include <string>

#include "kedahttp/base/text.h"
#include "kedahttp/kube/informer.h"
#include "operator/key_index.h"
#include "operator/write.h"

namespace kedahttp::controller {

class HpaWatcher {
 public:
  struct Callbacks {
    /// VerdictFor() may have changed for this api::WorkloadKey.
    std::function<void(const std::string& workload)> on_change;
    /// It may have for all.
    std::function<void()> on_state;
  };

  HpaWatcher(const kube::Client& client, const std::string& in_namespace, Callbacks callbacks);

  /// Without the right to list HPAs it finds none.
  [[nodiscard]] Verdict VerdictFor(const std::string& workload) const;

 private:
  void Store(const std::string& key, const Json& object);

  Callbacks callbacks_;
  /// From an HPA's key to its workload, and back.
  StringMap<std::string> targets_;
  KeyIndex targeting_;
  kube::Informer informer_;
};

}  // namespace kedahttp::controller
