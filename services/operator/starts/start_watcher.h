// Follows the starts of workloads in both modes: keeps a StartJudge for each, and fetches the cause
// of a start that fails. Only the leader does.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "kedahttp/kube/client.h"
#include "kedahttp/kube/rate_limiter.h"
#include "operator/observe/context.h"
#include "operator/starts/start_judge.h"

namespace kedahttp::controller {

class StartWatcher {
 public:
  /// `on_report` gets an api::WorkloadKey whose routes may have other facts.
  StartWatcher(const Context& context, const kube::Client& client,
               std::function<void(const std::string& workload)> on_report);

  /// Its routes have changed, or the last has gone.
  void OnWorkload(const Workload& workload) { Step(workload.key); }
  void OnReplicas(const std::string& key) { StepAndReport(key); }
  void OnDemand(const std::string& key);
  /// Leadership may have changed.
  void Refresh();
  /// Takes note of the route's latest status.
  void OnStatus(const api::Route& route) { Step(api::WorkloadKey(route).value_or("")); }

  /// For a route in effect, and the workload that it scales.
  [[nodiscard]] StartFacts FactsFor(const api::Route& route, const Workload& workload) const;
  /// As StartJudge's, for the workload with this key.
  void AmendForDependents(const std::string& key, Verdict& verdict) const;

 private:
  struct Followed {
    explicit Followed(net::Loop& loop) : timer(loop) {}

    StartJudge judge;
    net::Timer timer;
    net::Call inquiry;
    net::Call check;
    /// When the check that is due may be made.
    std::optional<WallTime> turn;
    /// The one that gave that turn.
    kube::RateLimiter* limiter = nullptr;
  };

  /// False for a workload that is not followed.
  bool Step(const std::string& key);
  [[nodiscard]] std::optional<WallTime> AwakeUntil(const api::Route& route,
                                                   const Workload& workload) const;
  /// Keeps `given_up_`, and tells the workload's dependents of a change.
  void NoteGivenUp(const std::string& key, bool given_up);
  void AddBrokenParts(const api::Route& route, const Workload& workload, StartFacts& facts) const;
  [[nodiscard]] bool IsWaitedFor(const std::string& key) const;
  [[nodiscard]] bool IsStarting(const std::string& key) const;
  [[nodiscard]] FaultCheck::Others OthersOf(const Workload& workload) const;
  void StepAndReport(const std::string& key);
  void Inquire(const Workload& workload, Followed& followed);
  void Check(const Workload& workload, Followed& followed);
  void CheckEvents(const std::string& key, const Json& pod, const Fault& fault, Followed& followed);
  void EndCheck(const std::string& key, Followed& followed, FaultCheck check);
  /// Reads the workload and then its pods, through `call`. The first is null if it cannot be read.
  void Read(const Workload& workload, net::Call& call,
            const std::function<void(const Json&, const absl::StatusOr<Json>& pods)>& on_done);

  const Context& context_;
  kube::Client client_;
  std::function<void(const std::string& workload)> on_report_;
  StringMap<Followed> followed_;
  /// The keys of those whose judge says that they cannot start.
  std::set<std::string> given_up_;
  /// Of checks for a fault, for all workloads together.
  kube::RateLimiter checks_{2, 10};
  /// Apart for those that are given up, which requests have checked often.
  kube::RateLimiter rechecks_{5, 10};
};

}  // namespace kedahttp::controller
