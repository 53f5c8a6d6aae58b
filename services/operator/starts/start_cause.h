// Why a workload has no ready pod, in the words of Kubernetes' own objects. Pure.
#pragma once

#include <cstdint>
#include <string>

#include "kedahttp/base/json.h"
#include "kedahttp/base/status.h"
#include "kedahttp/base/time.h"

namespace kedahttp::controller {

/// A workload's `spec.selector`, as the query parameter labelSelector.
std::string PodSelectorOf(const Json& workload);

/// At most three distinct reasons: those of the workload's conditions, then of the newest pods in
/// the PodList `pods`. It names no pod, so that the same failure has the same text.
std::string DescribeStartCause(const Json& workload, const absl::StatusOr<Json>& pods);

/// What keeps a workload from having a ready pod, other than a slow start.
struct Fault {
  enum class Kind { kNone, kNoPod, kImage, kContainer, kCrash };

  Kind kind = Kind::kNone;
  std::string cause;
  /// Every pod has a fault that trying again does not mend, unlike a registry that is down or a
  /// quota that is used up.
  bool is_final = false;
  /// Of the newest pod's containers, also without a fault.
  int64_t restarts = 0;
  /// Some pod has no fault, or is pulling its image once more.
  bool is_trying = false;
};

/// A pod that waits for a node, or is only slow, has none. Nor has a container that was restarted
/// fewer than `restarts` times.
Fault FindFault(const Json& workload, const absl::StatusOr<Json>& pods, int64_t restarts);

/// The newest pod, if only its Events can tell whether it waits for a volume's Secret or ConfigMap,
/// or pulls its image again. The kubelet writes no status meanwhile.
const Json* PodInDoubt(const Json& pods, const Fault& fault);
/// `events` is the list of that pod's.
Fault AmendFault(Fault fault, const Json& pod, const Json& events, WallTime now);

}  // namespace kedahttp::controller
