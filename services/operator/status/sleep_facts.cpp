#include "operator/status/sleep_facts.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <string_view>

#include "kedahttp/api/sleep_label.h"
#include "kedahttp/scaling/keda_names.h"
#include "kedahttp/scaling/workload_policy.h"

namespace kedahttp::controller {
namespace {

std::string PauseOf(const scaling::ReplicaPolicy& policy) {
  const scaling::ReplicaOverrides& overrides = policy.overrides;
  if (overrides.paused_replicas) {
    return fmt::format("an annotation holds its replicas at {}", *overrides.paused_replicas);
  }
  if (policy.max == 0) return "its maximum is 0";
  return scaling::AllowsWake(overrides, policy.max) ? "" : "an annotation pauses its scaling";
}

bool HasPods(const Context& context, const api::Route& route) {
  return std::ranges::count(context.endpoints.Find(route.ServiceKey())->all, false,
                            &api::Endpoint::terminating) > 0;
}

/// Each of these changes only with an edit, a time or another workload's wake or sleep.
void AddKeepers(const Context& context, const Workload& workload, scaling::ReplicaPolicy policy,
                SleepFacts& facts) {
  std::set<status::Keeper>& keepers = facts.keepers;
  if (policy.min > 0) keepers.insert({"minimum", std::to_string(policy.min)});
  policy.overrides.no_scale_out = false;
  if (policy.overrides.paused_replicas == 0) policy.overrides = {};
  for (const auto& annotation : scaling::AnnotationsFor(policy.overrides)) {
    keepers.insert({"annotation", annotation.first});
  }
  const std::string awake_until(api::kAwakeUntilAnnotation);
  for (const auto& member : workload.members) {
    const auto text = member.second->annotations.find(awake_until);
    if (text == member.second->annotations.end()) continue;
    const WallTime until = ParseTime(text->second).value_or(WallTime());
    if (until <= context.clock.wall()) continue;
    keepers.insert({"annotation", awake_until});
    facts.awake_until = std::max(facts.awake_until.value_or(until), until);
    facts.next_look = std::min(facts.next_look, until);
  }
  for (const auto& dependent : workload.dependents) {
    if (keepers.size() >= status::Stored::kMostItems) break;
    const api::Route& route = *dependent.second;
    // The routes of a labelled namespace all depend on each other.
    if (api::IsGenerated(route)) continue;
    if (context.workloads.Of(route) != &workload && HasPods(context, route)) {
      keepers.insert({"route", route.name});
    }
  }
}

void AddAwakeReasons(const Context& context, const api::Route& route, const Workload& workload,
                     SleepFacts& facts) {
  const auto add = [&](const std::string& key) {
    for (const AwakeReason& reason : context.awake.Of(key)) {
      facts.keepers.insert({reason.kind, reason.name});
    }
  };
  add(workload.key);
  // A dependency that needs it in turn holds it, as in a labelled namespace.
  for (const api::Dependency& dependency : route.spec.depends_on) {
    const std::string key = api::WorkloadKey(route.ns, dependency.target);
    if (workload.needed_by.contains(key)) add(key);
  }
}

/// A workload is counted by the oldest route that speaks for it and is not broken.
void AddSavings(const Context& context, const api::Route& route, const Workload& workload,
                status::Saved& rate) {
  const Workload::Routes& speakers = SpeakersOf(workload);
  const auto is_self = [&route](const api::Route& other) {
    return other.kind == route.kind && other.key == route.key;
  };
  const auto counter = std::ranges::find_if(speakers, [&](const auto& speaker) {
    const api::RoutePtr latest =
        context.routes.FindObject(speaker.second->kind, speaker.second->key);
    return latest && (is_self(*latest) || MayCountSavings(*latest));
  });
  if (counter == speakers.end() || !is_self(*counter->second)) return;
  const ObservedReplicas seen = context.replicas.Find(workload.target, workload.key);
  const bool is_dependency = workload.members.empty();
  if (is_dependency &&
      (seen.state != ObservedReplicas::State::kFound || seen.counts.replicas > 0)) {
    return;
  }
  // An idle workload would have one pod, unless it keeps its size.
  const bool keeps_size = KeepsSize(workload);
  if (keeps_size && workload.recorded_replicas == 0) return;
  const double pods =
      is_dependency || keeps_size ? std::max(workload.recorded_replicas.value_or(1), 1) : 1;
  const auto whole = [pods](double amount) -> int64_t {
    return std::llround(std::min(pods * amount, double{status::Savings::kHighestRate}));
  };
  rate.Add({0, 1, whole(seen.requests.cores * 1000), whole(seen.requests.bytes / (1 << 20))});
}

}  // namespace

void RecentTriggers::Adopt(const status::Stored& stored) {
  for (const status::Keeper& keeper : stored.kept_awake_by) {
    if (keeper.kind == "trigger") triggers_.try_emplace(keeper.name);
  }
}

void RecentTriggers::Follow(const std::string& active, WallTime now, SleepFacts& facts) {
  if (facts.replicas == 0) triggers_.clear();
  if (!active.empty()) triggers_[active].reset();
  std::erase_if(triggers_, [now](const auto& item) { return item.second && *item.second <= now; });
  for (auto& [name, goes_at] : triggers_) {
    facts.keepers.insert({"trigger", name});
    if (name == active) continue;
    if (!goes_at) goes_at = now + kStay;
    facts.next_look = std::min(facts.next_look, *goes_at);
  }
}

std::string LeadingTrigger(const Demand* demand) {
  return demand != nullptr && demand->active && demand->from_trigger ? demand->source : "";
}

void AddUse(const Demand& demand, const Clock& clock, SleepFacts& facts) {
  const WallTime now = clock.wall();
  facts.wanted = demand.waiting || !demand.waits_for.empty();
  const bool is_busy = demand.idle == Duration::zero() && demand.wanted > 0 &&
                       !demand.from_trigger && demand.source != scaling::kAwakeUntilSource;
  if (demand.last_request) facts.last_used = now - (clock.now() - *demand.last_request);
  if (demand.waiting || is_busy) facts.last_used = now;
  const WallTime unused_at = facts.last_used.value_or(WallTime()) + SleepFacts::kInUseFor;
  if (unused_at > now) facts.next_look = std::min(facts.next_look, unused_at);
}

bool MayCountSavings(const api::Route& route) {
  const std::string_view state = route.status.stored["state"].StringOr("");
  return state != NameOf(status::State::kBroken) && state != NameOf(status::State::kConflict);
}

SleepFacts SleepFactsFor(const Context& context, const api::Route& route, const Workload& workload,
                         std::optional<int32_t> replicas) {
  const ObservedReplicas seen = context.replicas.Find(workload.target, workload.key);
  if (!replicas && seen.state == ObservedReplicas::State::kFound) replicas = seen.counts.replicas;
  SleepFacts facts{.replicas = replicas, .available_since = seen.available_since};
  if (workload.members.empty()) return facts;
  const auto policy = PolicyFor(workload, context.clock.wall(), context.clock.now());
  facts.pause = PauseOf(policy);
  if (const std::optional<WallTime> opens = ClosedUntil(workload, context.clock.wall())) {
    facts.pause = "it is closed until " + FormatTime(*opens);
    facts.next_look = *opens;
  }
  if (KeepsSize(workload) && workload.recorded_replicas == 0 && facts.replicas == 0) {
    facts.pause = "its own size is 0, which keepSize keeps";
  }
  facts.scaledown_period = policy.scaledown_period;
  facts.idle_bounds = LearnedIdleOf(workload);
  facts.idle = context.idle.StatusOf(workload.key);
  AddKeepers(context, workload, policy, facts);
  AddAwakeReasons(context, route, workload, facts);
  std::set<std::string> keys = {workload.key};
  for (const api::Dependency& dependency : route.spec.depends_on) {
    keys.insert(api::WorkloadKey(route.ns, dependency.target));
  }
  for (const std::string& key : keys) {
    const Workload* part = context.workloads.Find(key);
    if (part != nullptr) AddSavings(context, route, *part, facts.rate);
  }
  return facts;
}

}  // namespace kedahttp::controller
