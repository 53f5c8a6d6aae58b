// One route's reading over time: its rate window, its idle time, and "unknown is not zero".
#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "kedahttp/api/spec.h"
#include "kedahttp/base/time.h"
#include "kedahttp/scaling/interceptor_record.h"
#include "kedahttp/scaling/pipeline.h"
#include "kedahttp/scaling/rate_window.h"

namespace kedahttp::scaling {

/// What a route, or all the routes of a workload, ask for.
struct Demand {
  /// Not rounded.
  double replicas = 0;
  /// A request waits or runs, or a metric is above zero.
  bool active = false;
  /// Also for a while after the last request, so that a poll of KEDA's cannot miss it.
  bool recently_active = false;
  bool waiting = false;
  /// No counts are missing. Otherwise the rest is a lower bound.
  bool complete = false;
  /// There has been a complete reading.
  bool has_basis = false;
  /// The end of the last request, or the start of what is known. Nothing during a request.
  std::optional<MonoTime> idle_since;

  /// Joins the demand of another route of the workload.
  Demand& operator+=(const Demand& other);
  bool operator==(const Demand&) const = default;
};

class RouteMeter {
 public:
  static constexpr Duration kStaysActive = std::chrono::seconds(20);

  /// It is idle since `now`, until told otherwise.
  RouteMeter(const api::ScalingMetric& spec, MonoTime now);

  /// These four show at the next `Update`.
  void Configure(const api::ScalingMetric& spec, MonoTime now);
  void SetIdleSince(MonoTime time) { idle_since_ = time; }
  /// A start is in progress until then, so KEDA must not begin its cooldown.
  void SetAwakeUntil(std::optional<MonoTime> time) { awake_until_ = time; }
  /// Moves the rate window on, after a round of polls. The rate does not fall on a round that
  /// `lacks_answers`, or it would sink in the time that a silent interceptor takes to fail.
  void CountArrivals(const Arrivals& arrivals, bool lacks_answers, MonoTime now);

  /// While readings are not `complete`, no value falls below the last one that was, and the route
  /// does not turn inactive.
  void Update(const Traffic& traffic, bool complete, MonoTime now);

  [[nodiscard]] const std::vector<Metric>& metrics() const { return metrics_; }
  [[nodiscard]] const Demand& demand() const { return demand_; }
  /// Time alone will not change it, so it needs no updates until its traffic or completeness does.
  [[nodiscard]] bool at_rest() const { return at_rest_; }

 private:
  api::ScalingMetric spec_;
  std::optional<RateWindow> window_;
  double rate_ = 0;
  std::optional<Measurements> last_complete_;
  std::optional<MonoTime> last_request_;
  std::optional<MonoTime> awake_until_;
  MonoTime idle_since_;
  std::vector<Metric> metrics_;
  Demand demand_;
  bool at_rest_ = false;
};

}  // namespace kedahttp::scaling
