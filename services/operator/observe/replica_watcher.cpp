#include "operator/observe/replica_watcher.h"

#include <algorithm>
#include <utility>

#include "kedahttp/api/route.h"
#include "kedahttp/base/json_time.h"
#include "kedahttp/base/quantity.h"
#include "operator/model/scale_fields.h"

namespace kedahttp::controller {
namespace {

/// Blind to the order of members and to empty ones, in which versions of the API server differ.
/// Zero for an empty value.
uint64_t HashOfContent(const Json& value) {
  if (value.IsNull()) return 0;
  if (!value.IsObject() && !value.IsArray()) return StableHash(value.Dump());
  uint64_t hash = 0;
  for (const auto& member : value.Members()) {
    const uint64_t inner = HashOfContent(member.second);
    if (inner != 0) hash += StableHash(fmt::format("{}:{:x}", member.first, inner));
  }
  for (const Json& item : value.Items()) {
    hash = StableHash(fmt::format("{:x},{:x}", hash, HashOfContent(item)));
  }
  return hash;
}

WallTime AvailableSince(const Json& object) {
  const Json* available = ConditionIn(object, "Available", "True");
  if (available == nullptr) return {};
  return AsTime((*available)["lastTransitionTime"]).value_or(WallTime());
}

std::vector<uint16_t> PortsOf(const Json& pod_spec) {
  constexpr size_t kMostPorts = 16;
  std::vector<uint16_t> ports;
  const auto add = [&ports](const Json& value) {
    const int64_t port = value.AsInt().value_or(0);
    if (port > 0 && port <= UINT16_MAX && ports.size() < kMostPorts &&
        std::ranges::count(ports, port) == 0) {
      ports.push_back(static_cast<uint16_t>(port));
    }
  };
  for (const Json& container : pod_spec["containers"].Items()) {
    for (const Json& port : container["ports"].Items()) {
      if (port["protocol"].StringOr("TCP") == "TCP") add(port["containerPort"]);
    }
    for (const auto& handler : container["readinessProbe"].Members()) add(handler.second["port"]);
  }
  return ports;
}

std::optional<ObservedReplicas> ParseReplicas(const Json& object) {
  if (!object["metadata"]["deletionTimestamp"].IsNull()) return std::nullopt;
  return ObservedReplicas{
      ObservedReplicas::State::kFound,
      {ReplicaCount(object["spec"]["replicas"]), ReplicaCount(object["status"]["readyReplicas"])},
      RolloutOf(object),
      RequestsOf(object["spec"]["template"]["spec"]),
      AvailableSince(object),
      PortsOf(object["spec"]["template"]["spec"]),
      object["spec"]["template"]["spec"]["hostNetwork"].AsBool().value_or(false)};
}

/// A limit stands in for a missing request, as it will in the pod.
double RequestOf(const Json& container, std::string_view name) {
  const Json& resources = container["resources"];
  const Json& amount =
      resources[resources["requests"][name].IsNull() ? "limits" : "requests"][name];
  return std::max(0.0, ParseQuantity(amount.StringOr("0")).value_or(0));
}

double PodRequestOf(const Json& spec, std::string_view name) {
  if (!spec["resources"]["requests"][name].IsNull()) return RequestOf(spec, name);
  double running = 0;
  double starting = 0;
  for (const Json& container : spec["initContainers"].Items()) {
    starting = std::max(starting, running + RequestOf(container, name));
    if (container["restartPolicy"].StringOr("") == "Always") running += RequestOf(container, name);
  }
  for (const Json& container : spec["containers"].Items()) running += RequestOf(container, name);
  return std::max(running, starting);
}

}  // namespace

PodRequests RequestsOf(const Json& pod_spec) {
  return {PodRequestOf(pod_spec, "cpu"), PodRequestOf(pod_spec, "memory")};
}

std::optional<kube::Resource> WatchedResource(const api::ScaleTargetRef& target) {
  if (target.ApiVersion() != "apps/v1") return std::nullopt;
  if (target.Kind() == "Deployment") return kube::Resource{"apps/v1", "deployments"};
  if (target.Kind() == "StatefulSet") return kube::Resource{"apps/v1", "statefulsets"};
  return std::nullopt;
}

Rollout RolloutOf(const Json& workload) {
  const Json& spec = workload["spec"];
  const Json& status = workload["status"];
  const bool paused = spec["paused"].AsBool().value_or(false);
  const Json& strategy = spec["updateStrategy"];
  const bool held_back = paused || strategy["type"].StringOr("") == "OnDelete" ||
                         ReplicaCount(strategy["rollingUpdate"]["partition"]) > 0;
  const int32_t older =
      held_back ? 0 : ReplicaCount(status["replicas"]) - ReplicaCount(status["updatedReplicas"]);
  const bool is_current =
      status["observedGeneration"].AsInt() >= workload["metadata"]["generation"].AsInt();
  return {.template_hash = HashOfContent(spec["template"]),
          .paused = paused,
          .works = is_current && ReplicaCount(status["readyReplicas"]) > std::max(older, 0),
          .new_pods = ReplicaCount(status["updatedReplicas"]),
          .old_pods = std::max(older, 0),
          .complete = is_current && older <= 0 &&
                      ReplicaCount(status["availableReplicas"]) >= ReplicaCount(spec["replicas"])};
}

ReplicaWatcher::ReplicaWatcher(kube::Client client, std::string in_namespace,
                               std::function<void(const std::string& workload)> on_change,
                               std::function<void()> on_state)
    : client_(std::move(client)),
      in_namespace_(std::move(in_namespace)),
      on_change_(std::move(on_change)),
      on_state_(std::move(on_state)) {}

void ReplicaWatcher::Watch(const api::ScaleTargetRef& target) {
  const std::optional<kube::Resource> resource = WatchedResource(target);
  if (!resource) return;
  const auto on_change = [this, kind = target.Kind()](const std::string& key, auto... /*change*/) {
    const size_t slash = key.find('/');
    on_change_(api::WorkloadKey(key.substr(0, slash), {"apps/v1", kind, key.substr(slash + 1)}));
  };
  kinds_.try_emplace(target.Kind(), client_,
                     WatchedKind<ObservedReplicas>{{*resource, in_namespace_}, ParseReplicas},
                     on_change, on_state_);
}

ObservedReplicas ReplicaWatcher::Find(const api::ScaleTargetRef& target,
                                      const std::string& workload) const {
  using State = ObservedReplicas::State;
  if (!WatchedResource(target)) return {State::kUnwatched};
  const auto kind = kinds_.find(target.Kind());
  if (kind == kinds_.end() || !kind->second.started()) return {State::kStarting};
  if (!kind->second.synced()) return {State::kUnwatched};
  const ObservedReplicas* found =
      kind->second.Find(api::ObjectKey(workload.substr(0, workload.find('/')), target.name));
  return found != nullptr ? *found : ObservedReplicas{State::kMissing};
}

}  // namespace kedahttp::controller
