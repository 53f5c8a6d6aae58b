#include "operator/builtin/scale_plan.h"

#include <utility>

namespace kedahttp::controller {
namespace {

// How long /scale's word beats a watch that says otherwise, and serves for a decision without one.
constexpr Duration kConfirmedFor = std::chrono::seconds(2);
constexpr Duration kUnwatchedRereadPeriod = std::chrono::minutes(5);
// Long enough for a standby to take over and give back what a dead leader owed.
constexpr Duration kGiveBackWithin = std::chrono::minutes(1);
constexpr Duration kStaleDemandPause = std::chrono::milliseconds(250);
// EndpointSlices and a workload's status come from different controllers, and either may lag.
constexpr Duration kEndpointsMayLag = std::chrono::seconds(15);
// A count that cannot be stored must not keep a workload awake for ever.
constexpr Duration kLongestWaitForCount = std::chrono::seconds(10);
// The API server's own limit on a request.
constexpr Duration kWriteMayLandWithin = std::chrono::minutes(1);

struct ScalePlanner {
  using Observed = ObservedReplicas::State;
  using Sizing = ScaleTerms::Sizing;

  /// False once there is nothing left to do, ever.
  bool Advance() {
    if (!state.original) state.original = facts.count_on_record;
    // What is on record stays owed.
    if (state.restore && !facts.count_on_record) {
      // The other scaler gives back what it can, and without records we may lack the right to.
      if (state.restore->must_read && facts.hpa == nullptr) return false;
      if (!state.original || now >= state.restore->since + kGiveBackWithin) return false;
      plan.RecheckBy(state.restore->since + kGiveBackWithin);
    }
    if (!facts.may_write) {
      StandBy();
      // A standby sees in its watch that the leader has given the count back.
      return !state.restore || facts.observed.state != Observed::kFound ||
             facts.observed.counts.replicas != state.original;
    }
    NoteOwnersZero();
    if (facts.writing || (!terms.policy && !state.restore)) return true;

    const Verdict& other = facts.other.verdict;
    if (!other.ok()) StandBy();
    const bool known = other.ok() && KnowsReplicas();
    FindOriginal(known);
    if (state.restore) {
      if (known) return GiveBack();
      return other.ok() ? !state.missing
                        : !other.problem || other.problem->reason != "OtherAutoscaler";
    }
    if (state.original) plan.steps.emplace_back(StoreRecord{*state.original});
    if (known) FollowDecision();
    return true;
  }

  void StandBy() {
    plan.steps.emplace_back(CancelCalls{});
    state.decider.StandBy();
    state.replicas.reset();
    state.confirmed_at.reset();
    state.sole_writer_from = MonoTime::max();
  }

  void NoteOwnersZero() {
    state.sole_writer_from = std::min(state.sole_writer_from, now + kWriteMayLandWithin);
    const bool found = facts.observed.state == Observed::kFound;
    const bool runs = found && facts.observed.counts.replicas > 0;
    if (!std::exchange(state.seen_running, runs) || runs || !found) return;
    if (std::exchange(state.asked_for_zero, false) || now < state.sole_writer_from) return;
    if (terms.keeps_zero) state.original = 0;
  }

  bool KnowsReplicas() {
    if (now < state.retry_at) {
      plan.RecheckBy(state.retry_at);
      return false;
    }
    state.watched = facts.observed.state != Observed::kUnwatched;
    switch (facts.observed.state) {
      case Observed::kStarting:
        return false;
      case Observed::kMissing:
        state.missing = true;
        state.replicas.reset();
        state.confirmed_at.reset();
        // One that is made anew starts like one that was woken.
        if (terms.policy) state.decider.Decide(*terms.policy, {}, now);
        return false;
      case Observed::kFound:
        state.missing = false;
        if (state.confirmed_at && facts.observed.counts.replicas != state.replicas) break;
        state.confirmed_at.reset();
        state.replicas = facts.observed.counts.replicas;
        return true;
      case Observed::kUnwatched:
        if (facts.endpoints_pending) return false;
        break;
    }
    const Duration trusted_for = state.watched ? kConfirmedFor : kUnwatchedRereadPeriod;
    if (IsConfirmedWithin(trusted_for)) {
      plan.RecheckBy(*state.confirmed_at + trusted_for);
      return true;
    }
    // A wake waits for no read.
    if (state.replicas == 0 && state.decider.active() && facts.knows_path) return true;
    Read();
    return false;
  }

