// A result as text, so that a failed check shows the error.
#pragma once

#include <string>
#include <string_view>

#include "kedahttp/base/status.h"

namespace kedahttp::scaler {

template <typename Value>
std::string Outcome(const absl::StatusOr<Value>& result) {
  return result.ok() ? fmt::format("{}", *result) : std::string(Message(result.status()));
}

inline bool Says(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace kedahttp::scaler
