// What the parts of the controller share. The Controller owns all that it refers to.
#pragma once

#include <functional>
#include <string>

#include "kedahttp/api/route_set.h"
#include "kedahttp/watch/endpoint_watcher.h"
#include "operator/model/clock.h"
#include "operator/model/options.h"
#include "operator/model/workloads.h"
#include "operator/observe/awake_reasons.h"
#include "operator/observe/demand_stream.h"
#include "operator/observe/hpa_watcher.h"
#include "operator/observe/idle_periods.h"
#include "operator/observe/replica_watcher.h"

namespace kedahttp::controller {

struct Context {
  const Options& options;
  std::string scaler_address;
  const api::RouteSet& routes;
  const WorkloadIndex& workloads;
  const watch::EndpointWatcher& endpoints;
  const HpaWatcher& hpas;
  ReplicaWatcher& replicas;
  const DemandCache& demand;
  AwakeReasons& awake;
  const IdlePeriods& idle;
  Clock clock;
  /// Holds while we lead. It reads the clock, so ask it just before each write.
  std::function<bool()> may_write;

  /// Whether a ScaledObject of ours is to scale it. In mode keda the operator still scales what
  /// KEDA will not: a workload with an HPA of its own, one that keeps its size, and one whose
  /// routes have gone.
  [[nodiscard]] bool LeavesToKeda(const std::string& workload) const;
  /// Behind any of its Services.
  [[nodiscard]] bool HasReadyPod(const Workload& workload) const;
  /// A `startFirst` dependency of it has no ready pod.
  [[nodiscard]] bool AwaitsDependency(const Workload& workload) const;
};

}  // namespace kedahttp::controller
