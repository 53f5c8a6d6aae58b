// From a route's measurements to what it asks for: its own metrics, and with a plan its triggers,
// calculators, formula and fallback.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kedahttp/api/scaling_plan.h"
#include "kedahttp/api/spec.h"
#include "kedahttp/base/status.h"
#include "kedahttp/scaling/sources.h"

namespace kedahttp::scaling {

inline constexpr std::string_view kConcurrencySource = "concurrency";
inline constexpr std::string_view kRateSource = "rate";

struct Measurements {
  double concurrency = 0;
  double rate = 0;
  /// A request waits or runs, or did since the last tick.
  bool busy = false;
};

struct Metric {
  std::string source;
  /// To three decimals, which is what KEDA keeps.
  double value = 0;
  /// Above zero: the value that one replica should have.
  double target = 1;

  bool operator==(const Metric&) const = default;
};

std::vector<Metric> MetricsOf(const api::ScalingMetric& spec, const Measurements& measured);

/// What the routes of a workload ask for. Shares add up. A count that follows from the workload's
/// present size does not, or two routes that keep it would double it at every poll.
struct Claim {
  double share = 0;
  double at_least = 0;

  [[nodiscard]] double total() const { return std::max(share, at_least); }
  Claim& operator+=(const Claim& other) {
    share += other.share;
    at_least = std::max(at_least, other.at_least);
    return *this;
  }
  bool operator==(const Claim&) const = default;
};

struct PlanResult {
  Claim wanted;
  /// The metric, trigger or fallback that asks for the most.
  std::string source;
  /// Something other than the route's own metrics keeps it awake.
  bool held_awake = false;
  /// Also while a request waits or runs.
  bool active = false;
  /// It is active for more than its cpu or memory, which never wake a workload.
  bool wakes = false;
  /// False while a source has failed, or not answered yet, and no fallback stands in for it.
  bool complete = true;
  /// Set while a fallback holds that many.
  std::optional<int32_t> fallback;
  Claim held;
  /// The result of the calculators and the formula, or why the formula has none.
  std::optional<double> composite;
  absl::Status formula_error;
  /// The largest share that anything but its concurrency asks for.
  double by_others = 0;
};

/// The steps of a run that its result does not keep.
struct PlanTrace {
  struct Trigger {
    /// Each is absent unless the trigger's reading was weighed by itself.
    std::optional<double> replicas;
    std::optional<bool> active;
  };
  /// In the plan's order.
  std::vector<Trigger> triggers;
  /// What the formula is given. Of two with one name the later counts.
  formula::Variables variables;
  std::optional<double> composite_replicas;
  bool composite_active = false;
};

/// Whether a source with that many failures in a row has fallen back.
bool FallsBack(const api::ScalingPlan& plan, int64_t failures);

/// `own` is from MetricsOf, and `states` has an entry for each trigger and calculator.
PlanResult RunPlan(const api::ScalingPlan& plan, const std::vector<Metric>& own,
                   const Measurements& measured, const SourceStates& states,
                   PlanTrace* trace = nullptr);

/// Each count is absent while it is not known. Without `replicas`, the ready pods stand in for it,
/// but stay as they were while `last` rests on it: a Service may select more pods than the
/// workload's, and holding that many would add them again at every poll.
void NoteCounts(std::optional<int32_t> replicas, std::optional<int32_t> ready,
                const PlanResult& last, SourceStates& states);

/// What the first calculator is given. Nothing while a trigger lacks a value that it must have.
std::optional<std::vector<NamedValue>> CalculatorInput(const api::ScalingPlan& plan,
                                                       const Measurements& measured,
                                                       const SourceStates& states);

/// Every source that can fall back; without a fallback, the triggers, calculators and formula.
/// Empty while one is neither healthy nor failing and has never been, so that a restart flips no
/// status. `result` is RunPlan's.
std::vector<SourceHealth> HealthOf(const api::ScalingPlan& plan, const SourceStates& states,
                                   const PlanResult& result);

}  // namespace kedahttp::scaling
