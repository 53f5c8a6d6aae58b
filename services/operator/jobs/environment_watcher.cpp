#include "operator/jobs/environment_watcher.h"

#include <algorithm>
#include <utility>

#include "kedahttp/api/sleep_label.h"
#include "operator/model/keys.h"

namespace kedahttp::controller {
namespace {

api::RoutePtr LeadRouteOf(const Workload& workload) {
  for (const auto& member : workload.members) {
    if (api::LeadsNamespace(*member.second)) return member.second;
  }
  return nullptr;
}

}  // namespace

EnvironmentWatcher::EnvironmentWatcher(const Context& context,
                                       const watch::ServiceWatcher& services, net::Loop& loop,
                                       std::function<void(const std::string& ns)> on_change)
    : context_(context), services_(services), on_change_(std::move(on_change)), timer_(loop) {}

void EnvironmentWatcher::OnWorkload(const Workload& workload) {
  if (LeadRouteOf(workload)) {
    leads_.Add(workload.ns, workload.key);
  } else {
    leads_.Remove(workload.ns, workload.key);
  }
  if (workload.IsAbandoned()) leaving_.erase(workload.key);
  Touch(workload.ns);
}

void EnvironmentWatcher::OnReplicas(const std::string& workload) {
  const Workload* found = context_.workloads.Find(workload);
  if (found == nullptr) return;
  if (context_.replicas.Find(found->target, workload).counts.replicas == 0)
    leaving_.erase(workload);
  Touch(found->ns);
}

void EnvironmentWatcher::SetLeaving(const std::string& workload, bool leaving) {
  const bool changed = leaving ? leaving_.insert(workload).second : leaving_.erase(workload) > 0;
  if (changed) Touch(NamespaceInKey(workload));
}

void EnvironmentWatcher::Touch(const std::string& ns) {
  if (leads_.Find(ns).empty() && !environments_.contains(ns)) return;
  stale_.insert(ns);
  if (untold_.empty()) {
    timer_.After(WorkloadIndex::kSettlingTime, [this] {
      for (const std::string& changed : std::exchange(untold_, {})) on_change_(changed);
    });
  }
  untold_.insert(ns);
}

void EnvironmentWatcher::TouchAll() {
  for (const auto& environment : environments_) Touch(environment.first);
}

const Environment* EnvironmentWatcher::Find(const std::string& ns) {
  if (stale_.erase(ns) > 0) Rebuild(ns);
  const auto found = environments_.find(ns);
  return found == environments_.end() ? nullptr : &found->second;
}

const Environment* EnvironmentWatcher::FindRecent(const std::string& ns) {
  const auto found = environments_.find(ns);
  return found == environments_.end() ? Find(ns) : &found->second;
}

void EnvironmentWatcher::Rebuild(const std::string& ns) {
  const std::set<std::string>& leads = leads_.Find(ns);
  const Workload* lead = leads.empty() ? nullptr : context_.workloads.Find(*leads.begin());
  api::RoutePtr route = lead != nullptr ? LeadRouteOf(*lead) : nullptr;
  if (!route) {
    environments_.erase(ns);
    return;
  }
  const WallTime now = context_.clock.wall();
  Environment& environment = environments_[ns];
  environment.lead_route = std::move(route);
  environment.lead = lead->key;
  environment.idle_period = scaling::JoinAutoscaling(MembersOf(*lead)).ScaledownPeriod();
  const auto before = std::exchange(environment.parts, {});
  const auto add = [&](const Workload& workload) {
    Environment::Part part = PartOf(workload);
    const auto old = before.find(workload.key);
    part.since = old != before.end() && old->second.state == part.state ? old->second.since : now;
    environment.parts.emplace(workload.key, std::move(part));
  };
  add(*lead);
  for (const std::string& key : lead->needs) {
    if (const Workload* need = context_.workloads.Find(key)) add(*need);
  }
}

Environment::Part EnvironmentWatcher::PartOf(const Workload& workload) const {
  using State = Environment::Part::State;
  using Seen = ObservedReplicas::State;
  std::set<std::string> services = ServicesOf(workload);
  services.insert(workload.dependency_services.begin(), workload.dependency_services.end());
  // The routes name only one of a StatefulSet's Services, and it nearly always has a headless one.
  Environment::Part part{.name = workload.Describe(),
                         .is_worker = services.empty(),
                         .is_headless = workload.target.Kind() == "StatefulSet"};
  bool is_listed = true;
  for (const std::string& key : services) {
    const api::ServicePtr service = services_.Find(key);
    if (!service) continue;
    part.is_headless = part.is_headless || service->headless;
    is_listed = is_listed && context_.endpoints.Find(key)->ready > 0;
  }
  const ObservedReplicas seen = context_.replicas.Find(workload.target, workload.key);
  if (seen.state != Seen::kFound) {
    part.state = seen.state == Seen::kMissing ? State::kUnused : State::kUnknown;
  } else if (seen.counts.replicas == 0) {
    part.state = workload.recorded_replicas == 0 ? State::kUnused : State::kAsleep;
  } else if (leaving_.contains(workload.key)) {
    part.state = State::kAsleep;
  } else {
    // A caller may want any one pod by its name.
    const int32_t needed = part.is_headless ? seen.counts.replicas : 1;
    part.state = is_listed && seen.counts.ready >= needed ? State::kReady : State::kStarting;
  }
  return part;
}

}  // namespace kedahttp::controller
