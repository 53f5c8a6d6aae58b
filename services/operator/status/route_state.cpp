#include "operator/status/route_state.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "kedahttp/base/text.h"
#include "operator/status/problems.h"

namespace kedahttp::controller {
namespace {

constexpr size_t kLongestStateMessage = 1024;

WakeStage StageOf(const status::Facts& seen, int32_t pods, size_t usable) {
  if (usable > 0) return seen.waits ? WakeStage::kReady : WakeStage::kServing;
  if (seen.replicas > 0) return pods > 0 ? WakeStage::kHasPod : WakeStage::kScaled;
  return seen.wanted ? WakeStage::kWanted : WakeStage::kAsleep;
}

void FollowUse(const SleepFacts& sleep, bool may_serve, WallTime now, status::Stored& stored) {
  std::optional<WallTime> latest = std::max({stored.last_used, stored.in_use_at, sleep.last_used});
  // A scaler that has restarted cannot say when the use ended. Too late is the safer guess.
  const bool is_open = stored.in_use_at && !sleep.last_used;
  if (is_open && !may_serve) latest = now;
  const bool in_use = may_serve && (is_open || sleep.last_used > now - SleepFacts::kInUseFor);
  stored.in_use_at = in_use ? latest : std::nullopt;
  stored.last_used = in_use ? std::nullopt : latest;
}

/// For a route that is ready.
std::string ExplainState(const api::Route& route, const status::Stored& stored,
                         const SleepFacts& sleep) {
  if (stored.state == status::State::kUnknown) return "the operator may not read EndpointSlices";
  if (stored.state == status::State::kWaking) {
    std::string text = stored.replicas == 1 ? "1 pod is not ready yet" : "no pod is ready yet";
    if (stored.replicas > 1) text = fmt::format("{} pods are not ready yet", *stored.replicas);
    if (stored.ready_replicas > 0) text = "it has a ready pod";
    const char* lead = ", and requests are held for Service ";
    for (const std::string& name : stored.waits_for)
      text += std::exchange(lead, ", ") + Quote(name);
    return text;
  }
  if (stored.reason == status::kNotScaled) {
    return stored.state == status::State::kAwake
               ? "this route scales nothing"
               : "this route scales nothing, so something else must start a pod";
  }
  if (stored.state == status::State::kAsleep) {
    if (sleep.idle && sleep.idle->next_wake) {
      return fmt::format("the next request wakes it, or it wakes at {} ahead of a visit, since {}",
                         FormatTime(*sleep.idle->next_wake), sleep.idle->next_wake_reason);
    }
    return sleep.pause.empty() ? "the next request wakes it"
                               : sleep.pause + ", so no request wakes it";
  }
  std::vector<std::string> keepers;
  for (const status::Keeper& keeper : stored.kept_awake_by) {
    keepers.push_back(fmt::format("the {} {}", keeper.kind, keeper.name));
    if (keeper.name == api::kAwakeUntilAnnotation && sleep.awake_until) {
      keepers.back() += " until " + FormatTime(*sleep.awake_until);
    }
  }
  if (!keepers.empty()) return "it is kept awake by " + Join(keepers, ", ");
  // The learned period itself changes with traffic, which must cause no write.
  const std::string period =
      sleep.idle_bounds ? sleep.idle_bounds->Describe() : FormatDuration(sleep.scaledown_period);
  return fmt::format(
      "it may sleep after {} without a request{}", period,
      route.spec.plan.HasSources() ? ", but an active or failing trigger keeps it awake" : "");
}

}  // namespace

status::Stored NextState(const api::Route& route, const RouteFacts& facts, status::Stored stored,
                         WakeTimer& wakes, WallTime now) {
  const SleepFacts& sleep = facts.sleep;
  const std::vector<Problem> problems = ProblemsOf(route, facts);
  status::Facts seen{.external = facts.service && !facts.service->external_name.empty(),
                     .wanted = sleep.wanted && sleep.pause.empty(),
                     .waits = !sleep.waits_for.empty()};
  if (!problems.empty()) seen.problem = problems.front().reason;
  if (!seen.external) seen.replicas = sleep.replicas;
  if (!seen.external && facts.endpoints) {
    const auto pods = static_cast<int32_t>(
        std::ranges::count(facts.endpoints->all, false, &api::Endpoint::terminating));
    seen.replicas = sleep.replicas.value_or(pods);
    seen.ready = static_cast<int32_t>(facts.endpoints->ready);
    // It woke while no operator looked. Without a time for that, none of this sleep is claimed.
    if (!wakes.has_looked() && seen.ready > 0) {
      stored.saved.SetRate({}, std::min(sleep.available_since, now));
    }
    wakes.Observe(StageOf(seen, pods, facts.UsablePods(route.spec)), *facts.endpoints, facts.wake,
                  now, stored);
  }
  stored.state = status::StateOf(seen);
  stored.replicas = seen.replicas;
  stored.ready_replicas = seen.ready;

  const bool asleep = stored.state == status::State::kAsleep;
  stored.asleep_since = asleep ? std::optional(stored.asleep_since.value_or(now)) : std::nullopt;
  status::Saved rate = sleep.rate;
  rate.seconds = 1;
  stored.saved.SetRate(asleep ? rate : status::Saved(), now);

  const bool is_up = seen.replicas > 0 || seen.ready > 0 || stored.state == status::State::kWaking;
  FollowUse(sleep, is_up || !seen.replicas, now, stored);
  // The history must outlast a bad edit.
  if (route.Usable() && (sleep.idle || !route.spec.plan.has_mistake)) stored.idle = sleep.idle;
  stored.waits_for.clear();
  stored.kept_awake_by.clear();
  if (is_up) {
    stored.waits_for.assign(sleep.waits_for.begin(), sleep.waits_for.end());
    stored.kept_awake_by.assign(sleep.keepers.begin(), sleep.keepers.end());
    stored.kept_awake_by.resize(std::min(sleep.keepers.size(), status::Stored::kMostItems));
  }

  stored.reason = seen.problem;
  if (problems.empty() && !sleep.pause.empty()) stored.reason = status::kPaused;
  if (problems.empty() && !api::WorkloadKey(route)) stored.reason = status::kNotScaled;
  std::vector<std::string> lines;
  lines.reserve(problems.size());
  for (const Problem& problem : problems) lines.push_back(PublicText(problem));
  if (problems.empty() && facts.start.pods_hidden && stored.state == status::State::kWaking) {
    lines = {ExplainState(route, stored, sleep),
             "for its pods' reasons the operator needs the component start-failures"};
  }
  stored.message = CutUtf8(lines.empty() ? ExplainState(route, stored, sleep) : Join(lines, "; "),
                           kLongestStateMessage);
  return stored;
}

}  // namespace kedahttp::controller
