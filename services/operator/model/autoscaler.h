// What the operator does for workloads in one of its two modes. Keys are api::WorkloadKey.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kedahttp/api/route.h"
#include "operator/model/verdict.h"
#include "operator/model/workloads.h"

namespace kedahttp::controller {

/// A workload's share of its routes' status.
struct ScalingReport {
  Verdict verdict;
  std::optional<int32_t> original_replicas;
  /// The count that the built-in autoscaler goes by.
  std::optional<int32_t> replicas;
  /// The keys of its routes' Services that stay without endpoints while it has ready pods.
  std::set<std::string> services_missing_pods;
  /// For the message of a route that is ready.
  std::vector<std::string> notes;

  bool operator==(const ScalingReport&) const = default;
};

/// How far a scale-in may go for now.
struct ScaleInStep {
  int32_t replicas = 0;
  /// For the Event. May be empty.
  std::string note;

  bool operator==(const ScaleInStep&) const = default;
};

/// Whether someone else scales a workload.
struct OtherScaler {
  /// OK if nobody does. Pending while one is on its way out.
  Verdict verdict;
  /// What the workload had before that one took it, if it says so.
  std::optional<int32_t> original_replicas;
};

class Autoscaler {
 public:
  virtual ~Autoscaler() = default;

  /// Its routes or dependents have changed, or the last has gone.
  virtual void OnWorkload(const Workload& workload) = 0;
  virtual void OnDemand(const std::string& workload) = 0;
  /// The endpoints of one of its routes' Services have changed.
  virtual void OnEndpoints(const std::string& workload) = 0;
  /// Its replicas, its ScaledObjects, its HPA or its ReplicaRecord have changed.
  virtual void OnRelatedObjects(const std::string& workload) = 0;
  /// Anything may have changed: leadership, permissions, the state of a cache.
  virtual void Refresh() = 0;

  /// For a route that claims `workload`, or depends on it.
  [[nodiscard]] virtual ScalingReport Report(const Workload& workload,
                                             const api::Route& route) const = 0;
};

}  // namespace kedahttp::controller
