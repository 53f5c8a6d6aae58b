#include "operator/drain/drainer.h"

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include <fmt/format.h>

namespace kedahttp::controller {
namespace {

constexpr Duration kDrainRoundPause = std::chrono::milliseconds(200);
// The controller manager hears of a pod's cost and of the new count on different watches.
constexpr Duration kMarkReachesController = std::chrono::milliseconds(500);
constexpr Duration kLongestWithoutCounts = std::chrono::seconds(20);
constexpr Duration kLongestWaitForRemoval = std::chrono::seconds(30);
// Past the limit, for the last marks.
constexpr Duration kLongestWaitForMarks = std::chrono::seconds(30);

std::set<std::string> ServicesWithCountedPods(const Workload& workload, const Options& options) {
  std::set<std::string> services;
  for (const auto& member : workload.members) {
    const api::Route& route = *member.second;
    if (route.spec.intercept || route.spec.upstream.GoesToPods(options.direct_pod_routing)) {
      services.insert(route.ServiceKey());
    }
  }
  return services;
}

}  // namespace

Drainer::Drain::Drain(Drainer& owner, const Workload& workload)
    : services(ServicesWithCountedPods(workload, owner.context_.options)),
      costs(owner.client_, owner.tally_, owner.context_.clock, workload.ns, workload.target.name) {}

Drainer::Drainer(const Context& context, WriteGroup& writes, const kube::Client& client,
                 std::function<void(const std::string& workload)> on_change)
    : context_(context),
      client_(context.options.nudges.On(client)),
      tally_(writes.TallyOf("pod")),
      on_change_(std::move(on_change)),
      next_round_(client.loop()) {}

ScaleInStep Drainer::Allow(const std::string& workload, int32_t current, int32_t wanted) {
  const Options& options = context_.options;
  const Workload* found = context_.workloads.Find(workload);
  if (!options.nudge || options.drain_timeout == Duration::zero() || found == nullptr ||
      found->target.Kind() != "Deployment" || !WatchedResource(found->target) ||
      ServicesWithCountedPods(*found, options).empty()) {
    return {wanted};
  }
  Drain& drain = drains_.try_emplace(workload, *this, *found).first->second;
  if (!drain.wanted) drain.began = drain.counted_at = context_.clock.now();
  if (drain.current != current || drain.wanted != wanted) drain.allowed.reset();
  drain.current = current;
  drain.wanted = wanted;
  if (!std::exchange(runs_rounds_, true)) AskInterceptors();
  return drain.allowed.value_or(ScaleInStep{current});
}

void Drainer::OnScaled(const std::string& workload, int32_t replicas) {
  const auto found = drains_.find(workload);
  if (found == drains_.end()) return;
  Drain& drain = found->second;
  drain.allowed.reset();
  const bool fell = std::exchange(drain.current, replicas) > replicas;
  if (fell) drain.scaled_at = context_.clock.now();
  if (!fell || replicas <= drain.wanted) drain.wanted.reset();
}

void Drainer::CallOff(const std::string& workload) {
  const auto found = drains_.find(workload);
  if (found == drains_.end()) return;
  found->second.wanted.reset();
  found->second.allowed.reset();
}

void Drainer::AskInterceptors() {
  if (!context_.may_write()) {
    drains_.clear();
    runs_rounds_ = false;
    return;
  }
  if (!interceptors_) interceptors_.emplace(client_, context_.options);
  api::DrainOrder order;
  for (const auto& entry : drains_) {
    const Drain& drain = entry.second;
    for (const std::string& service : drain.services) {
      std::set<std::string>& leaving = order.leaving[service];
      for (const auto& pod : drain.plan.leaving) leaving.insert(pod.first);
    }
  }
  interceptors_->Ask(order, [this, is_last = drains_.empty()](const auto& requests) {
    if (!is_last) OnRound(requests);
    runs_rounds_ = !is_last || !drains_.empty();
    if (runs_rounds_) next_round_.After(kDrainRoundPause, [this] { AskInterceptors(); });
  });
}

void Drainer::OnRound(const InterceptorRounds::Requests& requests) {
  if (!context_.may_write()) return;
  std::vector<std::string> changed;
  for (auto next = drains_.begin(); next != drains_.end();) {
    const auto entry = next++;
    Drain& drain = entry->second;
    const std::optional<ScaleInStep> before = std::exchange(drain.allowed, {});
    if (!Advance(drain, requests)) {
      drains_.erase(entry);
    } else if (drain.allowed != before) {
      changed.push_back(entry->first);
    }
  }
  warnings_.Flush(context_.clock.now());
  for (const std::string& workload : changed) on_change_(workload);
}

bool Drainer::Advance(Drain& drain, const InterceptorRounds::Requests& requests) {
  const MonoTime now = context_.clock.now();
  std::set<std::string> ready = ReadyPods(drain);
  if (std::exchange(drain.ready, ready) != ready) drain.costs.Relist();
  // A Service may lead to other workloads too.
  std::erase_if(ready, [&](const std::string& uid) { return !drain.costs.pods().contains(uid); });
  if (AwaitsRemoval(drain, ready)) return true;
  if (!drain.wanted) {
    drain.plan = {};
    drain.costs.Mark({});
    return drain.costs.failure().ok() && !drain.costs.MarkedSince({});
  }

  const Duration limit = context_.options.drain_timeout;
  if (requests.ok()) drain.counted_at = now;
  if (!drain.costs.failure().ok()) {
    GiveUp(drain, drain.costs.failure());
  } else if (now >= drain.counted_at + kLongestWithoutCounts) {
    GiveUp(drain, requests.status());
  } else if (now - drain.began - kLongestWaitForMarks >= limit) {
    GiveUp(drain, Unavailable("its pods could not be marked in time"));
  }
  if (drain.allowed || !requests.ok()) return true;
  drain.costs.stale() ? drain.costs.Mark(drain.plan.marked) : Plan(drain, ready, *requests);
  return true;
}

void Drainer::Plan(Drain& drain, const std::set<std::string>& ready,
                   const std::map<std::string, int64_t>& requests) const {
  const MonoTime now = context_.clock.now();
  const Duration limit = context_.options.drain_timeout;
  DrainFacts facts{
      .current = drain.current, .wanted = *drain.wanted, .began = drain.began, .limit = limit};
  for (const auto& [uid, pod] : drain.costs.pods()) {
    if (!ready.contains(uid)) continue;
    const auto count = requests.find(uid);
    facts.pods.push_back({uid, count != requests.end() ? count->second : 0, pod.own_cost});
  }
  drain.plan = PlanDrain(std::move(facts), drain.plan, now);
  drain.costs.Mark(drain.plan.marked);
  const std::optional<MonoTime> marked = drain.costs.MarkedSince(drain.plan.marked);
  if (!marked || now < *marked + kMarkReachesController) return;
  drain.allowed = {drain.plan.replicas};
  if (drain.plan.requests_left > 0) {
    drain.allowed->note =
        fmt::format("its least busy pods had not finished after {}", FormatDuration(limit));
  }
}

bool Drainer::AwaitsRemoval(Drain& drain, const std::set<std::string>& ready) const {
  if (!drain.scaled_at) return false;
  const auto is_ready = [&ready](const std::string& uid) { return ready.contains(uid); };
  if (std::ranges::any_of(drain.plan.removed, is_ready) && std::ssize(ready) > drain.current &&
      context_.clock.now() < *drain.scaled_at + kLongestWaitForRemoval) {
    return true;
  }
  drain.scaled_at.reset();
  drain.counted_at = context_.clock.now();
  return false;
}

std::set<std::string> Drainer::ReadyPods(const Drain& drain) const {
  std::set<std::string> ready;
  for (const std::string& service : drain.services) {
    for (const api::Endpoint& pod : context_.endpoints.Find(service)->all) {
      if (pod.ready) ready.insert(pod.pod_uid);
    }
  }
  return ready;
}

void Drainer::GiveUp(Drain& drain, const absl::Status& cause) {
  warnings_.Warn(absl::StatusCodeToString(cause.code()),
                 fmt::format("a scale-in does not wait for its pods' requests: {}", Message(cause)),
                 context_.clock.now());
  drain.allowed = {*drain.wanted, "its pods were not drained, and the operator's log says why"};
}

}  // namespace kedahttp::controller
