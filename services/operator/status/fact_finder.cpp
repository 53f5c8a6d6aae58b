#include "operator/status/fact_finder.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "operator/starts/wake_timer.h"
#include "operator/status/dependency_status.h"

namespace kedahttp::controller {
namespace {

ScalingReport ReportOn(const FactFinder& find, const Workload& workload, const api::Route& route) {
  ScalingReport report = find.report(workload, route);
  // What it saves is known only once it is seen, and belongs in the first write.
  report.verdict.pending |= find.context.replicas.Find(workload.target, workload.key).state ==
                            ObservedReplicas::State::kStarting;
  return report;
}

ScalingReport ReportOnDependency(const FactFinder& find, const Workload& workload,
                                 const api::Route& dependent) {
  ScalingReport report = ReportOn(find, workload, dependent);
  const auto is_broken = [](const auto& claim) { return !claim.second->problem.ok(); };
  if (workload.members.empty() && std::ranges::any_of(workload.claims, is_broken)) {
    report.verdict = Verdict::Failed(
        "InvalidSpec", "its route is skipped as invalid, so nothing that it depends on is woken");
  }
  // KEDA notices a missing target only in its own time.
  if (find.context.LeavesToKeda(workload.key) &&
      find.context.replicas.Find(workload.target, workload.key).state ==
          ObservedReplicas::State::kMissing) {
    report.verdict = Verdict::Failed("WorkloadNotFound", "it does not exist");
  }
  find.starts.AmendForDependents(workload.key, report.verdict);
  return report;
}

std::vector<DependencyFacts> DependenciesOf(const FactFinder& find, const api::Route& route,
                                            const Workload& own) {
  std::vector<DependencyFacts> all;
  for (const api::Dependency& dependency : route.spec.depends_on) {
    DependencyFacts& facts = all.emplace_back();
    facts.workload = api::WorkloadKey(route.ns, dependency.target);
    const Workload* workload = find.context.workloads.Find(facts.workload);
    if (workload != nullptr && workload != &own)
      facts.report = ReportOnDependency(find, *workload, route);
    facts.service_missing = !dependency.service.empty() && !find.services.forbidden() &&
                            !find.services.Find(api::ObjectKey(route.ns, dependency.service));
  }
  return all;
}

std::set<std::string> UnreadyServices(const FactFinder& find, const Workload& workload,
                                      const StartFacts& start) {
  std::set<std::string> names;
  for (const std::string& name : workload.needed_services) {
    if (start.broken_services.contains(name)) continue;
    const std::string key = api::ObjectKey(workload.ns, name);
    const api::EndpointsPtr pods = find.context.endpoints.Find(key);
    if (api::IsAwaited(api::StateOf(find.services.Find(key).get(), *pods))) names.insert(name);
  }
  return names;
}

void AddBodyFacts(const watch::ConfigMapWatcher& config_maps, const api::Route& route,
                  RouteFacts& facts) {
  constexpr size_t kMostBodiesNamed = 5;
  facts.config_maps_over_limit = config_maps.OverLimit(route);
  std::vector<std::string>& missing = facts.missing_bodies;
  const auto check = [&](const api::StaticResponse& response) {
    const std::optional<std::string> lack =
        config_maps.Lacks(route.ns, response.body_from_config_map);
    if (lack && missing.size() < kMostBodiesNamed && std::ranges::count(missing, *lack) == 0) {
      missing.push_back(*lack);
    }
  };
  if (route.spec.cold_start.placeholder) check(*route.spec.cold_start.placeholder);
  for (const api::StaticRoute& rule : route.spec.static_routes) check(rule.response);
  if (!route.spec.waiting_page) return;
  if (const auto lack =
          config_maps.Lacks(route.ns, route.spec.waiting_page->body_from_config_map)) {
    facts.notes.push_back(*lack + ", so browsers get the built-in waiting page");
  }
}

void AddScalingFacts(const FactFinder& find, const api::Route& route, const Workload& workload,
                     RouteFacts& facts) {
  const Context& context = find.context;
  const ScalingReport report = ReportOn(find, workload, route);
  const std::vector<DependencyFacts> dependencies = DependenciesOf(find, route, workload);
  facts.dependency_records = DependencyRecordsFor(dependencies);
  if (!facts.superseded) {
    facts.scaling = report.verdict;
    AddStartFacts(find.starts.FactsFor(route, workload), facts);
    AddWorkloadFacts(route, workload, facts);
    AddDependencyFacts(route, workload.needs_problem, dependencies, facts);
  }
  facts.notes.insert(facts.notes.end(), report.notes.begin(), report.notes.end());
  for (const AwakeReason& reason : context.awake.Of(workload.key)) {
    if (!reason.message.empty()) facts.notes.push_back("it stays awake: " + reason.message);
  }
  if (context.options.mode() == Mode::kKeda && !context.LeavesToKeda(workload.key) &&
      !route.spec.plan.foreign_triggers.empty()) {
    facts.unused_settings.emplace_back(
        "the triggers that need KEDA are not read, and the workload stays awake, since KEDA "
        "refuses one that has a HorizontalPodAutoscaler: delete that");
  }
  facts.service_misses_pods = report.services_missing_pods.contains(route.ServiceKey());
  facts.original_replicas = report.original_replicas;
  facts.sleep = SleepFactsFor(context, route, workload, report.replicas);
}

}  // namespace

void AddWorkloadFacts(const api::Route& route, const Workload& workload, RouteFacts& facts) {
  if (auto problem = scaling::OverrideProblem(route))
    facts.unused_settings.push_back(*std::move(problem));
  for (const auto& annotation :
       scaling::AnnotationsFor(scaling::OverridesOf(MembersOf(workload)))) {
    facts.notes.push_back(
        fmt::format("the annotation {}={} is in effect", annotation.first, annotation.second));
  }
  if (route.spec.autoscaling->learned_idle && !LearnedIdleOf(workload)) {
    facts.notes.emplace_back("idleAfter: auto gives way to the period of another route");
  }
  const Json& config = route.spec.plan.hpa_config;
  const api::Route* owner = config.IsNull() ? nullptr : HpaConfigOwner(workload);
  if (owner != nullptr && owner->spec.plan.hpa_config != config) {
    facts.notes.push_back(
        fmt::format("the horizontalPodAutoscalerConfig of the older {} {} applies",
                    api::KindName(owner->kind), owner->name));
  }
}

void AddStartFacts(StartFacts start, RouteFacts& facts) {
  // The autoscaler knows neither why a start failed, nor that the template has changed since.
  std::optional<Problem>& problem = facts.scaling.problem;
  if (start.judged && problem && problem->reason == kStartFailedReason) problem.reset();
  facts.start = std::move(start);
}

RouteFacts FactFinder::FactsFor(const api::Route& route, RouteTrail& trail) const {
  RouteFacts facts{.services_known = !services.forbidden(),
                   .allow_external_name = context.options.allow_external_name,
                   .direct_pod_routing = context.options.direct_pod_routing};
  if (!route.Usable()) return facts;
  facts.superseded = context.routes.Find(route.key).get() != &route;
  if (const absl::Status refused = api::CheckForBuiltin(route);
      context.options.mode() == Mode::kBuiltin && !refused.ok()) {
    facts.unused_settings.emplace_back(Message(refused));
  }
  facts.interception = interception(route);
  facts.conflicts = table.Conflicts(route.key);
  facts.refusals = table.Refusals(route.key);
  facts.service = services.Find(route.ServiceKey());
  if (!context.endpoints.forbidden()) facts.endpoints = context.endpoints.Find(route.ServiceKey());
  if (const auto& fallback = route.spec.cold_start.fallback) {
    facts.fallback_service = services.Find(api::ObjectKey(route.ns, fallback->service));
  }
  AddBodyFacts(config_maps, route, facts);
  const Workload* workload = context.workloads.Of(route);
  if (workload != nullptr) AddScalingFacts(*this, route, *workload, facts);
  // The scaler tells of a route that scales nothing as of a workload with no group and no kind.
  const Demand* demand =
      context.demand.Find(workload != nullptr ? workload->key : route.ns + "///" + route.name);
  facts.wake = DescribeWake(demand, context.clock.now(), context.clock.wall());
  if (demand != nullptr && !facts.superseded) AddUse(*demand, context.clock, facts.sleep);
  if (workload == nullptr) return facts;
  if (const scaling::IdleAdvice* advice = context.idle.Find(workload->key);
      advice != nullptr && advice->wakes && (demand == nullptr || !demand->active)) {
    facts.wake.cause = "a visit was expected: " + advice->visit->reason;
  }
  if (facts.endpoints) {
    facts.sleep.waits_for = trail.awaited.Update(route, facts.UsablePods(route.spec) > 0,
                                                 UnreadyServices(*this, *workload, facts.start));
  }
  if (demand != nullptr && demand->health.contains(route.name))
    facts.health = demand->health.at(route.name);
  trail.triggers.Follow(LeadingTrigger(demand), context.clock.wall(), facts.sleep);
  for (const scaling::SourceHealth& source : facts.health) {
    if (source.failing && !route.spec.plan.fallback)
      facts.sleep.keepers.insert({"trigger", source.name});
  }
  return facts;
}

}  // namespace kedahttp::controller
