#include "kedahttp/scaling/dependencies.h"

#include <algorithm>
#include <string_view>
#include <utility>

namespace kedahttp::scaling {
namespace {

std::string KeyOfId(const WorkloadId& id) { return Join({id.ns, id.group, id.kind, id.name}, "/"); }

std::string NameOfId(const WorkloadId& id) { return id.kind + " " + id.name; }

/// Pods that cannot be seen count as running.
bool HasRunningPods(ServiceState pods) {
  return pods > ServiceState::kTerminating && pods != ServiceState::kPending;
}

/// Whether it runs whatever its demand, unless it is kept at zero.
bool IsPinned(const RouteTerms& terms, bool runs) {
  const ReplicaOverrides overrides = terms.overrides();
  return overrides.paused_replicas || overrides.paused || terms.scaling().Min() > 0 ||
         overrides.force_active || (overrides.no_scale_in && runs);
}

Demand WithoutReplicas(Demand demand) {
  demand.wanted = demand.held = {};
  demand.requests.reset();
  demand.wanted_by_others = demand.backlog = 0;
  demand.source.clear();
  return demand;
}

Demand Withheld(const Demand& demand) {
  return {
      .complete = demand.complete, .has_basis = demand.has_basis, .idle_since = demand.idle_since};
}

void KeepUp(Demand& demand) {
  demand.active = demand.recently_active = true;
  demand.idle_since.reset();
}

void RaiseIdleSince(Demand& demand, MonoTime floor) {
  if (demand.idle_since) demand.idle_since = std::max(*demand.idle_since, floor);
}

/// The higher, the better it explains why a dependency is active.
int Urgency(const Demand& demand) {
  if (!demand.active) return 0;
  if (demand.waiting) return 3;
  return demand.idle_since ? 1 : 2;
}

}  // namespace

Dependencies::Asked& Dependencies::Asked::operator+=(const Asked& other) {
  demand += other.demand;
  if (other.urgency > urgency ||
      (other.urgency == urgency && other.demand.needed_by < demand.needed_by)) {
    urgency = other.urgency;
    demand.needed_by = other.demand.needed_by;
  }
  periods += other.periods;
  return *this;
}

void Dependencies::PutRoute(const std::string& key, const api::Route* route, MonoTime idle_floor) {
  for (const std::string& workload : graph_.Put(key, route)) unlinked_[workload] = idle_floor;
}

std::set<WorkloadId> Dependencies::Relink() {
  std::set<WorkloadId> touched;
  for (const auto& [workload, idle_floor] : std::exchange(unlinked_, {})) {
    const std::vector<api::Need> needs = graph_.NeedsOf(workload).all;
    Regroup(WorkloadId::Of(workload), needs, idle_floor, touched);
    Reorder(WorkloadId::Of(workload), needs);
  }
  for (const WorkloadId& id : touched) {
    Node& node = nodes_.at(id);
    if (!node.reached_by.empty()) continue;
    Unwatch(id, node);
    nodes_.erase(id);
  }
  return touched;
}

void Dependencies::Regroup(const WorkloadId& id, const std::vector<api::Need>& needs,
                           MonoTime idle_floor, std::set<WorkloadId>& touched) {
  std::set<WorkloadId> reach = {id};
  for (const api::Need& need : needs) reach.insert(WorkloadId::Of(need.workload));
  Node& node = nodes_[id];
  touched.insert(id);
  GroupRef before = node.group;
  node.group = needs.empty() ? nullptr : &*groups_.try_emplace(reach).first;
  if (node.group == before) return;

  const auto touch = [&](const WorkloadId& other, bool is_gained_or_lost) -> Node& {
    Node& needed = nodes_[*touched.insert(other).first];
    if (is_gained_or_lost) needed.idle_floor = std::max(needed.idle_floor, idle_floor);
    return needed;
  };
  if (node.group != nullptr) {
    node.group->second.members.insert(id);
    stale_groups_.insert(node.group);
    for (const WorkloadId& other : reach) {
      const bool is_new = other != id && (before == nullptr || !before->first.contains(other));
      touch(other, is_new).reached_by.insert(node.group);
      // KEDA's cooldown of the new need has yet to begin.
      if (is_new) node.pull.quiet_since.reset();
    }
  }
  if (before == nullptr) return;
  before->second.members.erase(id);
  stale_groups_.insert(before);
  for (const WorkloadId& other : before->first) {
    Node& former = touch(other, !reach.contains(other));
    if (before->second.members.empty()) former.reached_by.erase(before);
  }
  if (!before->second.members.empty()) return;
  stale_groups_.erase(before);
  groups_.erase(groups_.find(before->first));
}

void Dependencies::Reorder(const WorkloadId& id, const std::vector<api::Need>& needs) {
  Node& node = nodes_.at(id);
  for (const WorkloadId& other : std::exchange(node.stops_before, {})) {
    nodes_.at(other).stops_after.erase(id);
    stale_.insert(other);
  }
  node.first.clear();
  for (const api::Need& need : needs) {
    if (!need.dependency.start_first) continue;
    node.first.insert(api::ObjectKey(id.ns, need.dependency.service));
    std::vector<api::Need> later = graph_.NeedsOf(need.workload).all;
    // Around a cycle, pods would keep each other up for ever.
    if (std::ranges::count(later, KeyOfId(id), &api::Need::workload) > 0) later.clear();
    later.push_back(need);
    for (const api::Need& next : later) {
      const WorkloadId other = WorkloadId::Of(next.workload);
      if (!node.group->first.contains(other)) continue;
      node.stops_before.insert(other);
      nodes_.at(other).stops_after.insert(id);
      stale_.insert(other);
    }
  }
}

void Dependencies::SetOwn(const WorkloadId& id, Demand own, RouteTerms terms,
                          std::set<std::string> services) {
  Node& node = nodes_.at(id);
  node.own = std::move(own);
  node.terms = std::move(terms);
  node.services = std::move(services);
  stale_.insert(id);
}

void Dependencies::OnServiceChange(const std::string& key) {
  const auto found = watchers_.find(key);
  if (found != watchers_.end()) stale_.insert(found->second.begin(), found->second.end());
}

void Dependencies::OnAllServicesChange() {
  for (const auto& [service, ids] : watchers_) stale_.insert(ids.begin(), ids.end());
}

std::set<WorkloadId> Dependencies::Settle(MonoTime now) {
  std::set<WorkloadId> visited;
  // In rounds, so that a workload which many need is not summed anew for each of them.
  while (!stale_.empty() || !stale_groups_.empty()) {
    for (GroupRef group : std::exchange(stale_groups_, {})) Sum(group);
    for (const WorkloadId& id : std::exchange(stale_, {})) {
      const auto found = nodes_.find(id);
      if (found == nodes_.end()) continue;
      Evaluate(id, found->second, now);
      visited.insert(id);
    }
  }
  return visited;
}

void Dependencies::Sum(GroupRef group) {
  // Each member gets the sum of those before it, and then of those after it.
  const std::set<WorkloadId>& members = group->second.members;
  Asked& sum = group->second.of_all = {};
  for (const WorkloadId& id : members) {
    Node& node = nodes_.at(id);
    node.of_others = sum;
    sum += node.pull.asked;
  }
  Asked after;
  for (auto id = members.rbegin(); id != members.rend(); ++id) {
    Node& node = nodes_.at(*id);
    node.of_others += after;
    after += node.pull.asked;
  }
  stale_.insert(group->first.begin(), group->first.end());
}

void Dependencies::Evaluate(const WorkloadId& id, Node& node, MonoTime now) {
  const RouteTerms& terms = node.terms;
  const ReplicaOverrides overrides = terms.overrides();
  const bool is_frozen = overrides.paused || overrides.no_scale_in || overrides.no_scale_out;
  Unwatch(id, node);
  ServiceState pods = ServiceState::kUnknown;
  if (!node.first.empty() || (is_frozen && node.group != nullptr)) {
    pods = ServiceState::kEmpty;
    for (const std::string& service : node.services) {
      pods = std::max(pods, Watch(id, node, service));
    }
  }
  const bool at_zero = terms.KeepAtZero(HasRunningPods(pods));
  const bool is_pinned = !at_zero && IsPinned(terms, HasRunningPods(pods));
  if (!std::exchange(node.kept_at_zero, at_zero) && at_zero &&
      node.pull.asked.demand.recently_active) {
    node.idle_floor = now;
  }

  const Asked asked = JoinDependents(id, node, now);
  Demand demand = node.own;
  demand += asked.demand;
  demand.needed_by = asked.demand.needed_by;
  const std::string* blocker = node.released || is_pinned ? nullptr : FindBlocker(id, node, pods);
  if (blocker != nullptr && demand.wakes && !at_zero) {
    node.owed_until = now + terms.StartupDeadline();
    node.owed_to = Earlier(node.owed_to, demand.woken_by);
  } else if (at_zero || node.owed_until <= now || pods >= ServiceState::kStarting) {
    node.owed_until.reset();
    node.owed_to.reset();
  }
  const bool is_owed = node.owed_until.has_value();
  if (is_owed) timed_.insert(id);
  if (std::exchange(node.kept_up, is_pinned || is_owed) && !node.kept_up) node.idle_floor = now;
  RaiseIdleSince(demand, node.idle_floor);

  if (blocker != nullptr) {
    demand = Withheld(demand);
    if (is_owed) demand.waits_for = blocker->substr(id.ns.size() + 1);
  } else if (is_owed) {
    node.owed_until = std::min(*node.owed_until, now + RouteMeter::kStaysActive);
    KeepUp(demand);
    demand.wakes = true;
    demand.woken_by = Earlier(node.owed_to, demand.woken_by);
  }
  node.released = demand.active;

  // What cannot start needs nothing, whatever asks for it.
  Demand asks = at_zero ? Demand::None() : WithoutReplicas(node.own);
  if (node.kept_up) KeepUp(asks);
  asks.wakes |= is_pinned;
  RaiseIdleSince(asks, node.idle_floor);
  if (pods == ServiceState::kPending) {
    demand.complete = demand.has_basis = asks.complete = asks.has_basis = false;
  }
  if (asks.active) asks.needed_by = NameOfId(id);
  const auto own =
      node.services.empty() ? ScaledownPeriods() : ScaledownPeriods::Of(terms.scaling());
  node.builtin_period = own.Under(asked.periods);
  Pull pull{{asks, Urgency(asks), own}, pods, {}, std::max(own.longest, asked.periods.longest)};
  if ((at_zero || !demand.recently_active) && !node.kept_up) {
    pull.quiet_since = node.pull.quiet_since.value_or(now);
  }
  node.demand = std::move(demand);
  if (pull == node.pull) return;
  if (node.group != nullptr && pull.asked != node.pull.asked) stale_groups_.insert(node.group);
  stale_.insert(node.stops_before.begin(), node.stops_before.end());
  node.pull = std::move(pull);
}

Dependencies::Asked Dependencies::JoinDependents(const WorkloadId& id, const Node& node,
                                                 MonoTime now) {
  Asked sum;
  for (GroupRef group : node.reached_by) {
    sum += group == node.group ? node.of_others : group->second.of_all;
  }
  for (const WorkloadId& other : node.stops_after) {
    const Pull& pull = nodes_.at(other).pull;
    Demand asks = pull.asked.demand;
    asks += StopLater(id, pull, now);
    if (asks.active) asks.needed_by = NameOfId(other);
    sum += {asks, Urgency(asks)};
  }
  return sum;
}

Demand Dependencies::StopLater(const WorkloadId& id, const Pull& dependent, MonoTime now) {
  // Its idle time runs on, so that it follows as soon as those pods are gone.
  Demand demand = Demand::None();
  demand.wakes = dependent.pods >= ServiceState::kStarting;
  demand.active = demand.wakes || dependent.pods == ServiceState::kTerminating;
  demand.recently_active = demand.active;
  if (!demand.active || !dependent.quiet_since) return demand;

  const MonoTime cooldown_start = *dependent.quiet_since + kKedaStopLag;
  if (now < cooldown_start + dependent.scaledown_period - kKedaStopMargin) {
    demand.recently_active = now < cooldown_start;
    timed_.insert(id);
  }
  return demand;
}

const std::string* Dependencies::FindBlocker(const WorkloadId& id, Node& node, ServiceState pods) {
  if (pods != ServiceState::kEmpty && pods != ServiceState::kPending) return nullptr;
  for (const std::string& service : node.first) {
    if (api::IsAwaited(Watch(id, node, service))) return &service;
  }
  return nullptr;
}

ServiceState Dependencies::Watch(const WorkloadId& id, Node& node, const std::string& service) {
  node.watched.insert(service);
  watchers_[service].insert(id);
  return lookup_ ? lookup_(service) : ServiceState::kUnknown;
}

void Dependencies::Unwatch(const WorkloadId& id, Node& node) {
  for (const std::string& service : std::exchange(node.watched, {})) {
    const auto found = watchers_.find(service);
    found->second.erase(id);
    if (found->second.empty()) watchers_.erase(found);
  }
}

std::vector<WorkloadId> Dependencies::NeedsOf(const WorkloadId& id) const {
  const Node& node = nodes_.at(id);
  if (node.group == nullptr) return {};
  std::vector<WorkloadId> needs(node.group->first.begin(), node.group->first.end());
  std::erase(needs, id);
  return needs;
}

std::set<WorkloadId> Dependencies::DependentsOf(const WorkloadId& id) const {
  std::set<WorkloadId> dependents;
  for (GroupRef group : nodes_.at(id).reached_by) {
    dependents.insert(group->second.members.begin(), group->second.members.end());
  }
  dependents.erase(id);
  return dependents;
}

std::set<std::string> Dependencies::ServicesOf(const WorkloadId& id) const {
  return graph_.ServicesOf(KeyOfId(id));
}

}  // namespace kedahttp::scaling
