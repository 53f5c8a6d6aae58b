#include "kedahttp/scaling/idle_learner.h"
#include "kedahttp/scaling/replicas.h"
#include "replay/autoscalers.h"
#include "replay/polled_route.h"

namespace kedahttp::replay {
namespace {

class Builtin : public Autoscaler {
 public:
  explicit Builtin(const Tuning& tuning)
      : tells_backlog_(tuning.tells_backlog),
        route_(tuning),
        policy_{.max = tuning.max, .scaledown_period = tuning.idle} {
    decider_.Observe(DemandAt(MonoTime()), policy_, MonoTime());
  }

  scaling::TimedCount Decide(const queue::Counter& counter, const scaling::ReplicaCounts& pods,
                             MonoTime now) override {
    if (route_.Read(counter, now)) decider_.Observe(DemandAt(now), policy_, now);
    const std::optional<MonoTime> advise_at = learner_ ? Advise(now) : std::nullopt;
    const scaling::ReplicaDecision decision = decider_.Decide(policy_, pods, now, constraints_);
    return {decision.replicas, Sooner(Sooner(decision.recheck_at, advise_at), route_.next_poll())};
  }

  void LearnIdlePeriod(Duration start_time) {
    learner_.emplace(api::IdleBounds());
    start_time_ = start_time;
  }

 private:
  /// As the operator's IdlePeriods. Returns when it is due again.
  std::optional<MonoTime> Advise(MonoTime now) {
    const auto wall = [](MonoTime time) { return WallTime(time.time_since_epoch()); };
    const scaling::Demand& demand = route_.meter().demand();
    learner_->Observe(
        demand.active && !demand.idle_since,
        demand.last_request ? std::optional(wall(*demand.last_request)) : std::nullopt, wall(now));
    const scaling::IdleAdvice advice = learner_->Advise(start_time_, wall(now));
    policy_.scaledown_period = advice.period;
    constraints_.wake = advice.wakes;
    if (!advice.recheck_at) return std::nullopt;
    return MonoTime(advice.recheck_at->time_since_epoch());
  }

  /// What the scaler's stream would tell the operator.
  [[nodiscard]] scaling::ReplicaDemand DemandAt(MonoTime now) const {
    const scaling::Demand& demand = route_.meter().demand();
    return {.wanted = demand.LowerBound() / route_.share(),
            .active = demand.active,
            .idle = now - demand.idle_since.value_or(now),
            .last_request = demand.last_request,
            .requests =
                tells_backlog_ ? std::optional(*demand.requests / route_.share()) : std::nullopt};
  }

  bool tells_backlog_;
  PolledRoute route_;
  scaling::ReplicaPolicy policy_;
  scaling::ReplicaConstraints constraints_;
  scaling::ReplicaDecider decider_;
  std::optional<scaling::IdleLearner> learner_;
  Duration start_time_{};
};

}  // namespace

std::unique_ptr<Autoscaler> MakeBuiltin(const Tuning& tuning) {
  return std::make_unique<Builtin>(tuning);
}

std::unique_ptr<Autoscaler> MakeLearning(const Tuning& tuning, const PodModel& model) {
  auto builtin = std::make_unique<Builtin>(tuning);
  builtin->LearnIdlePeriod(model.start);
  return builtin;
}

}  // namespace kedahttp::replay
