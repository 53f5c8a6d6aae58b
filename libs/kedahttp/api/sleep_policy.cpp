#include "kedahttp/api/sleep_policy.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <tuple>
#include <utility>
#include <vector>

#include "kedahttp/api/field.h"
#include "kedahttp/api/parse_parts.h"
#include "kedahttp/base/text.h"

namespace kedahttp::api {
namespace {

/// Zero for what is no unit.
double SecondsInUnit(std::string_view unit) {
  constexpr std::array<std::pair<std::string_view, double>, 5> kUnits = {{
      {"s sec secs second seconds", 1},
      {"m min mins minute minutes", 60},
      {"h hr hrs hour hours", 3600},
      {"d day days", 86'400},
      {"w week weeks", 7 * 86'400},
  }};
  for (const auto& [names, seconds] : kUnits) {
    if (std::ranges::count(Split(names, ' '), unit) > 0) return seconds;
  }
  return 0;
}

/// Takes the leading run of `characters`, and the spaces after it.
std::string_view TakeRun(std::string_view& text, std::string_view characters) {
  const std::string_view run = text.substr(0, text.find_first_not_of(characters));
  text = Trim(text.substr(run.size()));
  return run;
}

std::optional<SleepPolicy::OfficeHours> ReadOfficeHours(const Field& field) {
  if (!field.present()) return std::nullopt;
  CronTrigger cron{.time_zone = field["timezone"].Required().Text(),
                   .start = field["start"].Required().Text(),
                   .end = field["end"].Required().Text()};
  const auto window = schedule::Window::Parse(cron.time_zone, cron.start, cron.end);
  if (window.ok()) return SleepPolicy::OfficeHours{std::move(cron), *window};
  field.Reject(Message(window.status()));
  return std::nullopt;
}

}  // namespace

absl::StatusOr<Duration> ParseIdleTime(std::string_view text) {
  constexpr double kLongestSeconds = 365 * 86'400;
  const std::string lower = ToLower(Trim(text));
  std::string_view rest = lower;
  double seconds = 0;
  do {
    const std::string_view digits = TakeRun(rest, "0123456789.");
    const double unit = SecondsInUnit(TakeRun(rest, "abcdefghijklmnopqrstuvwxyz"));
    double number = 0;
    const std::from_chars_result read = std::from_chars(digits.begin(), digits.end(), number);
    if (read.ec != std::errc() || read.ptr != digits.end() || unit == 0) {
      return Invalid("{} is not a duration: write a number and its unit, as in 30m, 2h or 1d",
                     Quote(text));
    }
    seconds += number * unit;
  } while (!rest.empty());
  if (seconds < 1 || seconds > kLongestSeconds) {
    return Invalid("{} must be from 1s to 365d", Quote(text));
  }
  return std::chrono::round<std::chrono::seconds>(FromSeconds(seconds));
}

absl::StatusOr<IdleAfter> ParseIdleAfter(std::string_view text) {
  constexpr std::string_view kAuto = "auto";
  const auto whole = [](Duration time) { return std::chrono::floor<std::chrono::seconds>(time); };
  const std::string_view trimmed = Trim(text);
  if (!EqualsIgnoreCase(trimmed.substr(0, kAuto.size()), kAuto)) {
    const absl::StatusOr<Duration> period = ParseIdleTime(text);
    if (period.ok()) return IdleAfter{.period = whole(*period)};
    return Invalid("{}; or write auto", Message(period.status()));
  }
  if (trimmed.size() == kAuto.size()) return IdleAfter{.learned = IdleBounds()};
  const std::vector<std::string_view> ends = Split(trimmed.substr(kAuto.size()), '-');
  const absl::StatusOr<Duration> least = ParseIdleTime(ends.front());
  const absl::StatusOr<Duration> most = ParseIdleTime(ends.back());
  if (ends.size() != 2 || !least.ok() || !most.ok() || *least > *most ||
      *most > IdleBounds::kLongest) {
    return Invalid(
        "{} must be auto alone, or with its shortest and longest period from 1s to 12h, as in "
        "auto 5m-2h",
        Quote(text));
  }
  return IdleAfter{.learned = IdleBounds{whole(*least), whole(*most)}};
}

std::optional<bool> ParseSleepSwitch(std::string_view value) {
  const auto is_among = [lower = ToLower(value)](std::string_view words) {
    return std::ranges::count(Split(words, ' '), lower) > 0;
  };
  if (is_among("true yes on enabled 1")) return true;
  if (is_among("false no off disabled never 0")) return false;
  return std::nullopt;
}

absl::StatusOr<SleepPolicy> ParseSleepPolicy(const Json& object) {
  absl::Status problem;
  const Field spec(object["spec"], "spec", problem);
  SleepPolicy policy{.awake = ReadOfficeHours(spec["awake"]),
                     .closes = spec["otherwise"].Chooses("Closed", "OnDemand"),
                     .suspends_cron_jobs = spec["cronJobs"].Chooses("Suspend", "Wake")};
  if (const std::optional<std::string> text = spec["idleAfter"].OptionalText()) {
    const absl::StatusOr<IdleAfter> idle = ParseIdleAfter(*text);
    if (!idle.ok()) spec["idleAfter"].Reject(Message(idle.status()));
    policy.idle_after = idle.value_or(policy.idle_after);
  }
  if (policy.closes && !policy.awake) {
    spec["otherwise"].Reject("is Closed, which needs the hours in spec.awake");
  }
  // Read only for their mistakes: routes get them as written.
  ParseNoWake(spec["noWake"]);
  ParseWaitingPage(spec["waitingPage"]);
  std::ignore = spec["ignoreSilentStreamsAfter"].Time(std::chrono::seconds(1));
  ParseFastStart(spec["fastStart"]);
  for (const char* name : {"noWake", "waitingPage", "ignoreSilentStreamsAfter", "fastStart"}) {
    if (spec[name].present()) policy.route_fields.At(name) = spec[name].json();
  }
  if (!problem.ok()) return problem;
  return policy;
}

}  // namespace kedahttp::api
