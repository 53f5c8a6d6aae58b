#include "operator/labels/namespace_plan.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "kedahttp/api/sleep_label.h"
#include "kedahttp/base/json_time.h"
#include "kedahttp/base/text.h"
#include "operator/labels/environment.h"
#include "operator/labels/generated_routes.h"
#include "operator/labels/survey.h"

namespace kedahttp::controller::labelling {
namespace {

/// A route's conditions are false for a moment while its Service is being taken over.
constexpr Duration kProblemMayPass = std::chrono::seconds(5);
constexpr size_t kMostProblemsTold = 4;

bool SeesAllCalls(const api::Route& route) {
  return route.Usable() && route.spec.intercept && !route.spec.intercept->only_while_not_ready;
}

/// For users' routes whose Service gets calls that pass no interceptor.
void HoldUnderUnseenTraffic(const NamespaceFacts& facts, NamespacePlan& plan) {
  std::map<std::string_view, const Backend*> unseen;
  for (const Backend* backend : facts.backends) unseen.emplace(backend->service.service, backend);
  for (const api::RoutePtr& route : facts.routes) {
    if (SeesAllCalls(*route)) unseen.erase(route->spec.target.service);
  }
  for (const api::RoutePtr& route : facts.routes) {
    const auto found = unseen.find(route->spec.target.service);
    const std::optional<std::string> workload = api::WorkloadKey(*route);
    if (found == unseen.end() || !workload || !route->Usable() || IsOurs(*route)) continue;
    const Backend& backend = *found->second;
    std::string_view mend = "set spec.intercept: true, or point it at the interceptor";
    if (route->spec.intercept) mend = "set spec.interceptWhile: Always";
    if (route->kind == api::RouteKind::kHttpScaledObject) {
      mend = "point it at the interceptor, or replace this route with the label http.keda.sh/sleep";
    }
    plan.holds[*workload] = {
        backend.source_kind, backend.source_name, /*wakes=*/true,
        fmt::format("{} {} sends calls straight to Service {}, where they are not counted: {}",
                    backend.source_kind, backend.source_name, found->first, mend)};
  }
}

/// Whoever set the label looks at that object, and not at routes that they never wrote.
void PassOnProblems(const Metadata& labelled, const api::Route& route, WallTime now,
                    std::vector<Notice>& notices, WallTime& next_look) {
  for (const Json& keeper : route.status.stored["keptAwakeBy"].Items()) {
    if (keeper["kind"].StringOr("") != kMissingRightKind || !api::LeadsNamespace(route)) continue;
    notices.push_back({labelled, true, "MissingPermission",
                       fmt::format("It stays awake: the operator lacks the right {}",
                                   keeper["name"].StringOr(""))});
  }
  for (const Json& condition : route.status.stored["conditions"].Items()) {
    const std::string_view type = condition["type"].StringOr("");
    if (condition["status"].StringOr("") != "False" ||
        (type != "Ready" && !type.starts_with("Intercept"))) {
      continue;
    }
    const WallTime due =
        AsTime(condition["lastTransitionTime"]).value_or(WallTime()) + kProblemMayPass;
    if (due > now) {
      next_look = std::min(next_look, due);
    } else if (notices.size() < kMostProblemsTold) {
      notices.push_back({labelled, true, std::string(condition["reason"].StringOr("")),
                         fmt::format("Service {}: {}", route.spec.target.service,
                                     condition["message"].StringOr(""))});
    }
  }
}

Notice Announcement(const Environment& environment) {
  std::vector<std::string> entries;
  constexpr size_t kMostNamed = 8;
  for (const Environment::Member& member : environment.members) {
    if (!member.is_entry || entries.size() > kMostNamed) continue;
    entries.push_back(entries.size() < kMostNamed ? member.service->metadata().name : "others");
  }
  const std::string subject = environment.apps.size() == 1
                                  ? environment.apps.front()->Describe() + " sleeps"
                                  : fmt::format("{} workloads sleep", environment.apps.size());
  const api::IdleAfter& idle = environment.policy.idle_after;
  const std::string period = idle.learned ? idle.learned->Describe() : FormatDuration(idle.period);
  // Reason Sleeps (Event): The label is in effect. The message has the idle time and the entries.
  return {*environment.labelled, false, "Sleeps",
          fmt::format("{} after {} without a call to Service {}", subject, period,
                      Join(entries, ", "))};
}

void AddEnvironment(const Environment& environment, const NamespaceFacts& facts, WallTime now,
                    NamespacePlan& plan) {
  const Metadata& labelled = *environment.labelled;
  std::map<std::string, Json> routes = RoutesFor(environment, facts, now, plan.next_look);
  std::vector<Notice> problems;
  size_t stored = 0;
  for (const api::RoutePtr& route : facts.routes) {
    if (!routes.contains(route->name) || !IsOurs(*route)) continue;
    ++stored;
    PassOnProblems(labelled, *route, now, problems, plan.next_look);
  }
  plan.notices.insert(plan.notices.end(), problems.begin(), problems.end());

  Notice notice = Announcement(environment);
  if (!environment.doubt.empty()) notice = {labelled, true, "UnseenTraffic", environment.doubt};
  for (const auto& [name, failure] : facts.write_failures) {
    if (!routes.contains(name)) continue;
    // Reason RouteRefused (Event): The API server refused a label's route, so the app stays awake.
    notice = {labelled, true, "RouteRefused",
              fmt::format("the operator cannot write InterceptorRoute {}: {}", name, failure)};
    break;
  }
  // Without all its routes, a part of it could not be woken.
  if (notice.is_warning || stored < routes.size()) {
    const AwakeReason hold{"label", std::string(api::kSleepLabel), notice.is_warning,
                           notice.is_warning ? notice.message : ""};
    for (const SurveyedApp* app : environment.apps) plan.holds[app->app->Key()] = hold;
  }
  if (notice.is_warning) notice.message = "It stays awake: " + notice.message;
  plan.notices.push_back(std::move(notice));
  plan.routes.merge(routes);
}

}  // namespace

bool NamespaceFacts::HasLabel() const {
  return itself != nullptr || std::ranges::any_of(services, [](const Service* service) {
           return service->metadata.OptsIn();
         });
}

NamespacePlan PlanNamespace(const NamespaceFacts& facts, WallTime now) {
  NamespacePlan plan;
  if (facts.itself != nullptr && facts.itself->deleting) return plan;
  HoldUnderUnseenTraffic(facts, plan);
  if (facts.HasLabel()) {
    const Survey survey(facts);
    for (const Environment& environment : FindEnvironments(facts, survey, plan.notices)) {
      AddEnvironment(environment, facts, now, plan);
    }
  }
  for (const App* app : facts.apps) {
    if (!app->metadata.OptsIn() || !plan.routes.empty()) continue;
    // Reason MisplacedLabel (Event): The label is on a workload, where it can only opt out.
    plan.notices.push_back({app->metadata, true, "MisplacedLabel",
                            "On a workload the label can only opt out: label its Service or its "
                            "namespace instead"});
  }
  return plan;
}

}  // namespace kedahttp::controller::labelling
