#include "operator/labels/generated_routes.h"

#include <algorithm>
#include <chrono>
#include <initializer_list>
#include <set>
#include <string_view>
#include <utility>

#include "kedahttp/api/port_protocol.h"
#include "kedahttp/api/sleep_label.h"

namespace kedahttp::controller::labelling {
namespace {

using Member = Environment::Member;

constexpr api::RouteKind kRouteKind = api::RouteKind::kInterceptorRoute;

/// Not the Service's own name, which a chart may want for a route.
std::string NameStem(std::string_view service) { return fmt::format("{}-sleep", service); }

std::string FreeName(const Member& member, const std::set<std::string_view>& taken) {
  const std::string stem = NameStem(member.service->metadata().name);
  std::string name = stem;
  for (int number = 2; taken.contains(name); ++number) name = fmt::format("{}-{}", stem, number);
  return name;
}

/// It stays the one that it was, since its status records the sizes of the others.
const Member& LeadOf(const Environment& environment, const NamespaceFacts& facts) {
  for (const api::RoutePtr& route : facts.routes) {
    if (!api::LeadsNamespace(*route) || !IsOurs(*route)) continue;
    for (const Member& member : environment.members) {
      if (member.is_entry && member.service->metadata().name == route->spec.target.service) {
        return member;
      }
    }
  }
  return *std::ranges::find_if(environment.members, &Member::is_entry);
}

/// The Service that best tells when it is ready, or null. No call to a headless one can be held, so
/// that one goes first.
const SurveyedService* ReadinessService(const SurveyedApp& app) {
  const auto rank = [](const SurveyedService* service) {
    if (service->fit != SurveyedService::Fit::kExact || service->apps.size() > 1) return 0;
    if (service->is_for_metrics) return 1;
    return service->service->headless ? 3 : 2;
  };
  const auto best = std::ranges::max_element(app.services, {}, rank);
  return best == app.services.end() || rank(*best) == 0 ? nullptr : *best;
}

Json TargetJson(const SurveyedApp& app) {
  const api::ScaleTargetRef target = app.app->Target();
  return Json::Object{
      {"apiVersion", target.api_version}, {"kind", target.kind}, {"name", target.name}};
}

Json DependencyOn(const SurveyedApp& app) {
  Json dependency = Json::Object{{"scaleTargetRef", TargetJson(app)}};
  if (const SurveyedService* service = ReadinessService(app)) {
    dependency.At("service") = service->metadata().name;
  }
  return dependency;
}

Json OfficeHoursTrigger(const api::CronTrigger& hours) {
  return Json::Object{{"type", "cron"},
                      {"name", "office-hours"},
                      {"metadata", Json::Object{{"timezone", hours.time_zone},
                                                {"start", hours.start},
                                                {"end", hours.end},
                                                {"desiredReplicas", "1"}}}};
}

Json SpecOf(const Environment& environment, const Member& member, const Member& lead) {
  const api::SleepPolicy& policy = environment.policy;
  Json spec = policy.route_fields;
  spec.At("target").At("service") = member.service->metadata().name;
  spec.At("intercept") = true;
  if (!member.is_entry) spec.At("interceptWhile") = "NotReady";
  for (const api::InterceptPort& port : member.service->port_overrides) {
    spec.At("interceptPorts")
        .Append(Json::Object{{"port", port.port}, {"protocol", api::ProtocolName(port.protocol)}});
  }
  // A route must have one, although with keepSize it sets no count.
  spec.At("scalingMetric").At("concurrency").At("targetValue") = 100;

  Json& scaling = spec.At("autoscaling") =
      Json::Object{{"scaleTargetRef", TargetJson(*member.app)}, {"keepSize", true}};
  if (const auto& bounds = policy.idle_after.learned) {
    scaling.At("idleAfter") =
        fmt::format("auto {}-{}", FormatDuration(bounds->least), FormatDuration(bounds->most));
  } else {
    scaling.At("scaledownPeriod") = policy.idle_after.period.count();
  }
  if (&member != &lead) {
    if (member.app != lead.app) scaling.At("dependsOn").Append(DependencyOn(*lead.app));
    return spec;
  }
  for (const SurveyedApp* app : environment.apps) {
    if (app != lead.app) scaling.At("dependsOn").Append(DependencyOn(*app));
  }
  if (policy.awake) scaling.At("triggers").Append(OfficeHoursTrigger(policy.awake->written));
  return spec;
}

Json MetadataOf(const Environment& environment, const Member& member, bool is_lead,
                std::optional<WallTime> opens) {
  const Metadata& labelled = *environment.labelled;
  Json labels = Json::Object{{std::string(api::kGeneratedFromLabel), labelled.kind},
                             {std::string(api::kEnvironmentLabel), labelled.name}};
  Json annotations = Json::Object{};
  if (is_lead && labelled.kind == "Namespace") {
    labels.At(api::kLeadLabel) = "true";
    if (environment.policy.suspends_cron_jobs) annotations.At(api::kCronJobsAnnotation) = "Suspend";
  }
  if (opens) annotations.At(api::kAsleepUntilAnnotation) = FormatTime(*opens);
  Json owners;
  owners.Append(Json::Object{{"apiVersion", "v1"},
                             {"kind", "Service"},
                             {"name", member.service->metadata().name},
                             {"uid", member.service->metadata().uid}});
  return Json::Object{
      {"labels", labels}, {"annotations", annotations}, {"ownerReferences", owners}};
}

/// When it opens, if it is closed now. `awake-until` on one of its routes opens them all.
std::optional<WallTime> OpeningTime(const Environment& environment, const NamespaceFacts& facts,
                                    WallTime now, WallTime& next_look) {
  if (!environment.policy.closes) return std::nullopt;
  const schedule::Window& hours = environment.policy.awake->window;
  const WallTime change = hours.NextChange(now);
  next_look = std::min(next_look, change);
  if (hours.Contains(now)) return std::nullopt;
  for (const api::RoutePtr& route : facts.routes) {
    const std::optional<WallTime> until = api::AwakeUntil(*route);
    if (until > now && api::LabelOf(*route, api::kEnvironmentLabel) == environment.labelled->name) {
      next_look = std::min(next_look, *until);
      return std::nullopt;
    }
  }
  return change;
}

Json MembersNamed(const Json& object, std::initializer_list<std::string_view> names) {
  Json kept = Json::Object{};
  for (const std::string_view name : names) {
    if (!object[name].IsNull()) kept.At(name) = object[name];
  }
  return kept;
}

}  // namespace

bool IsOurs(const api::Route& route) {
  return route.kind == kRouteKind && api::IsGenerated(route) &&
         route.name.starts_with(NameStem(route.spec.target.service));
}

std::map<std::string, Json> RoutesFor(const Environment& environment, const NamespaceFacts& facts,
                                      WallTime now, WallTime& next_look) {
  std::set<std::string_view> taken;
  for (const api::RoutePtr& route : facts.routes) {
    if (!IsOurs(*route)) taken.insert(route->name);
  }
  const Member& lead = LeadOf(environment, facts);
  const std::optional<WallTime> opens = OpeningTime(environment, facts, now, next_look);
  std::map<std::string, Json> routes;
  for (const Member& member : environment.members) {
    routes[FreeName(member, taken)] =
        Json::Object{{"metadata", MetadataOf(environment, member, &member == &lead, opens)},
                     {"spec", SpecOf(environment, member, lead)}};
  }
  return routes;
}

kube::Resource RouteResource() {
  return {std::string(api::ApiVersion(kRouteKind)), std::string(api::Plural(kRouteKind))};
}

std::optional<StoredRoute> StoredRoute::Parse(const Json& object) {
  const Json& metadata = object["metadata"];
  const std::string_view name = metadata["name"].StringOr("");
  if (!name.starts_with(NameStem(object["spec"]["target"]["service"].StringOr("")))) {
    return std::nullopt;
  }
  Json content;
  content.At("spec") = object["spec"];
  content.At("metadata") = Json::Object{
      {"labels", MembersNamed(metadata["labels"],
                              {api::kGeneratedFromLabel, api::kEnvironmentLabel, api::kLeadLabel})},
      {"annotations", MembersNamed(metadata["annotations"],
                                   {api::kCronJobsAnnotation, api::kAsleepUntilAnnotation})},
      {"ownerReferences", metadata["ownerReferences"]}};
  return StoredRoute{std::string(metadata["namespace"].StringOr("")), std::string(name),
                     std::string(metadata["resourceVersion"].StringOr("")), content.Dump()};
}

std::optional<Write> ReconcileGeneratedRoute(const std::string& ns, const std::string& name,
                                             const Json& wanted, const StoredRoute* stored) {
  if (stored == nullptr) {
    if (wanted.IsNull()) return std::nullopt;
    return Write::Create(RouteResource(), api::KindName(kRouteKind), ns, name, wanted);
  }
  const std::string path = RouteResource().Path(ns, name);
  if (wanted.IsNull()) return Write::Delete(path, stored->version);
  const Json content = Json::Parse(stored->content).value_or(Json());
  if (content == wanted) return std::nullopt;
  return Write::Patch(path, Replacing(content, wanted), stored->version);
}

}  // namespace kedahttp::controller::labelling
