// A SleepPolicy, and the values of the label and the annotation that go with it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kedahttp/api/scaling_plan.h"
#include "kedahttp/api/spec.h"
#include "kedahttp/base/json.h"
#include "kedahttp/base/status.h"
#include "kedahttp/base/time.h"
#include "kedahttp/schedule/window.h"

namespace kedahttp::api {

/// The value of `idleAfter`, or of the annotation.
struct IdleAfter {
  std::chrono::seconds period = std::chrono::minutes(15);
  /// In its place, for `auto`.
  std::optional<IdleBounds> learned;
};

struct SleepPolicy {
  struct OfficeHours {
    CronTrigger written;
    schedule::Window window;
  };

  IdleAfter idle_after;
  std::optional<OfficeHours> awake;
  /// Outside `awake`, which is then set, nothing wakes it.
  bool closes = false;
  bool suspends_cron_jobs = false;
  /// The fields that a route has too, such as `noWake`, as written. Null without any.
  Json route_fields;
};

/// One mistake refuses all of it. The error starts with the field.
absl::StatusOr<SleepPolicy> ParseSleepPolicy(const Json& object);

/// As people write it: "30m", "30 min", "1h 30m", "2 days". In whole seconds, from one to a year.
absl::StatusOr<Duration> ParseIdleTime(std::string_view text);
/// That, "auto", or "auto" with its bounds: "auto 5m-2h".
absl::StatusOr<IdleAfter> ParseIdleAfter(std::string_view text);

/// What a value of the sleep label says, in any letter case. Nothing for a policy's name.
std::optional<bool> ParseSleepSwitch(std::string_view value);

}  // namespace kedahttp::api
