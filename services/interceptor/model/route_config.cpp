#include "interceptor/model/route_config.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "kedahttp/api/awaited_services.h"

namespace kedahttp::proxy {
namespace {

constexpr Duration kHoldBeforeFallback = std::chrono::seconds(30);

struct AppProtocol {
  std::string_view name;
  bool http2 = false;
  std::optional<bool> tls;
};

constexpr auto kAppProtocols = std::to_array<AppProtocol>({
    {"http", false, false},
    {"https", false, true},
    {"tls", false, true},
    {"ws", false, false},
    {"wss", false, true},
    {"h2c", true, false},
    {"grpcs", true, true},
    {"grpc", true, std::nullopt},
    {"http2", true, std::nullopt},
});

AppProtocol ProtocolOf(const api::Port* port) {
  constexpr std::string_view kStandard = "kubernetes.io/";
  if (port == nullptr) return {};
  std::string_view name = port->app_protocol;
  if (name.starts_with(kStandard)) name.remove_prefix(kStandard.size());
  for (const AppProtocol& known : kAppProtocols) {
    if (EqualsIgnoreCase(name, known.name)) return known;
  }
  return {};
}

/// `own_port` is for a pod that does not list the Service's port; with 0 it is left out.
/// The addresses are trusted, as by kube-proxy. To check them like an ExternalName's would need
/// rights in our own namespace, and would still leave other tenants' pods open.
std::vector<Target> PodTargets(const api::Endpoints& endpoints, const api::Port* port,
                               uint16_t own_port, bool with_probed) {
  std::vector<Target> targets;
  for (const api::Endpoint& endpoint : endpoints.all) {
    const auto listed = port != nullptr ? endpoint.FindPort(port->name) : std::nullopt;
    const auto address = io::Address::Parse(endpoint.address, listed.value_or(own_port));
    const bool usable = endpoint.ready || (with_probed && endpoint.probed);
    if (!usable || !address || address->port() == 0) continue;
    targets.push_back({.key = fmt::format("{} {}", endpoint.Id(), address->ToString()),
                       .address = *address,
                       .pod_id = StableHash(endpoint.Id()),
                       .identity = endpoint.Id()});
  }
  return targets;
}

bool HasProbedPod(const api::Endpoints& endpoints, const api::Port* port) {
  return endpoints.probed > 0 && port != nullptr &&
         std::ranges::any_of(endpoints.all, [port](const api::Endpoint& pod) {
           return pod.probed && pod.FindPort(port->name);
         });
}

/// kube-proxy balances connections, not requests, so its key changes with the ready endpoints.
std::vector<Target> ServiceTarget(const api::Service& service, const api::Endpoints& endpoints,
                                  uint16_t port) {
  const auto address = io::Address::Parse(service.cluster_ip, port);
  if (!address) return {};
  uint64_t members = 0;
  for (const api::Endpoint& endpoint : endpoints.all) {
    if (endpoint.ready) members += StableHash(endpoint.Id());
  }
  return {{.key = fmt::format("{:x} {}", members, address->ToString()),
           .address = *address,
           .identity = service.cluster_ip}};
}

std::vector<Target> ExternalTargets(const std::vector<std::string>& ips, uint16_t port) {
  std::vector<Target> targets;
  for (const std::string& ip : ips) {
    if (const auto address = io::Address::Parse(ip, port)) {
      targets.push_back(
          {.key = "external " + address->ToString(), .address = *address, .identity = ip});
    }
  }
  return targets;
}

/// For a route that names no port, and so is ready when a pod is.
const api::Port* AnyPort(const api::Service& service, const api::Endpoints& endpoints) {
  for (const api::Endpoint& pod : endpoints.all) {
    for (const api::Port& port : service.ports) {
      if ((pod.ready || pod.probed) && pod.FindPort(port.name)) return &port;
    }
  }
  return service.ports.empty() ? nullptr : &service.ports.front();
}

/// kReserved is a primary whose calls came by a reserved port.
enum class Role { kPrimary, kReserved, kFallback };

Backend FindBackend(const api::Route& route, const api::ServiceRef& ref, Role role,
                    const Policy& policy, const Lookup& lookup) {
  const std::string& ns = route.ns;
  const api::Upstream& upstream = route.spec.upstream;
  const std::string key = api::ObjectKey(ns, ref.service);
  const api::ServicePtr service = lookup.service(key);
  const api::EndpointsPtr endpoints = lookup.endpoints(key);
  // Its ClusterIP leads back to us.
  const bool intercepted = endpoints->intercepted || role == Role::kReserved ||
                           (role == Role::kPrimary && route.spec.intercept);
  const bool direct = intercepted || upstream.GoesToPods(policy.direct_pod_routing);
  const api::Port* port = nullptr;
  if (service) port = ref.HasPort() ? service->FindPort(ref) : AnyPort(*service, *endpoints);
  // Neither kube-proxy nor a mesh knows of a pod that is only probed.
  const bool to_pods = (role == Role::kPrimary && direct) || intercepted;
  const bool with_probed = to_pods && HasProbedPod(*endpoints, port);
  Backend backend{.ready_endpoints = endpoints->Usable(with_probed),
                  .server_name = fmt::format("{}.{}", ref.service, ns),
                  .http2 = ProtocolOf(port).http2,
                  .tls = ProtocolOf(port).tls};
  const auto refuse = [&](codec::Failure failure, std::string_view why) {
    backend.failure = failure;
    backend.cause = fmt::format("Service {} {}", Quote(key), why);
    return std::move(backend);
  };
  // A request that goes to the fallback has used up its time to wait.
  const auto refuse_late = [&](codec::Failure failure, std::string_view why) {
    if (role == Role::kFallback) return refuse(failure, why);
    backend.late_failure = failure;
    return refuse(codec::Failure::kNone, why);
  };

  if (port == nullptr && !ref.port_name.empty()) {
    return refuse(codec::Failure::kUnknownPort,
                  service ? "has no port named " + Quote(ref.port_name) : "does not exist");
  }
  if (!service) {
    backend.ready_endpoints = 0;
    return refuse_late(codec::Failure::kNoUpstream, "does not exist");
  }
  // The other kinds lead straight to an address, where any number may be open.
  if (port == nullptr && !service->headless && service->external_name.empty()) {
    backend.ready_endpoints = 0;
    return refuse_late(codec::Failure::kUnknownPort, fmt::format("has no TCP port {}", ref.port));
  }
  const uint16_t number = port != nullptr ? port->port : ref.port;
  if (upstream.host_header == api::Upstream::HostHeader::kServiceName) {
    backend.host = service->external_name.empty() ? backend.server_name : service->external_name;
    if (number != 80) backend.host += fmt::format(":{}", number);
  }
  if (!service->external_name.empty()) {
    backend.ready_endpoints = 0;
    if (!policy.allow_external_name) {
      return refuse(codec::Failure::kNoUpstream,
                    "is an ExternalName, and KEDA_HTTP_ALLOW_EXTERNAL_NAME is false");
    }
    const ExternalAddresses addresses = lookup.external_addresses(*service);
    if (!addresses && role == Role::kFallback) backend.failure = codec::Failure::kNoUpstream;
    if (!addresses) return backend;
    if (!addresses->ok()) {
      return refuse(codec::Failure::kNoUpstream,
                    fmt::format("leads to {}: {}", Quote(service->external_name),
                                Message(addresses->status())));
    }
    backend.targets = ExternalTargets(**addresses, number);
    backend.ready_endpoints = backend.targets.size();
    return backend;
  }
  if (backend.ready_endpoints == 0 && role != Role::kFallback) return backend;

  if (to_pods || service->headless) {
    backend.targets = PodTargets(*endpoints, port, service->headless ? number : 0, with_probed);
  }
  // Sessions need direct routing, although a headless Service leads to pods without it.
  if (!direct) {
    for (Target& target : backend.targets) target.pod_id = 0;
  }
  backend.through_service = backend.targets.empty() && !intercepted;
  if (backend.through_service) backend.targets = ServiceTarget(*service, *endpoints, number);
  if (backend.targets.empty() && intercepted) {
    return refuse_late(codec::Failure::kNoUpstream,
                       fmt::format("has no ready pod for its port {}", number));
  }
  if (backend.targets.empty()) return refuse(codec::Failure::kNoUpstream, "has no address");
  if (role == Role::kPrimary && api::LacksTargetPort(*service, port, *endpoints)) {
    return refuse_late(codec::Failure::kUnknownPort,
                       fmt::format("has no pod with the targetPort of its port {}", number));
  }
  return backend;
}

Page FindPage(const std::string& ns, const api::StaticResponse& response, const Lookup& lookup) {
  const auto& ref = response.body_from_config_map;
  return {&response, ref ? lookup.config_map(api::ObjectKey(ns, ref->name)) : nullptr};
}

Duration HoldTimeout(const api::RouteSpec& spec, const Policy& policy, bool has_fallback) {
  const Duration asked = spec.timeouts.readiness.value_or(policy.readiness_timeout);
  if (asked > Duration::zero()) return asked;
  // A wait without end would never reach it.
  if (has_fallback) return kHoldBeforeFallback;
  return spec.timeouts.readiness ? Duration::zero() : spec.startup_deadline;
}

// Only an app that is about to sleep cannot wait for the next poll. Pushing after every pause would
// drown the scaler in a large cluster.
Duration IdleAfter(const api::RouteSpec& spec) {
  constexpr Duration kShortCooldown = std::chrono::seconds(30);
  const Duration period = spec.autoscaling ? spec.autoscaling->ScaledownPeriod() : kShortCooldown;
  return std::max(RouteConfig::kLeastIdle, period / 2);
}

Backend FindReservedBackend(const api::Route& route, const api::ReservedPort& reserved,
                            const api::Port* port, const Policy& policy, const Lookup& lookup) {
  if (port == nullptr) {
    return {.failure = codec::Failure::kNoUpstream,
            .cause = fmt::format("Service {} has lost the port that {} stands for, or is gone",
                                 Quote(reserved.ServiceKey()), reserved.listener)};
  }
  Backend backend = FindBackend(route, {.service = reserved.service, .port = port->port},
                                Role::kReserved, policy, lookup);
  if (backend.failure == codec::Failure::kNone) backend.failure = backend.late_failure;
  return backend;
}

/// Nothing but the port's own pods decides when its calls go on.
void AwaitOnlyTarget(RouteConfig& config) {
  // No seat is given out while the route waits.
  if (std::exchange(config.primary.awaits_dependency, false)) config.pod_limit = 0;
  config.primary.ready_endpoints = config.primary.targets.size();
  config.parts = {};
  config.fallback.reset();
  if (config.has_ready_pod) config.pause.clear();
}

}  // namespace

RouteConfig ConfigureRoute(const api::RoutePtr& route, std::shared_ptr<RouteLoad> load,
                           const Policy& policy, const Lookup& lookup,
                           const std::vector<std::string>& needed_services) {
  const api::RouteSpec& spec = route->spec;
  const std::string& ns = route->ns;
  RouteConfig config{
      .route = route,
      .load = std::move(load),
      .primary = FindBackend(*route, spec.target, Role::kPrimary, policy, lookup),
      .hold_timeout = HoldTimeout(spec, policy, spec.cold_start.fallback.has_value()),
      .request_timeout = spec.timeouts.request.value_or(policy.request_timeout),
      .response_header_timeout =
          spec.timeouts.response_header.value_or(policy.response_header_timeout),
      .max_held = spec.cold_start.max_pending_requests.value_or(policy.max_held_per_route)};
  config.idle_after = IdleAfter(spec);
  config.pod_limit = spec.upstream.max_concurrency_per_pod.value_or(0);
  config.primary.reuse_connections = spec.upstream.reuse_connections;
  if (config.load) config.primary.reuse_ban = config.load->reuse_ban;
  if (spec.upstream.tls) config.primary.tls = spec.upstream.tls;
  if (spec.cold_start.fallback) {
    config.fallback =
        FindBackend(*route, *spec.cold_start.fallback, Role::kFallback, policy, lookup);
  }
  if (spec.cold_start.placeholder) {
    config.placeholder = FindPage(ns, *spec.cold_start.placeholder, lookup);
  }
  for (const api::StaticRoute& rule : spec.static_routes) {
    config.static_rules.push_back({routing::RuleMatcher(rule.rules),
                                   FindPage(ns, rule.response, lookup),
                                   rule.mode == api::StaticRoute::Mode::kAlways});
  }
  if (!spec.no_wake.rules.empty()) config.no_wake = std::make_shared<NoWakeList>(spec.no_wake);
  if (spec.waiting_page && spec.waiting_page->body_from_config_map) {
    config.waiting_page_source =
        lookup.config_map(api::ObjectKey(ns, spec.waiting_page->body_from_config_map->name));
  }
  const Json::Array& broken = route->status.stored["brokenServices"].Items();
  for (const std::string& name : needed_services) {
    const std::string key = api::ObjectKey(ns, name);
    const api::ServiceState state = api::StateOf(lookup.service(key).get(), *lookup.endpoints(key));
    if (api::IsAwaited(state) && std::ranges::count(broken, Json(name)) > 0) continue;
    if (state != api::ServiceState::kUnknown) config.parts.push_back({name, api::IsAwaited(state)});
  }
  config.has_unready_pod =
      std::ranges::any_of(lookup.endpoints(route->ServiceKey())->all,
                          [](const api::Endpoint& pod) { return !pod.ready && !pod.terminating; });
  return config;
}

RouteConfig ConfigurePort(const RouteConfig& route, const api::ReservedPort& reserved,
                          const Policy& policy, const Lookup& lookup) {
  const api::RouteSpec& spec = route.route->spec;
  const api::ServicePtr service = lookup.service(reserved.ServiceKey());
  const api::Port* port = nullptr;
  if (service && service->uid == reserved.service_uid) {
    const auto named = std::ranges::find(service->ports, reserved.port_name, &api::Port::name);
    if (named != service->ports.end()) port = &*named;
  }

  RouteConfig config = route;
  config.port = {.plain_tcp = reserved.protocol == api::PortProtocol::kTcp,
                 .inner = spec.intercept && spec.intercept->only_while_not_ready,
                 .label = port != nullptr ? fmt::format(":{}", port->port) : ""};
  Backend& primary = config.primary =
      FindReservedBackend(*route.route, reserved, port, policy, lookup);
  primary.tls = !config.port->plain_tcp && spec.upstream.tls.value_or(false);
  primary.reuse_connections = route.primary.reuse_connections;
  primary.reuse_ban = route.primary.reuse_ban;
  primary.awaits_dependency = route.primary.awaits_dependency;
  if (primary.awaits_dependency) primary.ready_endpoints = 0;
  if (config.port->inner) AwaitOnlyTarget(config);
  if (config.port->plain_tcp) config.fallback.reset();
  // Seats are given out for the route's own port.
  const bool is_target =
      port != nullptr && spec.target.HasPort() && service->FindPort(spec.target) == port;
  if (!is_target || config.port->plain_tcp) config.pod_limit = 0;
  // The app had no such limits before its calls came through us.
  config.request_timeout = spec.timeouts.request.value_or(Duration());
  config.response_header_timeout = spec.timeouts.response_header.value_or(Duration());
  config.hold_timeout = HoldTimeout(spec, policy, config.fallback.has_value());
  return config;
}

RouteConfig ConfigureCaller(RouteConfig port, bool own_pod, bool http2) {
  port.primary.http2 = http2;
  if (!own_pod) return port;
  port.port->from_own_pod = true;
  AwaitOnlyTarget(port);
  // The pod may be part of what is waking, so it is held where others get an answer of ours.
  port.placeholder.reset();
  port.static_rules.clear();
  port.closed_until.reset();
  return port;
}

void NoteUnanswered(const RouteConfig& config, MonoTime now) {
  MonoTime none;
  config.load->unanswered_since.compare_exchange_strong(none, now);
}

void NoteCaller(const RouteConfig& config, CallerSampler& sampler, const codec::Head& request,
                MonoTime now) {
  if (!config.primary.available()) {
    NoteUnanswered(config, now);
    config.load->callers.NoteAsleep(request, config.asleep_since,
                                    config.route->spec.startup_deadline, now);
  }
  if (const int64_t weight = sampler.Weigh(now)) config.load->callers.Note(request, weight, now);
}

}  // namespace kedahttp::proxy
