#include "operator/model/workloads.h"

#include <algorithm>
#include <limits>

#include "kedahttp/scaling/keda_cooldown.h"

namespace kedahttp::controller {
namespace {

int32_t WholeSeconds(Duration period) {
  return static_cast<int32_t>(
      std::min<double>(ToSeconds(period), std::numeric_limits<int32_t>::max()));
}

Workload::Routes::key_type AgeOrder(const api::Route& route) {
  return {route.created, ObjectId(route)};
}

scaling::Members PointersTo(const Workload::Routes& routes) {
  scaling::Members members;
  members.reserve(routes.size());
  for (const auto& member : routes) members.push_back(member.second.get());
  return members;
}

/// `status.dependencies`, by the workloads' keys.
StringMap<int32_t> DependencyRecordsOf(const api::RoutePtr& route) {
  StringMap<int32_t> records;
  if (!route) return records;
  for (const Json& record : route->status.stored["dependencies"].Items()) {
    const int64_t count = record["originalReplicas"].AsInt().value_or(-1);
    if (count < 0 || !std::in_range<int32_t>(count)) continue;
    records[api::ObjectKey(route->ns, record["workload"].StringOr(""))] =
        static_cast<int32_t>(count);
  }
  return records;
}

}  // namespace

std::string ObjectId(const api::Route& route) {
  return fmt::format("{}/{}", api::KindName(route.kind), route.key);
}

api::RoutePtr FindObject(const api::RouteSet& routes, std::string_view id) {
  const size_t slash = id.find('/');
  const bool is_route = id.substr(0, slash) == api::KindName(api::RouteKind::kInterceptorRoute);
  return routes.FindObject(
      is_route ? api::RouteKind::kInterceptorRoute : api::RouteKind::kHttpScaledObject,
      id.substr(slash + 1));
}

std::string TargetWorkloadText(const api::Route& route) {
  const api::ScaleTargetRef target = route.spec.autoscaling.value_or(api::Autoscaling()).target;
  return fmt::format("{}/{}/{}", target.api_version, target.kind, target.name);
}

std::optional<int32_t> RecordedReplicas(const api::Route& route) {
  const auto recorded_for = route.status.stored["targetWorkload"].AsString();
  if (recorded_for && *recorded_for != TargetWorkloadText(route)) return std::nullopt;
  return route.status.original_replicas;
}

Json DependencyRecord(const std::string& workload, int32_t replicas) {
  return Json::Object{{"workload", workload.substr(workload.find('/') + 1)},
                      {"originalReplicas", replicas}};
}

scaling::Members MembersOf(const Workload& workload) { return PointersTo(workload.members); }

std::vector<const Workload*> UpstreamOf(const Workload& workload) {
  std::vector<const Workload*> upstream;
  for (const std::string& key : workload.needed_by) {
    const Workload* above = workload.index->Find(key);
    if (above != nullptr && !above->members.empty()) upstream.push_back(above);
  }
  return upstream;
}

bool HasForeignTriggers(const Workload& workload) {
  return std::ranges::any_of(workload.members, [](const auto& member) {
    return !member.second->spec.plan.foreign_triggers.empty();
  });
}

bool HasUnknownMaximum(const Workload& workload) {
  const auto is_maximum = [](const api::Findings::Mistake& mistake) {
    return mistake.part.ends_with(".replicas.max");
  };
  return std::ranges::any_of(workload.members, [&is_maximum](const auto& member) {
    return std::ranges::any_of(member.second->scaling_findings.mistakes, is_maximum);
  });
}

bool KeepsSize(const Workload& workload) {
  const auto keeps_size = [](const auto& claim) { return claim.second->spec.KeepsSize(); };
  return workload.claims.empty() ? std::ranges::any_of(workload.dependent_claims, keeps_size)
                                 : std::ranges::all_of(workload.claims, keeps_size);
}

std::optional<api::IdleBounds> LearnedIdleOf(const Workload& workload) {
  const auto learns = [](const auto& member) {
    return member.second->spec.autoscaling->learned_idle.has_value();
  };
  if (std::ranges::none_of(workload.members, learns)) return std::nullopt;
  return scaling::RouteTerms::Of(MembersOf(workload)).scaling().learned_idle;
}

std::optional<WallTime> ClosedUntil(const Workload& workload, WallTime now) {
  std::optional<WallTime> earliest;
  for (const auto& speaker : SpeakersOf(workload)) {
    const std::optional<WallTime> until = api::AsleepUntil(*speaker.second, now);
    if (!until) return std::nullopt;
    earliest = std::min(earliest.value_or(*until), *until);
  }
  return earliest;
}

const Workload::Routes& SpeakersOf(const Workload& workload) {
  return workload.members.empty() ? workload.dependents : workload.members;
}

std::set<std::string> ServicesOf(const Workload& workload) {
  if (workload.members.empty()) return workload.dependency_services;
  std::set<std::string> services;
  for (const auto& member : workload.members) services.insert(member.second->ServiceKey());
  return services;
}

api::Autoscaling JoinAutoscaling(const Workload& workload) {
  api::Autoscaling joined{.target = workload.target};
  if (!workload.members.empty()) joined = scaling::JoinAutoscaling(MembersOf(workload));
  // The cooldown is the shortest period, and for the rest IdlePeriods holds the workload.
  if (joined.learned_idle) {
    joined.scaledown_seconds = WholeSeconds(joined.ScaledownPeriod());
    joined.learned_idle.reset();
  }
  const std::vector<const Workload*> upstream = UpstreamOf(workload);
  if (upstream.empty()) return joined;

  std::vector<scaling::Members> dependents;
  bool is_always_needed = false;
  for (const Workload* dependent : upstream) {
    const scaling::Members& members = dependents.emplace_back(MembersOf(*dependent));
    const api::Autoscaling above = scaling::JoinAutoscaling(members);
    // Whether one that is paused has replicas is for the scaler to say.
    is_always_needed |=
        above.Min() > 0 && scaling::AllowsWake(scaling::OverridesOf(members), above.Max());
  }
  const scaling::KedaCooldown cooldown =
      scaling::KedaCooldownOf(workload.key, MembersOf(workload), dependents);
  joined.scaledown_seconds = WholeSeconds(cooldown.period);
  joined.initial_cooldown_seconds = WholeSeconds(cooldown.initial);
  if (is_always_needed && joined.Min() == 0 && joined.Max() > 0) joined.min_replicas = 1;
  return joined;
}

const api::Route* HpaConfigOwner(const Workload& workload) {
  return scaling::HpaConfigOwner(MembersOf(workload));
}

scaling::ReplicaPolicy PolicyFor(const Workload& workload, WallTime wall_now, MonoTime now) {
  scaling::ReplicaPolicy policy{.scaledown_period = Duration::zero(),
                                .startup_deadline = Duration::zero()};
  if (!workload.members.empty()) policy = scaling::PolicyFor(MembersOf(workload), wall_now, now);
  const std::vector<const Workload*> upstream = UpstreamOf(workload);
  if (upstream.empty()) return policy;

  scaling::Members routes = MembersOf(workload);
  scaling::ScaledownPeriods own;
  if (!routes.empty()) own = scaling::ScaledownPeriods::Of(scaling::JoinAutoscaling(routes));
  scaling::ScaledownPeriods of_dependents;
  for (const Workload* dependent : upstream) {
    const scaling::Members members = MembersOf(*dependent);
    routes.insert(routes.end(), members.begin(), members.end());
    const api::Autoscaling written = scaling::JoinAutoscaling(members);
    const scaling::ReplicaPolicy above = scaling::PolicyFor(members, wall_now, now);
    of_dependents += scaling::ScaledownPeriods::Of(written);
    if (!own.longest_written || written.scaledown_seconds || written.initial_cooldown_seconds) {
      policy.no_sleep_before = std::max(policy.no_sleep_before, above.no_sleep_before);
    }
  }
  policy.scaledown_period = own.Under(of_dependents);
  policy.startup_deadline = scaling::RouteTerms::Of(routes).StartupDeadline();
  return policy;
}

void WorkloadIndex::Apply(const api::RouteChange& change, const api::RouteSet& routes,
                          MonoTime now) {
  const api::RoutePtr& before = change.old_object;
  const api::RoutePtr& after = change.new_object;
  if (api::IsEdited(before, after)) {
    if (before && (!after || after->deleting || after->uid != before->uid)) {
      Leave(*before, true, now);
      LeaveDependencies(*before, true, now);
    }
    // Both, because one of them may now supersede the other, or no longer.
    for (const auto kind : {api::RouteKind::kHttpScaledObject, api::RouteKind::kInterceptorRoute}) {
      const api::RoutePtr object = routes.FindObject(kind, change.key);
      if (object && !object->deleting) Place(object, routes, now);
    }
    std::set<std::string> relinked = graph_.Put(change.key, routes.Find(change.key).get());
    relinked_ = relinked_ || !relinked.empty();
    changed_.merge(relinked);
  } else if (after) {
    Renew(after);
  }
  ReadDependencyRecords(change);

  const Workload* claimed = after ? Of(*after) : nullptr;
  const std::optional<int32_t> recorded = claimed ? RecordedReplicas(*after) : std::nullopt;
  if (!recorded || recorded == claimed->recorded_replicas) return;
  if (!claimed->recorded_replicas || claimed->claims.begin()->first == AgeOrder(*after)) {
    workloads_[claimed->key].recorded_replicas = recorded;
    recounted_.insert(claimed->key);
  }
}

void WorkloadIndex::Place(const api::RoutePtr& route, const api::RouteSet& routes, MonoTime now) {
  const Workload* current = Of(*route);
  std::optional<std::string> key;
  if (!route->problem.ok() && current != nullptr) {
    key = current->key;
  } else if (route->spec.autoscaling &&
             route->spec.scaled_object_policy == api::ScaledObjectPolicy::kManage) {
    key = api::WorkloadKey(route->ns, route->spec.autoscaling->target);
  }
  if (current != nullptr && key != current->key) Leave(*route, false, now);
  const bool in_effect = routes.Find(route->key) == route;
  if (key) Join(route, *key, in_effect);
  PlaceDependencies(route, in_effect, now);
}

void WorkloadIndex::PlaceDependencies(const api::RoutePtr& route, bool in_effect, MonoTime now) {
  const std::string id = ObjectId(*route);
  if (const auto known = depended_on_.find(id);
      known != depended_on_.end() && !route->problem.ok()) {
    for (const std::string& key : known->second) {
      workloads_.at(key).dependents.erase(AgeOrder(*route));
      changed_.insert(key);
    }
    return;
  }
  LeaveDependencies(*route, false, now);
  const Workload* own = Of(*route);
  if (own == nullptr) return;
  for (const api::Dependency& dependency : route->spec.depends_on) {
    const std::string key = api::WorkloadKey(route->ns, dependency.target);
    if (key == own->key) continue;
    Workload& workload = workloads_[key];
    if (workload.key.empty() || (in_effect && workload.claims.empty())) {
      workload.target = dependency.target;
    }
    workload.key = key;
    workload.ns = route->ns;
    workload.dependent_claims[AgeOrder(*route)] = route;
    if (in_effect) workload.dependents[AgeOrder(*route)] = route;
    depended_on_[id].insert(key);
    changed_.insert(key);
  }
}

void WorkloadIndex::LeaveDependencies(const api::Route& route, bool deleted, MonoTime now) {
  const auto known = depended_on_.extract(ObjectId(route));
  if (!known) return;
  for (const std::string& key : known.mapped()) {
    Workload& workload = workloads_.at(key);
    workload.dependent_claims.erase(AgeOrder(route));
    workload.dependents.erase(AgeOrder(route));
    workload.left_at = now;
    workload.left_by_deletion = deleted;
    changed_.insert(key);
  }
}

void WorkloadIndex::ReadDependencyRecords(const api::RouteChange& change) {
  if (!change.new_object) return;
  const auto known = depended_on_.find(ObjectId(*change.new_object));
  if (known == depended_on_.end()) return;
  const StringMap<int32_t> before = DependencyRecordsOf(change.old_object);
  for (const auto& record : DependencyRecordsOf(change.new_object)) {
    if (!known->second.contains(record.first)) continue;
    Workload& workload = workloads_.at(record.first);
    const auto old = before.find(record.first);
    const bool is_news = old == before.end() || old->second != record.second;
    // A route of its own has the last word.
    if (workload.recorded_replicas && (!is_news || !workload.claims.empty())) continue;
    if (std::exchange(workload.recorded_replicas, record.second) != record.second) {
      recounted_.insert(workload.key);
    }
  }
}

// Or each route would be in memory twice: as it was last edited, and with its latest status.
void WorkloadIndex::Renew(const api::RoutePtr& route) {
  const Workload::Routes::key_type place = AgeOrder(*route);
  const auto renew = [&](Workload::Routes& routes) {
    if (const auto found = routes.find(place); found != routes.end()) found->second = route;
  };
  if (const auto claim = claimed_.find(place.second); claim != claimed_.end()) {
    Workload& workload = workloads_.at(claim->second);
    renew(workload.members);
    renew(workload.claims);
  }
  // A broken route's dependencies keep the last version that named them.
  const auto known = depended_on_.find(place.second);
  if (known == depended_on_.end() || !route->problem.ok()) return;
  for (const std::string& key : known->second) {
    Workload& workload = workloads_.at(key);
    renew(workload.dependents);
    renew(workload.dependent_claims);
  }
}

std::set<std::string> WorkloadIndex::TakeChanged() {
  const auto is_gone = [this](const std::string& key) { return !workloads_.contains(key); };
  const bool relinked = std::exchange(relinked_, false);
  std::set<std::string> changed = std::exchange(changed_, {});
  std::erase_if(changed, is_gone);
  SharedSet::Pool pool;
  std::set<std::string> below;
  for (const std::string& key : changed) {
    Workload& workload = workloads_.at(key);
    for (const std::string& need : workload.needs) below.insert(need);
    // One without an index is new.
    if (!relinked && workload.index != nullptr) continue;
    FollowGraph(workload, pool);
    for (const std::string& need : workload.needs) below.insert(need);
  }
  for (const std::string& key : below) {
    if (is_gone(key) || !changed.insert(key).second) continue;
    if (relinked) FollowGraph(workloads_.at(key), pool);
  }
  std::erase_if(recounted_, is_gone);
  changed.merge(std::exchange(recounted_, {}));
  return changed;
}

void WorkloadIndex::FollowGraph(Workload& workload, SharedSet::Pool& pool) const {
  const api::Needs needs = graph_.NeedsOf(workload.key);
  workload.index = this;
  workload.needs_problem = needs.problem;
  workload.dependency_services = graph_.ServicesOf(workload.key);
  workload.starts_after = workload.first_services = {};
  SharedSet::Texts keys;
  SharedSet::Texts services;
  for (const api::Need& need : needs.all) {
    keys.insert(need.workload);
    if (!need.dependency.service.empty()) services.insert(need.dependency.service);
    if (!need.dependency.start_first) continue;
    workload.starts_after.insert(need.workload);
    workload.first_services.insert(api::ObjectKey(workload.ns, need.dependency.service));
  }
  const std::set<std::string>& own = workload.dependency_services;
  workload.needed_services.Assign(
      std::move(services), own.empty() ? "" : own.begin()->substr(workload.ns.size() + 1), pool);
  workload.needs.Assign(std::move(keys), workload.key, pool);
  // One that needs nothing is among nobody's dependents.
  workload.needed_by.Assign(graph_.DependentsOf(workload.key),
                            needs.all.empty() ? "" : workload.key, pool);
}

void WorkloadIndex::Join(const api::RoutePtr& route, const std::string& key, bool in_effect) {
  Workload& workload = workloads_[key];
  if (workload.key.empty() || in_effect) workload.target = route->spec.autoscaling->target;
  workload.key = key;
  workload.ns = route->ns;
  workload.claims[AgeOrder(*route)] = route;
  if (in_effect) {
    workload.members[AgeOrder(*route)] = route;
  } else {
    workload.members.erase(AgeOrder(*route));
  }
  claimed_[ObjectId(*route)] = key;
  changed_.insert(key);
}

void WorkloadIndex::Leave(const api::Route& route, bool deleted, MonoTime now) {
  const auto claim = claimed_.find(ObjectId(route));
  if (claim == claimed_.end()) return;
  Workload& workload = workloads_[claim->second];
  workload.claims.erase(AgeOrder(route));
  workload.members.erase(AgeOrder(route));
  workload.left_at = now;
  workload.left_by_deletion = deleted;
  changed_.insert(workload.key);
  claimed_.erase(claim);
}

void WorkloadIndex::Prune(const std::string& key) {
  const auto workload = workloads_.find(key);
  if (workload != workloads_.end() && workload->second.IsAbandoned()) workloads_.erase(workload);
}

const Workload* WorkloadIndex::Find(std::string_view key) const {
  const auto workload = workloads_.find(key);
  return workload == workloads_.end() ? nullptr : &workload->second;
}

const Workload* WorkloadIndex::Of(const api::Route& route) const {
  const auto claim = claimed_.find(ObjectId(route));
  return claim == claimed_.end() ? nullptr : Find(claim->second);
}

}  // namespace kedahttp::controller
