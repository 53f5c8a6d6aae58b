#include "operator/labels/environment.h"

#include <algorithm>
#include <map>
#include <utility>
#include <variant>

#include "kedahttp/api/sleep_label.h"
#include "kedahttp/base/text.h"
#include "operator/model/verdict.h"

namespace kedahttp::controller::labelling {
namespace {

using Outcome = std::variant<Environment, Problem>;

constexpr size_t kMostExclusionsTold = 8;

bool IsSystemNamespace(std::string_view name) {
  return name.starts_with("kube-") || name.starts_with("openshift-") || name.starts_with("gke-");
}

Problem UnknownPolicy(const std::string& value) {
  // Reason UnknownPolicy (Event): The label's value is neither `true`, `false` nor a SleepPolicy's
  // name.
  return {"UnknownPolicy",
          api::ParseIdleAfter(value).ok()
              ? fmt::format("{} is no SleepPolicy: set the label to true, and the annotation {}={}",
                            Quote(value), api::kIdleAfterAnnotation, value)
              : fmt::format("there is no SleepPolicy {}: create it, or set the label to true",
                            Quote(value))};
}

/// An environment that has only its label and policy so far.
Outcome ReadLabel(const NamespaceFacts& facts, const Metadata& labelled) {
  if (facts.is_ours || IsSystemNamespace(facts.name)) {
    // Reason SystemNamespace (Event): Labels are refused in kedahttp's namespace, and in `kube-*`,
    // `openshift-*` and `gke-*`.
    return Problem{"SystemNamespace",
                   fmt::format("nothing sleeps in {}, which {} needs: remove the label", facts.name,
                               facts.is_ours ? "kedahttp" : "the cluster")};
  }
  if (!facts.forbidden.empty()) {
    return Problem{"MissingPermission",
                   fmt::format("the operator may not list and watch {}: add that to its role",
                               facts.forbidden)};
  }
  Environment environment{&labelled};
  const std::string& value = *labelled.sleep;
  const std::string name = api::ParseSleepSwitch(value) ? "default" : ToLower(value);
  if (const auto* policy = facts.find_policy(name); policy == nullptr) {
    if (name != "default") return UnknownPolicy(value);
  } else if (!policy->ok()) {
    // Reason InvalidPolicy (Event): The label's SleepPolicy has a mistake, so the app stays awake.
    return Problem{"InvalidPolicy",
                   fmt::format("mend SleepPolicy {}: {}", name, Message(policy->status()))};
  } else {
    environment.policy = **policy;
  }
  if (!labelled.idle_after) return environment;
  const absl::StatusOr<api::IdleAfter> idle = api::ParseIdleAfter(*labelled.idle_after);
  if (!idle.ok()) {
    // Reason InvalidDuration (Event): The annotation `idle-after` is neither a duration nor `auto`,
    // so the app stays awake.
    return Problem{
        "InvalidDuration",
        fmt::format("the annotation {}: {}", api::kIdleAfterAnnotation, Message(idle.status()))};
  }
  environment.policy.idle_after = *idle;
  return environment;
}

/// The first of its workloads that a label may scale, or null.
const SurveyedApp* ScalableApp(const SurveyedService& service) {
  const auto found = std::ranges::find_if(
      service.apps, [](const SurveyedApp* app) { return app->exclusion.empty(); });
  return found == service.apps.end() ? nullptr : *found;
}

/// In a labelled namespace, calls from outside are expected on it.
bool IsWayIn(const SurveyedService& service) {
  if (service.is_for_metrics) return false;
  return !service.exposed_by.empty() || (service.metadata().OptsIn() && service.CanIntercept());
}

/// Why calls would pass through it unseen, although its user has not chosen that. Empty if none do.
std::string WhyUnseen(const SurveyedService& service) {
  if (service.metadata().OptsOut() || service.service->selector.empty()) return "";
  if (ScalableApp(service) != nullptr) return service.WhyNoEntry();
  for (const SurveyedApp* app : service.apps) {
    if (app->is_excluded_on_purpose) continue;
    return fmt::format("{} cannot sleep: {}", app->Describe(), app->exclusion);
  }
  if (!service.apps.empty()) return "";
  const std::string why = service.WhyNoEntry();
  return why.empty() ? "it selects the pods of no Deployment or StatefulSet" : why;
}

/// It leads to pods that stay up, and that may call any other Service.
bool LeadsPastUs(const SurveyedService& service) {
  if (service.apps.empty()) return service.metadata().OptsOut();
  return ScalableApp(service) == nullptr &&
         !std::ranges::all_of(service.apps, &SurveyedApp::is_off);
}

void AddMembers(const Survey& survey, Environment& environment) {
  bool counts_all = false;
  for (const SurveyedService& service : survey.services) {
    if (!IsWayIn(service)) continue;
    const std::string why = WhyUnseen(service);
    counts_all |= why.empty() && LeadsPastUs(service);
    if (why.empty() || !environment.doubt.empty()) continue;
    environment.doubt = fmt::format(
        "calls from outside to {0} cannot be counted: {1}; to let the rest sleep without it, run "
        "kubectl label --overwrite -n {2} service {3} {4}=false",
        service.metadata().Describe(), why, service.metadata().ns, service.metadata().name,
        api::kSleepLabel);
  }
  for (const SurveyedService& service : survey.services) {
    const SurveyedApp* app = ScalableApp(service);
    if (app == nullptr || !service.CanIntercept()) continue;
    const bool is_entry = (counts_all || IsWayIn(service)) && service.WhyNoEntry().empty();
    environment.members.push_back({&service, app, is_entry});
  }
}

Outcome OfNamespace(const NamespaceFacts& facts, const Survey& survey) {
  Outcome outcome = ReadLabel(facts, *facts.itself);
  auto* environment = std::get_if<Environment>(&outcome);
  if (environment == nullptr) return outcome;
  for (const SurveyedApp& app : survey.apps) {
    if (app.exclusion.empty()) environment->apps.push_back(&app);
  }
  AddMembers(survey, *environment);
  if (environment->apps.size() > Environment::kMaxWorkloads ||
      environment->members.size() > Environment::kMaxServices) {
    // Reason TooLarge (Event): The labelled namespace has over 200 workloads or 512 Services, and
    // stays awake.
    return Problem{
        "TooLarge",
        fmt::format("it has {} workloads with {} Services, and the limits are {} and {}: "
                    "label some of them {}=false, or label single Services instead",
                    environment->apps.size(), environment->members.size(),
                    Environment::kMaxWorkloads, Environment::kMaxServices, api::kSleepLabel)};
  }
  const bool has_entry = std::ranges::any_of(environment->members, &Environment::Member::is_entry);
  // A doubt may pass, as in the midst of a deploy, and is not worth letting go for.
  const bool has_routes = std::ranges::any_of(
      facts.routes, [](const api::RoutePtr& route) { return api::LeadsNamespace(*route); });
  if (!environment->doubt.empty() && !(has_entry && has_routes)) {
    // Reason UnseenTraffic (Event): Calls could reach the labelled app uncounted, so it stays
    // awake.
    return Problem{"UnseenTraffic", environment->doubt};
  }
  if (has_entry) return outcome;
  // Reason NoWayIn (Event): The labelled namespace has no entry, and stays awake. Label one of its
  // Services.
  return Problem{
      "NoWayIn",
      fmt::format("no Ingress, HTTPRoute, GRPCRoute, NodePort or LoadBalancer leads to a "
                  "workload that may sleep: label the Service that callers use {}=true",
                  api::kSleepLabel)};
}

std::optional<Problem> WorkloadProblem(const SurveyedService& service) {
  if (service.fit == SurveyedService::Fit::kPossible) {
    // Reason UnclearWorkload (Event): The labelled Service selects no Deployment or StatefulSet, or
    // several.
    return Problem{"UnclearWorkload",
                   "its selector matches the pod template of no Deployment or StatefulSet: correct "
                   "it, or write an InterceptorRoute with intercept: true that names the workload"};
  }
  if (service.apps.size() > 1) {
    return Problem{"UnclearWorkload",
                   fmt::format("it selects the pods of both {} and {}: narrow its selector, or "
                               "label the namespace instead",
                               service.apps[0]->Describe(), service.apps[1]->Describe())};
  }
  const SurveyedApp& app = *service.apps.front();
  if (app.exclusion.empty()) return std::nullopt;
  // Reason WorkloadLeftOut (Event): A label does not scale this workload. The message says why.
  return Problem{"WorkloadLeftOut",
                 fmt::format("{} is left alone: {}", app.Describe(), app.exclusion)};
}

/// Without regard to the other Services of its workload.
Outcome OfService(const NamespaceFacts& facts, const SurveyedService& service) {
  Outcome outcome = ReadLabel(facts, service.metadata());
  auto* environment = std::get_if<Environment>(&outcome);
  if (environment == nullptr) return outcome;
  if (const std::string why = service.WhyNoEntry(); !why.empty()) {
    // Reason CannotIntercept (Event): The labelled Service is headless, has only UDP and metrics
    // ports, or belongs to a controller.
    return Problem{"CannotIntercept",
                   why + ": put a ClusterIP Service of your own before its pods, and label that"};
  }
  if (std::optional<Problem> problem = WorkloadProblem(service)) return *std::move(problem);
  environment->apps = service.apps;
  environment->members = {{&service, service.apps.front(), true}};
  return outcome;
}

/// We cannot see its calls, and its label says that the workload may sleep all the same.
bool IsWaived(const SurveyedService& service) {
  return service.metadata().OptsIn() && !service.CanIntercept() && service.exposed_by.empty();
}

using Outcomes = std::map<const SurveyedService*, Outcome>;

bool IsIntercepted(const Outcomes& outcomes, const SurveyedService* service) {
  return outcomes.contains(service) && std::holds_alternative<Environment>(outcomes.at(service));
}

std::optional<Problem> OtherWayIn(const SurveyedApp& app, const Outcomes& outcomes) {
  for (const SurveyedService* other : app.services) {
    if (other->is_for_metrics || IsWaived(*other) || IsIntercepted(outcomes, other)) continue;
    std::string mend = "label it too, or label the namespace";
    if (other->metadata().OptsIn()) {
      mend = "its own Event says why";
    } else if (!other->CanIntercept()) {
      mend = "if it may sleep whatever calls come that way, label that Service too";
    }
    return Problem{"UnseenTraffic",
                   fmt::format("{} also leads to {}, and its calls are not counted: {}",
                               other->metadata().Describe(), app.Describe(), mend)};
  }
  return std::nullopt;
}

void Settle(const Metadata& labelled, Outcome outcome, std::vector<Environment>& environments,
            std::vector<Notice>& notices) {
  if (const auto* problem = std::get_if<Problem>(&outcome)) {
    notices.push_back({labelled, true, problem->reason, "It stays awake: " + problem->message});
  } else {
    environments.push_back(std::get<Environment>(std::move(outcome)));
  }
}

void AddServices(const NamespaceFacts& facts, const Survey& survey,
                 std::vector<Environment>& environments, std::vector<Notice>& notices) {
  Outcomes outcomes;
  for (const SurveyedService& service : survey.services) {
    if (service.metadata().OptsIn()) outcomes.emplace(&service, OfService(facts, service));
  }
  const auto is_served = [&outcomes](const SurveyedApp* app) {
    return std::ranges::any_of(
        app->services, [&outcomes](const auto* other) { return IsIntercepted(outcomes, other); });
  };
  for (const auto& [service, outcome] : outcomes) {
    if (IsWaived(*service) && std::ranges::any_of(service->apps, is_served)) continue;
    const std::optional<Problem> other = IsIntercepted(outcomes, service)
                                             ? OtherWayIn(*service->apps.front(), outcomes)
                                             : std::nullopt;
    Settle(service->metadata(), other ? Outcome(*other) : outcome, environments, notices);
  }
}

void TellExclusions(const Metadata& labelled, const Survey& survey, std::vector<Notice>& notices) {
  size_t told = 0;
  for (const SurveyedApp& app : survey.apps) {
    if (app.exclusion.empty() || ++told > kMostExclusionsTold) continue;
    notices.push_back({labelled, !app.is_excluded_on_purpose, "WorkloadLeftOut",
                       fmt::format("{} is left alone: {}", app.Describe(), app.exclusion)});
  }
}

}  // namespace

std::vector<Environment> FindEnvironments(const NamespaceFacts& facts, const Survey& survey,
                                          std::vector<Notice>& notices) {
  std::vector<Environment> environments;
  if (facts.itself != nullptr) {
    Settle(*facts.itself, OfNamespace(facts, survey), environments, notices);
    TellExclusions(*facts.itself, survey, notices);
  }
  // A Service that is labelled in a labelled namespace is only one of its entries.
  if (environments.empty()) AddServices(facts, survey, environments, notices);
  return environments;
}

}  // namespace kedahttp::controller::labelling
