#include "kedahttp/scaling/replicas.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace kedahttp::scaling {
namespace {

// Far above any real count, and small enough for sums and conversions to stay exact.
constexpr double kMostWanted = 1e6;
// A mean of 4.0000001 is four replicas, not five.
constexpr double kRoundingSlack = 1e-3;
constexpr Duration kLongestPeriod = std::chrono::hours(24 * 365 * 20);

MonoTime After(MonoTime time, Duration period) { return time + std::min(period, kLongestPeriod); }

int32_t RoundUp(double mean) {
  return static_cast<int32_t>(std::ceil(std::max(0.0, mean - kRoundingSlack)));
}

bool IsUsable(const RequestLoad& load) {
  return std::ranges::all_of(
      std::array{load.running, load.waiting, load.arriving, load.ending, load.guessed_seconds},
      [](double value) { return value >= 0 && value <= kMostWanted; });
}

int32_t ReplicasFor(double mean, int32_t current, const api::ScalingBehavior& behavior) {
  const auto& rules = mean > current ? behavior.up : behavior.down;
  const double tolerance =
      rules && rules->tolerance ? *rules->tolerance : ReplicaDecider::kTolerance;
  return std::abs(mean / current - 1) <= tolerance + 1e-9 ? current : RoundUp(mean);
}

std::optional<Duration> WindowOf(const std::optional<api::ScalingRules>& rules) {
  return rules ? rules->stabilization_window : std::nullopt;
}

void RecheckBy(ReplicaDecision& decision, std::optional<MonoTime> time, MonoTime now) {
  if (!time || *time <= now) return;
  decision.recheck_at = std::min(decision.recheck_at.value_or(*time), *time);
}

}  // namespace

int32_t ReplicaPolicy::AwakeMinimum() const { return std::min(std::max(min, 1), max); }

MonoTime ReplicaPolicy::SleepTime(MonoTime idle_since) const {
  const MonoTime time = After(idle_since, scaledown_period);
  return std::max(time, no_sleep_before.value_or(time));
}

void StartTracker::Observe(const ReplicaCounts& counts, Duration deadline, MonoTime now) {
  const bool has_ready = counts.ready.value_or(1) > 0;
  if (counts.replicas == 0) {
    phase_ = Phase::kAsleep;
    return;
  }
  if (has_ready) failed_ = false;
  if (!phase_ || phase_ == Phase::kAsleep) {
    phase_ = !phase_ && has_ready ? Phase::kRunning : Phase::kWoken;
    deadline_at_ = After(now, deadline);
  }
  if (phase_ == Phase::kWoken && now >= deadline_at_) phase_ = Phase::kRunning;
  if (phase_ == Phase::kWoken && !has_ready) phase_ = Phase::kStarting;
  if (phase_ != Phase::kStarting) return;
  if (has_ready) {
    phase_ = Phase::kRunning;
    ready_at_ = now;
  } else if (now >= deadline_at_) {
    phase_ = Phase::kRunning;
    failed_ = true;
  }
}

std::optional<MonoTime> StartTracker::gives_up_at() const {
  if (phase_ != Phase::kStarting) return std::nullopt;
  return deadline_at_;
}

void ReplicaDecider::Observe(const ReplicaDemand& demand, const ReplicaPolicy& policy,
                             MonoTime now) {
  const bool is_number = demand.wanted >= 0;  // False for NaN too.
  const double wanted = std::min(demand.wanted, kMostWanted);
  if (is_number && demand.requests && IsUsable(*demand.requests)) {
    requests_.Observe(*demand.requests, now);
    // The shares of several routes add up, so running requests count beside another source.
    const double others = std::min(demand.wanted_by_others, wanted);
    wanted_.Set(others > 0 ? std::max(others, wanted - requests_.queued()) : 0, now,
                policy.stable_window);
  } else if (is_number) {
    requests_.ForgetLoad();
    wanted_.Set(wanted, now, policy.stable_window);
  }
  fallback_ = std::max(demand.fallback_replicas, 0);
  fallback_alone_ = fallback_ > 0 && wanted <= fallback_;
  trigger_wants_.reset();
  if (is_number && demand.from_trigger) trigger_wants_ = wanted;
  idle_since_ = now - std::clamp(demand.idle, Duration::zero(), kLongestPeriod);
  active_ = demand.active;
  const bool wakes = demand.active && !demand.only_keeps_awake;
  if (std::exchange(wakes_, wakes) || wakes) unserved_request_ = idle_since_;
  if (demand.last_request > seen_awake_at_) {
    unserved_request_ = std::max(unserved_request_, demand.last_request);
  }
  if (!demand.complete || !is_number) {
    complete_since_.reset();
  } else if (!complete_since_) {
    complete_since_ = now;
  }
}

void ReplicaDecider::LoseDemand() {
  wanted_.Clear();
  requests_.ForgetLoad();
  fallback_ = 0;
  fallback_alone_ = false;
  trigger_wants_.reset();
  active_ = wakes_ = false;
  complete_since_.reset();
}

