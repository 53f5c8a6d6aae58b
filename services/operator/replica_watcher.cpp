#include "operator/replica_watcher.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "kedahttp/api/route.h"

namespace kedahttp::controller {

std::optional<kube::Resource> WatchedResource(const api::ScaleTargetRef& target) {
  if (target.ApiVersion() != "apps/v1") return std::nullopt;
  if (target.Kind() == "Deployment") return kube::Resource{"apps/v1", "deployments"};
  if (target.Kind() == "StatefulSet") return kube::Resource{"apps/v1", "statefulsets"};
  return std::nullopt;
}

int32_t ReplicaCount(const Json& field) {
  return static_cast<int32_t>(
      std::clamp<int64_t>(field.AsInt().value_or(0), 0, std::numeric_limits<int32_t>::max()));
}

ReplicaWatcher::ReplicaWatcher(kube::Client client, std::string in_namespace, Callbacks callbacks)
    : client_(std::move(client)),
      in_namespace_(std::move(in_namespace)),
      callbacks_(std::move(callbacks)) {}

ReplicaWatcher::Sight ReplicaWatcher::Look(const api::ScaleTargetRef& target,
                                           const std::string& workload) {
  const std::optional<kube::Resource> resource = WatchedResource(target);
  if (!resource) return {Sight::State::kUnwatched};
  const std::string kind = target.Kind();
  const auto informer = informers_.find(kind);
  if (informer == informers_.end()) {
    informers_.try_emplace(kind, client_, kube::InformerOptions{*resource, in_namespace_},
                           CallbacksFor(kind));
    return {Sight::State::kStarting};
  }
  const kube::InformerState state = informer->second.state();
  if (state == kube::InformerState::kStarting) return {Sight::State::kStarting};
  if (state != kube::InformerState::kSynced) return {Sight::State::kUnwatched};
  const auto counts = counts_.find(workload);
  if (counts == counts_.end()) return {Sight::State::kMissing};
  return {Sight::State::kFound, counts->second};
}

kube::InformerCallbacks ReplicaWatcher::CallbacksFor(const std::string& kind) {
  return {
      .on_update = [this, kind](const std::string& key,
                                const Json& object) { Store(kind, key, object); },
      .on_delete = [this, kind](const std::string& key) { Store(kind, key, Json()); },
      .on_state = [this](kube::InformerState /*state*/) { callbacks_.on_state(); },
  };
}

void ReplicaWatcher::Store(const std::string& kind, const std::string& key, const Json& object) {
  const size_t slash = key.find('/');
  const std::string workload =
      api::WorkloadKey(key.substr(0, slash), {"apps/v1", kind, key.substr(slash + 1)});
  if (object.IsNull() || !object["metadata"]["deletionTimestamp"].IsNull()) {
    counts_.erase(workload);
  } else {
    counts_[workload] = {ReplicaCount(object["spec"]["replicas"]),
                         ReplicaCount(object["status"]["readyReplicas"])};
  }
  callbacks_.on_change(workload);
}

}  // namespace kedahttp::controller
