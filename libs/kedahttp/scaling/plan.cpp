#include "kedahttp/scaling/plan.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <string_view>

namespace kedahttp::scaling {
namespace {

using Behavior = api::Fallback::Behavior;

constexpr std::string_view kFallbackSource = "fallback";
/// Far above any `max`, and small enough for sums and means to stay exact.
constexpr double kMostReplicas = 1e9;

bool FormulaHandlesFailures(const api::ScalingPlan& plan) {
  return plan.fallback && plan.fallback->behavior == Behavior::kScalingModifiers;
}

Claim FallbackClaim(const api::Fallback& fallback, double current) {
  const double replicas = fallback.replicas;
  switch (fallback.behavior) {
    case Behavior::kCurrentReplicas:
      return {.at_least = current};
    case Behavior::kCurrentReplicasIfHigher:
      return {.share = replicas, .at_least = current};
    case Behavior::kCurrentReplicasIfLower:
      return {.at_least = std::min(replicas, current)};
    case Behavior::kStatic:
    case Behavior::kScalingModifiers:
      break;
  }
  return {.share = replicas};
}

bool HasSleepingCalculator(const SourceStates& states) {
  return std::ranges::any_of(states.calculators, &SourceState<std::vector<NamedValue>>::asleep);
}

std::vector<NamedValue> OwnValues(const Measurements& measured) {
  return {{std::string(kConcurrencySource), measured.concurrency},
          {std::string(kRateSource), measured.rate}};
}

class PlanRun {
 public:
  PlanRun(const api::ScalingPlan& plan, const Measurements& measured, const SourceStates& states,
          PlanTrace* trace)
      : plan_(plan), measured_(measured), states_(states), trace_(trace) {}

  PlanResult Run(const std::vector<Metric>& own) {
    if (plan_.modifiers) {
      AddComposite(*plan_.modifiers);
    } else {
      for (const Metric& metric : own) {
        Ask(metric.source, metric.value / metric.target);
        result_.active |= metric.value > 0;
      }
    }
    for (size_t i = 0; i < plan_.triggers.size(); ++i) {
      if (!plan_.modifiers || plan_.triggers[i].IsResource()) {
        AddTrigger(i);
      }
    }
    if (FallsBack(plan_, states_.interceptor_failures)) {
      FallBack();
      Hold({.at_least = static_cast<double>(states_.replicas)});
    }
    result_.complete &= !plan_.has_mistake;
    // KEDA's HPA cannot be told that a value is only a lower bound.
    if (!result_.complete) result_.wanted += {.at_least = static_cast<double>(states_.replicas)};
    result_.wakes = result_.active || result_.held_awake || measured_.busy;
    result_.held_awake |= pods_are_busy_;
    result_.active = result_.wakes || pods_are_busy_;
    return std::move(result_);
  }

 private:
  void Ask(std::string_view source, double replicas) {
    if (replicas > result_.wanted.total()) result_.source = source;
    result_.wanted.share = std::max(result_.wanted.share, std::min(replicas, kMostReplicas));
    if (source == kConcurrencySource) return;
    result_.by_others = std::max(result_.by_others, std::min(replicas, kMostReplicas));
  }

  void Hold(const Claim& claim) {
    if (claim.total() > result_.wanted.total()) result_.source = kFallbackSource;
    for (Claim* raised : {&result_.wanted, &result_.held}) {
      *raised = {std::max(raised->share, claim.share), std::max(raised->at_least, claim.at_least)};
    }
    result_.by_others = std::max(result_.by_others, claim.total());
    result_.fallback = static_cast<int32_t>(result_.held.total());
    result_.held_awake |= claim.total() > 0;
  }

  void FallBack() { Hold(FallbackClaim(*plan_.fallback, states_.replicas)); }

  [[nodiscard]] double ReplicasFor(double value, double target, api::MetricType type) const {
    return std::max(value, 0.0) / target *
           (type == api::MetricType::kValue ? std::max(states_.ready, 1) : 1);
  }

  void AddTrigger(size_t index) {
    const api::Trigger& trigger = plan_.triggers[index];
    const SourceState<Sample>& state = states_.triggers[index];
    if (!trigger.IsResource() && FallsBack(plan_, state.failures)) return FallBack();
    result_.complete &= state.healthy();
    // The last usage of pods that may be gone must never wake a workload.
    if (!state.reading || (trigger.IsResource() && !state.healthy())) return;
    const Sample& sample = *state.reading;
    const double target = sample.target.value_or(trigger.target);
    const double replicas =
        sample.replicas.value_or(ReplicasFor(sample.value, target, trigger.metric_type));
    const bool active =
        sample.active.value_or(trigger.activation && sample.value > *trigger.activation);
    Ask(trigger.name, replicas);
    (trigger.IsResource() ? pods_are_busy_ : result_.held_awake) |= active;
    if (trace_ != nullptr) trace_->triggers[index] = {replicas, active};
  }

