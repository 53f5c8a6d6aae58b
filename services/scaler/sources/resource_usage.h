// What lists of pods and of their metrics mean for a trigger. Pure.
#pragma once

#include <cstdint>

#include "kedahttp/api/scaling_plan.h"
#include "kedahttp/base/json.h"
#include "kedahttp/base/status.h"
#include "kedahttp/base/time.h"
#include "kedahttp/scaling/sources.h"

namespace kedahttp::scaler {

/// What the API said of a workload. What was not asked for is empty.
struct PodSnapshot {
  /// What its /scale is set to.
  int32_t replicas = 0;
  /// A PodList and a PodMetricsList.
  Json pods;
  Json metrics;
};

/// Whether it is not being deleted, and one of its containers runs.
bool IsRunningPod(const Json& pod);

/// The reading of a cpu or memory trigger, by the rules of the HorizontalPodAutoscaler. Zero and
/// inactive while no pod runs; an error while some run and none of them has a sample.
absl::StatusOr<scaling::Sample> MeasureUsage(const api::Trigger& trigger,
                                             const PodSnapshot& snapshot, WallTime now);

/// The pods of a PodList that have not ended, or the nodes that those are on.
double CountLivePods(const api::WorkloadTrigger& spec, const Json& pods);

}  // namespace kedahttp::scaler
