// A route with all that it refers to looked up. The control thread makes one after every change,
// and the workers only read it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "interceptor/codec/failure.h"
#include "interceptor/io/socket.h"
#include "interceptor/model/no_wake.h"
#include "interceptor/model/policy.h"
#include "interceptor/model/route_load.h"
#include "kedahttp/api/interception.h"
#include "kedahttp/api/route.h"
#include "kedahttp/api/service.h"
#include "kedahttp/base/status.h"
#include "kedahttp/base/text.h"
#include "kedahttp/routing/rule_matcher.h"
#include "kedahttp/routing/table.h"

namespace kedahttp::proxy {

/// A pod, a Service's own address, or one behind an ExternalName.
struct Target {
  /// Connections are shared among equal keys, and retired with their key.
  std::string key;
  io::Address address;
  /// Stands for the pod in a session cookie. Zero for a Service.
  uint64_t pod_id = 0;
  /// Equal for all routes and ports that lead to one pod.
  std::string identity;
};

/// By Target::pod_id, the requests and connections that a pod has.
using PodLoads = std::unordered_map<uint64_t, size_t>;

enum class Availability : uint8_t {
  kAvailable,
  /// Asleep, starting or down.
  kNoReadyPod,
  /// It has a ready pod, which gets no request before its dependencies are ready.
  kAwaitsDependency,
  /// No wait would help.
  kBroken,
};

/// A port of a Service.
struct Backend {
  /// Why it can take no request, however long that waits.
  codec::Failure failure = codec::Failure::kNone;
  /// Becomes `failure` if it lasts: see MissingTarget.
  codec::Failure late_failure = codec::Failure::kNone;
  bool awaits_dependency = false;
  /// Of either failure.
  std::string cause;
  /// Only to be used while it is available.
  std::vector<Target> targets;
  size_t ready_endpoints = 0;
  /// "service.namespace".
  std::string server_name;
  /// In place of the client's Host, unless empty.
  std::string host;
  bool http2 = false;
  /// Absent: as the request came.
  std::optional<bool> tls;
  bool reuse_connections = true;
  /// The one target is the Service's own address.
  bool through_service = false;
  /// May be null.
  ReuseBan reuse_ban;

  [[nodiscard]] Availability availability() const {
    if (failure != codec::Failure::kNone) return Availability::kBroken;
    if (targets.empty()) return Availability::kNoReadyPod;
    return awaits_dependency ? Availability::kAwaitsDependency : Availability::kAvailable;
  }
  [[nodiscard]] bool available() const { return availability() == Availability::kAvailable; }
  [[nodiscard]] bool missing() const {
    return failure != codec::Failure::kNone && failure == late_failure;
  }
};

using ConfigMapPtr = std::shared_ptr<const StringMap<std::string>>;

struct Page {
  const api::StaticResponse* response = nullptr;
  /// Null if it names none, or that one is missing.
  ConfigMapPtr config_map;
};

struct StaticRule {
  routing::RuleMatcher matcher;
  Page page;
  bool always = false;
};

/// A Service that the route depends on, at any depth.
struct Part {
  std::string service;
  /// Requests wait for it, so the primary backend is not available.
  bool awaited = false;
};

/// What a config for a reserved port has beside that of its route.
struct InterceptedPort {
  bool plain_tcp = false;
  /// Of an inner Service, whose calls count only if they find it asleep.
  bool inner = false;
  /// The config is for calls from the environment's own pods, which count for nothing.
  bool from_own_pod = false;
  /// Its key among Update::environments. Empty if the route has gone.
  std::string environment;
  uint32_t route_slot = 0;
  /// ":5432", the Service's port.
  std::string label;
};

struct RouteConfig {
  static constexpr Duration kLeastIdle = std::chrono::seconds(1);

