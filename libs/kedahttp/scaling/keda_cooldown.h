// The cooldown of a workload's ScaledObject: the operator writes it, and the scaler forecasts by
// it.
#pragma once

#include <string>
#include <vector>

#include "kedahttp/base/time.h"
#include "kedahttp/scaling/workload_policy.h"

namespace kedahttp::scaling {

struct KedaCooldown {
  Duration period{};
  /// Counts from the ScaledObject's creation.
  Duration initial{};
};

/// `own` may be empty. `upstream` has the members of each workload that needs it, at any depth.
KedaCooldown KedaCooldownOf(const std::string& workload_key, const Members& own,
                            const std::vector<Members>& upstream);

}  // namespace kedahttp::scaling
