#include "operator/observe/idle_periods.h"

#include <algorithm>
#include <chrono>
#include <vector>

#include <fmt/format.h>

#include "kedahttp/api/sleep_order.h"
#include "kedahttp/scaling/workload_policy.h"
#include "kedahttp/status/stored.h"
#include "operator/observe/context.h"

namespace kedahttp::controller {
namespace {

constexpr const char* kIdleSource = "idle";
constexpr double kLongestStartSeconds = 3600;
// Timers do not follow a step of the wall clock.
constexpr Duration kLongestIdleTimer = std::chrono::hours(1);
// Each report of one request's end is off by its own time in transit.
constexpr Duration kRequestTimeJitter = std::chrono::milliseconds(250);

status::IdleHistory StoredHistoryOf(const Workload& workload, WallTime now) {
  status::IdleHistory latest;
  for (const auto& member : workload.members) {
    std::optional<status::Idle> idle = status::Stored::Read(member.second->status.stored, now).idle;
    if (idle && idle->history.last_request > latest.last_request) latest = std::move(idle->history);
  }
  return latest;
}

/// Of its last wake, if that has ended.
std::optional<Duration> StartTimeOf(const Workload& workload) {
  const api::Route& oldest = *workload.members.begin()->second;
  const Json::Array& steps = oldest.status.stored["lastWake"]["steps"].Items();
  if (steps.empty()) return std::nullopt;
  double seconds = 0;
  for (const Json& step : steps) seconds += step["seconds"].AsDouble().value_or(0);
  return FromSeconds(std::clamp(seconds, 0.0, kLongestStartSeconds));
}

bool WasSentToSleepSince(const Workload& workload, WallTime time, WallTime now) {
  return std::ranges::any_of(workload.members, [time, now](const auto& member) {
    const std::optional<WallTime> order = api::SleepOrderOf(*member.second);
    return order >= std::chrono::floor<std::chrono::seconds>(time) &&
           order < now + api::kSleepOrderValidFor;
  });
}

/// A reason that cannot wake it would still wake its dependencies, and change its status.
bool MayWakeFor(const Workload& workload, const scaling::ExpectedVisit& visit, WallTime now) {
  const auto terms = scaling::RouteTerms::Of(MembersOf(workload));
  return terms.scaling().Min() == 0 &&
         scaling::AllowsWake(terms.overrides(), terms.scaling().Max()) &&
         !(KeepsSize(workload) && workload.recorded_replicas == 0) && !ClosedUntil(workload, now) &&
         !WasSentToSleepSince(workload, visit.from, now);
}

}  // namespace

void IdlePeriods::Update(const std::string& workload) {
  const Workload* found = context_.workloads.Find(workload);
  const auto bounds = found != nullptr ? LearnedIdleOf(*found) : std::nullopt;
  if (!bounds) {
    if (entries_.erase(workload) > 0) context_.awake.Set(workload, kIdleSource, {});
    return;
  }
  const WallTime now = context_.clock.wall();
  if (!entries_.contains(workload)) {
    entries_.try_emplace(workload, scaling::IdleLearner(*bounds, StoredHistoryOf(*found, now)),
                         loop_);
  }
  Entry& entry = entries_.at(workload);
  entry.learner.SetBounds(*bounds);
  FeedDemand(workload, entry, now);
  // The wake ahead that times a start must not be called off by the result.
  if (!entry.expects_visit) entry.start_time = StartTimeOf(*found).value_or(entry.start_time);
  scaling::IdleAdvice& advice = entry.advice = entry.learner.Advise(entry.start_time, now);
  entry.expects_visit = advice.wakes;
  if (advice.visit && !MayWakeFor(*found, *advice.visit, now)) {
    advice.visit.reset();
    advice.wakes = false;
  }

  const std::optional<WallTime> opens = ClosedUntil(*found, now);
  const std::optional<WallTime> hold_ends = HoldKeda(*found, entry);
  std::vector<AwakeReason> reasons;
  if (advice.wakes) {
    reasons.push_back({.kind = status::kExpectedVisitKind,
                       .name = fmt::format("before {} ({})", FormatTime(advice.visit->until),
                                           advice.visit->reason),
                       .wakes = true});
  }
  if (entry.holds_keda) reasons.push_back({.kind = "setting", .name = "idleAfter: auto"});
  context_.awake.Set(workload, kIdleSource, std::move(reasons));

  WallTime next = WallTime::max();
  for (const auto& time : {advice.recheck_at, opens, hold_ends}) {
    next = std::min(next, time.value_or(next));
  }
  if (next == WallTime::max()) return entry.timer.Cancel();
  entry.timer.After(std::min<Duration>(next - now, kLongestIdleTimer), [this, workload] {
    Update(workload);
    on_time_(workload);
  });
}

void IdlePeriods::FeedDemand(const std::string& workload, Entry& entry, WallTime now) const {
  const Demand* demand = context_.demand.Find(workload);
  if (demand == nullptr) return entry.learner.LoseDemand();
  // Each is put on the wall clock once, or a step of that clock would look like a visit.
  std::optional<WallTime> new_request;
  if (demand->last_request && *demand->last_request - kRequestTimeJitter > entry.last_request) {
    entry.last_request = demand->last_request;
    new_request = now - (context_.clock.now() - *demand->last_request);
  }
  entry.learner.Observe(demand->active && demand->idle == Duration::zero(), new_request, now);
}

std::optional<WallTime> IdlePeriods::HoldKeda(const Workload& workload, Entry& entry) const {
  const Demand* demand = context_.demand.Find(workload.key);
  const bool is_active = demand != nullptr && demand->active;
  entry.holds_keda = context_.LeavesToKeda(workload.key) &&
                     scaling::JoinAutoscaling(MembersOf(workload)).Min() == 0 &&
                     (entry.holds_keda || is_active || context_.HasReadyPod(workload));
  if (!entry.holds_keda || demand == nullptr || is_active) return std::nullopt;
  const Duration left =
      entry.advice.period - demand->idle - (context_.clock.now() - demand->heard_at);
  entry.holds_keda = left > Duration::zero();
  return entry.holds_keda ? std::optional(context_.clock.wall() + left) : std::nullopt;
}

void IdlePeriods::Refresh() {
  for (const auto& workload : context_.workloads.all()) Update(workload.first);
}

const scaling::IdleAdvice* IdlePeriods::Find(const std::string& workload) const {
  const auto found = entries_.find(workload);
  return found == entries_.end() ? nullptr : &found->second.advice;
}

std::optional<status::Idle> IdlePeriods::StatusOf(const std::string& workload) const {
  const auto found = entries_.find(workload);
  if (found == entries_.end()) return std::nullopt;
  const scaling::IdleAdvice& advice = found->second.advice;
  status::Idle idle{
      .period = advice.period, .reason = advice.reason, .history = found->second.learner.history()};
  if (advice.visit && !advice.wakes) {
    idle.next_wake = advice.visit->from;
    idle.next_wake_reason = advice.visit->reason;
  }
  return idle;
}

}  // namespace kedahttp::controller
