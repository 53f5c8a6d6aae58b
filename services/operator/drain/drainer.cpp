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
// Each holds its Deployment's pods, and has a part in every round.
constexpr size_t kMostDrains = 512;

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

Drainer::Drain::Drain(Drainer& owner, const std::string& ns, const std::string& deployment)
    : costs(owner.client_, owner.tally_, owner.context_.clock, ns, deployment) {}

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
      found->target.Kind() != "Deployment" || !WatchedResource(found->target)) {
    return {wanted};
  }
  std::set<std::string> services = ServicesWithCountedPods(*found, options);
  if (services.empty()) return {wanted};
  Drain* const begun = FindOrBegin(found->ns, found->target);
  if (begun == nullptr) {
    return SkipDrain(wanted, Unavailable("{} others are under way", kMostDrains));
  }
  Drain& drain = *begun;
  drain.services = std::move(services);
  drain.is_rolling_out = context_.replicas.Find(found->target, workload).rollout.old_pods > 0;
  if (!drain.wanted) drain.began = drain.counted_at = context_.clock.now();
  if (drain.current != current || drain.wanted != wanted) drain.allowed.reset();
  drain.current = current;
  drain.wanted = wanted;
  return drain.allowed.value_or(ScaleInStep{current});
}

Drainer::Drain* Drainer::FindOrBegin(const std::string& ns, const api::ScaleTargetRef& target) {
  const std::string workload = api::WorkloadKey(ns, target);
  if (drains_.size() >= kMostDrains && !drains_.contains(workload)) return nullptr;
  if (!std::exchange(runs_rounds_, true)) next_round_.After({}, [this] { AskInterceptors(); });
  return &drains_.try_emplace(workload, *this, ns, target.name).first->second;
}

void Drainer::Refresh() {
  if (!context_.options.nudge || !context_.may_write()) return old_marks_.reset();
  if (old_marks_) return;
  // A drain that wants nothing takes the marks back.
  old_marks_.emplace(client_, context_.options.watch_namespace,
                     [this](const std::string& ns, const std::string& deployment) {
                       FindOrBegin(ns, {.name = deployment});
                     });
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
  ReadyPods ready = FindReadyPods(drain);
  if (std::exchange(drain.ready, ready) != ready) drain.costs.Relist();
  // A Service may lead to other workloads too.
  std::erase_if(ready, [&](const auto& pod) { return !drain.costs.pods().contains(pod.first); });
  if (AwaitsRemoval(drain, ready)) return true;
  const bool was_unmarking = std::exchange(drain.is_unmarking, !drain.wanted);
  if (!drain.wanted) {
    if (!was_unmarking) drain.costs.ForgetFailure();
    drain.plan = {};
    drain.costs.Mark({});
    return drain.costs.failure().ok() && !drain.costs.MarkedSince({});
  }

  const Duration limit = context_.options.drain_timeout;
  if (requests.ok()) drain.counted_at = now;
  absl::Status failure = drain.costs.failure();
  if (now >= drain.counted_at + kLongestWithoutCounts) failure.Update(requests.status());
  if (now - drain.began - kLongestWaitForMarks >= limit) {
    failure.Update(Unavailable("its pods were not marked and idle in time"));
  }
  if (!failure.ok()) {
    drain.allowed = SkipDrain(*drain.wanted, failure);
    drain.plan.removed = drain.plan.marked;
  } else if (requests.ok()) {
    drain.costs.stale() ? drain.costs.Mark(drain.plan.marked) : Plan(drain, ready, *requests);
  }
  return true;
}

void Drainer::Plan(Drain& drain, const ReadyPods& ready,
                   const std::map<std::string, int64_t>& requests) const {
  const MonoTime now = context_.clock.now();
  const Duration limit = context_.options.drain_timeout;
  DrainFacts facts{
      .current = drain.current, .wanted = *drain.wanted, .began = drain.began, .limit = limit};
  std::set<std::string> templates;
  for (const auto& [uid, pod] : drain.costs.pods()) {
    templates.insert(pod.template_hash);
    const auto counted = requests.find(uid);
    const int64_t count = counted != requests.end() ? counted->second : 0;
    if (const auto node = ready.find(uid); node != ready.end()) {
      facts.pods.push_back({uid, count, pod.own_cost, node->second});
    } else {
      facts.unready_requests += count;
    }
  }
  // The list may be older than a rollout, and the status leaves out a paused rollout.
  facts.has_several_replica_sets = drain.is_rolling_out || templates.size() > 1;
  drain.plan = PlanDrain(facts, drain.plan, now);
  drain.costs.Mark(drain.plan.marked);
  const std::optional<MonoTime> marked = drain.costs.MarkedSince(drain.plan.marked);
  if (!marked || now < *marked + kMarkReachesController) return;
  drain.allowed = {drain.plan.replicas};
  if (drain.plan.cuts_requests) {
    drain.allowed->note =
        fmt::format("its pods' requests had not finished after {}", FormatDuration(limit));
  }
}

bool Drainer::AwaitsRemoval(Drain& drain, const ReadyPods& ready) const {
  if (!drain.scaled_at) return false;
  const auto is_ready = [&ready](const std::string& uid) { return ready.contains(uid); };
  if (std::ranges::any_of(drain.plan.removed, is_ready) && std::ssize(ready) > drain.current &&
      context_.clock.now() < *drain.scaled_at + kLongestWaitForRemoval) {
    return true;
  }
  drain.scaled_at.reset();
  drain.began = drain.counted_at = context_.clock.now();
  return false;
}

Drainer::ReadyPods Drainer::FindReadyPods(const Drain& drain) const {
  ReadyPods ready;
  for (const std::string& service : drain.services) {
    for (const api::Endpoint& pod : context_.endpoints.Find(service)->all) {
      if (pod.ready) ready.emplace(pod.pod_uid, pod.node);
    }
  }
  return ready;
}

ScaleInStep Drainer::SkipDrain(int32_t wanted, const absl::Status& cause) {
  warnings_.Warn(absl::StatusCodeToString(cause.code()),
                 fmt::format("a scale-in does not wait for its pods' requests: {}", Message(cause)),
                 context_.clock.now());
  return {wanted, "its pods were not drained, and the operator's log says why"};
}

}  // namespace kedahttp::controller
