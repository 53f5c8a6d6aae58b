#include "operator/drain/drain_plan.h"

#include <algorithm>
#include <cstddef>
#include <tuple>
#include <utility>

namespace kedahttp::controller {
namespace {

/// Of two pods that are equally busy, the one whose node keeps more others comes first.
void SortForRemoval(std::vector<DrainPod>& pods, const DrainPlan& last, MonoTime now) {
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
  std::map<std::string, int> on_node;
  std::map<std::string, int> outlasted_by;
  for (const DrainPod& pod : pods) ++on_node[pod.node];
  for (const DrainPod& pod : pods) outlasted_by[pod.uid] = --on_node[pod.node];
  std::ranges::stable_sort(pods, {}, [&](const DrainPod& pod) {
    return std::pair(rank(pod), -outlasted_by.at(pod.uid));
  });
}

/// The first `count` in the order of removal, but for those that Kubernetes may swap with others.
std::vector<DrainPod> ChooseLeaving(std::vector<DrainPod> pods, size_t count, const DrainPlan& last,
                                    MonoTime now) {
  if (count >= pods.size()) return {};
  SortForRemoval(pods, last, now);
  const int32_t staying_cost = pods[count].own_cost.value_or(0);
  pods.resize(count);
  std::erase_if(pods, [&](const DrainPod& pod) { return pod.own_cost == staying_cost; });
  return pods;
}

/// Those at pods that Kubernetes may remove although others are marked.
int64_t UnprotectedRequests(const DrainFacts& facts, bool own_costs_tie) {
  int64_t requests = facts.unready_requests;
  for (const DrainPod& pod : facts.pods) {
    if (facts.has_several_replica_sets || (own_costs_tie && pod.own_cost)) requests += pod.requests;
  }
  return requests;
}

}  // namespace

DrainPlan PlanDrain(const DrainFacts& facts, const DrainPlan& last, MonoTime now) {
  const auto ready = static_cast<int32_t>(std::min<size_t>(facts.pods.size(), INT32_MAX));
  const int32_t unready = std::max(facts.current - ready, 0);
  const auto count = static_cast<size_t>(std::max(facts.current - facts.wanted - unready, 0));
  const std::vector<DrainPod> chosen = ChooseLeaving(facts.pods, count, last, now);
  const int64_t unprotected = UnprotectedRequests(facts, chosen.size() < count);

  DrainPlan plan{.replicas = facts.current, .cuts_requests = unprotected > 0};
  bool has_own_costs = false;
  for (const DrainPod& pod : chosen) {
    const auto before = last.leaving.find(pod.uid);
    const bool was_leaving = before != last.leaving.end();
    const MonoTime since = plan.leaving[pod.uid] = was_leaving ? before->second : now;
    if (!pod.own_cost) plan.marked.insert(pod.uid);
    has_own_costs = has_own_costs || pod.own_cost;
    if (!was_leaving || (pod.requests > 0 && now - since < facts.limit)) continue;
    plan.removed.insert(pod.uid);
    plan.cuts_requests = plan.cuts_requests || pod.requests > 0;
  }
  const bool may_step = unprotected == 0 || now - facts.began >= facts.limit;
  const int32_t step = unready + static_cast<int32_t>(plan.removed.size());
  if (may_step && plan.removed.size() == chosen.size()) {
    plan.replicas = facts.wanted;
  } else if (may_step && step > 0 && !has_own_costs && now >= facts.began + DrainFacts::kPatience) {
    plan.replicas = facts.current - step;
    plan.marked = plan.removed;
  } else {
    plan.removed.clear();
    plan.cuts_requests = false;
  }
  return plan;
}

}  // namespace kedahttp::controller
