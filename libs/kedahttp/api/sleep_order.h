// The annotation that puts a route to sleep without waiting out its idle time.
#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "kedahttp/api/route.h"

namespace kedahttp::api {

/// Its value is the time at which it was asked for. Each new one counts once.
inline constexpr std::string_view kSleepNowAnnotation = "http.keda.sh/sleep-now";
/// An order that is further from the operator's clock is ignored, such as one that came from Git.
inline constexpr Duration kSleepOrderValidFor = std::chrono::minutes(5);

std::optional<WallTime> SleepOrderOf(const Route& route);
/// Why that annotation is ignored, if it is.
absl::Status SleepOrderProblem(const Route& route);

}  // namespace kedahttp::api
