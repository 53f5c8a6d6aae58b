// Lifts our gate from each pod when PlanGate says so. It finds them by the gate itself in any
// namespace, so none is forgotten after a restart or once its namespace has lost the label.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kedahttp/kube/event_recorder.h"
#include "operator/jobs/environment_watcher.h"
#include "operator/jobs/pods.h"
#include "operator/writes/object_keeper.h"

namespace kedahttp::controller {

class GateKeeper {
 public:
  /// `on_change` gets a namespace whose gated pods have changed.
  GateKeeper(const Context& context, EnvironmentWatcher& environments, WriteGroup& writes,
             const kube::Client& client, std::function<void(const std::string& ns)> on_change);

  void OnEnvironment(const std::string& ns);

  /// Whether a new task there is to get the gate: only if we can lift it again.
  bool ShouldGate(const std::string& ns);
  [[nodiscard]] std::vector<const TenantPod*> GatedIn(const std::string& ns) const;

 private:
  struct Gated {
    std::string key;
    std::string uid;
    WallTime created;
    std::optional<TenantPod> pod;
    Write lift;
  };

  static std::optional<Gated> Parse(const Json& pod);
  /// Null for a namespace that no Job can wake.
  const Environment* FindOpen(const std::string& ns);
  std::optional<Write> Plan(const std::string& key, const Gated* gated);
  void OnResult(const std::string& key, const absl::StatusOr<Json>& result);

  const Context& context_;
  EnvironmentWatcher& environments_;
  kube::EventRecorder events_;
  ObjectKeeper<Gated> pods_;
};

}  // namespace kedahttp::controller