  /// The reading to compute with, which is the last good one until the source falls back.
  template <typename Reading>
  const Reading* Use(const SourceState<Reading>& state) {
    if (FallsBack(plan_, state.failures)) {
      any_fell_back_ = true;
      return nullptr;
    }
    all_healthy_ &= state.healthy();
    any_missing_ |= !state.reading;
    return state.reading ? &*state.reading : nullptr;
  }

  formula::Variables CollectVariables(const api::ScalingModifiers& modifiers) {
    formula::Variables variables;
    for (const NamedValue& own : OwnValues(measured_)) variables.emplace_back(own.name, own.value);
    for (size_t i = 0; i < plan_.triggers.size(); ++i) {
      if (plan_.triggers[i].IsResource()) continue;
      const Sample* sample = Use(states_.triggers[i]);
      variables.emplace_back(plan_.triggers[i].name,
                             sample != nullptr ? formula::Variable(sample->value) : std::nullopt);
    }
    bool chain_broke = false;
    for (size_t i = 0; i < modifiers.calculators.size(); ++i) {
      const auto& state = states_.calculators[i];
      const std::vector<NamedValue>* output = chain_broke ? nullptr : Use(state);
      chain_broke |= FallsBack(plan_, state.failures);
      const auto known = [output](double value) {
        return output != nullptr ? formula::Variable(value) : std::nullopt;
      };
      if (state.reading) {
        for (const NamedValue& item : *state.reading) {
          const bool is_new = std::ranges::none_of(
              variables, [&item](const auto& variable) { return variable.first == item.name; });
          if (output != nullptr || is_new) variables.emplace_back(item.name, known(item.value));
        }
      }
      variables.emplace_back(modifiers.calculators[i].name,
                             known(output != nullptr ? output->front().value : 0));
    }
    return variables;
  }

  /// Nothing if the formula gives `nil`, or fails.
  formula::Variable Compute(const api::ScalingModifiers& modifiers,
                            const formula::Variables& variables) {
    if (!modifiers.formula) return variables.back().second;
    const absl::StatusOr<formula::Variable> value = modifiers.formula->Evaluate(variables);
    if (!value.ok()) {
      result_.formula_error = value.status();
    } else if (!*value) {
      if (!FormulaHandlesFailures(plan_)) result_.formula_error = Invalid("its result is nil");
    } else if (const absl::StatusOr<double> usable = UsableValue(**value); !usable.ok()) {
      result_.formula_error = usable.status();
    } else {
      return *value;
    }
    return std::nullopt;
  }

  void AddComposite(const api::ScalingModifiers& modifiers) {
    const formula::Variables variables = CollectVariables(modifiers);
    if (trace_ != nullptr) trace_->variables = variables;
    if (any_fell_back_ && !FormulaHandlesFailures(plan_)) return FallBack();
    // Without its calculators there is no result, and only a request wakes it.
    if (HasSleepingCalculator(states_)) return any_fell_back_ ? FallBack() : void();
    const formula::Variable value = any_missing_ ? std::nullopt : Compute(modifiers, variables);
    // Such as a division by the zero that stands in for it.
    if (std::ranges::any_of(states_.triggers, &SourceState<Sample>::asleep) &&
        !result_.formula_error.ok()) {
      result_.formula_error = absl::OkStatus();
      result_.complete &= all_healthy_;
      if (any_fell_back_) FallBack();
      return;
    }
    const bool formula_failed = !result_.formula_error.ok();
    if (formula_failed && (any_fell_back_ || FallsBack(plan_, states_.formula_failures))) {
      return FallBack();
    }
    result_.complete &= all_healthy_ && !formula_failed;
    if (any_missing_ || formula_failed) return;
    if (!value) return FallBack();

    // KEDA keeps thousandths. The nudge saves 0.29 from being cut to 0.289.
    const double composite = std::floor(std::clamp(*value, 0.0, 1e15) * 1000 + 1e-6) / 1000;
    result_.composite = composite;
    const double replicas = ReplicasFor(composite, modifiers.target, modifiers.metric_type);
    const bool active = composite > modifiers.activation;
    Ask(modifiers.formula ? kFormulaSource : std::string_view(modifiers.calculators.back().name),
        replicas);
    result_.held_awake |= active;
    if (trace_ == nullptr) return;
    trace_->composite_replicas = replicas;
    trace_->composite_active = active;
  }

