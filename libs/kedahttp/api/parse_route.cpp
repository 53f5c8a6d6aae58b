#include <utility>

#include "kedahttp/api/field.h"
#include "kedahttp/api/parse_parts.h"
#include "kedahttp/api/route.h"
#include "kedahttp/base/json_time.h"

namespace kedahttp::api {
namespace {

std::map<std::string, std::string> TextsOf(const Json& object) {
  std::map<std::string, std::string> map;
  for (const auto& [key, value] : object.Members()) map.emplace(key, value.StringOr(""));
  return map;
}

void ReadMetadata(const Json& metadata, Route& route) {
  route.ns = metadata["namespace"].StringOr("");
  route.name = metadata["name"].StringOr("");
  route.key = ObjectKey(route.ns, route.name);
  route.uid = metadata["uid"].StringOr("");
  route.resource_version = metadata["resourceVersion"].StringOr("");
  route.generation = metadata["generation"].AsInt().value_or(0);
  route.created = std::chrono::floor<std::chrono::seconds>(
      AsTime(metadata["creationTimestamp"]).value_or(WallTime()));
  route.deleting = !metadata["deletionTimestamp"].IsNull();
  route.labels = TextsOf(metadata["labels"]);
  route.annotations = TextsOf(metadata["annotations"]);
  for (const Json& finalizer : metadata["finalizers"].Items()) {
    route.finalizers.emplace_back(finalizer.StringOr(""));
  }
}

RouteStatus ReadStatus(const Json& stored) {
  RouteStatus status{.stored = stored, .awake_until = AsTime(stored["awakeUntil"])};
  const int64_t replicas = stored["originalReplicas"].AsInt().value_or(-1);
  if (replicas >= 0 && replicas <= Field::kMaxInt) {
    status.original_replicas = static_cast<int32_t>(replicas);
  }
  return status;
}

ScaledObjectPolicy PolicyOf(const Json& annotations) {
  if (annotations[kOrphanAnnotation].StringOr("") == "true") return ScaledObjectPolicy::kOrphan;
  if (annotations[kSkipAnnotation].StringOr("") == "true") return ScaledObjectPolicy::kSkip;
  return ScaledObjectPolicy::kManage;
}

/// For an HTTPScaledObject zero means the interceptor's setting, where an InterceptorRoute means no
/// limit.
std::optional<Duration> UnlessZero(const Field& field) {
  const std::optional<Duration> timeout = field.Time();
  return timeout == Duration::zero() ? std::nullopt : timeout;
}

void ReadScaledObject(const Field& field, RouteSpec& spec) {
  field.AppendPart(spec.rules, ParseRuleOfScaledObject, "the route's rule");

  spec.timeouts.readiness = UnlessZero(field["timeouts"]["conditionWait"]);
  spec.timeouts.response_header = UnlessZero(field["timeouts"]["responseHeader"]);
  if (const Field failover = field["coldStartTimeoutFailoverRef"]; failover.present()) {
    failover.ReadPart(spec.cold_start.fallback,
                      [](const Field& part) { return ParseServiceRef(part, "service"); });
    const int32_t seconds = failover["timeoutSeconds"].Int(-Field::kMaxInt - 1).value_or(30);
    if (seconds > 0 && spec.cold_start.fallback)
      spec.timeouts.readiness = std::chrono::seconds(seconds);
  }
}

ColdStart ReadColdStart(const Field& field) {
  ColdStart cold;
  field["fallback"].ReadPart(cold.fallback, [](const Field& fallback) {
    return ParseServiceRef(fallback["service"].Required(), "name");
  });
  field["placeholder"].ReadPart(cold.placeholder, [](const Field& placeholder) {
    return ParseStaticResponse(placeholder["response"].Required(), 503);
  });
  cold.max_pending_requests = field["maxPendingRequests"].Int(0);
  if (field["overflow"].Chooses("Placeholder", "Reject")) {
    if (cold.placeholder) {
      cold.overflow = ColdStart::Overflow::kPlaceholder;
    } else {
      field["overflow"].Reject("is Placeholder, but there is no placeholder");
    }
  }
  if (field.present() && field.json().Members().empty()) {
    field.Reject("must have one at least of fallback, placeholder and maxPendingRequests");
  }
  return cold;
}

StaticRoute ReadStaticRoute(const Field& field) {
  StaticRoute route{.rules = ParseRules(field["rules"]),
                    .response = ParseStaticResponse(field["response"].Required(), 200)};
  if (route.rules.empty()) field["rules"].Reject("must have one rule at least");
  CheckRuleCount(field["rules"], route.rules);
  if (field["responseMode"].Chooses("Always", "WhenUnavailable")) {
    route.mode = StaticRoute::Mode::kAlways;
  }
  return route;
}

InterceptPort ReadInterceptPort(const Field& field) {
  InterceptPort port{.name = field["name"].Text(),
                     .port = static_cast<uint16_t>(field["port"].Int(1, 65535).value_or(0)),
                     .protocol = field["protocol"]
                                     .Required()
                                     .OneOf<PortProtocol>({"HTTP", "GRPC", "TCP", "Direct"})
                                     .value_or(PortProtocol::kTcp)};
  if ((port.port == 0) == port.name.empty()) field.Reject("must have exactly one of name and port");
  return port;
}

std::optional<Intercept> ReadIntercept(const Field& spec) {
  if (!spec["intercept"].Bool().value_or(false)) return std::nullopt;
  Intercept intercept;
  if (spec["interceptWhile"].Chooses("NotReady", "Always")) {
    intercept.only_while_not_ready = spec.json()["autoscaling"]["keepSize"].AsBool() == true;
    if (!intercept.only_while_not_ready) {
      spec["interceptWhile"].Reject("is NotReady, which needs autoscaling.keepSize");
    }
  }
  for (const Field& item : spec["interceptPorts"].Items(Intercept::kMaxPorts)) {
    item.AppendPart(intercept.ports, ReadInterceptPort);
  }
  return intercept;
}

void ReadInterceptorRoute(const Field& field, std::string_view key, RouteSpec& spec) {
  spec.intercept = ReadIntercept(field);
  spec.rules = ParseRules(field["rules"]);
  for (const Field& item : field["staticRoutes"].Items()) {
    item.AppendPart(spec.static_routes, ReadStaticRoute);
  }
  spec.cold_start = ReadColdStart(field["coldStart"]);
  spec.timeouts = {.readiness = field["timeouts"]["readiness"].Time(),
                   .request = field["timeouts"]["request"].Time(),
                   .response_header = field["timeouts"]["responseHeader"].Time()};
  field["sessionPersistence"].ReadPart(spec.session_persistence, [key](const Field& session) {
    return ParseSessionPersistence(session, key);
  });
}

/// They stand at the top of either spec.
void ReadTrafficFields(const Field& field, RouteSpec& spec) {
  const Field upstream = field["upstream"];
  spec.upstream = {.max_concurrency_per_pod = upstream["maxConcurrencyPerPod"].Int(1),
                   .reuse_connections = upstream["reuseConnections"].Bool().value_or(true),
                   .via = upstream["via"].OneOf<Upstream::Via>({"Service", "Pods"})};
  if (upstream["hostHeader"].Chooses("ServiceName", "Preserve")) {
    spec.upstream.host_header = Upstream::HostHeader::kServiceName;
  }
  spec.upstream.tls = upstream["tls"].Bool();
  spec.no_wake = ParseNoWake(field["noWake"]);
  if (field["waitingPage"].present()) spec.waiting_page = ParseWaitingPage(field["waitingPage"]);
  spec.ignore_silent_streams_after =
      field["ignoreSilentStreamsAfter"].Time(std::chrono::seconds(1));
  spec.fast_start = ParseFastStart(field["fastStart"]);
}

ScalingMetric ReadMetric(const Field& spec, RouteKind kind) {
  const bool is_old = kind == RouteKind::kHttpScaledObject;
  ScalingMetric metric =
      ParseScalingMetric(spec["scalingMetric"], /*targets_have_defaults=*/is_old);
  if (is_old && metric.rate) {
    metric.concurrency_ignored = metric.concurrency_target.has_value();
    metric.concurrency_target.reset();
  } else if (!metric.rate && !metric.concurrency_target) {
    if (!is_old)
      spec["scalingMetric"].Reject("must have one at least of concurrency and requestRate");
    metric.concurrency_target = spec["targetPendingRequests"].Int(1).value_or(100);
  }
  return metric;
}

/// The fields that scale the workload and its dependencies.
void ReadScaling(const Json& json, Route& route) {
  RouteSpec& spec = route.spec;
  const bool is_old = route.kind == RouteKind::kHttpScaledObject;
  const Field top(json, "spec", route.scaling_findings);
  const Field scaling = is_old ? top : top["autoscaling"];
  spec.scaling_metric = ReadMetric(top, route.kind);

  ScaleTargetRef workload;
  scaling.ReadPart(
      workload,
      [is_old](const Field& part) {
        if (!is_old) part["scaleTargetRef"].Required()["name"].Required();
        return ParseScaleTargetRef(part["scaleTargetRef"]);
      },
      "the workload");
  Autoscaling autoscaling = ParseAutoscaling(scaling, std::move(workload));
  autoscaling.keep_size = !is_old && scaling["keepSize"].Bool().value_or(false);
  ScalingPlan plan = ParsePlan(scaling, spec.scaling_metric);

  // A mistake in these leaves the demand known.
  const Field others(json, "spec", route.findings);
  const Field startup = is_old ? others : others["autoscaling"];
  std::vector<Dependency> depends_on = ParseDependencies(startup["dependsOn"]);
  const bool wake_on_deploy = startup["wakeOnDeploy"].Bool().value_or(false);
  const std::optional<Duration> deadline = startup["startupDeadline"].Time(std::chrono::seconds(1));
  spec.startup_deadline = deadline.value_or(spec.startup_deadline);
  spec.startup_deadline_is_written = deadline.has_value();

  const std::vector<Findings::Mistake>& mistakes = route.scaling_findings.mistakes;
  if (!autoscaling.target.name.empty()) {
    spec.autoscaling = std::move(autoscaling);
    spec.plan = std::move(plan);
    spec.plan.has_mistake = !mistakes.empty();
    spec.depends_on = std::move(depends_on);
    spec.wake_on_deploy = wake_on_deploy;
  } else if (mistakes.empty() && (plan.HasSources() || !plan.foreign_triggers.empty() ||
                                  !depends_on.empty() || wake_on_deploy)) {
    scaling["scaleTargetRef"]["name"].Reject(
        "is required with triggers, modifiers, a fallback, dependsOn or wakeOnDeploy");
  }
  if (!mistakes.empty()) route.plan_problem = Invalid("{}", mistakes.front().message);
}

}  // namespace

Route ParseRoute(RouteKind kind, const Json& object) {
  Route route;
  route.kind = kind;
  ReadMetadata(object["metadata"], route);
  route.status = ReadStatus(object["status"]);
  const bool is_old = kind == RouteKind::kHttpScaledObject;
  const Field whole = Field(object["spec"], "spec", route.problem).Required();
  const bool needs_port = is_old || object["spec"]["intercept"].AsBool() != true ||
                          !object["spec"]["rules"].Items().empty();
  route.spec.target = ParseServiceRef(whole[is_old ? "scaleTargetRef" : "target"].Required(),
                                      "service", needs_port);

  const Field spec(object["spec"], "spec", route.findings);
  if (is_old) {
    ReadScaledObject(spec, route.spec);
    route.spec.scaled_object_policy = PolicyOf(object["metadata"]["annotations"]);
  } else {
    ReadInterceptorRoute(spec, route.key, route.spec);
  }
  ReadTrafficFields(spec, route.spec);
  ReadScaling(object["spec"], route);
  CheckRuleCount(whole[is_old ? "hosts" : "rules"], route.spec.rules);
  if (!route.problem.ok()) {
    route.spec.rules.clear();
    route.spec.static_routes.clear();
  }
  return route;
}

}  // namespace kedahttp::api
