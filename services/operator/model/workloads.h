// Which routes scale or need which workload. Pure: it is fed the changes of a RouteSet.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kedahttp/api/dependency_graph.h"
#include "kedahttp/api/route_set.h"
#include "kedahttp/base/text.h"
#include "kedahttp/base/time.h"
#include "kedahttp/scaling/workload_policy.h"
#include "operator/model/shared_set.h"

namespace kedahttp::controller {

/// "Kind/ns/name": tells apart two objects that share a route's key.
std::string ObjectId(const api::Route& route);
/// The object with that id, or null.
api::RoutePtr FindObject(const api::RouteSet& routes, std::string_view id);

/// The value of `status.targetWorkload`: "apiVersion/kind/name" as written.
std::string TargetWorkloadText(const api::Route& route);
/// `status.originalReplicas`, unless it was recorded for another workload.
std::optional<int32_t> RecordedReplicas(const api::Route& route);
/// The item of `status.dependencies` that records the count of a workload of the route's namespace.
Json DependencyRecord(const std::string& workload, int32_t replicas);

class WorkloadIndex;

struct Workload {
  /// Oldest first, each with its latest status.
  using Routes = std::map<std::pair<WallTime, std::string>, api::RoutePtr>;

  /// api::WorkloadKey.
  std::string key;
  std::string ns;
  /// As the route that changed last spells it.
  api::ScaleTargetRef target;
  /// The routes in effect that scale it.
  Routes members;
  /// Also those that named it and are now broken or superseded. While only such routes are left the
  /// workload is neither scaled nor given back.
  Routes claims;
  /// The routes in effect whose `dependsOn` names it.
  Routes dependents;
  /// Also the broken and superseded ones, as with `claims`.
  Routes dependent_claims;
  /// The keys of the Services that `dependents` name with it.
  std::set<std::string> dependency_services;

  // These follow from the whole graph, and are current after WorkloadIndex::TakeChanged().
  /// The workloads that it needs, and those that need it, directly or not.
  SharedSet needs;
  SharedSet needed_by;
  /// The names of the Services by which it knows its `needs`.
  SharedSet needed_services;
  /// Those of its `needs` that start first, and the keys of their Services.
  std::set<std::string> starts_after;
  std::set<std::string> first_services;
  absl::Status needs_problem;
  /// Where those keys are found.
  const WorkloadIndex* index = nullptr;

  std::optional<int32_t> recorded_replicas;
  /// When a member or a dependent last left.
  std::optional<MonoTime> left_at;
  /// Whether the last claim to go was deleted, rather than edited.
  bool left_by_deletion = false;

  /// Only other workloads' routes have it scaled.
  [[nodiscard]] bool IsRouteless() const { return claims.empty() && !dependents.empty(); }
  [[nodiscard]] bool IsAbandoned() const { return claims.empty() && dependent_claims.empty(); }
  /// "Deployment web", for messages.
  [[nodiscard]] std::string Describe() const { return target.Kind() + " " + target.name; }
};

scaling::Members MembersOf(const Workload& workload);
/// Those in its `needed_by` that have members.
std::vector<const Workload*> UpstreamOf(const Workload& workload);
/// A member has a trigger that only KEDA can read.
bool HasForeignTriggers(const Workload& workload);
/// A member's `replicas.max` has a mistake, so the maximum that stands in must lower nothing.
bool HasUnknownMaximum(const Workload& workload);
/// All its routes say `keepSize`, or it has none and one of its dependents does.
bool KeepsSize(const Workload& workload);
/// Nothing unless its routes say `idleAfter: auto`, and none has a period written.
std::optional<api::IdleBounds> LearnedIdleOf(const Workload& workload);
/// The time until which `asleep-until` holds on all the routes that speak for it.
std::optional<WallTime> ClosedUntil(const Workload& workload, WallTime now);
/// The routes that speak for it: its members, or else its dependents.
const Workload::Routes& SpeakersOf(const Workload& workload);
/// The keys of the Services that tell whether it is ready.
std::set<std::string> ServicesOf(const Workload& workload);
// As their namesakes in scaling/workload_policy.h, but with the periods of its dependents too.
// The first and the last need a member or a dependent.
api::Autoscaling JoinAutoscaling(const Workload& workload);
const api::Route* HpaConfigOwner(const Workload& workload);
scaling::ReplicaPolicy PolicyFor(const Workload& workload, WallTime wall_now, MonoTime now);

class WorkloadIndex {
 public:
  /// How long to wait before asking settled() again.
  static constexpr Duration kSettlingTime = std::chrono::milliseconds(10);

  WorkloadIndex() = default;
  WorkloadIndex(const WorkloadIndex&) = delete;
  WorkloadIndex& operator=(const WorkloadIndex&) = delete;

  /// `routes` already shows the change.
  void Apply(const api::RouteChange& change, const api::RouteSet& routes, MonoTime now);

  /// The keys of the workloads that changed since the last call. An abandoned one can be found
  /// until Prune().
  std::set<std::string> TakeChanged();
  void Prune(const std::string& key);
  /// False in the midst of a run of events, when what others derived from the index is behind.
  [[nodiscard]] bool settled() const { return changed_.empty() && recounted_.empty(); }

  [[nodiscard]] const Workload* Find(std::string_view key) const;
  /// The workload that this object claims, or null.
  [[nodiscard]] const Workload* Of(const api::Route& route) const;
  [[nodiscard]] const StringMap<Workload>& all() const { return workloads_; }

 private:
  void Leave(const api::Route& route, bool deleted, MonoTime now);
  void Join(const api::RoutePtr& route, const std::string& key, bool in_effect);
  void Place(const api::RoutePtr& route, const api::RouteSet& routes, MonoTime now);
  void PlaceDependencies(const api::RoutePtr& route, bool in_effect, MonoTime now);
  void LeaveDependencies(const api::Route& route, bool deleted, MonoTime now);
  void ReadDependencyRecords(const api::RouteChange& change);
  void Renew(const api::RoutePtr& route);
  void FollowGraph(Workload& workload, SharedSet::Pool& pool) const;

  api::DependencyGraph graph_;
  StringMap<Workload> workloads_;
  /// From ObjectId to the keys of the workloads that it depends on.
  StringMap<std::set<std::string>> depended_on_;
  /// From ObjectId to the workload's key.
  StringMap<std::string> claimed_;
  std::set<std::string> changed_;
  /// Those with another `recorded_replicas`, which is nothing to their needs.
  std::set<std::string> recounted_;
  /// The graph has changed since TakeChanged().
  bool relinked_ = false;
};

}  // namespace kedahttp::controller