  [[nodiscard]] bool IsConfirmedWithin(Duration period) const {
    return state.confirmed_at && now < *state.confirmed_at + period;
  }

  void FindOriginal(bool knows_replicas) {
    if (!state.original) state.original = facts.other.original_replicas;
    if (!knows_replicas) return;
    if (!state.original) state.original = state.replicas;
    if (terms.keeps_zero && state.original == 0) {
      state.original = state.replicas;
    } else if (facts.hpa != nullptr) {
      // An HPA never raises a count of zero, so that is never what such a workload is owed.
      if (state.original == 0) state.original = facts.hpa->min;
    } else if (terms.sizing == Sizing::kOwn) {
      // Nothing tells us how many members a database needs, so whoever sets a count is right.
      if (state.replicas == 0 || state.replicas == OwnSize()) {
        state.count_from_load = false;
      } else if (!state.count_from_load) {
        state.original = state.replicas;
      }
    }
  }

  [[nodiscard]] std::optional<int32_t> OwnSize() const {
    if (facts.hpa != nullptr) return facts.hpa->Allow(*state.replicas, 1);
    if (terms.sizing == Sizing::kLoad) return std::nullopt;
    if (terms.sizing == Sizing::kFrozen && state.replicas > 0) return state.replicas;
    return std::max(*state.original, 1);
  }

  void FollowDecision() {
    using scaling::ReplicaReason;
    const int32_t current = *state.replicas;
    const scaling::ReplicaDecision decision = state.decider.Decide(
        *terms.policy,
        {current, state.watched ? facts.observed.counts.ready : facts.ready_endpoints}, now,
        {.own_size = OwnSize(),
         .wake = facts.wake_cause && (current > 0 || !facts.awaits_dependency),
         .keep_awake = facts.keep_awake,
         .never_zero = facts.hpa != nullptr && facts.hpa->min == 0,
         .unknown_max = terms.unknown_max});
    if (terms.keeps_zero && state.original == 0) {
      state.idle = plan.settled = true;
      return state.problem.reset();
    }
    if (decision.recheck_at) plan.RecheckBy(*decision.recheck_at);
    state.idle = decision.idle;
    if (IsCountStored()) state.sleep_waits_since.reset();
    plan.settled = decision.replicas == current;
    if (plan.settled) return state.problem.reset();

    if (decision.replicas < current && !decision.IsOrdered() &&
        decision.reason != ReplicaReason::kOwnSize) {
      if (decision.replicas == 0 && !IsPreparedForSleep()) return;
      if (!facts.demand_is_fresh) return plan.RecheckBy(now + kStaleDemandPause);
      if (decision.replicas == 0 && facts.may_sleep && !facts.may_sleep()) return;
    }
    WriteScale write{
        decision.replicas,
        ExplainDecision(decision, *terms.policy, current,
                        facts.demand != nullptr ? *facts.demand : Demand(),
                        facts.wake_cause.value_or("")),
        decision.reason == ReplicaReason::kWake || decision.reason == ReplicaReason::kNeeded};
    if (decision.reason == ReplicaReason::kSleep && facts.learned != nullptr &&
        facts.learned->period == terms.policy->scaledown_period) {
      write.why.cause += ", its learned idle period: " + facts.learned->reason;
    }
    if (decision.replicas > 0 && decision.replicas < current && facts.allow_scale_in &&
        decision.reason != ReplicaReason::kPaused) {
      const ScaleInStep step = facts.allow_scale_in(current, decision.replicas);
      if (step.replicas == current) return;
      write.replicas = step.replicas;
      if (!step.note.empty()) write.why.cause += "; " + step.note;
    }
    Change(std::move(write));
  }

  // At zero, only the records know its count.
  [[nodiscard]] bool IsCountStored() const {
    return (terms.sizing != Sizing::kOwn || terms.count_in_status == state.original) &&
           (!facts.has_records || state.original == 0 || facts.count_on_record == state.original);
  }

  /// The steps that must be complete before a scale to zero are.
  bool IsPreparedForSleep() {
    if (IsCountStored()) return true;
    if (!state.sleep_waits_since) state.sleep_waits_since = now;
    if (now >= *state.sleep_waits_since + kLongestWaitForCount) return true;
    plan.RecheckBy(*state.sleep_waits_since + kLongestWaitForCount);
    return false;
  }