void ReplicaDecider::StandBy() {
  lowest_.Clear();
  highest_.Clear();
}

ReplicaDecision ReplicaDecider::Decide(const ReplicaPolicy& policy, const ReplicaCounts& counts,
                                       MonoTime now, const ReplicaConstraints& constraints) {
  const ReplicaOverrides& overrides = policy.overrides;
  const int32_t current = counts.replicas;
  start_.Observe(counts, policy.startup_deadline, now);
  requests_.ObservePods(current, counts.ready.value_or(current), now);
  limiter_.Observe(current, policy.behavior, now);
  if (std::exchange(forced_, overrides.force_active) || forced_) forced_until_ = now;

  ReplicaDecision decision{overrides.paused_replicas.value_or(current), ReplicaReason::kPaused};
  if (overrides.paused || overrides.paused_replicas) {
    StandBy();
  } else {
    decision = Propose(policy, counts, now, constraints);
    if (decision.replicas > current ? overrides.no_scale_out : overrides.no_scale_in) {
      decision.replicas = current;
    }
  }
  if (decision.replicas == 0) {
    decision.idle = true;
    if (constraints.never_zero) decision.replicas = current;
  } else if (constraints.own_size) {
    // One that only waits for its sleep is not worth resizing.
    decision.replicas = current > 0 && decision.idle ? current : *constraints.own_size;
    if (current > 0) decision.reason = ReplicaReason::kOwnSize;
  }
  if (decision.replicas == current) {
    decision.reason = ReplicaReason::kUnchanged;
    decision.limited = false;
  }
  if (decision.reason == ReplicaReason::kFallback && decision.replicas > current) jumped_at_ = now;
  return decision;
}

ReplicaDecision ReplicaDecider::Propose(const ReplicaPolicy& policy, const ReplicaCounts& counts,
                                        MonoTime now, const ReplicaConstraints& constraints) {
  const int32_t current = counts.replicas;
  if (current == 0) {
    overloaded_ = false;
    panic_until_.reset();
    StandBy();
    const bool is_due =
        wakes_ || (unserved_request_ && now < After(*unserved_request_, policy.scaledown_period));
    if (is_due && policy.max > 0) return Wake(policy, now);
    if (forced_) return {policy.AwakeMinimum(), ReplicaReason::kForcedWake};
  }
  unserved_request_.reset();
  if (current > 0) seen_awake_at_ = now;
  if (current < policy.min) return {policy.min, ReplicaReason::kBelowMinimum};
  if (current == 0) {
    return {.replicas = constraints.wake ? policy.AwakeMinimum() : 0,
            .reason = ReplicaReason::kNeeded,
            .idle = true};
  }

  // A maximum of 0 is an order to stop, also for one that has its own size.
  const bool is_capped = !constraints.unknown_max && (!constraints.own_size || policy.max == 0);
  const int32_t max = is_capped ? policy.max : std::max(policy.max, current);
  const std::optional<MonoTime> sleep_time = SleepTime(policy);
  const bool idle = sleep_time && now >= *sleep_time && max > 0;
  if (idle && !constraints.keep_awake && !constraints.wake) {
    return {0, start_.failed() ? ReplicaReason::kStartFailed : ReplicaReason::kSleep};
  }
  if (current > max) return {.replicas = max, .reason = ReplicaReason::kAboveMaximum, .idle = idle};

  ReplicaDecision decision = FollowLoad(policy, counts, now);
  decision.idle = idle;
  Bound(decision, policy, current, now);
  RecheckBy(decision, sleep_time, now);
  RecheckBy(decision, start_.gives_up_at(), now);
  return decision;
}

ReplicaDecision ReplicaDecider::Wake(const ReplicaPolicy& policy, MonoTime now) {
  ReplicaDecision decision{fallback_, ReplicaReason::kWake};
  if (trigger_wants_) {
    decision.mean = *trigger_wants_;
    decision.replicas = std::max(fallback_, RoundUp(*trigger_wants_));
    // The time asleep would pull the means down.
    wanted_.Clear();
    wanted_.Set(*trigger_wants_, now, policy.stable_window);
  }
  Bound(decision, policy, policy.AwakeMinimum(), now);
  if (decision.replicas > policy.AwakeMinimum()) jumped_at_ = now;
  return decision;
}

std::optional<MonoTime> ReplicaDecider::SleepTime(const ReplicaPolicy& policy) const {
  if (policy.min > 0 || active_ || forced_ || policy.overrides.no_scale_in || !complete_since_ ||
      start_.gives_up_at()) {
    return std::nullopt;
  }
  return policy.SleepTime(
      *std::max({std::optional(idle_since_), start_.ready_at(), forced_until_}));
}

