#include "kedahttp/status/stored.h"

#include <algorithm>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include "kedahttp/base/json_time.h"
#include "kedahttp/base/text.h"

namespace kedahttp::status {
namespace {

std::optional<WallTime> ReadTime(const Json& text, WallTime latest) {
  const std::optional<WallTime> time = AsTime(text);
  return time > WallTime() && time <= latest ? time : std::nullopt;
}

std::optional<int32_t> ReadCount(const Json& number) {
  const int64_t count = number.AsInt().value_or(-1);
  if (count < 0 || count > std::numeric_limits<int32_t>::max()) return std::nullopt;
  return static_cast<int32_t>(count);
}

std::string ReadText(const Json& text) { return std::string(text.StringOr("")); }

std::optional<Wake> ReadWake(const Json& object, WallTime latest) {
  const std::optional<WallTime> time = ReadTime(object["time"], latest);
  if (!time) return std::nullopt;
  Wake wake{
      .time = *time, .cause = ReadText(object["cause"]), .advice = ReadText(object["advice"])};
  for (const Json& step : object["steps"].Items()) {
    const double seconds = step["seconds"].AsDouble().value_or(-1);
    if (seconds < 0 || wake.steps.size() == Stored::kMostItems) break;
    wake.steps.push_back({ReadText(step["name"]), seconds});
  }
  return wake;
}

Json WakeJson(const Wake& wake) {
  Json object = Json::Object{{"time", FormatTime(wake.time, 3)}, {"cause", wake.cause}};
  if (!wake.advice.empty()) object.At("advice") = wake.advice;
  for (const Wake::Step& step : wake.steps) {
    object.At("steps").Append(Json::Object{{"name", step.name}, {"seconds", step.seconds}});
  }
  return object;
}

}  // namespace

std::string Wake::Durations() const {
  double total = 0;
  std::vector<std::string> parts;
  for (const Step& step : steps) {
    total += step.seconds;
    parts.push_back(fmt::format("{} {:.1f}s", step.name, step.seconds));
  }
  return fmt::format("{:.1f}s: {}", total, Join(parts, ", "));
}

Stored Stored::Read(const Json& status, WallTime now) {
  const WallTime latest = now + kLargestSkew;
  Stored stored{.state = ReadState(status),
                .reason = ReadText(status["reason"]),
                .message = ReadText(status["message"]),
                .replicas = ReadCount(status["replicas"]),
                .ready_replicas = ReadCount(status["readyReplicas"]),
                .last_used = ReadTime(status["lastUsed"], latest),
                .in_use_at = ReadTime(status["inUseAt"], latest),
                .asleep_since = ReadTime(status["asleepSince"], latest),
                .last_wake = ReadWake(status["lastWake"], latest),
                .saved = Savings::Read(status["saved"], latest),
                .idle = Idle::Read(status["idle"], latest)};
  for (const Json& name : status["waitsFor"].Items()) {
    if (name.AsString()) stored.waits_for.push_back(ReadText(name));
  }
  for (const Json& item : status["keptAwakeBy"].Items()) {
    if (!item["kind"].AsString() || stored.kept_awake_by.size() == kMostItems) continue;
    stored.kept_awake_by.push_back({ReadText(item["kind"]), ReadText(item["name"])});
  }
  return stored;
}

State Stored::ReadState(const Json& status) {
  const auto* name = std::ranges::find(kStateNames, status["state"].StringOr(""));
  return name != kStateNames.end() ? static_cast<State>(name - kStateNames.begin())
                                   : State::kUnknown;
}

std::string Stored::Why() const {
  if (message.empty()) {
    return "The operator has not said why: check that it runs, watches this namespace, and has "
           "the CRDs of its version.";
  }
  std::string sentence = message + ".";
  // A field's name keeps its spelling.
  const std::string_view word = std::string_view(message).substr(0, message.find(' '));
  if (!word.empty() && std::ranges::all_of(word, [](char c) { return c >= 'a' && c <= 'z'; })) {
    sentence[0] = static_cast<char>(word[0] - 'a' + 'A');
  }
  return sentence;
}

Json Stored::ToJson() const {
  const auto text = [](const std::string& value) { return value.empty() ? Json() : Json(value); };
  const auto count = [](std::optional<int32_t> value) { return value ? Json(*value) : Json(); };
  const auto time = [](std::optional<WallTime> at) { return at ? Json(FormatTime(*at)) : Json(); };
  Json services;
  for (const std::string& name : waits_for) services.Append(name);
  Json keepers;
  for (const Keeper& keeper : kept_awake_by) {
    keepers.Append(Json::Object{{"kind", keeper.kind}, {"name", keeper.name}});
  }
  return Json::Object{{"state", NameOf(state)},
                      {"reason", text(reason)},
                      {"message", text(message)},
                      {"replicas", count(replicas)},
                      {"readyReplicas", count(ready_replicas)},
                      {"lastUsed", time(last_used)},
                      {"inUseAt", time(in_use_at)},
                      {"asleepSince", time(asleep_since)},
                      {"lastWake", last_wake ? WakeJson(*last_wake) : Json()},
                      {"waitsFor", std::move(services)},
                      {"keptAwakeBy", std::move(keepers)},
                      {"saved", saved.ToJson()},
                      {"idle", idle ? idle->ToJson() : Json()}};
}

}  // namespace kedahttp::status
