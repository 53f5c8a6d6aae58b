// Recorded traffic: when each request came, and how long a pod needs for it.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "kedahttp/base/status.h"
#include "kedahttp/base/time.h"

namespace kedahttp::replay {

struct Request {
  /// Since the trace began.
  Duration at{};
  Duration service{};
};

/// One app's, in order of arrival.
using Requests = std::vector<Request>;

struct Trace {
  /// None is empty.
  std::vector<Requests> apps;
  Duration length{};
  /// The lines of the whole log that do not say how long their request took.
  size_t untimed = 0;

  /// The requests in [from, to), as a trace that begins at `from`.
  [[nodiscard]] Trace Cut(Duration from, Duration to) const;
};

struct TraceOptions {
  /// Spreads the requests of which only the minute or the second is known.
  uint64_t seed = 1;
  /// For a log that does not say how long a request took.
  Duration service = std::chrono::milliseconds(100);
  size_t max_requests = 50'000'000;
};

/// Of a trace, and of one request.
inline constexpr Duration kLongestTrace = std::chrono::days(366);

/// The first line tells the format:
///   TIMESTAMP,ContextTokens,GeneratedTokens   calls of a language model
///   function,trigger,mean_ms,0,1,...          an app a line, with its calls in each minute
///   anything else                             an access log in the common or combined format
/// An error begins with the number of the line.
absl::StatusOr<Trace> ParseTrace(std::string_view text, const TraceOptions& options);

}  // namespace kedahttp::replay
