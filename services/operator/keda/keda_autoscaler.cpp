#include "operator/keda/keda_autoscaler.h"

#include <optional>
#include <utility>

#include "operator/writes/explanation.h"
#include "operator/writes/workload_events.h"

namespace kedahttp::controller {

KedaAutoscaler::KedaAutoscaler(const Context& context, const kube::Client& client,
                               const ScaledObjectKeeper& scaled_objects, Autoscaler& builtin,
                               std::function<void(const std::string& workload)> on_report)
    : context_(context),
      scaled_objects_(scaled_objects),
      on_report_(std::move(on_report)),
      started_(std::chrono::floor<std::chrono::seconds>(context.clock.wall())),
      events_(context.options.events.On(client), "keda-http-operator", std::chrono::seconds(1)),
      builtin_(builtin),
      raiser_(context.options.scale_calls.On(client)) {}

void KedaAutoscaler::OnWorkload(const Workload& workload) {
  if (workload.IsAbandoned()) wakes_.erase(workload.key);
  builtin_.OnWorkload(workload);
}

void KedaAutoscaler::OnRelatedObjects(const std::string& workload) {
  builtin_.OnRelatedObjects(workload);
  on_report_(workload);
}

void KedaAutoscaler::Announce(const Workload& workload, const Demand& demand) {
  if (const auto last = wakes_.find(workload.key); last != wakes_.end()) {
    last->second.lasts = last->second.lasts && demand.active;
    if (last->second.lasts || last->second.request == demand.woken_by) return;
  }
  if (!demand.active || !demand.woken_by) return;
  wakes_[workload.key] = {*demand.woken_by};
  if (!context_.may_write() || demand.woken_by->time < started_ || context_.HasReadyPod(workload)) {
    return;
  }
  const std::string message =
      fmt::format("Asked KEDA to wake {}: {}", workload.Describe(), ExplainWaker(demand));
  Log(LogLevel::kInfo, message, {{"namespace", workload.ns}});
  TellRoutes(events_, workload, "Woke", message, WakerAnnotations(demand));
}

// KEDA reads /scale before it writes, and so never wakes a workload that LacksReplicas().
void KedaAutoscaler::WakeIfKedaCannot(const Workload& workload) {
  if (WatchedResource(workload.target) || SpeakersOf(workload).empty() || !context_.may_write() ||
      raiser_.IsRaising(workload.key) || context_.HasReadyPod(workload)) {
    return;
  }
  const scaling::ReplicaPolicy policy =
      PolicyFor(workload, context_.clock.wall(), context_.clock.now());
  const scaling::ReplicaOverrides& overrides = policy.overrides;
  if (overrides.paused || overrides.paused_replicas || overrides.no_scale_out) return;
  raiser_.Raise(
      workload.ns, workload.target,
      [count = policy.AwakeMinimum()](std::optional<int32_t> current) {
        return current.value_or(count);
      },
      [name = workload.Describe(),
       ns = workload.ns](const absl::StatusOr<std::optional<int32_t>>& written) {
        if (!written.ok() || !*written) return;
        LogInfo("woke {} in {}, whose replicas KEDA cannot read", name, ns);
      });
}

void KedaAutoscaler::OnDemand(const std::string& workload) {
  const Demand* demand = context_.demand.Find(workload);
  const Workload* found = context_.workloads.Find(workload);
  builtin_.OnDemand(workload);
  if (demand != nullptr && context_.LeavesToKeda(workload) &&
      scaled_objects_.VerdictFor(workload).ok()) {
    Announce(*found, *demand);
    if (demand->active && !demand->only_keeps_awake) WakeIfKedaCannot(*found);
  }
}

ScalingReport KedaAutoscaler::Report(const Workload& workload, const api::Route& route) const {
  if (!context_.LeavesToKeda(workload.key)) return builtin_.Report(workload, route);
  if (context_.workloads.Of(route) != &workload)
    return scaled_objects_.ReportOnDependency(workload);
  // The count from mode builtin is kept for a switch back.
  return {scaled_objects_.VerdictFor(workload.key), RecordedReplicas(route)};
}

}  // namespace kedahttp::controller
