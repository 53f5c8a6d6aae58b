// Where a wake's time went, and what would shorten it most. Pure.
#pragma once

#include <optional>
#include <string>

#include "kedahttp/api/spec.h"
#include "kedahttp/base/json.h"
#include "kedahttp/base/time.h"
#include "kedahttp/status/stored.h"

namespace kedahttp::controller {

/// When the operator first saw each, in order.
struct WakeMarks {
  WallTime scaled;
  /// The Service lists a pod, which the kubelet reports once it has started the containers.
  WallTime has_address;
  /// Only if our own probes passed before the kubelet's.
  std::optional<WallTime> probed;
  /// That pod can take requests.
  WallTime usable;
  /// No dependency is waited for any more.
  WallTime served;
  /// Its name. Empty if the Service does not say.
  std::string pod;
  /// Its pods were failing for a time, which then counts towards some step.
  bool failed = false;
};

/// Gives `wake` its steps and advice. `object` is the pod, or null if it could not be read.
void AddSteps(const WakeMarks& marks, const Json& object, const api::RouteSpec& spec,
              status::Wake& wake);

}  // namespace kedahttp::controller
