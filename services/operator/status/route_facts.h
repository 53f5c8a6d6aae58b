// All that a route's status is made from.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "kedahttp/api/service.h"
#include "kedahttp/routing/table.h"
#include "kedahttp/scaling/sources.h"
#include "kedahttp/status/stored.h"
#include "operator/starts/start_judge.h"
#include "operator/writes/write.h"

namespace kedahttp::controller {

struct SleepFacts {
  /// A workload that is up counts as in use for this long after a request.
  static constexpr Duration kInUseFor = std::chrono::days(1);

  /// The workload's own count, where it can be read.
  std::optional<int32_t> replicas;
  /// A wake has begun that the count does not show yet.
  bool wanted = false;
  /// Why no request can wake it, or empty.
  std::string pause;
  Duration scaledown_period{};
  /// Both only with `idleAfter: auto`.
  std::optional<api::IdleBounds> idle_bounds;
  std::optional<status::Idle> idle;
  /// The Services that requests are held for.
  std::set<std::string> waits_for;
  /// These two count only while it is up, and asleep.
  std::set<status::Keeper> keepers;
  status::Saved rate;
  /// The latest time of the annotation awake-until that is still ahead.
  std::optional<WallTime> awake_until;
  std::optional<WallTime> last_used;
  /// As in ObservedReplicas.
  WallTime available_since;
  /// When time alone changes these.
  WallTime next_look = WallTime::max();
};

struct RouteFacts {
  /// An InterceptorRoute of the same name is in effect instead.
  bool superseded = false;
  std::vector<routing::Conflict> conflicts;
  std::vector<routing::OwnedHost> refusals;
  /// Nothing where hosts have no owners, or the spec is broken. The record then stays as it is.
  std::optional<routing::Grants> grants;
  /// New records are written even while `scaling` is pending.
  bool records_due = false;

  /// False if we may not read Services.
  bool services_known = true;
  bool allow_external_name = false;
  bool direct_pod_routing = true;
  api::ServicePtr service;
  api::ServicePtr fallback_service;
  /// Of the target Service. Null if we may not read them.
  api::EndpointsPtr endpoints;
  /// Nothing listens at the first, which is the Service's targetPort, but at the second.
  std::optional<std::pair<uint16_t, uint16_t>> wrong_target_port;
  /// By name.
  std::vector<std::string> config_maps_over_limit;
  /// Why a response has no body.
  std::vector<std::string> missing_bodies;

  /// Nothing for a route that does not intercept.
  std::optional<Verdict> interception;

  Verdict scaling;
  /// The workload has had ready pods for a while, and the target Service no endpoint.
  bool service_misses_pods = false;
  /// Why a part of its scaling settings is not used. The rest is.
  std::vector<std::string> unused_settings;
  /// For the message of a route that is ready.
  std::vector<std::string> notes;
  std::optional<int32_t> original_replicas;
  /// The value of `status.dependencies`.
  Json dependency_records;
  StartFacts start;
  /// Empty while the scaler says nothing about the route.
  std::vector<scaling::SourceHealth> health;
  SleepFacts sleep;
  /// What to record if a wake begins now.
  status::Wake wake;

  /// Fields of `status` that the installed CRD drops. Their absence is no reason to write.
  std::set<std::string> pruned_fields;

  /// Those of `endpoints`, which is not null, that the route's requests can go to.
  [[nodiscard]] size_t UsablePods(const api::RouteSpec& spec) const {
    return endpoints->Usable(endpoints->intercepted || spec.intercept ||
                             spec.upstream.GoesToPods(direct_pod_routing));
  }
};

}  // namespace kedahttp::controller
