#include "operator/builtin/builtin_autoscaler.h"

#include <utility>
#include <vector>

namespace kedahttp::controller {

BuiltinAutoscaler::BuiltinAutoscaler(
    const Context& context, WriteGroup& writes, RecordKeeper& records, const kube::Client& client,
    const kube::Client& scale_client,
    std::function<OtherScaler(const std::string& workload)> other_scaler,
    std::function<void(const std::string& workload)> on_report)
    : tools_{.context = context,
             .records = records,
             .tally = writes.TallyOf("scale"),
             .discovery = kube::Discovery(client),
             .events = kube::EventRecorder(context.options.events.On(client), "keda-http-operator",
                                           scaling::ReplicaDecider::kRecheckPeriod),
             .reads = context.options.scale_calls.On(client),
             .wakes = context.options.wakes.On(scale_client),
             .changes = client.WithOwnLimit(0, 0),
             .pace = context.options.scale_calls.Limiter(),
             .other_scaler = std::move(other_scaler),
             .on_report = std::move(on_report),
             .activity_of = [this](const std::string& key) { return ActivityOf(key); },
             .on_dependent = [this](const std::string& key) { StepSoon(key); },
             .on_finished = [this](const std::string& key) { workloads_.erase(key); },
             .drainer = Drainer(context, writes, client,
                                [this](const std::string& key) { StepSoon(key); })},
      step_due_(client.loop()) {}

void BuiltinAutoscaler::OnWorkload(const Workload& workload) {
  workloads_.try_emplace(workload.key, tools_, workload).first->second.OnRoutes(workload);
}

void BuiltinAutoscaler::OnDemand(const std::string& workload) {
  Tell(workload, &ScaledWorkload::OnDemand);
}

void BuiltinAutoscaler::OnEndpoints(const std::string& workload) {
  Tell(workload, &ScaledWorkload::OnEndpoints);
}

void BuiltinAutoscaler::OnRelatedObjects(const std::string& workload) {
  AdoptOrphan(workload);
  Tell(workload, &ScaledWorkload::Step);
}

// A record with no route is one whose last route went while no operator led.
void BuiltinAutoscaler::AdoptOrphan(const std::string& workload) {
  const Context& context = tools_.context;
  const ReplicaRecord* record = tools_.records.Find(workload);
  if (record == nullptr || workloads_.contains(workload) || !context.may_write() ||
      context.workloads.Find(workload) != nullptr) {
    return;
  }
  context.replicas.Watch(record->target);
  OnWorkload({.key = workload, .ns = record->ns, .target = record->target});
}

void BuiltinAutoscaler::Refresh() {
  tools_.drainer.Refresh();
  std::vector<std::string> keys;  // A step may remove its workload.
  keys.reserve(workloads_.size());
  for (const auto& workload : workloads_) keys.push_back(workload.first);
  for (const std::string& key : keys) Tell(key, &ScaledWorkload::Step);
  for (const auto& record : tools_.records.stored().all()) AdoptOrphan(record.second.WorkloadKey());
}

void BuiltinAutoscaler::Tell(const std::string& workload, void (ScaledWorkload::*event)()) {
  const auto found = workloads_.find(workload);
  if (found != workloads_.end()) (found->second.*event)();
}

// All of an environment's workloads change together, and each needs all the others.
void BuiltinAutoscaler::StepSoon(const std::string& workload) {
  due_.insert(workload);
  if (step_due_.pending()) return;
  step_due_.After({}, [this] {
    for (const std::string& key : std::exchange(due_, {})) Tell(key, &ScaledWorkload::Step);
  });
}

Activity BuiltinAutoscaler::ActivityOf(const std::string& workload) const {
  const auto found = workloads_.find(workload);
  if (found != workloads_.end()) return found->second.activity();
  // It may be next in this run of new workloads.
  return tools_.context.workloads.Find(workload) != nullptr ? Activity::kUnknown
                                                            : Activity::kAsleep;
}

ScalingReport BuiltinAutoscaler::Report(const Workload& workload,
                                        const api::Route& /*route*/) const {
  const auto found = workloads_.find(workload.key);
  if (found == workloads_.end()) return {Verdict::Pending()};
  ScalingReport report = found->second.report();
  if (report.verdict.ok() && tools_.context.demand.IsLongLost(tools_.context.clock.now())) {
    // Reason ScalerUnreachable (Ready=False): In mode `builtin`, the operator has had no stream
    // from the scaler for a minute, so nothing wakes or scales down. Check the scaler's pod, and
    // network policies between the two.
    report.verdict = Verdict::Failed(
        "ScalerUnreachable", fmt::format("nothing wakes or scales down: the operator cannot reach "
                                         "the scaler at {}",
                                         tools_.context.scaler_address));
  }
  return report;
}

}  // namespace kedahttp::controller
