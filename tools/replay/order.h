// What tools/bench asks of the simulator, and its answer. tools/benchmarks/replay/simulator.py has
// the fields.
#pragma once

#include "kedahttp/base/json.h"
#include "kedahttp/base/status.h"

namespace kedahttp::replay {

/// Reads the order's trace, and replays it once for each of its runs.
absl::StatusOr<Json> Replay(const Json& order);

}  // namespace kedahttp::replay
