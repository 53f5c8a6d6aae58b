// What a route asks for, the same for both resources, with defaults applied and names in their
// canonical form. ParseRoute makes only valid ones.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kedahttp/api/scaling_plan.h"
#include "kedahttp/base/time.h"

namespace kedahttp::api {

/// A port of a Service in the route's namespace, by number or by name.
struct ServiceRef {
  std::string service;
  /// 0 when `port_name` is set. The target of a route that intercepts may have neither.
  uint16_t port = 0;
  std::string port_name;

  [[nodiscard]] bool HasPort() const { return port != 0 || !port_name.empty(); }
  bool operator==(const ServiceRef&) const = default;
};

struct HeaderMatch {
  /// In lower case.
  std::string name;
  /// Without one, the header only has to be present.
  std::optional<std::string> value;

  bool operator==(const HeaderMatch&) const = default;
};

/// Matches a request with any of the hosts, any of the paths and all of the headers.
struct Rule {
  /// Never empty, no repeats: "shop.example", "*.example" or "*", in lower case, without port or
  /// trailing dot.
  std::vector<std::string> hosts = {"*"};
  /// Never empty, no repeats: "/" or "/a/b", with one leading slash and no trailing one.
  std::vector<std::string> paths = {"/"};
  /// Sorted by name.
  std::vector<HeaderMatch> headers;

  bool operator==(const Rule&) const = default;
};

struct ConfigMapRef {
  std::string name;
  /// Empty: the request's path names the key.
  std::string key;

  bool operator==(const ConfigMapRef&) const = default;
};

struct StaticResponse {
  int status_code = 200;
  std::string body;
  std::optional<ConfigMapRef> body_from_config_map;
  /// Safe to write as they are: names are tokens and values have no control bytes. Framing and
  /// hop-by-hop fields have been left out. Sorted by name.
  std::vector<std::pair<std::string, std::string>> headers;

  bool operator==(const StaticResponse&) const = default;
};

struct StaticRoute {
  enum class Mode { kWhenUnavailable, kAlways };

  std::vector<Rule> rules;
  StaticResponse response;
  Mode mode = Mode::kWhenUnavailable;

  bool operator==(const StaticRoute&) const = default;
};

struct ColdStart {
  enum class Overflow { kReject, kPlaceholder };

  std::optional<ServiceRef> fallback;
  std::optional<StaticResponse> placeholder;
  std::optional<int64_t> max_pending_requests;
  /// kPlaceholder only comes with a placeholder.
  Overflow overflow = Overflow::kReject;

  bool operator==(const ColdStart&) const = default;
};

/// Absent: the interceptor's setting. Zero: no limit.
struct Timeouts {
  std::optional<Duration> readiness;
  std::optional<Duration> request;
  std::optional<Duration> response_header;

  bool operator==(const Timeouts&) const = default;
};

struct SessionPersistence {
  /// A token; never empty.
  std::string cookie_name;
  std::optional<Duration> absolute_timeout;

  bool operator==(const SessionPersistence&) const = default;
};

/// How requests reach the pods.
struct Upstream {
  enum class Via { kService, kPods };
  enum class HostHeader { kPreserve, kServiceName };

  /// At least 1. Absent: no limit.
  std::optional<int32_t> max_concurrency_per_pod;
  bool reuse_connections = true;
  /// Absent: the interceptor's setting.
  std::optional<Via> via;
  HostHeader host_header = HostHeader::kPreserve;
  /// Absent: as the Service's port says, or else as the request came.
  std::optional<bool> tls;

  [[nodiscard]] bool GoesToPods(bool by_default) const {
    return via ? via == Via::kPods : by_default;
  }
  bool operator==(const Upstream&) const = default;
};

/// Matches a request that meets all of its parts, of which one at least is set.
struct NoWakeRule {
  /// In upper case. Empty: any.
  std::vector<std::string> methods;
  /// Paths and headers; its host is "*".
  Rule match;
  /// In lower case, since case is ignored. Empty: any.
  std::string user_agent_contains;

  bool operator==(const NoWakeRule&) const = default;
};

/// Requests that are never counted.
struct NoWake {
  static constexpr size_t kMaxRules = 256;

  /// Of our answer for a sleeping app. Absent: the cluster's, or else 503.
  std::optional<int> status_code;
  std::vector<NoWakeRule> rules;

  bool operator==(const NoWake&) const = default;
};

struct WaitingPage {
  Duration after = std::chrono::seconds(2);
  /// Its key is not empty.
  std::optional<ConfigMapRef> body_from_config_map;

  bool operator==(const WaitingPage&) const = default;
};

struct RateMetric {
  static constexpr Duration kMinGranularity = std::chrono::milliseconds(10);
  static constexpr int64_t kMaxBuckets = 86'400;

  int64_t target = 100;
  /// At least `granularity`.
  Duration window = std::chrono::minutes(1);
  Duration granularity = std::chrono::seconds(1);

  bool operator==(const RateMetric&) const = default;
};

/// One at least is set, and for an HTTPScaledObject exactly one. Targets are at least 1.
struct ScalingMetric {
  std::optional<int64_t> concurrency_target;
  std::optional<RateMetric> rate;
  /// An HTTPScaledObject named both, and scales on the rate.
  bool concurrency_ignored = false;

