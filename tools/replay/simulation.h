// One app on a virtual clock: its requests, its pods, and an autoscaler that sets their count.
//
// A pod costs from when it is asked for until it is removed and its last request has ended. The
// newest pod is removed first. A request goes to the ready pod that has the fewest, and never gives
// up. Counts are the interceptor's own.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "kedahttp/base/time.h"
#include "kedahttp/queue/counter.h"
#include "kedahttp/scaling/behavior.h"
#include "kedahttp/scaling/replicas.h"
#include "replay/trace.h"

namespace kedahttp::replay {

/// When a trace begins.
inline constexpr MonoTime kTraceBegins{std::chrono::days(1000)};

struct PodModel {
  /// From being asked for to being ready.
  Duration start{};
  /// The requests that one serves at a time.
  int32_t slots = 4;
  /// As with `maxConcurrencyPerPod`, the others wait in the interceptor. Otherwise they wait inside
  /// the pod that they were sent to, and look like requests that run.
  bool limited = true;
};

class Autoscaler {
 public:
  virtual ~Autoscaler() = default;
  /// Called one start time before the trace, when `pods` change, at the `until` of the last answer,
  /// and when the interceptor would push: for a request that ends a silence or is the first to
  /// wait.
  virtual scaling::TimedCount Decide(const queue::Counter& counter,
                                     const scaling::ReplicaCounts& pods, MonoTime now) = 0;
};

struct Outcome {
  double replica_seconds = 0;
  /// The seconds from each request's arrival until a pod began to serve it.
  std::vector<float> waits;
  /// How often requests began to wait with no pod ready.
  int64_t cold_starts = 0;
  int32_t most_replicas = 0;
};

/// Runs until `length` has passed and every request has ended, or else for as long again and a day.
/// A request that still waits then has waited until then. Nothing before `warm_up` is counted.
Outcome Simulate(const Requests& requests, Duration length, const PodModel& model,
                 Autoscaler& autoscaler, Duration warm_up = {});

}  // namespace kedahttp::replay