  api::RoutePtr route;
  std::shared_ptr<RouteLoad> load;
  Backend primary;
  std::optional<Backend> fallback;
  std::vector<StaticRule> static_rules;
  std::optional<Page> placeholder;
  /// Zero means none, for all four.
  Duration hold_timeout{};
  Duration request_timeout{};
  Duration response_header_timeout{};
  int64_t max_held = 0;
  /// The most requests at one pod. Zero means no limit.
  int64_t pod_limit = 0;
  /// After so long without a request the next one is pushed to the scalers; while it sleeps, after
  /// kLeastIdle.
  Duration idle_after = kLeastIdle;
  /// Null without rules.
  std::shared_ptr<const NoWakeList> no_wake;
  /// That of the waiting page, if it names one that exists.
  ConfigMapPtr waiting_page_source;
  /// Without those that do not exist, are an ExternalName, or cannot start.
  std::vector<Part> parts;
  /// One that is not terminating.
  bool has_unready_pod = false;
  /// Set only while unavailable: why no request can wake it, such as "Deployment db is paused at
  /// zero".
  std::string pause;
  /// Set only while unavailable: the operator says that it cannot start as it is.
  bool cannot_start = false;
  /// Set only without a ready pod: the operator has given up its start, so held calls end in this.
  codec::Failure start_failure = codec::Failure::kNone;
  /// Until then nothing is counted, and callers that find it asleep are told so.
  std::optional<WallTime> closed_until;
  /// Set if `primary` is the one port of the Service that a reserved port stands for.
  std::optional<InterceptedPort> port;

  // From its SleepRecord.
  bool has_ready_pod = false;
  /// Zero while it takes requests; zero unless we saw it wake.
  MonoTime asleep_since;
  MonoTime awake_since;
  /// From then on, being unavailable means that it is down rather than asleep.
  MonoTime down_from = MonoTime::max();
  /// Zero before the first cold start.
  Duration usual_wait{};

  [[nodiscard]] bool OverflowsToPlaceholder() const {
    return placeholder && route->spec.cold_start.overflow == api::ColdStart::Overflow::kPlaceholder;
  }
  [[nodiscard]] bool AsksForTls() const {
    return primary.tls == true || (fallback && fallback->tls == true);
  }
};

using RouteConfigPtr = std::shared_ptr<const RouteConfig>;

/// Empty while the first look-up lasts.
using ExternalAddresses = std::optional<absl::StatusOr<std::vector<std::string>>>;

/// Each finds an object by "ns/name". Only endpoints are never null.
struct Lookup {
  std::function<api::ServicePtr(const std::string& key)> service;
  std::function<api::EndpointsPtr(const std::string& key)> endpoints;
  std::function<ConfigMapPtr(const std::string& key)> config_map;
  /// Those that may be dialled.
  std::function<ExternalAddresses(const api::Service& service)> external_addresses;
};

RouteConfig ConfigureRoute(const api::RoutePtr& route, std::shared_ptr<RouteLoad> load,
                           const Policy& policy, const Lookup& lookup,
                           const std::vector<std::string>& needed_services = {});

/// One port of the Service, by its name, for a plain TCP port or an HTTP one. `route` is complete.
/// If the Service has another UID it leads nowhere.
RouteConfig ConfigurePort(const RouteConfig& route, const api::ReservedPort& reserved,
                          const Policy& policy, const Lookup& lookup);
/// A port's config for one kind of caller. The pod is spoken to as the caller speaks.
RouteConfig ConfigureCaller(RouteConfig port, bool own_pod, bool http2);

/// A call has found the route unavailable.
void NoteUnanswered(const RouteConfig& config, MonoTime now);
/// For the record of who woke the route, and who calls it.
void NoteCaller(const RouteConfig& config, CallerSampler& sampler, const codec::Head& request,
                MonoTime now);

using AddressSet = std::set<std::string, std::less<>>;

/// What changed since the last one. A route's slot is the one in the table's entries.
struct Update {
  struct Change {
    uint32_t slot = 0;
    /// Null: the route is gone.
    RouteConfigPtr config;
  };

  routing::TablePtr table;
  std::vector<Change> changes;
  /// The end of time while the API server is away.
  MonoTime endpoints_current_since;

  /// By the slot of a PortLease. Null: nothing holds that any more.
  std::vector<Change> ports;
  struct Environment {
    std::string key;
    /// Null: it is gone.
    std::shared_ptr<const AddressSet> own_pods;
  };
  std::vector<Environment> environments;
};

}  // namespace kedahttp::proxy
