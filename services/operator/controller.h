// Follows the cluster and the scaler, and tells each reconciler what it must look at again. A
// standby follows them too, so that it can act the moment that it leads.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kedahttp/base/metrics.h"
#include "kedahttp/kube/client.h"
#include "kedahttp/routing/table.h"
#include "kedahttp/watch/config_map_watcher.h"
#include "kedahttp/watch/endpoint_watcher.h"
#include "kedahttp/watch/route_watcher.h"
#include "kedahttp/watch/service_watcher.h"
#include "operator/builtin/builtin_autoscaler.h"
#include "operator/hosts/host_grace.h"
#include "operator/hosts/reservation_keeper.h"
#include "operator/intercept/interception.h"
#include "operator/intercept/policies/policy_keeper.h"
#include "operator/jobs/jobs.h"
#include "operator/keda/keda_autoscaler.h"
#include "operator/keda/scaled_object_keeper.h"
#include "operator/labels/label_controller.h"
#include "operator/model/autoscaler.h"
#include "operator/observe/context.h"
#include "operator/observe/demand_stream.h"
#include "operator/probes/start_prober.h"
#include "operator/records/record_keeper.h"
#include "operator/savings/savings_keeper.h"
#include "operator/starts/start_watcher.h"
#include "operator/status/status_keeper.h"
#include "operator/writes/write_queue.h"

namespace kedahttp::controller {

class Controller {
 public:
  Controller(const Options& options, const std::string& scaler_address, const kube::Client& client,
             const kube::Client& scale_client, std::function<bool()> leading, const Clock& clock,
             GrpcProber grpc_prober = {});

  /// For the stream from the scaler to fill.
  DemandCache& demand() { return demand_; }

  /// Call it when `leading` has another answer.
  void Refresh();

  /// For the webhook: whether a new Job there is to wait for its environment.
  bool ShouldGate(const std::string& ns) { return jobs_ && synced() && jobs_->ShouldGate(ns); }

  /// Every first list has been answered.
  [[nodiscard]] bool synced() const;
  [[nodiscard]] std::vector<MetricFamily> Metrics() const;

 private:
  /// What every route's status depends on, and no event announces.
  struct Circumstances {
    bool synced = false;
    bool writing = false;
    bool services_forbidden = false;
    bool endpoints_forbidden = false;
    bool scaler_lost = false;

    bool operator==(const Circumstances&) const = default;
  };

  void OnRoute(const api::RouteChange& change);
  void OnObject(const api::RouteChange& change);
  void OnRoutesSettled();
  void OnEndpoints(const std::string& service);
  void OnHpa(const std::string& workload);
  void OnHpaState();
  void OnRecordOrScaledObject(const std::string& workload);
  void OnReplicas(const std::string& workload);
  void OnAwakeReasons(const std::string& workload);
  Verdict JudgePolicies(const ServiceObject& service, const std::vector<api::ReservedPort>& ports);
  void OnTick();
  bool MayWrite();
  void RefreshAll();
  void TouchKey(const std::string& key) { status_.OnRoute(key); }
  void TouchWorkload(const std::string& key) { status_.OnWorkload(key); }

  std::function<bool()> leading_;
  Circumstances circumstances_;
  /// Somebody found that we did not lead. We may again before Refresh() sees the gap.
  bool refused_write_ = false;
  routing::TableBuilder table_;
  HostGrace grace_;
  WorkloadIndex workloads_;

  watch::ConfigMapWatcher config_maps_;
  watch::RouteWatcher routes_;
  watch::ServiceWatcher services_;
  watch::EndpointWatcher endpoints_;
  HpaWatcher hpas_;
  ReplicaWatcher replicas_;
  DemandCache demand_;
  AwakeReasons awake_;
  IdlePeriods idle_;
  Context context_;
  WriteGroup writes_;
  RecordKeeper records_;
  ScaledObjectKeeper scaled_objects_;
  BuiltinAutoscaler builtin_;
  /// Only in mode keda.
  std::optional<KedaAutoscaler> keda_;
  /// That of the mode.
  Autoscaler* autoscaler_ = &builtin_;
  StartWatcher starts_;
  /// Only with KEDA_HTTP_INTERCEPT.
  std::optional<Jobs> jobs_;
  std::optional<netpol::PolicyKeeper> policies_;
  Interception interception_;
  StatusKeeper status_;
  SavingsKeeper savings_;
  /// Only where hosts have owners.
  std::optional<ReservationKeeper> reservations_;
  /// Only with the component intercept.
  std::optional<labelling::LabelController> labels_;
  /// Only with KEDA_HTTP_NUDGE.
  std::optional<StartProber> prober_;
  net::Timer tick_;
};

}  // namespace kedahttp::controller
