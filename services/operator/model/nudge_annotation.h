#pragma once

#include <string_view>

namespace kedahttp::controller {

/// On a pod: when the operator last had the kubelet run its readiness probes.
inline constexpr std::string_view kNudgeAnnotation = "http.keda.sh/nudged-at";

}  // namespace kedahttp::controller
