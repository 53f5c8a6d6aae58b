#include "kedahttp/scaling/replicas.h"

#include <algorithm>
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

int32_t ReplicasFor(double mean, int32_t current) {
  if (std::abs(mean / current - 1) <= ReplicaDecider::kTolerance + 1e-9) return current;
  return static_cast<int32_t>(std::ceil(std::max(0.0, mean - kRoundingSlack)));
}

void RecheckBy(ReplicaDecision& decision, std::optional<MonoTime> time, MonoTime now) {
  if (!time || *time <= now) return;
  decision.recheck_at = std::min(decision.recheck_at.value_or(*time), *time);
}

}  // namespace

int32_t ReplicaPolicy::AwakeMinimum() const { return std::min(std::max(min, 1), max); }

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
  if (is_number) wanted_.Set(std::min(demand.wanted, kMostWanted), now, policy.stable_window);
  idle_since_ = now - std::clamp(demand.idle, Duration::zero(), kLongestPeriod);
  if (std::exchange(active_, demand.active) || demand.active) unserved_request_ = idle_since_;
  if (!demand.complete || !is_number) {
    complete_since_.reset();
  } else if (!complete_since_) {
    complete_since_ = now;
  }
}

void ReplicaDecider::LoseDemand() {
  wanted_.Clear();
  active_ = false;
  complete_since_.reset();
}

ReplicaDecision ReplicaDecider::Decide(const ReplicaPolicy& policy, const ReplicaCounts& counts,
                                       MonoTime now) {
  start_.Observe(counts, policy.startup_deadline, now);
  const int32_t current = counts.replicas;
  if (current == 0) {
    overloaded_ = false;
    panic_until_.reset();
    const bool is_due =
        active_ || (unserved_request_ && now < After(*unserved_request_, policy.scaledown_period));
    if (is_due && policy.max > 0) return {policy.AwakeMinimum(), ReplicaReason::kWake};
  }
  unserved_request_.reset();
  if (current < policy.min) return {policy.min, ReplicaReason::kBelowMinimum};
  if (current == 0) return {};

  const std::optional<MonoTime> sleep_time = SleepTime(policy);
  if (sleep_time && now >= *sleep_time) {
    return {0, start_.failed() ? ReplicaReason::kStartFailed : ReplicaReason::kSleep};
  }
  if (current > policy.max && complete_since_) return {policy.max, ReplicaReason::kAboveMaximum};

  ReplicaDecision decision = FollowLoad(policy, counts, now);
  RecheckBy(decision, sleep_time, now);
  RecheckBy(decision, start_.gives_up_at(), now);
  return decision;
}

std::optional<MonoTime> ReplicaDecider::SleepTime(const ReplicaPolicy& policy) const {
  if (policy.min > 0 || active_ || !complete_since_ || start_.gives_up_at()) return std::nullopt;
  const MonoTime idle_since = std::max(idle_since_, start_.ready_at().value_or(idle_since_));
  const MonoTime time = After(idle_since, policy.scaledown_period);
  return std::max(time, policy.no_sleep_before.value_or(time));
}

ReplicaDecision ReplicaDecider::FollowLoad(const ReplicaPolicy& policy, const ReplicaCounts& counts,
                                           MonoTime now) {
  const int32_t current = counts.replicas;
  const double stable_mean = wanted_.Over(policy.stable_window, now);
  const double panic_mean = wanted_.Over(policy.panic_window, now);
  const int32_t stable = ReplicasFor(stable_mean, current);
  const int32_t panic = ReplicasFor(panic_mean, current);

  // An overload that was there at the last decision has lasted until this one.
  const bool overloaded = panic / 2 >= std::max(counts.ready.value_or(current), 1);
  if (std::exchange(overloaded_, overloaded) || overloaded) {
    panic_until_ = After(now, policy.stable_window);
  } else if (panic_until_ && now >= *panic_until_) {
    panic_until_.reset();
  }
  std::optional<MonoTime> window_full_at;
  if (complete_since_) window_full_at = After(*complete_since_, policy.stable_window);

  ReplicaDecision decision{current, ReplicaReason::kStableLoad, stable_mean};
  if (panic_until_ && panic > std::max(stable, current)) {
    decision = {panic, ReplicaReason::kPanicLoad, panic_mean};
  } else if (stable > current) {
    decision.replicas = stable;
  } else if (!panic_until_ && window_full_at && now >= *window_full_at) {
    // Load that is rising again would only undo the step.
    decision.replicas = std::min(current, std::max(stable, panic));
  }
  decision.replicas =
      std::max(std::min(decision.replicas, std::max(policy.max, current)), policy.AwakeMinimum());
  if (decision.replicas == current) decision.reason = ReplicaReason::kUnchanged;

  if (!wanted_.IsSettled(policy.stable_window, now)) RecheckBy(decision, now + kRecheckPeriod, now);
  if (!overloaded) RecheckBy(decision, panic_until_, now);
  if (current > policy.AwakeMinimum()) RecheckBy(decision, window_full_at, now);
  return decision;
}

}  // namespace kedahttp::scaling