  bool operator==(const ScalingMetric&) const = default;
};

/// As written: `api_version` and `kind` may be empty.
struct ScaleTargetRef {
  std::string api_version;
  std::string kind;
  std::string name;

  [[nodiscard]] std::string ApiVersion() const {
    return api_version.empty() ? "apps/v1" : api_version;
  }
  [[nodiscard]] std::string Kind() const { return kind.empty() ? "Deployment" : kind; }

  bool operator==(const ScaleTargetRef&) const = default;
};

/// Of an idle period that is learned. 0 < least <= most.
struct IdleBounds {
  static constexpr std::chrono::seconds kLongest = std::chrono::hours(12);

  std::chrono::seconds least = std::chrono::minutes(1);
  std::chrono::seconds most = std::chrono::hours(1);

  [[nodiscard]] std::string Describe() const {
    return "a learned period of " + FormatDuration(least) + " to " + FormatDuration(most);
  }

  bool operator==(const IdleBounds&) const = default;
};

/// The fields are as written, since a ScaledObject gets only those that are set; the methods apply
/// the defaults. 0 <= Min() <= Max().
struct Autoscaling {
  ScaleTargetRef target;
  std::optional<int32_t> min_replicas;
  std::optional<int32_t> max_replicas;
  std::optional<int32_t> scaledown_seconds;
  std::optional<int32_t> initial_cooldown_seconds;
  /// The workload only moves between 0 and its own size or its HPA, as a dependency does.
  bool keep_size = false;
  /// For `idleAfter: auto`. Never set beside `scaledown_seconds`.
  std::optional<IdleBounds> learned_idle;

  [[nodiscard]] int32_t Min() const { return min_replicas.value_or(0); }
  [[nodiscard]] int32_t Max() const { return max_replicas.value_or(100); }
  /// Of one that is learned, the shortest. Only the operator knows the rest.
  [[nodiscard]] Duration ScaledownPeriod() const {
    if (learned_idle) return learned_idle->least;
    return std::chrono::seconds(scaledown_seconds.value_or(300));
  }
  [[nodiscard]] Duration InitialCooldownPeriod() const {
    return std::chrono::seconds(initial_cooldown_seconds.value_or(0));
  }

  bool operator==(const Autoscaling&) const = default;
};

/// A workload of the route's namespace that is awake whenever the route's own is.
struct Dependency {
  static constexpr size_t kMaxPerRoute = 200;
  static constexpr size_t kMaxDepth = 8;

  ScaleTargetRef target;
  /// Requests wait until it has a ready endpoint. May be empty, unless `start_first`.
  std::string service;
  bool start_first = false;

  bool operator==(const Dependency&) const = default;
};

/// kTcp leaves TLS untouched. kDirect goes straight to the pods, and wakes nothing.
enum class PortProtocol { kHttp, kGrpc, kTcp, kDirect };

/// What a port of the target Service speaks, whatever the Service says.
struct InterceptPort {
  /// Empty when `port` is set.
  std::string name;
  uint16_t port = 0;
  PortProtocol protocol = PortProtocol::kTcp;

  bool operator==(const InterceptPort&) const = default;
};

/// Calls to the target Service's own name come through the interceptors.
struct Intercept {
  static constexpr size_t kMaxPorts = 256;

  /// False for an entry. An inner Service is intercepted only while it has no ready pod.
  bool only_while_not_ready = false;
  std::vector<InterceptPort> ports;

  bool operator==(const Intercept&) const = default;
};

/// What an HTTPScaledObject's annotations say about its ScaledObject.
enum class ScaledObjectPolicy { kManage, kSkip, kOrphan };

/// How a start is hastened. Each adds to the one before.
enum class FastStart { kDisabled, kNudge, kProbe, kSkipInitialDelay };

struct RouteSpec {
  /// The most pairs of a host and a path that one route's rules may make.
  static constexpr size_t kMaxEntries = 65'536;

  ServiceRef target;
  /// Only an InterceptorRoute can have it.
  std::optional<Intercept> intercept;
  /// An HTTPScaledObject has one at most. With none, the route matches nothing.
  std::vector<Rule> rules;
  std::vector<StaticRoute> static_routes;
  ColdStart cold_start;
  Timeouts timeouts;
  std::optional<SessionPersistence> session_persistence;

  ScalingMetric scaling_metric;
  /// Absent for an InterceptorRoute without it, and an HTTPScaledObject that names no workload.
  std::optional<Autoscaling> autoscaling;
  ScalingPlan plan;
  ScaledObjectPolicy scaled_object_policy = ScaledObjectPolicy::kManage;
  /// Above zero.
  Duration startup_deadline = std::chrono::minutes(10);
  bool startup_deadline_is_written = false;
  Upstream upstream;

  /// Both only come with `autoscaling`.
  std::vector<Dependency> depends_on;
  bool wake_on_deploy = false;

  NoWake no_wake;
  std::optional<WaitingPage> waiting_page;
  /// A second at least.
  std::optional<Duration> ignore_silent_streams_after;
  std::optional<FastStart> fast_start;

  [[nodiscard]] bool KeepsSize() const { return autoscaling && autoscaling->keep_size; }
  bool operator==(const RouteSpec&) const = default;
};

}  // namespace kedahttp::api