  bool GiveBack() {
    const bool must_read = std::exchange(state.restore->must_read, false);
    if (must_read) plan.steps.emplace_back(ReadScale{});
    if (must_read || facts.reading) return true;
    int32_t owed = std::max(*state.original, state.restore->may_lower ? 0 : *state.replicas);
    if (facts.hpa != nullptr) owed = facts.hpa->Allow(*state.replicas, owed);
    // Until the watch shows our write, a new route would take the old count for the original.
    if (state.replicas == owed) return state.watched && state.confirmed_at.has_value();
    Change({owed, {"Restored", "no route scales it any more"}});
    return true;
  }

  void Read() {
    if (!facts.reading) plan.steps.emplace_back(ReadScale{});
  }

  void Change(WriteScale write) {
    if (!write.is_wake && !state.watched && !IsConfirmedWithin(kConfirmedFor)) return Read();
    state.asked_for_zero = state.asked_for_zero || write.replicas == 0;
    plan.steps.emplace_back(std::move(write));
  }

  void Report() {
    plan.report = {.verdict = CurrentVerdict(),
                   .original_replicas = state.original,
                   .replicas = state.replicas};
    if (facts.hpa != nullptr && state.replicas) {
      plan.report.notes.push_back(fmt::format(
          "HorizontalPodAutoscaler {} sets its replicas while it is awake", facts.hpa->name));
    }
    plan.activity = CurrentActivity();

    const StringMap<MonoTime> before = std::exchange(state.missing_pods_since, {});
    if (state.replicas.value_or(0) == 0 || facts.observed.counts.ready.value_or(0) == 0) return;
    for (const std::string& service : facts.services_without_endpoints) {
      const MonoTime since = before.contains(service) ? before.at(service) : now;
      state.missing_pods_since.emplace(service, since);
      if (now >= since + kEndpointsMayLag) {
        plan.report.services_missing_pods.insert(service);
      } else {
        plan.RecheckBy(since + kEndpointsMayLag);
      }
    }
  }

  [[nodiscard]] Verdict CurrentVerdict() const {
    if (!terms.policy) return {};
    if (!facts.other.verdict.ok()) return facts.other.verdict;
    if (state.problem && (!state.missing || !state.watched)) return {.problem = state.problem};
    if (state.missing) {
      // Reason WorkloadNotFound (Ready=False): The workload does not exist in the route's
      // namespace. Correct `scaleTargetRef`.
      return Verdict::Failed("WorkloadNotFound",
                             fmt::format("scaleTargetRef: {} {} does not exist",
                                         terms.target.Kind(), Quote(terms.target.name)));
    }
    if (!state.replicas) return Verdict::Pending();
    if (!state.decider.start().failed()) return {};
    return Verdict::Failed(
        "StartupDeadlineExceeded",
        fmt::format("at its last start, {} had no ready pod within {}", terms.Describe(),
                    FormatDuration(terms.policy->startup_deadline)));
  }

  [[nodiscard]] Activity CurrentActivity() const {
    if (!terms.policy) return Activity::kAsleep;
    if (!state.replicas) {
      if (plan.report.verdict.pending) return Activity::kUnknown;
      // It may run although we cannot scale it, as under another autoscaler.
      if (facts.observed.state == Observed::kFound) {
        return facts.observed.counts.replicas > 0 ? Activity::kAwakeUnused : Activity::kAsleep;
      }
      return facts.observed.state == Observed::kMissing || state.missing ? Activity::kAsleep
                                                                         : Activity::kUnknown;
    }
    if (state.idle && facts.has_own_reason && (state.replicas > 0 || facts.wake_cause)) {
      return Activity::kAwakeUnused;
    }
    if (state.idle) return state.replicas > 0 ? Activity::kAboutToSleep : Activity::kAsleep;
    if (facts.demand == nullptr) return Activity::kUnknown;
    return state.decider.active() ? Activity::kActive : Activity::kAwakeUnused;
  }

  const ScaleTerms& terms;
  const ScaleFacts& facts;
  ScaleState& state;
  MonoTime now;
  ScalePlan plan;
};

}  // namespace

ScalePlan PlanScale(const ScaleTerms& terms, const ScaleFacts& facts, ScaleState& state,
                    MonoTime now) {
  ScalePlanner planner{terms, facts, state, now};
  planner.plan.finished = !planner.Advance();
  if (planner.plan.finished && facts.may_write) planner.plan.steps.emplace_back(StoreRecord{0});
  planner.Report();
  return std::move(planner.plan);
}

}  // namespace kedahttp::controller
