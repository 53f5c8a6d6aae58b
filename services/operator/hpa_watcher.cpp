#include "operator/hpa_watcher.h"

#include <algorithm>
#include <set>
#include <utility>

#include "kedahttp/api/route.h"

namespace kedahttp::controller {
namespace {

/// Empty for one that is gone, and for KEDA's, which its ScaledObject answers for.
std::string WorkloadOfHpa(const Json& object) {
  const Json& metadata = object["metadata"];
  const auto is_keda = [](const Json& owner) {
    return owner["kind"].StringOr("") == "ScaledObject";
  };
  if (object.IsNull() || std::ranges::any_of(metadata["ownerReferences"].Items(), is_keda)) {
    return "";
  }
  const Json& target = object["spec"]["scaleTargetRef"];
  return api::WorkloadKey(
      metadata["namespace"].StringOr(""),
      {std::string(target["apiVersion"].StringOr("")), std::string(target["kind"].StringOr("")),
       std::string(target["name"].StringOr(""))});
}

}  // namespace

HpaWatcher::HpaWatcher(const kube::Client& client, const std::string& in_namespace,
                       Callbacks callbacks)
    : callbacks_(std::move(callbacks)),
      informer_(
          client, {{"autoscaling/v2", "horizontalpodautoscalers"}, in_namespace},
          {.on_update = [this](const std::string& key, const Json& object) { Store(key, object); },
           .on_delete = [this](const std::string& key) { Store(key, Json()); },
           .on_state = [this](kube::InformerState /*state*/) { callbacks_.on_state(); }}) {}

void HpaWatcher::Store(const std::string& key, const Json& object) {
  const std::string workload = WorkloadOfHpa(object);
  const std::string before = std::exchange(targets_[key], workload);
  if (workload.empty()) targets_.erase(key);
  if (workload == before) return;
  targeting_.Remove(before, key);
  if (!workload.empty()) {
    targeting_.Add(workload, key);
    callbacks_.on_change(workload);
  }
  if (!before.empty()) callbacks_.on_change(before);
}

Verdict HpaWatcher::VerdictFor(const std::string& workload) const {
  if (informer_.state() == kube::InformerState::kStarting) return Verdict::Pending();
  const std::set<std::string>& keys = targeting_.Find(workload);
  // Once we may no longer watch, we would never see one go.
  if (keys.empty() || informer_.state() != kube::InformerState::kSynced) return {};
  const std::string& key = *keys.begin();
  return Verdict::Failed(
      "OtherAutoscaler",
      fmt::format("HorizontalPodAutoscaler {} already scales this workload, so this route does not",
                  key.substr(key.find('/') + 1)));
}

}  // namespace kedahttp::controller
