// The annotation pod-deletion-cost on the pods of one Deployment: reads it, and keeps our marks.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "kedahttp/base/status.h"
#include "kedahttp/kube/client.h"
#include "operator/writes/write_queue.h"

namespace kedahttp::controller {

class PodCosts {
 public:
  static constexpr const char* kAnnotation = "controller.kubernetes.io/pod-deletion-cost";
  /// By it we know our marks, also an earlier leader's. The admission policy allows no other.
  static constexpr const char* kMark = "-7411";

  struct Pod {
    std::string name;
    std::string version;
    std::optional<int32_t> own_cost;
    bool marked = false;
  };

  PodCosts(const kube::Client& client, WriteGroup::Tally& tally, const Clock& clock, std::string ns,
           std::string deployment);

  /// Begins the next calls towards just these pods being marked, unless some are under way.
  void Mark(const std::set<std::string>& uids);
  /// The next Mark() begins with that.
  void Relist() { stale_ = true; }
  [[nodiscard]] bool stale() const { return stale_; }
  /// Since when just these are marked.
  [[nodiscard]] std::optional<MonoTime> MarkedSince(const std::set<std::string>& uids) const;

  /// By UID, without those that are terminating.
  [[nodiscard]] const std::map<std::string, Pod>& pods() const { return pods_; }
  /// The first call that failed, other than by a race.
  [[nodiscard]] const absl::Status& failure() const { return failure_; }

 private:
  void Send(kube::Request request, kube::Client::Callback on_done);
  void List(const std::string& selector);
  void Patch(const std::string& uid, const Pod& pod);
  void Store(const Json& metadata);

  const kube::Client& client_;
  WriteGroup::Tally& tally_;
  const Clock& clock_;
  const std::string ns_;
  const std::string deployment_;
  std::map<std::string, Pod> pods_;
  /// The pods have yet to be listed, or have changed since.
  bool stale_ = true;
  MonoTime changed_at_;
  absl::Status failure_;
  int calls_under_way_ = 0;
  net::CallGroup calls_;
};

}  // namespace kedahttp::controller
