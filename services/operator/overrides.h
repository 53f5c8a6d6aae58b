// KEDA's annotations that pause a workload or hold it awake. One on any of its routes counts.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "kedahttp/api/route.h"
#include "kedahttp/scaling/replicas.h"
#include "operator/workloads.h"

namespace kedahttp::controller {

/// Of several `paused-replicas` the largest applies.
scaling::ReplicaOverrides OverridesOf(const Workload& workload);
/// The annotations that order just this.
std::map<std::string, std::string> AnnotationsFor(const scaling::ReplicaOverrides& overrides);
/// Why the route's `paused-replicas` is ignored, if it is.
std::optional<std::string> OverrideProblem(const api::Route& route);

inline constexpr const char* kPausedReplicasAnnotation = "autoscaling.keda.sh/paused-replicas";
inline constexpr const char* kForceActivationAnnotation = "autoscaling.keda.sh/force-activation";

}  // namespace kedahttp::controller
