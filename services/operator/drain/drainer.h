// Holds back the scale-in of a Deployment until the pods that it will remove are marked and idle.
// It makes no call between scale-ins, and a failure that lasts lets the scale-in go ahead.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "kedahttp/base/log.h"
#include "kedahttp/kube/client.h"
#include "operator/drain/drain_plan.h"
#include "operator/drain/interceptor_rounds.h"
#include "operator/drain/mark_finder.h"
#include "operator/drain/pod_costs.h"
#include "operator/model/autoscaler.h"
#include "operator/observe/context.h"
#include "operator/writes/write_queue.h"

namespace kedahttp::controller {

class Drainer {
 public:
  /// `on_change` gets a workload for which Allow() has another answer.
  Drainer(const Context& context, WriteGroup& writes, const kube::Client& client,
          std::function<void(const std::string& workload)> on_change);

  /// How far it may go now, towards a `wanted` above zero. Begins a drain if need be.
  ScaleInStep Allow(const std::string& workload, int32_t current, int32_t wanted);
  /// Our write of /scale has landed.
  void OnScaled(const std::string& workload, int32_t replicas);
  /// No scale-in is wanted, or no longer.
  void CallOff(const std::string& workload);
  /// We may have begun or ceased to lead.
  void Refresh();

 private:
  /// Each one's node, by its UID.
  using ReadyPods = std::map<std::string, std::string>;

  struct Drain {
    Drain(Drainer& owner, const std::string& ns, const std::string& deployment);

    /// Those whose routes go straight to the pods.
    std::set<std::string> services;
    /// As of the last round.
    ReadyPods ready;
    bool is_rolling_out = false;
    PodCosts costs;
    int32_t current = 0;
    /// Nothing once it is called off. Then only the marks are left to take back.
    std::optional<int32_t> wanted;
    /// Or made its last step.
    MonoTime began;
    MonoTime counted_at;
    DrainPlan plan;
    std::optional<ScaleInStep> allowed;
    /// Set from our write until the pods that it removes have left the Services.
    std::optional<MonoTime> scaled_at;
    bool is_unmarking = false;
  };

  /// Null if there are too many.
  Drain* FindOrBegin(const std::string& ns, const api::ScaleTargetRef& target);
  void AskInterceptors();
  void OnRound(const InterceptorRounds::Requests& requests);
  /// False once it has nothing left to do.
  bool Advance(Drain& drain, const InterceptorRounds::Requests& requests);
  void Plan(Drain& drain, const ReadyPods& ready,
            const std::map<std::string, int64_t>& requests) const;
  bool AwaitsRemoval(Drain& drain, const ReadyPods& ready) const;
  [[nodiscard]] ReadyPods FindReadyPods(const Drain& drain) const;
  ScaleInStep SkipDrain(int32_t wanted, const absl::Status& cause);

  const Context& context_;
  const kube::Client client_;
  WriteGroup::Tally& tally_;
  std::function<void(const std::string& workload)> on_change_;
  std::map<std::string, Drain> drains_;
  /// Made for the first drain.
  std::optional<InterceptorRounds> interceptors_;
  /// Set while we lead.
  std::optional<MarkFinder> old_marks_;
  bool runs_rounds_ = false;
  net::Timer next_round_;
  LogThrottle warnings_;
};

}  // namespace kedahttp::controller
