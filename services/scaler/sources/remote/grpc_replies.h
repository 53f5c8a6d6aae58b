// Reads the messages of external scalers and calculators from their bytes.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "kedahttp/base/status.h"
#include "kedahttp/scaling/sources.h"

namespace kedahttp::scaler {

inline constexpr size_t kMaxExternalMetrics = 16;
inline constexpr size_t kMaxCalculatedValues = 256;

/// Each metric's name and its target, which is above zero. Never empty.
absl::StatusOr<std::vector<scaling::NamedValue>> ReadMetricSpecs(const std::string& reply);
/// The sum of its values, as the HPA takes it.
absl::StatusOr<double> ReadMetricValues(const std::string& reply);
absl::StatusOr<bool> ReadIsActive(const std::string& reply);
absl::StatusOr<std::vector<scaling::NamedValue>> ReadCalculation(const std::string& reply);

}  // namespace kedahttp::scaler
