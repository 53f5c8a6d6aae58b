#include "operator/jobs/environment.h"

#include <algorithm>

namespace kedahttp::controller {
namespace {

// For kube-proxy and DNS to hear of endpoints that we have heard of.
constexpr Duration kEndpointsSpread = std::chrono::seconds(1);

}  // namespace

bool Environment::IsAsleep() const {
  return std::ranges::all_of(parts, [](const auto& part) {
    return part.second.state == Part::State::kAsleep || part.second.state == Part::State::kUnused;
  });
}

Duration LingerTime(Duration idle_period) {
  return std::clamp<Duration>(idle_period, std::chrono::seconds(10), std::chrono::minutes(1));
}

GatePlan PlanGate(const Environment& environment, WallTime created, Duration dns_cache_time) {
  using State = Environment::Part::State;
  GatePlan plan;
  for (const auto& item : environment.parts) {
    const Environment::Part& part = item.second;
    if (part.state == State::kUnused) continue;
    WallTime until;
    if (part.state == State::kReady) {
      until = part.since + kEndpointsSpread + (part.is_headless ? dns_cache_time : Duration());
    } else {
      plan.unready.push_back(part.name);
      // One that has long been broken delays no Job.
      until = (part.state == State::kStarting ? part.since : created) +
              (part.is_headless ? kLongestGate : kLongestGateForHeldPart);
    }
    plan.lift_at = std::max(plan.lift_at, until);
  }
  plan.lift_at = std::min(plan.lift_at, created + kLongestGate);
  return plan;
}

}  // namespace kedahttp::controller
