// Keeps the status of every route: knows whose may have changed, plans it, and paces the writes.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kedahttp/api/route_set.h"
#include "kedahttp/kube/client.h"
#include "kedahttp/kube/event_recorder.h"
#include "kedahttp/watch/own_addresses.h"
#include "operator/hosts/host_grace.h"
#include "operator/model/key_index.h"
#include "operator/starts/port_probe.h"
#include "operator/starts/wake_timer.h"
#include "operator/status/fact_finder.h"
#include "operator/status/state_pacer.h"
#include "operator/status/wake_reporter.h"
#include "operator/writes/write_queue.h"

namespace kedahttp::controller {

class StatusKeeper {
 public:
  StatusKeeper(FactFinder finder, HostGrace& grace, WriteGroup& writes, const kube::Client& client);

  void OnObject(const api::RouteChange& change);
  /// These take the key of a route, a workload, a workload and a Service.
  void OnRoute(const std::string& key);
  void OnWorkload(const std::string& key);
  void OnDemand(const std::string& key);
  void OnService(const std::string& key);
  /// Returns the keys of the workloads whose readiness that Service tells.
  std::set<std::string> OnEndpoints(const std::string& service);
  /// The routes, or their ConfigMaps, may have been read to the end.
  void OnSettled();
  void Refresh();
  [[nodiscard]] MetricFamily WakeMetrics() const { return wake_reporter_.Metrics(); }

 private:
  /// What the leader remembers of one object.
  struct Memory {
    RouteTrail trail;
    WakeTimer wakes;
    /// For the steps of a wake that has ended. Writes wait for it, so that the steps cost none.
    net::Call wake_report;
    /// Only while it is ahead of the stored one, so that a delayed write loses no history.
    std::unique_ptr<status::Stored> state;
    /// Since when a host's record has waited for another namespace's, and for the verdict on
    /// scaling.
    std::optional<MonoTime> record_waiting;
    std::optional<MonoTime> record_unwritten;
    bool port_in_doubt = false;
    /// Null unless its targetPort is in doubt, and we may dial its pod.
    std::unique_ptr<PortProbe> port_probe;
    /// The Events that are due once the write under way has landed.
    std::vector<Problem> warnings;
  };

  std::optional<Write> Plan(const std::string& id);
  static status::Stored Advance(const api::Route& route, const RouteFacts& facts, WallTime now,
                                Memory& memory);
  /// True while a wake that has ended lacks its steps. The route is planned again then.
  bool ReportWake(const api::RoutePtr& route, const status::Stored& state, Memory& memory);
  void AddHostFacts(const api::Route& route, WallTime now, Memory& memory, RouteFacts& facts);
  void AddPortFacts(const api::Route& route, Memory& memory, RouteFacts& facts);
  /// A tenant may write any address into an EndpointSlice.
  bool MayDial(const std::string& address);
  /// Whether something has held for `limit`. If it may yet, the route is planned again then.
  bool HasLasted(const api::Route& route, bool holds, Duration limit,
                 std::optional<MonoTime>& since);
  void OnWritten(const std::string& id, const Write& write, const absl::StatusOr<Json>& object);
  void Add(const Workload::Routes& routes);

  kube::Client client_;
  FactFinder finder_;
  const Context& context_;
  HostGrace& grace_;
  /// By ObjectId.
  StringMap<Memory> memories_;
  /// The ids of those that wait for OnSettled().
  std::set<std::string> deferred_;
  /// By workload, what OnDemand() last saw that bears on a status, if anything.
  StringMap<std::string> demands_;
  /// From a Service to the ids of the objects that name it.
  KeyIndex service_users_;
  /// Indexed by api::RouteKind.
  std::array<std::set<std::string>, 2> pruned_fields_;
  StatePacer pacer_;
  kube::EventRecorder events_;
  WakeReporter wake_reporter_;
  WriteQueue queue_;
  /// Watched from the first doubt of a port on.
  std::optional<watch::OwnAddresses> own_addresses_;
};

}  // namespace kedahttp::controller
