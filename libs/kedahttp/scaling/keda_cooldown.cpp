#include "kedahttp/scaling/keda_cooldown.h"

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

namespace kedahttp::scaling {
namespace {

// KEDA polls each ScaledObject on a phase of its own, and a dependency must go after its dependent.
constexpr Duration kCooldownPerLevel = std::chrono::seconds(30);
// How long the scaler shows a request, and so how late a dependent's cooldown may begin.
constexpr Duration kRequestShownFor = std::chrono::seconds(20);
// Ends the count on a cycle.
constexpr int kMostLevels = 8;

bool NeedsAnyOf(const api::Route& route, const std::set<std::string>& workloads) {
  return std::ranges::any_of(route.spec.depends_on, [&](const api::Dependency& dependency) {
    return workloads.contains(api::WorkloadKey(route.ns, dependency.target));
  });
}

/// The length of the longest chain of dependents above it.
int LevelsAbove(const std::string& workload_key, const std::vector<Members>& upstream) {
  std::set<std::string> level{workload_key};
  for (int levels = 0; levels < kMostLevels; ++levels) {
    std::set<std::string> next;
    for (const Members& members : upstream) {
      for (const api::Route* route : members) {
        if (!NeedsAnyOf(*route, level)) continue;
        next.insert(api::WorkloadKey(route->ns, route->spec.autoscaling->target));
      }
    }
    if (next.empty()) return levels;
    level = std::move(next);
  }
  return kMostLevels;
}

KedaCooldown WrittenCooldown(const Members& members) {
  if (members.empty()) return {};
  const api::Autoscaling joined = JoinAutoscaling(members);
  return {joined.ScaledownPeriod(), joined.InitialCooldownPeriod()};
}

}  // namespace

KedaCooldown KedaCooldownOf(const std::string& workload_key, const Members& own,
                            const std::vector<Members>& upstream) {
  KedaCooldown cooldown = WrittenCooldown(own);
  if (upstream.empty()) return cooldown;
  const Duration margin = LevelsAbove(workload_key, upstream) * kCooldownPerLevel;
  // Only its cooldown keeps it up under an idle dependent, so a dependent's default counts too.
  for (const Members& members : upstream) {
    const KedaCooldown above = WrittenCooldown(members);
    cooldown.period = std::max(cooldown.period, above.period + margin);
    cooldown.initial = std::max(cooldown.initial, above.initial + margin);
  }
  // KEDA gives no cooldown to a ScaledObject that has never been active, as one that is made while
  // a dependent cools down.
  cooldown.initial = std::max(cooldown.initial, cooldown.period + kRequestShownFor);
  return cooldown;
}

}  // namespace kedahttp::scaling
