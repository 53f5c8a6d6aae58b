// When a workload with `idleAfter: auto` should be awake, as pure functions of its history.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "kedahttp/api/spec.h"
#include "kedahttp/base/time.h"
#include "kedahttp/status/idle.h"

namespace kedahttp::scaling {

/// A visit after so much quiet is a first one.
inline constexpr Duration kQuietBeforeFirstVisit = std::chrono::hours(1);
/// Two weeks, so that one holiday does not decide about a day of the week.
inline constexpr Duration kFirstVisitsKeptFor = std::chrono::days(15);

/// A pod should be ready throughout.
struct ExpectedVisit {
  WallTime from;
  WallTime until;
  std::string reason;
};

/// For one pause. Its times count from the last request.
struct PausePlan {
  struct Window {
    Duration from{};
    Duration until{};
    std::string reason;
  };

  /// Within the bounds.
  std::chrono::seconds period{};
  std::string reason;
  /// In order, and after `period`. Together they last no longer than the longest period.
  std::vector<Window> windows;
};

/// The plan that would have cost least over the pauses in the history, where a cold start costs as
/// much as some time awake. `start_time` is from a wake to a ready pod.
PausePlan PlanPause(const status::IdleHistory& history, const api::IdleBounds& bounds,
                    Duration start_time);

/// The next that ends after `now`, of the visits that come at one time of day. Each that was
/// expected in vain since the last request asks one more day of evidence of the next.
std::optional<ExpectedVisit> NextDailyVisit(const status::IdleHistory& history, WallTime now);

}  // namespace kedahttp::scaling
