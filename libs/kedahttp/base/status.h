// Errors as values. Abseil's statuses, with formatted messages and standard string types.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/core.h>

namespace kedahttp {

template <typename... Args>
absl::Status Error(absl::StatusCode code, fmt::format_string<Args...> format, Args&&... args) {
  return {code, fmt::format(format, std::forward<Args>(args)...)};
}

template <typename... Args>
absl::Status Invalid(fmt::format_string<Args...> format, Args&&... args) {
  return Error(absl::StatusCode::kInvalidArgument, format, std::forward<Args>(args)...);
}

template <typename... Args>
absl::Status Unavailable(fmt::format_string<Args...> format, Args&&... args) {
  return Error(absl::StatusCode::kUnavailable, format, std::forward<Args>(args)...);
}

/// Valid for as long as `status` is.
inline std::string_view Message(const absl::Status& status) {
  return {status.message().data(), status.message().size()};
}

/// "context: message", with the same code. OK stays OK.
absl::Status WithContext(std::string_view context, const absl::Status& status);

/// "what: <the system's text for error_number>".
absl::Status SystemError(std::string_view what, int error_number);

}  // namespace kedahttp

#define KEDAHTTP_JOIN_INNER(a, b) a##b
#define KEDAHTTP_JOIN(a, b) KEDAHTTP_JOIN_INNER(a, b)

#define KEDAHTTP_RETURN_IF_ERROR(expression)                                   \
  do {                                                                         \
    if (absl::Status failure_ = (expression); !failure_.ok()) return failure_; \
  } while (false)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define KEDAHTTP_ASSIGN_OR_RETURN_INNER(result, target, expression) \
  auto result = (expression);                                       \
  if (!result.ok()) return result.status();                         \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define KEDAHTTP_ASSIGN_OR_RETURN(target, expression) \
  KEDAHTTP_ASSIGN_OR_RETURN_INNER(KEDAHTTP_JOIN(result_, __LINE__), target, expression)
