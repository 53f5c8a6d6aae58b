// The annotation pod-deletion-cost on the pods of one Deployment: reads it, and keeps our marks.
#pragma once

#include <chrono>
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
  static constexpr int kMostRetries = 10;
  static constexpr Duration kRetryPause = std::chrono::seconds(2);

  struct Pod {
    std::string name;
    std::string version;
    std::string template_hash;
    std::optional<int32_t> own_cost;
    bool marked = false;
  };

  PodCosts(const kube::Client& client, WriteGroup::Tally& tally, const Clock& clock, std::string ns,
           std::string deployment);

  /// Begins the next calls towards just these pods being marked, unless some are under way.
  void Mark(const std::set<std::string>& uids);
  /// The next Mark() begins with that.
  void Relist() { list_ = ListState::kStale; }
  /// So that Mark() tries again.
  void ForgetFailure();
  [[nodiscard]] bool stale() const { return list_ != ListState::kCurrent; }
  /// Since when just these are marked.
  [[nodiscard]] std::optional<MonoTime> MarkedSince(const std::set<std::string>& uids) const;

  /// By UID, without those that are terminating or only share its labels.
  [[nodiscard]] const std::map<std::string, Pod>& pods() const { return pods_; }
  /// A refusal, or a fault that outlasted the retries. No call follows it.
  [[nodiscard]] const absl::Status& failure() const { return failure_; }

 private:
  /// kStale: the pods have changed since the last list began.
  enum class ListState { kStale, kListing, kCurrent };

  void Send(kube::Request request, kube::Client::Callback on_done);
  void List(const std::string& selector);
  void Patch(const std::string& uid, const Pod& pod);
  void Store(const Json& metadata);
  void NoteFailure(const absl::Status& failure);

  const kube::Client& client_;
  WriteGroup::Tally& tally_;
  const Clock& clock_;
  const std::string ns_;
  const std::string deployment_;
  std::map<std::string, Pod> pods_;
  ListState list_ = ListState::kStale;
  /// Since the marks were last as wanted.
  int retries_ = 0;
  MonoTime retry_at_;
  MonoTime changed_at_;
  absl::Status failure_;
  int calls_under_way_ = 0;
  net::CallGroup calls_;
};

}  // namespace kedahttp::controller
