// `status.idle`: what `idleAfter: auto` remembers of a workload's visits, and what it makes of
// them.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "kedahttp/base/json.h"
#include "kedahttp/base/time.h"

namespace kedahttp::status {

/// In `status.keptAwakeBy`, during a wake ahead.
inline constexpr const char* kExpectedVisitKind = "expected visit";

/// Each list is oldest first. It is stored in whole seconds.
struct IdleHistory {
  static constexpr size_t kMostPauses = 32;
  static constexpr size_t kMostFirstVisits = 64;
  /// A longer one counts as this.
  static constexpr std::chrono::seconds kLongestPause = std::chrono::days(1);

  std::optional<WallTime> last_request;
  /// When the latest visit began, if that was after a long pause and it has been brief.
  std::optional<WallTime> lone_since;
  /// From the end of a request to the next one, where that was above the shortest idle period.
  std::vector<std::chrono::seconds> pauses;
  std::vector<std::chrono::seconds> pauses_after_lone_visits;
  /// Those after an hour or more of quiet.
  std::vector<WallTime> first_visits;

  /// Empty if any of it is damaged, or later than `latest`.
  static IdleHistory Read(const Json& history, WallTime latest);
  /// Null before the first request.
  [[nodiscard]] Json ToJson() const;

  bool operator==(const IdleHistory&) const = default;
};

struct Idle {
  std::chrono::seconds period{};
  /// With no capital or full stop, as is `next_wake_reason`.
  std::string reason;
  std::optional<WallTime> next_wake;
  std::string next_wake_reason;
  IdleHistory history;

  /// Nothing unless it is an object.
  static std::optional<Idle> Read(const Json& idle, WallTime latest);
  [[nodiscard]] Json ToJson() const;

  bool operator==(const Idle&) const = default;
};

}  // namespace kedahttp::status
