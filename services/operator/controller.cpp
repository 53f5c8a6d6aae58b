#include "operator/controller.h"

#include <utility>

namespace kedahttp::controller {
namespace {

MetricFamily OperatorGauge(std::string name, std::string help, double value) {
  return {.name = std::move(name), .help = std::move(help), .samples = {{{}, value}}};
}

}  // namespace

Controller::Controller(const Options& options, const std::string& scaler_address,
                       const kube::Client& client, const kube::Client& scale_client,
                       std::function<bool()> leading, const Clock& clock, GrpcProber grpc_prober)
    : leading_(std::move(leading)),
      table_(options.host_ownership),
      grace_(options.host_grace_period, table_),
      config_maps_(client, options.watch_namespace, watch::ConfigMapWatcher::Keep::kSizes,
                   {.on_change = [this](const std::string& key) { TouchKey(key); },
                    .on_settled =
                        [this] {
                          if (!config_maps_.AwaitsAny()) status_.OnSettled();
                        }}),
      routes_(client, options.watch_namespace,
              {.on_route = [this](const api::RouteChange& change) { OnRoute(change); },
               .on_object = [this](const api::RouteChange& change) { OnObject(change); },
               .on_settled = [this] { OnRoutesSettled(); },
               .on_synced = [this] { Refresh(); }}),
      services_(
          client, options.watch_namespace,
          {.on_change = [this](const std::string& key,
                               const api::ServicePtr& /*service*/) { status_.OnService(key); },
           .on_synced = [this] { Refresh(); }}),
      endpoints_(client, {options.watch_namespace},
                 {.on_change = [this](const std::string& key,
                                      const api::EndpointsPtr& /*endpoints*/) { OnEndpoints(key); },
                  .on_synced = [this] { Refresh(); }}),
      hpas_(client, options.watch_namespace, std::bind_front(&Controller::OnHpa, this),
            [this] { OnHpaState(); }),
      replicas_(client, options.watch_namespace, std::bind_front(&Controller::OnReplicas, this),
                [this] { RefreshAll(); }),
      demand_(
          clock.now(),
          [this](const std::string& key) {
            idle_.Update(key);
            autoscaler_->OnDemand(key);
            starts_.OnDemand(key);
            status_.OnDemand(key);
          },
          std::bind_front(&Controller::TouchWorkload, this)),
      awake_(client.loop(), std::bind_front(&Controller::OnAwakeReasons, this)),
      idle_(context_, client.loop(), std::bind_front(&Controller::OnAwakeReasons, this)),
      context_{options,    scaler_address, routes_.routes(),
               workloads_, endpoints_,     hpas_,
               replicas_,  demand_,        awake_,
               idle_,      clock,          [this] { return MayWrite(); }},
      writes_(clock, context_.may_write),
      records_(
          writes_, options.scaled_object_writes.On(client), options.watch_namespace,
          [this](const std::string& key) {
            interception_.OnRecord(key);
            OnRecordOrScaledObject(key);
          },
          [this] { Refresh(); }),
      scaled_objects_(
          context_, writes_, records_, options.scaled_object_writes.On(client),
          [this](const std::string& key) { OnRecordOrScaledObject(key); },
          [this] {
            Refresh();
            RefreshAll();
          }),
      builtin_(
          context_, writes_, records_, client, scale_client,
          [this](const std::string& key) { return scaled_objects_.OtherScalerOf(key); },
          std::bind_front(&Controller::TouchWorkload, this)),
      starts_(context_, client, [this](const std::string& key) { TouchWorkload(key); }),
      interception_(context_, writes_, records_, client,
                    {.on_route = std::bind_front(&Controller::TouchKey, this),
                     .on_state = [this] { Refresh(); },
                     .policy = std::bind_front(&Controller::JudgePolicies, this),
                     .forget =
                         [this](const std::string& service) {
                           if (policies_) policies_->Forget(service);
                         }}),
      status_({context_, table_, config_maps_, services_, starts_,
               [this](const Workload& workload, const api::Route& route) {
                 return autoscaler_->Report(workload, route);
               },
               [this](const api::Route& route) { return interception_.VerdictOn(route); }},
              grace_, writes_, client),
      savings_(writes_, options.status_writes.On(client), options.election.in_namespace),
      tick_(client.loop()) {
  const auto on_report = [this](const std::string& key) { TouchWorkload(key); };
  if (options.intercept) {
    jobs_.emplace(context_, services_, writes_, client);
    const InterceptOptions& intercept = options.interception;
    policies_.emplace(writes_, intercept.writes.On(client), options.election.in_namespace,
                      intercept.admin_service,
                      netpol::PortSpan{intercept.ports.first, intercept.ports.last},
                      std::bind_front(&Interception::OnService, &interception_));
  }
  if (options.mode() == Mode::kKeda) {
    autoscaler_ = &keda_.emplace(context_, client, scaled_objects_, builtin_, on_report);
  }
  if (options.host_ownership == routing::HostOwnership::kNamespace) {
    reservations_.emplace(writes_, options.status_writes.On(client), options.election.in_namespace,
                          grace_, std::bind_front(&Controller::TouchKey, this),
                          [this] { Refresh(); });
  }
  // The last check, since it writes slices.
  awake_.AddCheck(interception_.AsSleepCheck());
  if (options.intercept) {
    labels_.emplace(
        context_, writes_, records_, client,
        [this](const std::string& key) { return scaled_objects_.HasForeignOne(key); },
        [this] { Refresh(); });
  }
  if (options.nudge) prober_.emplace(context_, writes_, client, std::move(grpc_prober));
  tick_.Every(std::chrono::milliseconds(500), [this] { OnTick(); });
}

Verdict Controller::JudgePolicies(const ServiceObject& service,
                                  const std::vector<api::ReservedPort>& ports) {
  return policies_ ? policies_->Judge(api::ObjectKey(service.ns, service.name), ports) : Verdict{};
}

void Controller::OnTick() {
  Refresh();
  if (!reservations_) return;
  HostGrace::Changes changes;
  grace_.Expire(context_.clock.wall(), changes);
  reservations_->Follow(changes);
}

bool Controller::synced() const {
  if (!interception_.started()) return false;
  if (labels_ && !labels_->started()) return false;
  if (reservations_ && !reservations_->started()) return false;
  return routes_.synced() && (services_.synced() || services_.forbidden()) &&
         (endpoints_.synced() || endpoints_.forbidden()) && scaled_objects_.started() &&
         hpas_.started() && records_.stored().started();
}

bool Controller::MayWrite() {
  if (!circumstances_.writing) return false;
  if (leading_()) return true;
  refused_write_ = true;
  return false;
}

void Controller::Refresh() {
  const Circumstances now{.synced = synced(),
                          .writing = synced() && leading_(),
                          .services_forbidden = services_.forbidden(),
                          .endpoints_forbidden = endpoints_.forbidden(),
                          .scaler_lost = demand_.IsLongLost(context_.clock.now())};
  const Circumstances before = std::exchange(circumstances_, now);
  if (!std::exchange(refused_write_, false) && now == before) return;
  if (now.writing != before.writing) now.writing ? writes_.Start() : writes_.Stop();
  RefreshAll();
}

void Controller::RefreshAll() {
  if (jobs_) jobs_->Refresh();
  idle_.Refresh();
  autoscaler_->Refresh();
  starts_.Refresh();
  if (prober_) prober_->Refresh();
  status_.Refresh();
}

void Controller::OnRoute(const api::RouteChange& change) {
  config_maps_.OnRoute(change);
  interception_.OnRoute(change);
  if (prober_) prober_->OnRoute(change);
  std::vector<std::string> affected;
  if (change.after) {
    table_.Put(change.after, 0, &affected);
  } else {
    table_.Remove(change.key, &affected);
  }
  for (const std::string& key : affected) TouchKey(key);
}

void Controller::OnObject(const api::RouteChange& change) {
  if (!change.old_object && !change.new_object) return;
  // For a new status alone, so that the table does not keep the earlier version in memory.
  if (!change.edited && change.after != change.before) table_.Put(change.after);
  if (reservations_) {
    HostGrace::Changes changes;
    grace_.Apply(change.old_object, change.new_object, context_.clock.wall(), changes);
    reservations_->Follow(changes);
  }
  std::vector<std::string> affected;
  table_.PutClaims(change.kind, change.key, change.new_object, &affected);
  for (const std::string& key : affected) TouchKey(key);
  workloads_.Apply(change, routes_.routes(), context_.clock.now());
  scaled_objects_.OnRoute(change.key);
  if (change.new_object) starts_.OnStatus(*change.new_object);
  status_.OnObject(change);
  savings_.OnObject(change);
  if (labels_) labels_->OnRoute(change);
}

void Controller::OnRoutesSettled() {
  for (const std::string& key : workloads_.TakeChanged()) {
    const Workload& workload = *workloads_.Find(key);
    replicas_.Watch(workload.target);
    if (jobs_) jobs_->OnWorkload(workload);
    idle_.Update(key);
    scaled_objects_.OnWorkload(workload);
    autoscaler_->OnWorkload(workload);
    starts_.OnWorkload(workload);
    TouchWorkload(key);
    workloads_.Prune(key);
  }
  status_.OnSettled();
}

void Controller::OnEndpoints(const std::string& service) {
  if (jobs_) jobs_->OnEndpoints(service);
  if (prober_) prober_->OnEndpoints(service);
  for (const std::string& key : status_.OnEndpoints(service)) {
    autoscaler_->OnEndpoints(key);
    scaled_objects_.OnEndpoints(key);
  }
}

void Controller::OnHpa(const std::string& workload) {
  idle_.Update(workload);
  if (const Workload* found = workloads_.Find(workload)) scaled_objects_.OnWorkload(*found);
  autoscaler_->OnRelatedObjects(workload);
  TouchWorkload(workload);
}

void Controller::OnReplicas(const std::string& workload) {
  if (jobs_) jobs_->OnReplicas(workload);
  starts_.OnReplicas(workload);
  interception_.OnReplicas(workload);
  if (awake_.Has(workload)) scaled_objects_.OnAwakeReasons(workload);
  autoscaler_->OnRelatedObjects(workload);
}

void Controller::OnAwakeReasons(const std::string& workload) {
  scaled_objects_.OnAwakeReasons(workload);
  autoscaler_->OnRelatedObjects(workload);
  TouchWorkload(workload);
}

void Controller::OnRecordOrScaledObject(const std::string& workload) {
  autoscaler_->OnRelatedObjects(workload);
  if (labels_) labels_->OnWorkload(workload);
}

void Controller::OnHpaState() {
  for (const auto& workload : workloads_.all()) scaled_objects_.OnWorkload(workload.second);
  Refresh();
  RefreshAll();
}

std::vector<MetricFamily> Controller::Metrics() const {
  // Metric operator.writes (target, result): `target` is `route`, `generatedroute`, `scaledobject`,
  // `replicarecord`, `hostreservation`, `savingsrecord`, `portreservation`, `interception`,
  // `networkpolicy`, `pod`, `cronjob`, `endpointslice`, `nudge`, `probedmark` or `scale`, and
  // `result` is `ok` or `error`.
  MetricFamily writes{.name = "operator.writes",
                      .type = MetricFamily::Type::kCounter,
                      .help = "Writes to the Kubernetes API, apart from Events and the Lease."};
  for (const auto& [target, tally] : writes_.tallies()) {
    writes.samples.push_back(
        {{{"target", target}, {"result", "ok"}}, static_cast<double>(tally.succeeded)});
    writes.samples.push_back(
        {{{"target", target}, {"result", "error"}}, static_cast<double>(tally.failed)});
  }
  std::vector<MetricFamily> families = {
      OperatorGauge("operator.leader", "1 while this replica is the one that writes.",
                    context_.may_write() ? 1 : 0),
      OperatorGauge("operator.scaler.connected", "1 while the stream from the scaler works.",
                    demand_.connected() ? 1 : 0),
      OperatorGauge("operator.routes", "Routes in effect.",
                    static_cast<double>(routes_.routes().size())),
      OperatorGauge("operator.workloads", "Workloads that routes scale or depend on.",
                    static_cast<double>(workloads_.all().size())),
      std::move(writes),
  };
  families.push_back(status_.WakeMetrics());
  AddSavingMetrics(routes_.routes(), families);
  return families;
}

}  // namespace kedahttp::controller
