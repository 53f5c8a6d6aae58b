#include "operator/observe/idle_periods.h"

#include <algorithm>
#include <chrono>
#include <vector>

#include <fmt/format.h>

#include "kedahttp/api/sleep_order.h"
#include "kedahttp/status/stored.h"
#include "operator/observe/context.h"

namespace kedahttp::controller {
namespace {

constexpr const char* kIdleSource = "idle";
constexpr double kLongestStartSeconds = 3600;
// Timers do not follow a step of the wall clock.
constexpr Duration kLongestIdleTimer = std::chrono::hours(1);

/// Only that one has the present status.
const Json& LatestStatus(const Context& context, const api::Route& route) {
  const api::RoutePtr latest = context.routes.FindObject(route.kind, route.key);
  return (latest ? *latest : route).status.stored;
}

bool WasSentToSleepSince(const Workload& workload, WallTime time) {
  return std::ranges::any_of(workload.members, [time](const auto& member) {
    return api::SleepOrderOf(*member.second) >= std::chrono::floor<std::chrono::seconds>(time);
  });
}

}  // namespace

void IdlePeriods::Update(const std::string& workload) {
  const Workload* found = context_.workloads.Find(workload);
  const auto bounds = found != nullptr ? LearnedIdleOf(*found) : std::nullopt;
  if (!bounds || !context_.may_write()) {
    if (entries_.erase(workload) > 0) context_.awake.Set(workload, kIdleSource, {});
    return;
  }
  if (!entries_.contains(workload)) entries_.try_emplace(workload, Restore(*found, *bounds), loop_);
  Entry& entry = entries_.at(workload);
  const WallTime now = context_.clock.wall();
  entry.learner.SetBounds(*bounds);
  if (const Demand* demand = context_.demand.Find(workload)) {
    std::optional<WallTime> last_request;
    if (demand->last_request) last_request = now - (context_.clock.now() - *demand->last_request);
    entry.learner.Observe(demand->active && demand->idle == Duration::zero(), last_request, now);
  }
  // The wake ahead that times a start must not be called off by the result.
  if (!entry.advice.wakes) entry.start_time = StartTimeOf(*found).value_or(entry.start_time);
  const scaling::IdleAdvice& advice = entry.advice = entry.learner.Advise(entry.start_time, now);

  const std::optional<WallTime> opens = ClosedUntil(*found, now);
  const std::optional<WallTime> hold_ends = HoldKeda(*found, entry);
  std::vector<AwakeReason> reasons;
  if (advice.wakes && !opens && !WasSentToSleepSince(*found, advice.visit->from)) {
    reasons.push_back(
        {.kind = "expected visit",
         .name = fmt::format("by {} ({})", FormatTime(advice.visit->until), advice.visit->reason),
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

std::optional<WallTime> IdlePeriods::HoldKeda(const Workload& workload, Entry& entry) const {
  const Demand* demand = context_.demand.Find(workload.key);
  const bool is_active = demand != nullptr && demand->active;
  entry.holds_keda = context_.LeavesToKeda(workload.key) &&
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

scaling::IdleLearner IdlePeriods::Restore(const Workload& workload,
                                          const api::IdleBounds& bounds) const {
  status::IdleHistory latest;
  bool is_asleep = false;
  for (const auto& member : workload.members) {
    status::Stored stored =
        status::Stored::Read(LatestStatus(context_, *member.second), context_.clock.wall());
    if (!stored.idle || stored.idle->history.last_request <= latest.last_request) continue;
    latest = std::move(stored.idle->history);
    is_asleep = stored.state == status::State::kAsleep;
  }
  return scaling::IdleLearner(bounds, std::move(latest), is_asleep);
}

std::optional<Duration> IdlePeriods::StartTimeOf(const Workload& workload) const {
  const api::Route& oldest = *workload.members.begin()->second;
  const Json::Array& steps = LatestStatus(context_, oldest)["lastWake"]["steps"].Items();
  if (steps.empty() || steps.back()["name"].StringOr("") != "dependencies") return std::nullopt;
  double seconds = 0;
  for (const Json& step : steps) seconds += step["seconds"].AsDouble().value_or(0);
  return FromSeconds(std::clamp(seconds, 0.0, kLongestStartSeconds));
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
