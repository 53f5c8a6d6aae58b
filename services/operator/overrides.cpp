#include "operator/overrides.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>

#include "kedahttp/base/text.h"

namespace kedahttp::controller {
namespace {

struct OverrideSwitch {
  const char* annotation;
  bool scaling::ReplicaOverrides::*field;
};

constexpr std::array<OverrideSwitch, 4> kOverrideSwitches = {{
    {"autoscaling.keda.sh/paused", &scaling::ReplicaOverrides::paused},
    {"autoscaling.keda.sh/paused-scale-in", &scaling::ReplicaOverrides::no_scale_in},
    {"autoscaling.keda.sh/paused-scale-out", &scaling::ReplicaOverrides::no_scale_out},
    {kForceActivationAnnotation, &scaling::ReplicaOverrides::force_active},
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

scaling::ReplicaOverrides OverridesOf(const Workload& workload) {
  scaling::ReplicaOverrides overrides;
  for (const auto& member : workload.members) {
    const api::Route& route = *member.second;
    for (const OverrideSwitch& item : kOverrideSwitches) {
      overrides.*item.field |= IsSwitchedOn(route, item.annotation);
    }
    overrides.paused_replicas = std::max(overrides.paused_replicas, PausedReplicas(route));
  }
  return overrides;
}

std::map<std::string, std::string> AnnotationsFor(const scaling::ReplicaOverrides& overrides) {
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
  return fmt::format("annotation {} is {}: expected a whole number of replicas, so it is ignored",
                     found->first, Quote(found->second));
}

}  // namespace kedahttp::controller
