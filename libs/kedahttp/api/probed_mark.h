// How the operator says that a pod has passed all of its own probes, before Kubernetes knows.
//
// The mark is an EndpointSlice, so it comes by the same watch as the pod's readiness, and in order
// with it. It has no endpoints and belongs to no Service: it only names a pod of its own namespace,
// whose address must still come from a Service's slices.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "kedahttp/base/json.h"
#include "kedahttp/base/time.h"

namespace kedahttp::api {

struct ProbedMark {
  /// As its manager, and as its Service's name, which no Service can have.
  static constexpr std::string_view kLabelValue = "probed.http.keda.sh";
  static constexpr std::string_view kUntilAnnotation = "http.keda.sh/probed-until";
  /// The pod's uid follows.
  static constexpr std::string_view kNamePrefix = "kedahttp-probed-";
  /// No mark holds for longer after it was seen, whatever it or a clock says.
  static constexpr Duration kLifetime = std::chrono::seconds(8);

  /// Nothing for any other slice.
  static std::optional<ProbedMark> Parse(const Json& slice);

  std::string ns;
  std::string pod_uid;
  WallTime until;
};

}  // namespace kedahttp::api
