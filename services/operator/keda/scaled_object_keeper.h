// Follows ScaledObjects and runs their reconciler. In mode keda that is all the scaling there is;
// in mode builtin it clears the way, and says which workloads another autoscaler has.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "operator/keda/scaled_object_plan.h"
#include "operator/model/autoscaler.h"
#include "operator/model/key_index.h"
#include "operator/observe/context.h"
#include "operator/records/record_keeper.h"
#include "operator/writes/object_keeper.h"

namespace kedahttp::controller {

class ScaledObjectKeeper {
 public:
  /// `on_verdict` gets a workload for which VerdictFor() may have changed; `on_state` is for all.
  ScaledObjectKeeper(const Context& context, WriteGroup& writes, const RecordKeeper& records,
                     const kube::Client& client,
                     std::function<void(const std::string& workload)> on_verdict,
                     std::function<void()> on_state);

  void OnWorkload(const Workload& workload);
  void OnAwakeReasons(const std::string& workload);
  /// Its own, or a dependency's.
  void OnEndpoints(const std::string& workload);
  /// Someone else's ScaledObject scales it.
  [[nodiscard]] bool HasForeignOne(const std::string& workload) const;
  /// A route came, went or changed: it may own the ScaledObject of its name.
  void OnRoute(const std::string& key);

  [[nodiscard]] bool started() const { return objects_.started(); }
  [[nodiscard]] Verdict VerdictFor(const std::string& workload) const;
  [[nodiscard]] OtherScaler OtherScalerOf(const std::string& workload) const;
  /// In mode keda, for the routes that depend on it.
  [[nodiscard]] ScalingReport ReportOnDependency(const Workload& workload) const;

 private:
  struct Desired {
    /// "ns/name" of the ScaledObject.
    std::string key;
    Verdict verdict = Verdict::Pending();
  };

  void OnChange(const std::string& key, const ScaledObject* before, const ScaledObject* after);
  void NoteTargetChanged(const std::string& workload);

  std::optional<Write> Plan(const std::string& key, const ScaledObject* existing);
  const Workload* SettleName(const std::string& key);
  [[nodiscard]] ScaledObjectFacts FactsFor(const ScaledObject* existing,
                                           const Workload* claimant) const;
  void NoteResult(const std::string& key, const Write& write, const absl::Status& result);
  void SetVerdict(const std::string& workload, const Verdict& verdict);
  /// What a ScaledObject of ours says the workload had before it.
  [[nodiscard]] std::optional<int32_t> OriginalReplicas(const std::string& workload) const;
  [[nodiscard]] std::optional<int32_t> CountOfDependency(const Workload& workload) const;
  [[nodiscard]] Verdict BuiltinVerdict(const std::string& workload) const;

  const Context& context_;
  const RecordKeeper& records_;
  std::function<void(const std::string& workload)> on_verdict_;
  /// By workload, in mode keda.
  StringMap<Desired> desired_;
  /// From a ScaledObject's key to the workloads that want that name.
  KeyIndex claimants_;
  /// By ScaledObject: why it could not be removed.
  StringMap<Verdict> removal_failures_;
  /// Indexed by workload.
  ObjectKeeper<ScaledObject> objects_;
};

}  // namespace kedahttp::controller
