#include "operator/drain/drain_plan.h"

#include <algorithm>
#include <cstddef>
#include <tuple>
#include <utility>

namespace kedahttp::controller {
namespace {

/// The first `count` in the order of removal, but for those that Kubernetes may swap with others.
std::vector<DrainPod> ChooseLeaving(std::vector<DrainPod> pods, size_t count, const DrainPlan& last,
                                    MonoTime now) {
  enum class Readiness { kLeaving, kIdle, kLeavingSlowly, kBusy };
  const auto rank = [&](const DrainPod& pod) {
    Readiness readiness = pod.requests == 0 ? Readiness::kIdle : Readiness::kBusy;
    if (const auto since = last.leaving.find(pod.uid); since != last.leaving.end()) {
      const bool is_slow = pod.requests > 0 && now >= since->second + DrainFacts::kPatience;
      readiness = is_slow ? Readiness::kLeavingSlowly : Readiness::kLeaving;
    }
    return std::tuple(pod.own_cost.value_or(0), pod.own_cost.has_value(), readiness, pod.requests);
  };
  std::ranges::stable_sort(pods, {}, rank);
  if (count >= pods.size()) return {};
  const int32_t staying_cost = pods[count].own_cost.value_or(0);
  pods.resize(count);
  std::erase_if(pods, [&](const DrainPod& pod) { return pod.own_cost == staying_cost; });
  return pods;
}

}  // namespace

DrainPlan PlanDrain(DrainFacts facts, const DrainPlan& last, MonoTime now) {
  const auto ready = static_cast<int32_t>(std::min<size_t>(facts.pods.size(), INT32_MAX));
  const int32_t unready = std::max(facts.current - ready, 0);
  const auto count = static_cast<size_t>(std::max(facts.current - facts.wanted - unready, 0));
  const std::vector<DrainPod> chosen = ChooseLeaving(std::move(facts.pods), count, last, now);

  DrainPlan plan{.replicas = facts.current};
  const bool is_overdue = now - facts.began >= facts.limit;
  bool has_own_costs = false;
  for (const DrainPod& pod : chosen) {
    const auto since = last.leaving.find(pod.uid);
    const bool was_leaving = since != last.leaving.end();
    plan.leaving[pod.uid] = was_leaving ? since->second : now;
    if (!pod.own_cost) plan.marked.insert(pod.uid);
    has_own_costs = has_own_costs || pod.own_cost;
    if (!is_overdue && (!was_leaving || pod.requests > 0)) continue;
    plan.removed.insert(pod.uid);
    plan.requests_left += pod.requests;
  }
  if (plan.removed.size() == chosen.size()) {
    plan.replicas = facts.wanted;
  } else if (const int32_t step = unready + static_cast<int32_t>(plan.removed.size());
             step > 0 && !has_own_costs && now >= facts.began + DrainFacts::kPatience) {
    plan.replicas = facts.current - step;
    plan.marked = plan.removed;
  } else {
    plan.removed.clear();
  }
  return plan;
}

}  // namespace kedahttp::controller