ReplicaDecision ReplicaDecider::Weigh(ReplicaReason reason, Duration window,
                                      const LoadEstimate& estimate, MonoTime now) const {
  const double mean = wanted_.Over(window, now);
  if (estimate.replicas <= mean) return {.reason = reason, .mean = mean};
  return {.reason = reason, .mean = std::min(estimate.replicas, kMostWanted), .estimate = estimate};
}

ReplicaDecision ReplicaDecider::FollowLoad(const ReplicaPolicy& policy, const ReplicaCounts& counts,
                                           MonoTime now) {
  const int32_t current = counts.replicas;
  const auto proposal = [&](double mean) {
    // A fallback is a count, not a load, so the tolerance must not stop short of it.
    if (fallback_alone_ && RoundUp(mean) <= fallback_) return fallback_;
    return ReplicasFor(mean, current, policy.behavior);
  };
  const std::optional<Duration> up_window = WindowOf(policy.behavior.up);
  const std::optional<Duration> down_window = WindowOf(policy.behavior.down);
  ReplicaDecision up = Weigh(ReplicaReason::kStableLoad, policy.stable_window,
                             requests_.Lasting(policy.stable_window), now);
  ReplicaDecision burst = Weigh(ReplicaReason::kPanicLoad, policy.panic_window,
                                up_window || down_window ? requests_.Over(policy.panic_window)
                                                         : requests_.Recent(policy.panic_window),
                                now);
  const double stable_mean = up.mean;
  const int32_t panic = burst.replicas = proposal(burst.mean);
  up.replicas = proposal(stable_mean);
  ReplicaDecision down = up;
  // Load that is rising again would only undo the step.
  down.replicas = std::max(down.replicas, panic);

  // An overload that was there at the last decision has lasted until this one.
  const bool overloaded = panic / 2 >= std::max(counts.ready.value_or(current), 1);
  if (std::exchange(overloaded_, overloaded) || overloaded) {
    panic_until_ = After(now, policy.stable_window);
  } else if (panic_until_ && now >= *panic_until_) {
    panic_until_.reset();
  }
  if (overloaded) {
    panics_on_guess_ |= burst.estimate && burst.estimate->guessed_seconds;
  } else if (!panic_until_ || (panics_on_guess_ && requests_.HasCaughtUp())) {
    panic_until_.reset();
    panics_on_guess_ = false;
  }
  if (panic_until_ && panic > up.replicas) up = burst;

  const auto stabilize = [&](ProposalWindow& proposals, Duration window) {
    const int32_t bounded = std::min(panic, std::max(policy.max, current));
    const TimedCount count = proposals.Stabilize(bounded, current, window, now);
    return ReplicaDecision{count.replicas, ReplicaReason::kStabilizedLoad,
                           static_cast<double>(count.replicas), count.until};
  };
  if (up_window) up = stabilize(lowest_, *up_window);
  if (down_window) {
    down = stabilize(highest_, *down_window);
    // The stable mean remembers load for longer than a short window, and would undo its steps.
    up.replicas = std::min(up.replicas, down.replicas);
  }
  if (!up_window) lowest_.Clear();
  if (!down_window) highest_.Clear();

  std::optional<MonoTime> window_full_at;
  if (complete_since_) {
    window_full_at =
        After(*std::max(complete_since_, jumped_at_),
              std::max(down_window.value_or(policy.stable_window), policy.panic_window));
  }
  const bool may_fall = (down_window || !panic_until_) && window_full_at && now >= *window_full_at;

  ReplicaDecision decision{current, ReplicaReason::kUnchanged, stable_mean};
  if (up.replicas > current) {
    decision = up;
  } else if (may_fall && down.replicas < current) {
    decision = down;
  }
  if (fallback_ > 0 && decision.replicas <= fallback_) {
    decision = {fallback_, ReplicaReason::kFallback};
  }

  if (!wanted_.IsSettled(policy.stable_window, now)) RecheckBy(decision, now + kRecheckPeriod, now);
  RecheckBy(decision, requests_.changes_at(), now);
  if (!overloaded) RecheckBy(decision, panic_until_, now);
  if (current > policy.AwakeMinimum()) RecheckBy(decision, window_full_at, now);
  RecheckBy(decision, up.recheck_at, now);
  RecheckBy(decision, down.recheck_at, now);
  return decision;
}

void ReplicaDecider::Bound(ReplicaDecision& decision, const ReplicaPolicy& policy, int32_t current,
                           MonoTime now) const {
  decision.replicas = std::max(
      {std::min(decision.replicas, std::max(policy.max, current)), policy.AwakeMinimum(), 1});
  const auto& rules = decision.replicas > current ? policy.behavior.up : policy.behavior.down;
  if (!rules || decision.replicas == current) return;
  const TimedCount allowed = limiter_.Limit(*rules, current, decision.replicas, now);
  decision.limited = std::exchange(decision.replicas, allowed.replicas) != allowed.replicas;
  RecheckBy(decision, allowed.until, now);
}

}  // namespace kedahttp::scaling
