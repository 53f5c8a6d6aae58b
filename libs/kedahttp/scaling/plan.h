// The rest of the pipeline, for a route with a plan: triggers, calculators, formula and fallback.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kedahttp/api/scaling_plan.h"
#include "kedahttp/base/status.h"
#include "kedahttp/scaling/pipeline.h"
#include "kedahttp/scaling/sources.h"

namespace kedahttp::scaling {

struct PlanResult {
  /// Not rounded, and the source that asks for that many.
  double replicas = 0;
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
  /// The result of the calculators and the formula, or why the formula has none.
  std::optional<double> composite;
  absl::Status formula_error;
};

/// `own` is from RunPipeline, and `states` has an entry for each trigger and calculator.
PlanResult RunPlan(const api::ScalingPlan& plan, const PipelineResult& own,
                   const Measurements& measured, const SourceStates& states);

/// What the first calculator is given. Nothing while a trigger lacks a value that it must have.
std::optional<std::vector<NamedValue>> CalculatorInput(const api::ScalingPlan& plan,
                                                       const Measurements& measured,
                                                       const SourceStates& states);

/// Every source that can fall back. Empty without a fallback, and while one is neither healthy nor
/// failing and has never been, so that a restart flips no status.
std::vector<SourceHealth> HealthOf(const api::ScalingPlan& plan, const SourceStates& states);

}  // namespace kedahttp::scaling
