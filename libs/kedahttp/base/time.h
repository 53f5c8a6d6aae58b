// Durations and times, in the spellings that Go programs and Kubernetes objects use.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "kedahttp/base/status.h"

namespace kedahttp {

using Duration = std::chrono::nanoseconds;
using MonoClock = std::chrono::steady_clock;
using MonoTime = MonoClock::time_point;
using WallClock = std::chrono::system_clock;
using WallTime = WallClock::time_point;

inline double ToSeconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}
/// Saturates instead of overflowing; NaN gives zero.
Duration FromSeconds(double seconds);

/// Go's syntax: "500ms", "1m30s", "1.5h", "0". The error quotes `text`.
absl::StatusOr<Duration> ParseDuration(std::string_view text);
std::string FormatDuration(Duration duration);

/// RFC 3339, with any offset and any number of decimals.
absl::StatusOr<WallTime> ParseTime(std::string_view text);
/// RFC 3339 in UTC. Objects take 0 decimals, a Lease 6.
std::string FormatTime(WallTime time, int decimals = 0);

}  // namespace kedahttp
