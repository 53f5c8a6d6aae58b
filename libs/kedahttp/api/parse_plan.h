// The scaling fields: the top of an HTTPScaledObject's spec, or an InterceptorRoute's
// `autoscaling`.
#pragma once

#include "kedahttp/api/field.h"
#include "kedahttp/api/scaling_plan.h"
#include "kedahttp/api/spec.h"

namespace kedahttp::api {

/// `metric` is what the route measures by itself. After a complaint the plan is of no use.
ScalingPlan ParsePlan(const Field& field, const ScalingMetric& metric);

}  // namespace kedahttp::api
