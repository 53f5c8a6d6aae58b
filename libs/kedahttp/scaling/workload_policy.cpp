#include "kedahttp/scaling/workload_policy.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>

#include "kedahttp/base/text.h"

namespace kedahttp::scaling {
namespace {

struct OverrideSwitch {
  const char* annotation;
  bool ReplicaOverrides::*field;
};

constexpr std::array<OverrideSwitch, 4> kOverrideSwitches = {{
    {"autoscaling.keda.sh/paused", &ReplicaOverrides::paused},
    {"autoscaling.keda.sh/paused-scale-in", &ReplicaOverrides::no_scale_in},
    {"autoscaling.keda.sh/paused-scale-out", &ReplicaOverrides::no_scale_out},
    {kForceActivationAnnotation, &ReplicaOverrides::force_active},
}};

/// As in KEDA, all that Go does not read as false is true.
bool IsSwitchedOn(const api::Route& route, const char* annotation) {
  constexpr std::array<std::string_view, 6> kFalse = {"0", "f", "F", "false", "False", "FALSE"};
  const auto found = route.annotations.find(annotation);
  return found != route.annotations.end() &&
         std::find(kFalse.begin(), kFalse.end(), found->second) == kFalse.end();
}

std::optional<int32_t> PausedReplicas(const api::Route& route) {
  const auto found = route.annotations.find(kPausedReplicasAnnotation);
  if (found == route.annotations.end()) return std::nullopt;
  const std::string& text = found->second;
  int32_t count = -1;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), count);
  if (parsed.ptr != text.data() + text.size() || count < 0) return std::nullopt;
  return count;
}

}  // namespace

RouteTerms RouteTerms::Of(const Members& members) {
  RouteTerms joined;
  for (const api::Route* route : members) {
    RouteTerms terms;
    if (route->spec.autoscaling) terms.scaling_ = *route->spec.autoscaling;
    if (route->spec.startup_deadline_is_written) {
      terms.startup_deadline_ = route->spec.startup_deadline;
    }
    for (const OverrideSwitch& item : kOverrideSwitches) {
      terms.overrides_.*item.field = IsSwitchedOn(*route, item.annotation);
    }
    // A time that cannot be read may be yet to come.
    terms.overrides_.no_scale_in |= !api::AwakeUntilProblem(*route).ok();
    terms.overrides_.paused_replicas = PausedReplicas(*route);
    terms.names_paused_count_ = route->annotations.contains(kPausedReplicasAnnotation);
    joined += terms;
  }
  return joined;
}

RouteTerms& RouteTerms::operator+=(const RouteTerms& other) {
  using Scaling = api::Autoscaling;
  for (const auto field : {&Scaling::min_replicas, &Scaling::max_replicas,
                           &Scaling::scaledown_seconds, &Scaling::initial_cooldown_seconds}) {
    scaling_.*field = std::max(scaling_.*field, other.scaling_.*field);
  }
  if (const auto& bounds = other.scaling_.learned_idle) {
    const api::IdleBounds own = scaling_.learned_idle.value_or(*bounds);
    scaling_.learned_idle = {std::max(own.least, bounds->least), std::max(own.most, bounds->most)};
  }
  if (scaling_.scaledown_seconds) scaling_.learned_idle.reset();
  if (scaling_.Max() < scaling_.Min()) scaling_.max_replicas = scaling_.min_replicas;
  for (const OverrideSwitch& item : kOverrideSwitches) {
    overrides_.*item.field |= other.overrides_.*item.field;
  }
  overrides_.paused_replicas =
      std::max(overrides_.paused_replicas, other.overrides_.paused_replicas);
  names_paused_count_ |= other.names_paused_count_;
  startup_deadline_ = std::max(startup_deadline_, other.startup_deadline_);
  return *this;
}

ReplicaOverrides RouteTerms::overrides() const {
  ReplicaOverrides overrides = overrides_;
  // A count that cannot be read may be the one that it has.
  overrides.no_scale_in |= names_paused_count_ && !overrides.paused_replicas;
  return overrides;
}

bool RouteTerms::KeepAtZero(bool has_replicas) const {
  const ReplicaOverrides orders = overrides();
  if (orders.paused_replicas) return *orders.paused_replicas == 0;
  if (has_replicas) return scaling_.Max() == 0 && !orders.paused && !orders.no_scale_in;
  return !AllowsWake(orders, scaling_.Max());
}

ScaledownPeriods ScaledownPeriods::Of(const api::Autoscaling& scaling) {
  const Duration period = scaling.ScaledownPeriod();
  const bool is_written = scaling.scaledown_seconds || scaling.learned_idle;
  return {period, is_written ? std::optional(period) : std::nullopt};
}

ScaledownPeriods& ScaledownPeriods::operator+=(const ScaledownPeriods& other) {
  longest = std::max(longest, other.longest);
  longest_written = std::max(longest_written, other.longest_written);
  return *this;
}

Duration ScaledownPeriods::Under(const ScaledownPeriods& dependents) const {
  if (!longest_written) return std::max(longest, dependents.longest);
  return std::max(*longest_written, dependents.longest_written.value_or(Duration()));
}

bool AllowsWake(const ReplicaOverrides& overrides, int32_t max_replicas) {
  return !overrides.paused && !overrides.paused_replicas && !overrides.no_scale_out &&
         max_replicas > 0;
}

std::map<std::string, std::string> AnnotationsFor(const ReplicaOverrides& overrides) {
  std::map<std::string, std::string> annotations;
  for (const OverrideSwitch& item : kOverrideSwitches) {
    if (overrides.*item.field) annotations[item.annotation] = "true";
  }
  if (overrides.paused_replicas) {
    annotations[kPausedReplicasAnnotation] = std::to_string(*overrides.paused_replicas);
  }
  return annotations;
}

std::optional<std::string> OverrideProblem(const api::Route& route) {
  const auto found = route.annotations.find(kPausedReplicasAnnotation);
  if (found == route.annotations.end() || PausedReplicas(route)) return std::nullopt;
  return fmt::format(
      "annotation {} is {}: expected a whole number of replicas, so it only stops scaling in",
      found->first, Quote(found->second));
}

api::Autoscaling JoinAutoscaling(const Members& members) {
  api::Autoscaling joined = RouteTerms::Of(members).scaling();
  joined.target = members.front()->spec.autoscaling->target;
  return joined;
}

const api::Route* HpaConfigOwner(const Members& members) {
  for (const api::Route* member : members) {
    if (!member->spec.plan.hpa_config.IsNull()) return member;
  }
  return nullptr;
}

ReplicaPolicy PolicyFor(const Members& members, WallTime wall_now, MonoTime now) {
  const RouteTerms terms = RouteTerms::Of(members);
  ReplicaPolicy policy{.min = terms.scaling().Min(),
                       .max = terms.scaling().Max(),
                       .scaledown_period = terms.scaling().ScaledownPeriod(),
                       .startup_deadline = terms.StartupDeadline(),
                       .no_sleep_before = now,
                       .overrides = terms.overrides()};
  if (const api::Route* owner = HpaConfigOwner(members)) {
    policy.behavior = owner->spec.plan.behavior;
  }
  for (const api::Route* member : members) {
    const api::Route& route = *member;
    // The period counts too, since the scaler may not have heard of a new route yet.
    const Duration wait =
        std::max(route.spec.autoscaling->InitialCooldownPeriod(), policy.scaledown_period);
    const Duration age = std::max<Duration>(wall_now - route.created, Duration::zero());
    policy.no_sleep_before = std::max(*policy.no_sleep_before, now + (wait - age));
  }
  return policy;
}

}  // namespace kedahttp::scaling
