// Why a count of replicas changes, in the words of an Event.
#pragma once

#include <cstdint>
#include <string>

#include "kedahttp/base/json.h"
#include "kedahttp/scaling/replicas.h"
#include "operator/observe/demand_stream.h"

namespace kedahttp::controller {

struct Explanation {
  /// One CamelCase word.
  std::string reason;
  std::string cause;
  Json annotations;
};

/// Who needs the workload, and which request began it, as far as the scaler has said.
std::string ExplainWaker(const Demand& demand);
/// That request as an Event's annotations, or null.
Json WakerAnnotations(const Demand& demand);

/// `wake_cause` is that of ReplicaConstraints::wake.
Explanation ExplainDecision(const scaling::ReplicaDecision& decision,
                            const scaling::ReplicaPolicy& policy, int32_t current,
                            const Demand& demand, const std::string& wake_cause);

}  // namespace kedahttp::controller
