// Follows routes and all that they refer to, and turns each run of changes into one update.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "interceptor/control/external_names.h"
#include "interceptor/control/leaving_pods.h"
#include "interceptor/control/own_pods.h"
#include "interceptor/control/port_catalog.h"
#include "interceptor/control/reach_watcher.h"
#include "interceptor/control/sleep_record.h"
#include "interceptor/control/workload_orders.h"
#include "interceptor/model/policy.h"
#include "interceptor/model/route_config.h"
#include "kedahttp/api/dependency_graph.h"
#include "kedahttp/api/route_set.h"
#include "kedahttp/base/metrics.h"
#include "kedahttp/base/text.h"
#include "kedahttp/kube/client.h"
#include "kedahttp/net/loop.h"
#include "kedahttp/routing/table.h"
#include "kedahttp/watch/config_map_watcher.h"
#include "kedahttp/watch/endpoint_watcher.h"
#include "kedahttp/watch/reservation_watcher.h"
#include "kedahttp/watch/route_watcher.h"
#include "kedahttp/watch/service_watcher.h"

namespace kedahttp::interceptor {

class Catalog {
 public:
  struct ColdStart {
    MonoTime ended;
    WallTime ended_at;
    Duration took{};
  };

  struct Entry {
    uint32_t slot = 0;
    proxy::RouteConfigPtr config;
    /// In seconds, from the first held request to a ready endpoint.
    std::optional<Histogram> cold_starts;
    std::optional<ColdStart> last_cold_start;
    proxy::SleepRecord sleep;
    proxy::MissingTarget missing_target;
    /// Null unless time alone will change its config.
    std::unique_ptr<net::Timer> refresh_timer;
    /// The names of the Services that it depends on.
    std::vector<std::string> needed_services;
  };

  struct Options {
    /// Empty means all.
    std::string in_namespace;
    std::string own_namespace;
    routing::HostOwnership ownership = routing::HostOwnership::kShared;
    proxy::Policy policy;
    ReachOptions reach;
    size_t workers = 1;
    /// Whether it follows the reserved ports.
    bool intercepts = false;
  };

  /// The first update comes when every list is in. `client` must outlive the catalog.
  Catalog(const kube::Client& client, std::function<MonoTime()> clock, Options options,
          std::function<void(proxy::Update)> on_update);

  [[nodiscard]] bool synced() const { return table_ != nullptr; }
  /// Both as of the last update. The table needs synced().
  [[nodiscard]] const routing::Table& table() const { return *table_; }
  [[nodiscard]] const StringMap<Entry>& routes() const { return entries_; }
  /// With their latest status, and those that are skipped too.
  [[nodiscard]] const api::RouteSet& objects() const { return routes_.routes(); }
  /// Null for an object that is not in effect, or that no update has dealt with yet.
  [[nodiscard]] const Entry* FindEntry(const api::RoutePtr& object) const;
  /// The route's hosts that belong to other namespaces.
  [[nodiscard]] std::vector<routing::OwnedHost> Refusals(std::string_view key) const {
    return builder_.Refusals(key);
  }
  [[nodiscard]] int64_t requests_of_removed_routes() const { return requests_of_removed_routes_; }
  /// The ports to open and to close, once the last update has been published.
  [[nodiscard]] std::vector<PortCatalog::Listener> TakeListenerChanges() {
    return ports_ ? ports_->TakeListenerChanges() : std::vector<PortCatalog::Listener>();
  }
  /// As the API server has them, by the Service's "ns/name".
  [[nodiscard]] api::EndpointsPtr EndpointsOf(std::string_view service) const {
    return endpoints_.Find(service);
  }
  /// The update comes within the call.
  void SetLeaving(api::DrainOrder order);
  /// Some Service's calls are still led to this interceptor.
  [[nodiscard]] bool IsListed() const;
  /// Set while the API server cannot be followed.
  [[nodiscard]] std::optional<MonoTime> cut_off_since() const { return cut_off_since_; }
  /// In seconds, what each update took to make.
  [[nodiscard]] const Histogram& update_times() const { return update_times_; }

 private:
  using Index = StringMap<std::set<std::string>>;

  void MarkDependents(const Index& index, std::string_view key);
  void OnObject(const api::RouteChange& change);
  void OnEndpointsChange(const std::string& key);
  void OnServiceChange(const std::string& key, const api::ServicePtr& service);
  proxy::ExternalAddresses FindExternal(const api::Service& service);
  void OnRoute(const api::RouteChange& change);
  [[nodiscard]] std::vector<std::string> NeededServices(const api::Route& route) const;
  /// Under `services`, and under all that its spec names.
  void Register(const api::Route& route, std::vector<std::string> services, bool add);
  void OnFollowingEndpoints(bool following);
  void Settle();
  void ApplyTime(Entry& entry, proxy::RouteConfig& config, MonoTime now);
  proxy::Lookup MakeLookup();
  void SettlePorts(proxy::Update& update);
  [[nodiscard]] bool AwaitsConfigMaps(const api::RoutePtr& route) const;
  proxy::SeriesLimit::NamespaceCount SeriesCountOf(const std::string& ns);
  proxy::Update::Change Refresh(const std::string& key, const api::RoutePtr& route);

  const kube::Client& client_;
  const std::function<MonoTime()> clock_;
  const Options options_;
  const std::function<void(proxy::Update)> on_update_;

  StringMap<Entry> entries_;
  std::vector<uint32_t> free_slots_;
  routing::TableBuilder builder_;
  routing::TablePtr table_;
  /// A host has another owner than in `table_`.
  bool owners_changed_ = false;
  MonoTime endpoints_current_since_;
  std::optional<MonoTime> cut_off_since_;
  Histogram update_times_;
  int64_t requests_of_removed_routes_ = 0;
  /// The keys of routes: to be configured anew, and by the key of what they refer to.
  std::set<std::string> stale_;
  Index by_service_;
  Index by_workload_;
  api::DependencyGraph graph_;
  WorkloadOrders orders_;
  LeavingPods leaving_;
  ReachWatcher reach_;
  /// Those that have lost their last route since the last update.
  std::vector<std::string> released_services_;
  /// New and edited routes that take effect when their ConfigMaps have been read.
  std::set<std::string> postponed_;
  /// By namespace.
  StringMap<std::weak_ptr<std::atomic<int64_t>>> series_counts_;
  /// Made when a route first needs it, since it watches our own namespace too.
  std::optional<ExternalNames> external_names_;

  /// Only where several namespaces compete for hosts.
  std::optional<watch::ReservationWatcher> reservations_;
  /// Both or neither.
  std::optional<OwnPods> own_pods_;
  std::optional<PortCatalog> ports_;
  watch::RouteWatcher routes_;
  watch::ServiceWatcher services_;
  watch::EndpointWatcher endpoints_;
  watch::ConfigMapWatcher config_maps_;
};

}  // namespace kedahttp::interceptor
