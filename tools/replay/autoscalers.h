// The autoscalers that a trace is replayed with.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "kedahttp/base/status.h"
#include "replay/simulation.h"

namespace kedahttp::replay {

struct Tuning {
  /// The concurrency for one replica. For a fixed size, its replicas.
  double target = 1;
  /// Without a request for this long, the app sleeps.
  Duration idle = std::chrono::minutes(5);
  int32_t max = 100;
  /// Between two of the scaler's polls.
  Duration tick = std::chrono::milliseconds(500);
  /// The route's `maxConcurrencyPerPod`.
  std::optional<int32_t> pod_limit = PodModel().slots;
  /// When the HPA looks, and every 15 s from then.
  Duration phase{};
  /// For ours and the HPA: the scaler tells a queue from load. Release 0.1.0 did not.
  bool tells_backlog = true;
};

/// The scaler's and the operator's own code, in mode builtin.
std::unique_ptr<Autoscaler> MakeBuiltin(const Tuning& tuning);
/// The same with `idleAfter: auto`.
std::unique_ptr<Autoscaler> MakeLearning(const Tuning& tuning, const PodModel& model);
/// A model of Knative's KPA with its defaults, except that `target` is what it aims at, not 70% of
/// it, and that the last pod goes as soon as `idle` and the stable window allow.
std::unique_ptr<Autoscaler> MakeKpa(const Tuning& tuning);
/// A model of an HPA without `behavior` on the scaler's concurrency, woken and put to sleep at
/// once.
std::unique_ptr<Autoscaler> MakeHpa(const Tuning& tuning);
std::unique_ptr<Autoscaler> MakeFixed(const Tuning& tuning);
/// Has pods ready for each request before it comes. No real autoscaler can; it is not the optimum.
std::unique_ptr<Autoscaler> MakeForesight(const Tuning& tuning, const PodModel& model,
                                          const Requests& requests);

}  // namespace kedahttp::replay
