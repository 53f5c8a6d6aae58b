#include "kedahttp/base/status.h"

#include <system_error>

#include <absl/strings/cord.h>

namespace kedahttp {

absl::Status WithContext(std::string_view context, const absl::Status& status) {
  if (status.ok()) return status;
  absl::Status result = Error(status.code(), "{}: {}", context, Message(status));
  status.ForEachPayload([&result](absl::string_view type, const absl::Cord& value) {
    result.SetPayload(type, value);
  });
  return result;
}

absl::Status SystemError(std::string_view what, int error_number) {
  return Error(absl::ErrnoToStatusCode(error_number), "{}: {}", what,
               std::generic_category().message(error_number));
}

}  // namespace kedahttp
