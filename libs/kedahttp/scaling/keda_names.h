// The trigger metadata that the operator and users write, and the scaler reads.
#pragma once

#include <string_view>

namespace kedahttp::scaling {

// The first of these keys that a trigger has says what it measures. Names are in the ScaledObject's
// namespace.

/// The name of an InterceptorRoute.
inline constexpr std::string_view kInterceptorRouteKey = "interceptorRoute";
/// The name of an HTTPScaledObject.
inline constexpr std::string_view kHttpScaledObjectKey = "httpScaledObject";
/// A target for the concurrency of all routes together.
inline constexpr std::string_view kInterceptorTargetKey = "interceptorTargetPendingRequests";
/// `WorkloadId::Reference()`: all the routes that scale or need it, as `kWorkloadMetric`.
inline constexpr std::string_view kWorkloadKey = "workload";

/// Only the operator writes it. Its triggers leave out a queue of quick requests.
inline constexpr std::string_view kSpecHashKey = "specHash";

/// A float with target 1: the replicas wanted, not rounded.
inline constexpr std::string_view kWorkloadMetric = "http-replicas";

/// The source of a demand that only `status.awakeUntil` or the annotation makes active.
inline constexpr std::string_view kAwakeUntilSource = "awake-until";

}  // namespace kedahttp::scaling
