#include "plugin/commands/describe.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <string_view>
#include <utility>

#include "kedahttp/base/json_time.h"
#include "kedahttp/base/text.h"
#include "plugin/output/text.h"

namespace kedahttp::plugin {
namespace {

using status::State;
using Phrase = std::pair<std::string_view, std::string_view>;

/// For the reasons whose messages give only the cause.
constexpr std::array<Phrase, 13> kMends = {{
    {"StartupDeadlineExceeded",
     "Mend what keeps its pods from getting ready, or raise startupDeadline if they are only "
     "slow."},
    {"PodsFailing", "Correct the pod template, or what it refers to."},
    {"DependencyFailed", "Mend that dependency first."},
    {"DependencyNotFound", "Create it, or take it out of dependsOn."},
    {"WorkloadNotFound", "Create the workload, or correct scaleTargetRef."},
    {"ServiceNotFound", "Create the Service, or correct its name in the route."},
    {"PortNotFound", "Make the route's port, the Service's targetPort and the pod's port agree."},
    {"NoEndpoints", "Correct the Service's selector."},
    {"ScalerUnreachable", "Ask an administrator to run `kubectl kedahttp check`."},
    {"MissingPermission", "Ask an administrator to add that to the operator's role."},
    {"RuleConflict", "Delete one of the two rules, or make yours more specific."},
    {"HostConflict", "Choose another host, or have its owner share it."},
    {status::kNotScaled, "To let it sleep and wake, give the route spec.autoscaling."},
}};

template <size_t kSize>
std::string_view PhraseFor(const std::array<Phrase, kSize>& phrases, std::string_view key) {
  const auto* found = std::ranges::find(phrases, key, &Phrase::first);
  return found == phrases.end() ? std::string_view() : found->second;
}

Json TimeJson(std::optional<WallTime> time) { return time ? Json(FormatTime(*time)) : Json(); }

/// The latest time that `wake` has asked for.
WallTime HeldUntil(const App& app) {
  WallTime until;
  for (const Part& part : app.parts) {
    const auto found = part.route->annotations.find(std::string(api::kAwakeUntilAnnotation));
    if (found == part.route->annotations.end()) continue;
    until = std::max(until, ParseTime(found->second).value_or(until));
  }
  return until;
}

void ExplainWake(const App& app, const RouteEvents& events, WallTime now,
                 std::vector<std::string>& lines) {
  const std::optional<status::Wake>& last = app.parts.front().stored.last_wake;
  if (!last) return;
  const status::Wake& wake = *last;
  const std::string request = events.RequestOf(app, wake.time);
  lines.push_back(fmt::format("It last woke {} ago, because {}{}{}.", Age(now - wake.time),
                              wake.cause, request.empty() ? "" : ": ", request));
  if (!wake.steps.empty()) lines.push_back(fmt::format("That wake took {}.", wake.Durations()));
  if (!wake.advice.empty()) lines.push_back(fmt::format("To save most, {}.", wake.advice));
}

void ExplainSize(const App& app, const RouteEvents& events, WallTime now,
                 std::vector<std::string>& lines) {
  if (app.state() == State::kAsleep) return;
  const std::optional<status::Wake>& wake = app.parts.front().stored.last_wake;
  if (const RouteEvents::Told* resize = events.ResizeOf(app, wake ? wake->time : WallTime())) {
    lines.push_back(
        fmt::format("Its size last changed {} ago. {}.", Age(now - resize->first), resize->second));
  }
}

void ExplainMend(const Part& part, WallTime now, std::vector<std::string>& lines) {
  const api::Route& route = *part.route;
  const std::string_view mend = PhraseFor(kMends, part.stored.reason);
  if (!mend.empty()) lines.emplace_back(mend);
  if (part.stored.reason == status::kPaused) {
    lines.emplace_back(api::AsleepUntil(route, now)
                           ? "`kubectl kedahttp wake --for 2h` opens it meanwhile."
                           : "To undo that, remove the annotation, or raise that count.");
  }
  if (IsFailing(part)) {
    lines.push_back(fmt::format("`kubectl describe {} {} -n {}` has its Events.",
                                ToLower(api::KindName(route.kind)), route.name, route.ns));
  }
}

}  // namespace

Hours::Hours(const status::Saved& saved)
    : asleep(static_cast<double>(saved.workload_seconds) / 3600),
      core(static_cast<double>(saved.millicore_seconds) / 3600 / 1000),
      gib(static_cast<double>(saved.mebibyte_seconds) / 3600 / 1024) {}

Json Hours::ToJson() const {
  return Json::Object{{"hoursAsleep", asleep}, {"coreHours", core}, {"gibHours", gib}};
}

bool IsFailing(const Part& part) {
  return part.stored.state == State::kBroken || part.stored.state == State::kConflict;
}

std::string CauseOf(const Part& part) {
  status::Stored told{.message = part.stored.message};
  for (const Json& condition : part.route->status.stored["conditions"].Items()) {
    if (IsFailing(part) && condition["type"].StringOr("") == "Ready" &&
        condition["status"].StringOr("") == "False") {
      told.message = condition["message"].StringOr(part.stored.message);
    }
  }
  return told.Why();
}

Json AppJson(const App& app, WallTime now) {
  Json routes;
  for (const Part& part : app.parts) {
    Json route =
        Json::Object{{"name", part.route->name}, {"service", part.route->spec.target.service}};
    const Json stored = part.stored.ToJson();
    for (const auto& [key, value] : stored.Members()) {
      if (!value.IsNull() && key != "saved") route.At(key) = value;
    }
    routes.Append(std::move(route));
  }
  const status::Stored& gravest = app.Gravest().stored;
  return Json::Object{{"namespace", app.ns},
                      {"name", app.name},
                      {"kind", app.kind},
                      {"state", NameOf(gravest.state)},
                      {"reason", gravest.reason},
                      {"message", gravest.message},
                      {"inUse", app.InUse()},
                      {"lastUsed", TimeJson(app.LastUsed())},
                      {"saved", Hours(app.Saved(now)).ToJson()},
                      {"routes", std::move(routes)}};
}

void RouteEvents::Add(const Json& event) {
  const auto keep = [&](Latest& latest, const Json& when, const Json& text) {
    const std::optional<WallTime> time = AsTime(when);
    if (!time) return;
    Told& known = latest[std::string(event["involvedObject"]["uid"].StringOr(""))];
    if (*time >= known.first) known = {*time, std::string(text.StringOr(""))};
  };
  if (event["reason"].StringOr("") != "Woke") {
    return keep(resizes_, event["lastTimestamp"], event["message"]);
  }
  const Json& annotations = event["metadata"]["annotations"];
  keep(requests_, annotations[status::kRequestTimeAnnotation],
       annotations[status::kRequestAnnotation]);
}

const RouteEvents::Told* RouteEvents::Find(const Latest& latest, const App& app, WallTime since) {
  since = std::chrono::floor<std::chrono::seconds>(since);  // As an Event's times are.
  const Told* told = nullptr;
  for (const Part& part : app.parts) {
    const auto found = latest.find(part.route->uid);
    if (found == latest.end() || found->second.first < since) continue;
    told = &found->second;
    since = told->first;
  }
  return told;
}

std::string RouteEvents::RequestOf(const App& app, WallTime time) const {
  const Told* told = Find(requests_, app, time);
  return told != nullptr ? told->second : "";
}

const RouteEvents::Told* RouteEvents::ResizeOf(const App& app, WallTime time) const {
  return Find(resizes_, app, time);
}

std::vector<std::string> Explain(const App& app, const RouteEvents& events, WallTime now) {
  const Part& gravest = app.Gravest();
  std::string first = fmt::format("{} is {}", app.Key(),
                                  app.state() == State::kConflict  ? "in conflict"
                                  : app.state() == State::kUnknown ? "in no known state"
                                                                   : ToLower(NameOf(app.state())));
  if (const auto& since = gravest.stored.asleep_since)
    first += ", and has been for " + Age(now - *since);
  if (IsFailing(gravest)) first += fmt::format(" ({})", gravest.stored.reason);
  std::vector<std::string> lines = {first + "."};

  const auto tell = [&](const Part& part, bool by_name) {
    lines.push_back(by_name ? fmt::format("Its part {} is {}. {}", part.name(),
                                          ToLower(NameOf(part.stored.state)), CauseOf(part))
                            : CauseOf(part));
    ExplainMend(part, now, lines);
  };
  tell(gravest, &gravest != &app.parts.front());
  for (const Part& part : app.parts) {
    if (part.stored.message != gravest.stored.message) tell(part, true);
  }

  if (const WallTime held = HeldUntil(app); held > now) {
    lines.push_back(fmt::format(
        "Its idle time counts only from {}, as `wake` asked. `kubectl kedahttp sleep` ends that.",
        FormatTime(held)));
  } else if (app.InUse()) {
    lines.emplace_back(IsFailing(gravest)
                           ? "It is in use."
                           : "It is in use. If only a monitor calls it, add a noWake rule.");
  } else if (const std::optional<WallTime> used = app.LastUsed()) {
    lines.push_back(fmt::format("It was last used {} ago.", Age(now - *used)));
  } else {
    lines.emplace_back("No call to it has been seen.");
  }
  if (const std::optional<status::Idle>& idle = app.parts.front().stored.idle) {
    lines.push_back(fmt::format("As of its last change of state, its idle period is {}: {}.",
                                FormatDuration(idle->period), idle->reason));
  }
  ExplainWake(app, events, now, lines);
  ExplainSize(app, events, now, lines);
  return lines;
}

}  // namespace kedahttp::plugin
