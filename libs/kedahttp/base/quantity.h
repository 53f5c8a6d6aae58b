// Amounts, as Kubernetes writes them.
#pragma once

#include <string_view>

#include "kedahttp/base/status.h"

namespace kedahttp {

/// "250m", "1.5", "128Mi", "1e3", "-2k". Always finite. The error quotes `text`.
absl::StatusOr<double> ParseQuantity(std::string_view text);

}  // namespace kedahttp
