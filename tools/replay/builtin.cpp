#include "kedahttp/scaling/replicas.h"
#include "replay/autoscalers.h"
#include "replay/polled_route.h"

namespace kedahttp::replay {
namespace {

class Builtin : public Autoscaler {
 public:
  explicit Builtin(const Tuning& tuning)
      : target_(tuning.target),
        route_(tuning.tick),
        policy_{.max = tuning.max, .scaledown_period = tuning.idle} {}

  scaling::TimedCount Decide(const queue::Counter& counter, const scaling::ReplicaCounts& pods,
                             MonoTime now) override {
    if (route_.Read(counter, now)) decider_.Observe(DemandAt(now), policy_, now);
    const scaling::ReplicaDecision decision = decider_.Decide(policy_, pods, now);
    return {decision.replicas, Sooner(decision.recheck_at, route_.next_poll())};
  }

 private:
  /// What the scaler's stream would tell the operator.
  [[nodiscard]] scaling::ReplicaDemand DemandAt(MonoTime now) const {
    const scaling::Demand& demand = route_.meter().demand();
    return {.wanted = demand.LowerBound() / target_,
            .active = demand.active,
            .idle = now - demand.idle_since.value_or(now),
            .last_request = demand.last_request};
  }

  double target_;
  PolledRoute route_;
  scaling::ReplicaPolicy policy_;
  scaling::ReplicaDecider decider_;
};

}  // namespace

std::unique_ptr<Autoscaler> MakeBuiltin(const Tuning& tuning) {
  return std::make_unique<Builtin>(tuning);
}

}  // namespace kedahttp::replay