  const api::ScalingPlan& plan_;
  const Measurements& measured_;
  const SourceStates& states_;
  PlanTrace* trace_;
  PlanResult result_;
  bool pods_are_busy_ = false;
  // Of the composite's sources.
  bool any_fell_back_ = false;
  bool any_missing_ = false;
  bool all_healthy_ = true;
};

}  // namespace

std::vector<Metric> MetricsOf(const api::ScalingMetric& spec, const Measurements& measured) {
  std::vector<Metric> metrics;
  const auto add = [&](std::string_view source, double value, int64_t target) {
    const double rounded = std::round(value * 1000) / 1000;
    metrics.push_back({std::string(source), rounded, static_cast<double>(target)});
  };
  if (spec.concurrency_target) {
    add(kConcurrencySource, measured.concurrency, *spec.concurrency_target);
  }
  if (spec.rate) add(kRateSource, measured.rate, spec.rate->target);
  return metrics;
}

bool FallsBack(const api::ScalingPlan& plan, int64_t failures) {
  return plan.fallback && failures > plan.fallback->failure_threshold;
}

PlanResult RunPlan(const api::ScalingPlan& plan, const std::vector<Metric>& own,
                   const Measurements& measured, const SourceStates& states, PlanTrace* trace) {
  if (trace != nullptr) trace->triggers.resize(plan.triggers.size());
  return PlanRun(plan, measured, states, trace).Run(own);
}

void NoteCounts(std::optional<int32_t> replicas, std::optional<int32_t> ready,
                const PlanResult& last, SourceStates& states) {
  states.ready = ready.value_or(states.ready);
  const bool holds = states.has_counts && (!last.complete || last.fallback);
  states.replicas = replicas.value_or(holds ? states.replicas : states.ready);
  states.has_counts |= replicas || ready;
}

std::optional<std::vector<NamedValue>> CalculatorInput(const api::ScalingPlan& plan,
                                                       const Measurements& measured,
                                                       const SourceStates& states) {
  std::vector<NamedValue> input = OwnValues(measured);
  for (size_t i = 0; i < plan.triggers.size(); ++i) {
    const SourceState<Sample>& state = states.triggers[i];
    if (plan.triggers[i].IsResource()) continue;
    const bool fell_back = FallsBack(plan, state.failures);
    if (fell_back && FormulaHandlesFailures(plan)) continue;
    if (fell_back || !state.reading) return std::nullopt;
    input.push_back({plan.triggers[i].name, state.reading->value});
  }
  return input;
}

std::vector<SourceHealth> HealthOf(const api::ScalingPlan& plan, const SourceStates& states,
                                   const PlanResult& result) {
  constexpr int64_t kThresholdWithoutFallback = 3;
  const int64_t threshold =
      plan.fallback ? plan.fallback->failure_threshold : kThresholdWithoutFallback;
  std::vector<SourceHealth> health;
  bool any_open = false;
  const auto add = [&](std::string_view name, int64_t failures, bool is_known) {
    health.push_back({std::string(name), failures > threshold});
    any_open |= !is_known && !health.back().failing;
    return health.back().failing;
  };
  if (plan.fallback) {
    add(kInterceptorsSource, states.interceptor_failures, states.interceptors_answered);
  }
  // What is behind a failing source may never be tried, and would keep the answer open for ever.
  bool blocked = false;
  for (size_t i = 0; i < plan.triggers.size(); ++i) {
    const SourceState<Sample>& state = states.triggers[i];
    if (!plan.triggers[i].IsResource()) {
      blocked |= add(plan.triggers[i].name, state.failures, state.reading.has_value());
    } else if (!plan.fallback) {
      // New pods have no sample for a minute or so, which is part of every wake.
      constexpr Duration kTimeForAStart = std::chrono::seconds(150);
      const int64_t polls = kTimeForAStart / std::max(plan.polling_interval, Duration(1));
      add(plan.triggers[i].name, state.failures > polls ? state.failures : 0,
          state.reading.has_value());
    }
  }
  for (size_t i = 0; i < states.calculators.size(); ++i) {
    const auto& state = states.calculators[i];
    blocked |= add(plan.modifiers->calculators[i].name, state.failures, blocked || state.reading) ||
               state.asleep;
  }
  if (plan.modifiers && plan.modifiers->formula) {
    add(kFormulaSource, states.formula_failures, blocked || result.formula_error.ok());
  }
  // No retry mends these, so they are told at once.
  bool any_obstacle = false;
  const auto add_obstacle = [&](const std::string& name, const std::string& obstacle) {
    if (obstacle.empty()) return;
    any_obstacle = true;
    const auto known = std::ranges::find(health, name, &SourceHealth::name);
    (known != health.end() ? *known : health.emplace_back(SourceHealth{name})).obstacle = obstacle;
  };
  for (size_t i = 0; i < plan.triggers.size(); ++i) {
    add_obstacle(plan.triggers[i].name, states.triggers[i].obstacle);
  }
  for (size_t i = 0; i < states.calculators.size(); ++i) {
    add_obstacle(plan.modifiers->calculators[i].name, states.calculators[i].obstacle);
  }
  // With a fallback, an early answer would flip its condition at each restart.
  return any_open && (plan.fallback || !any_obstacle) ? std::vector<SourceHealth>() : health;
}

}  // namespace kedahttp::scaling
