// Which pods a scale-in removes, and when it may. Pure.
//
// A ReplicaSet removes first the pods that are not ready, and then those of the lowest
// pod-deletion-cost, which is 0 unless it is written, and then those that share a node. A
// Deployment with several ReplicaSets shrinks each in proportion, whatever their pods cost.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kedahttp/base/time.h"

namespace kedahttp::controller {

/// A ready pod of the workload.
struct DrainPod {
  std::string uid;
  /// Counted after the interceptors were told of the last plan's `leaving`.
  int64_t requests = 0;
  /// What someone else wrote, which we never change.
  std::optional<int32_t> own_cost;
  std::string node;
};

struct DrainPlan {
  /// They get nothing new, and since when.
  std::map<std::string, MonoTime> leaving;
  /// Those that should have our cost.
  std::set<std::string> marked;
  /// What it may be scaled to once they have, and which of `leaving` that removes.
  int32_t replicas = 0;
  std::set<std::string> removed;
  /// The limit has passed, and a pod that may be removed is still busy.
  bool cuts_requests = false;
};

struct DrainFacts {
  /// A pod that is busy for longer has a long request. It gives way to an idle one, and holds up no
  /// other.
  static constexpr Duration kPatience = std::chrono::seconds(5);

  std::vector<DrainPod> pods;
  int32_t current = 0;
  int32_t wanted = 0;
  /// At its pods that are not ready.
  int64_t unready_requests = 0;
  bool has_several_replica_sets = false;
  /// Of the drain, or its last step.
  MonoTime began;
  /// For each pod, from when it began to leave.
  Duration limit{};
};

DrainPlan PlanDrain(const DrainFacts& facts, const DrainPlan& last, MonoTime now);

}  // namespace kedahttp::controller
