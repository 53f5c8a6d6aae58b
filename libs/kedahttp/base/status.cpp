#include "kedahttp/base/status.h"

#include <system_error>

namespace kedahttp {

absl::Status WithContext(std::string_view context, const absl::Status& status) {
  if (status.ok()) return status;
  return Error(status.code(), "{}: {}", context, Message(status));
}

absl::Status SystemError(std::string_view what, int error_number) {
  return Error(absl::ErrnoToStatusCode(error_number), "{}: {}", what,
               std::generic_category().message(error_number));
}

}  // namespace kedahttp
