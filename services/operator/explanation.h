// Why mode builtin changes a count of replicas, in the words of an Event.
#pragma once

#include <cstdint>
#include <string>

#include "kedahttp/scaling/replicas.h"
#include "operator/demand_stream.h"

namespace kedahttp::controller {

struct Explanation {
  /// One CamelCase word.
  std::string reason;
  std::string cause;
};

Explanation ExplainDecision(const scaling::ReplicaDecision& decision,
                            const scaling::ReplicaPolicy& policy, int32_t current,
                            const Demand& demand);

}  // namespace kedahttp::controller
