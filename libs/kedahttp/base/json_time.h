// Reads a time from a JSON value.
#pragma once

#include <optional>

#include "kedahttp/base/json.h"
#include "kedahttp/base/time.h"

namespace kedahttp {

/// Nothing unless it is a string in RFC 3339.
inline std::optional<WallTime> AsTime(const Json& value) {
  if (!value.AsString()) return std::nullopt;
  const absl::StatusOr<WallTime> time = ParseTime(*value.AsString());
  return time.ok() ? std::optional(*time) : std::nullopt;
}

}  // namespace kedahttp
