// What `dependsOn` makes of the demand of workloads: who is awake for whom, who waits to start, and
// who stops last. Only a workload that changes is visited, and then those that it needs.
// Workloads that reach the same ones, as all on a cycle do, are summed once for all of them.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "kedahttp/api/awaited_services.h"
#include "kedahttp/api/dependency_graph.h"
#include "kedahttp/api/route.h"
#include "kedahttp/base/text.h"
#include "kedahttp/base/time.h"
#include "kedahttp/scaling/route_meter.h"
#include "kedahttp/scaling/workload_id.h"
#include "kedahttp/scaling/workload_policy.h"

namespace kedahttp::scaling {

using api::ServiceState;
/// Takes a Service's "ns/name".
using ServiceLookup = std::function<ServiceState(const std::string& key)>;

class Dependencies {
 public:
  /// KEDA's cooldown begins only when we say "inactive". That of a startFirst dependency begins
  /// this long after its dependent's, and is called off if the dependent outlasts it.
  static constexpr Duration kKedaStopLag = std::chrono::seconds(90);
  /// KEDA may count from a poll 15 s earlier.
  static constexpr Duration kKedaStopMargin = std::chrono::seconds(20);

  /// It is asked only about workloads whose pods matter. Without one, no endpoints are known.
  void SetServiceLookup(ServiceLookup lookup) { lookup_ = std::move(lookup); }

  /// `route` is the one in effect, or null. `idle_floor` is how long at most a workload has been
  /// idle if this gives or takes a dependent. It shows at the next `Relink`.
  void PutRoute(const std::string& key, const api::Route* route, MonoTime idle_floor);
  /// Returns the workloads that need a `SetOwn`.
  std::set<WorkloadId> Relink();
  /// For a workload that it `Involves`: what its routes ask for and say, and the keys of their
  /// Services. It may have no route.
  void SetOwn(const WorkloadId& id, Demand own, RouteTerms terms, std::set<std::string> services);
  void OnServiceChange(const std::string& key);
  void OnAllServicesChange();
  void Tick() { stale_.merge(timed_); }
  /// Returns the workloads whose demand may have changed.
  std::set<WorkloadId> Settle(MonoTime now);

  /// It has a dependency, or is one.
  [[nodiscard]] bool Involves(const WorkloadId& id) const { return nodes_.contains(id); }
  /// These take a workload that it `Involves`.
  [[nodiscard]] const Demand& DemandOf(const WorkloadId& id) const { return nodes_.at(id).demand; }
  /// At any depth.
  [[nodiscard]] std::vector<WorkloadId> NeedsOf(const WorkloadId& id) const;
  [[nodiscard]] std::set<WorkloadId> DependentsOf(const WorkloadId& id) const;
  /// Its own, or a dependent's if that is longer. KedaCooldownOf() is never shorter.
  [[nodiscard]] Duration ScaledownPeriodOf(const WorkloadId& id) const {
    return nodes_.at(id).pull.scaledown_period;
  }
  [[nodiscard]] Duration BuiltinPeriodOf(const WorkloadId& id) const {
    return nodes_.at(id).builtin_period;
  }
  /// The keys of the Services by which its dependents know it.
  [[nodiscard]] std::set<std::string> ServicesOf(const WorkloadId& id) const;

 private:
  /// What dependents ask of a workload.
  struct Asked {
    /// Without replicas. Its `needed_by` names the most urgent of them.
    Demand demand = Demand::None();
    int urgency = 0;
    /// Their own.
    ScaledownPeriods periods;

    Asked& operator+=(const Asked& other);
    bool operator==(const Asked&) const = default;
  };
  /// The dependents that, with their needs, make up the same workloads.
  struct Group {
    std::set<WorkloadId> members;
    Asked of_all;
  };
  /// By those workloads.
  using Groups = std::map<std::set<WorkloadId>, Group>;
  using GroupRef = Groups::value_type*;
  /// All that a workload's needs take from it.
  struct Pull {
    Asked asked;
    ServiceState pods = ServiceState::kUnknown;
    /// Since when it is inactive for KEDA.
    std::optional<MonoTime> quiet_since;
    Duration scaledown_period{};

    bool operator==(const Pull&) const = default;
  };
  struct Node {
    Demand own = Demand::None();
    RouteTerms terms;
    /// Of its routes, so empty without one.
    std::set<std::string> services;
    /// Null without needs.
    GroupRef group = nullptr;
    /// Of the rest of its group: it must not keep itself awake.
    Asked of_others;
    /// Those that reach it, its own too.
    std::set<GroupRef> reached_by;
    /// The keys of the Services that must be ready before it starts.
    std::set<std::string> first;
    /// Its startFirst needs and theirs, and those that have it among them.
    std::set<WorkloadId> stops_before;
    std::set<WorkloadId> stops_after;
    std::set<std::string> watched;

    MonoTime idle_floor = MonoTime::min();
    bool kept_up = false;
    bool kept_at_zero = false;
    /// Its wake has been let through, and is not taken back.
    bool released = false;
    /// A wake that was held back is made up for, even if its request has left.
    std::optional<MonoTime> owed_until;
    WakerPtr owed_to;

    Duration builtin_period{};
    Pull pull;
    Demand demand;
  };

  void Regroup(const WorkloadId& id, const std::vector<api::Need>& needs, MonoTime idle_floor,
               std::set<WorkloadId>& touched);
  void Reorder(const WorkloadId& id, const std::vector<api::Need>& needs);
  void Sum(GroupRef group);
  void Evaluate(const WorkloadId& id, Node& node, MonoTime now);
  Asked JoinDependents(const WorkloadId& id, const Node& node, MonoTime now);
  /// What a dependent asks for only because it still has pods.
  Demand StopLater(const WorkloadId& id, const Pull& dependent, MonoTime now);
  /// The key of a Service that keeps it from starting, or null.
  const std::string* FindBlocker(const WorkloadId& id, Node& node, ServiceState pods);
  ServiceState Watch(const WorkloadId& id, Node& node, const std::string& service);
  void Unwatch(const WorkloadId& id, Node& node);

  api::DependencyGraph graph_;
  ServiceLookup lookup_;
  /// The keys of the workloads whose needs may have changed, with their `idle_floor`.
  std::map<std::string, MonoTime> unlinked_;
  std::map<WorkloadId, Node> nodes_;
  Groups groups_;
  std::set<GroupRef> stale_groups_;
  /// By Service.
  StringMap<std::set<WorkloadId>> watchers_;
  std::set<WorkloadId> stale_;
  /// Those that time alone will change.
  std::set<WorkloadId> timed_;
};

}  // namespace kedahttp::scaling
