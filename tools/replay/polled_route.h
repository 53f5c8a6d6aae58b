// The scaler's own code for one route, fed by a simulated interceptor.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kedahttp/queue/counter.h"
#include "kedahttp/scaling/interceptor_record.h"
#include "kedahttp/scaling/route_meter.h"
#include "replay/autoscalers.h"

namespace kedahttp::replay {

class PolledRoute {
 public:
  explicit PolledRoute(const Tuning& tuning)
      : tick_(tuning.tick),
        share_(tuning.target / std::ceil(tuning.target)),
        meter_({.concurrency_target = static_cast<int32_t>(std::ceil(tuning.target))}, MonoTime()) {
    meter_.SetPodLimit(tuning.pod_limit);
    meter_.Update({}, /*complete=*/true, MonoTime());
  }

  /// Takes a push or a poll, if one is due, and says whether it did. Call it as Autoscaler::Decide
  /// is called, and at `next_poll`.
  bool Read(const queue::Counter& counter, MonoTime now);

  [[nodiscard]] const scaling::RouteMeter& meter() const { return meter_; }
  /// A sweep has targets between the whole numbers, which a route cannot. The meter has the next
  /// whole one, so what it asks for is to be divided by this.
  [[nodiscard]] double share() const { return share_; }
  /// Nothing while polls would find no traffic.
  [[nodiscard]] std::optional<MonoTime> next_poll() const { return next_poll_; }

 private:
  void Poll(MonoTime at);

  Duration tick_;
  double share_;
  scaling::InterceptorRecord record_{/*has_history=*/false, MonoTime()};
  scaling::RouteMeter meter_;
  /// As last read.
  scaling::Poll poll_{.routes = {{.key = "app"}}};
  std::vector<std::string> touched_;
  std::optional<MonoTime> next_poll_;
};

/// The earlier of the two, if there is any.
inline std::optional<MonoTime> Sooner(std::optional<MonoTime> a, std::optional<MonoTime> b) {
  return !a || (b && *b < *a) ? b : a;
}

/// The first multiple of `period` after `time`.
inline MonoTime NextMultiple(MonoTime time, Duration period) {
  return time - time.time_since_epoch() % period + period;
}

}  // namespace kedahttp::replay
