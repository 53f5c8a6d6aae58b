// One route's reading over time: its rate window, its idle time, and "unknown is not zero".
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kedahttp/api/spec.h"
#include "kedahttp/base/time.h"
#include "kedahttp/scaling/interceptor_record.h"
#include "kedahttp/scaling/plan.h"
#include "kedahttp/scaling/rate_window.h"

namespace kedahttp::scaling {

/// What a route, or all the routes of a workload, ask for.
struct Demand {
  Claim wanted;
  /// The metric or trigger that asks for the most, and what fallbacks hold of it.
  std::string source;
  Claim held;
  /// A request waits or runs, or a metric or trigger is active.
  bool active = false;
  /// For more than its cpu or memory.
  bool wakes = false;
  /// Also for a while after the last request, so that a poll of KEDA's cannot miss it.
  bool recently_active = false;
  bool waiting = false;
  /// No counts or sources are missing. Otherwise the rest is a lower bound.
  bool complete = false;
  /// There has been a complete reading.
  bool has_basis = false;
  /// The end of the last activity, or the start of what is known. Nothing while it lasts.
  std::optional<MonoTime> idle_since;
  /// The end of the last request, if one is known. Nothing while one waits or runs.
  std::optional<MonoTime> last_request;
  /// The request that began this wake.
  WakerPtr woken_by;
  /// Only of a workload: a dependent that keeps it active, such as "Deployment web", and the
  /// startFirst Service for which its wake is held back.
  std::string needed_by;
  std::string waits_for;
  /// As in ReplicaDemand.
  std::optional<RequestLoad> requests;
  double wanted_by_others = 0;
  /// The part of `wanted` that is only a queue of quick requests. It is for KEDA's HPA, which
  /// takes nothing but a number.
  double backlog = 0;

  /// What a sum starts from.
  static Demand None() {
    return {.complete = true, .has_basis = true, .idle_since = MonoTime::min()};
  }
  /// Not rounded.
  [[nodiscard]] double replicas() const { return wanted.total(); }
  [[nodiscard]] int32_t fallback_replicas() const {
    return static_cast<int32_t>(std::min<double>(held.total(), INT32_MAX));
  }
  [[nodiscard]] double WithoutBacklog() const {
    return std::max(wanted.share - backlog, wanted.at_least);
  }
  /// For a reader that heeds `complete`, and so needs no stand-in for a source without a value.
  [[nodiscard]] double LowerBound() const { return std::max(wanted.share, held.total()); }
  /// Joins the demand of another route of the workload.
  Demand& operator+=(const Demand& other);
  bool operator==(const Demand&) const = default;
};

class RouteMeter {
 public:
  static constexpr Duration kStaysActive = std::chrono::seconds(20);

  /// It is idle since `now`, until told otherwise. It had no request before `origin`.
  RouteMeter(const api::ScalingMetric& spec, MonoTime now, std::optional<MonoTime> origin = {});

  /// All that sets or counts shows at the next `Update`.
  void Configure(const api::ScalingMetric& spec, MonoTime now);
  /// Null for none. Another plan starts with no source read.
  void SetPlan(const api::ScalingPlan* plan, MonoTime now);
  /// Null without a plan.
  SourceStates* sources() { return planned_ ? &planned_->states : nullptr; }
  [[nodiscard]] const SourceStates* sources() const {
    return planned_ ? &planned_->states : nullptr;
  }
  void SetPodLimit(std::optional<int32_t> limit) { pod_limit_ = limit; }
  void SetIdleSince(MonoTime time) { idle_since_ = time; }
  /// It has a rate, of whose window nothing has been seen yet.
  [[nodiscard]] bool rate_is_new() const { return window_ && !window_->has_begun(); }
  /// For such a rate: there has been no request since then.
  void SetQuietSince(MonoTime time) { window_->Begin(time); }
  /// It is active until then: for a start in progress, a rollout or its annotation.
  void SetAwakeUntil(std::optional<MonoTime> time) { awake_until_ = time; }
  /// Until then no request or trigger counts, unless it is also told to be awake.
  void SetAsleepUntil(std::optional<MonoTime> time) { asleep_until_ = time; }
  /// Moves the rate window on, after a round of polls. The rate does not fall on a round that
  /// `lacks_answers`, or it would sink in the time that a silent interceptor takes to fail.
  void CountArrivals(const Arrivals& arrivals, bool lacks_answers, MonoTime now);

  /// While readings are not `complete`, no value falls below the last one that was, and the route
  /// does not turn inactive.
  void Update(const Traffic& seen, bool complete, MonoTime now);

  [[nodiscard]] const std::vector<Metric>& metrics() const { return metrics_; }
  [[nodiscard]] const Demand& demand() const { return demand_; }
  [[nodiscard]] const Measurements& measured() const { return measured_; }
  /// Null without a plan.
  [[nodiscard]] const PlanResult* plan_result() const {
    return planned_ ? &planned_->result : nullptr;
  }
  /// The steps of the last decision. The plan is pure, so they are had by running it on the same
  /// inputs, and need not be kept.
  [[nodiscard]] PlanTrace Trace() const;
  /// When `recently_active` ends or ended, if nothing more happens. Nothing if it never held.
  [[nodiscard]] std::optional<MonoTime> recently_active_until() const;
  [[nodiscard]] bool is_told_to_stay_awake() const { return told_awake_; }
  /// As HealthOf.
  [[nodiscard]] std::vector<SourceHealth> Health() const;
  /// Time alone will not change it, so it needs no updates until its traffic or completeness does.
  [[nodiscard]] bool at_rest() const { return at_rest_; }

 private:
  struct Planned {
    api::ScalingPlan plan;
    SourceStates states;
    PlanResult result;
  };

  PlanResult Decide(MonoTime now);
  /// Adds the load of requests to `demand_`, if their concurrency is what asks for replicas.
  void WeighRequests(const RequestLoad& seen, bool complete, MonoTime now);

  api::ScalingMetric spec_;
  std::unique_ptr<Planned> planned_;
  Measurements measured_;
  std::optional<MonoTime> origin_;
  std::optional<RateWindow> window_;
  double rate_ = 0;
  std::optional<Measurements> last_complete_;
  RequestLoad last_complete_load_;
  /// Null until requests have waited.
  std::unique_ptr<LoadEstimator> estimator_;
  std::optional<MonoTime> last_request_;
  std::optional<MonoTime> awake_until_;
  std::optional<MonoTime> asleep_until_;
  std::optional<MonoTime> last_active_;
  MonoTime idle_since_;
  std::vector<Metric> metrics_;
  Demand demand_;
  std::optional<int32_t> pod_limit_;
  bool told_awake_ = false;
  bool at_rest_ = false;
};

}  // namespace kedahttp::scaling
