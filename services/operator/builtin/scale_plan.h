// What to do about one workload's replicas, as ordered steps. It has no client and no clock.
// scaling::ReplicaDecider chooses the count: here it may be put off, or reached in parts.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "kedahttp/scaling/idle_learner.h"
#include "kedahttp/scaling/replicas.h"
#include "operator/model/autoscaler.h"
#include "operator/model/hpa.h"
#include "operator/observe/demand_stream.h"
#include "operator/observe/replica_watcher.h"
#include "operator/writes/explanation.h"

namespace kedahttp::controller {

/// What the workloads that it depends on must know of one.
enum class Activity {
  kAsleep,
  /// It has replicas, and no reason of its own to keep them.
  kAboutToSleep,
  /// Its count or its demand is not known yet.
  kUnknown,
  /// The scaler sees to them.
  kActive,
  /// It stays up with no request, as for `replicas.min` or the rest of its period.
  kAwakeUnused,
};

/// What its routes say.
struct ScaleTerms {
  /// Where its count comes from while it is awake, unless it has an HPA.
  enum class Sizing {
    kLoad,
    /// Whatever its owner last set.
    kOwn,
    /// Its own route is broken, and a bad edit must not shrink it.
    kFrozen,
  };

  api::ScaleTargetRef target;
  /// Nothing while no route in effect scales or needs it.
  std::optional<scaling::ReplicaPolicy> policy;
  Sizing sizing = Sizing::kLoad;
  /// A count of 0 that its owner set is its own size too, as with `keepSize`.
  bool keeps_zero = false;
  bool unknown_max = false;
  /// What a route's status has of its original count.
  std::optional<int32_t> count_in_status;

  [[nodiscard]] std::string Describe() const { return target.Kind() + " " + target.name; }
};

/// Gathered afresh for each plan.
struct ScaleFacts {
  bool may_write = false;
  /// Of /scale. Its path takes discovery for most kinds.
  bool knows_path = false;
  bool reading = false;
  bool writing = false;

  ObservedReplicas observed;
  const Hpa* hpa = nullptr;
  OtherScaler other;
  const Demand* demand = nullptr;
  bool demand_is_fresh = false;
  /// Null unless its idle period is learned.
  const scaling::IdleAdvice* learned = nullptr;

  bool endpoints_pending = false;
  /// Nothing if they cannot be seen.
  std::optional<int32_t> ready_endpoints;
  std::vector<std::string> services_without_endpoints;

  /// ReplicaRecords can be stored, and what its own has.
  bool has_records = false;
  std::optional<int32_t> count_on_record;

  /// Reasons from inside the operator, such as a dependent. The cause is for the Event.
  bool keep_awake = false;
  std::optional<std::string> wake_cause;
  /// One of them is its own, and so holds what it depends on too.
  bool has_own_reason = false;
  /// They wake it only once its `startFirst` dependencies are ready.
  bool awaits_dependency = false;
  /// Asked last before a scale to zero. Optional.
  std::function<bool()> may_sleep;
  /// Likewise before any other fall, unless a pause orders it.
  std::function<ScaleInStep(int32_t current, int32_t wanted)> allow_scale_in;
};

/// What one plan leaves to the next, and what the answers of /scale add.
struct ScaleState {
  /// The last route or dependent has gone, and the original count is owed.
  struct Restore {
    MonoTime since;
    /// After an edit the workload may be in use, so it is only raised.
    bool may_lower = false;
    /// Someone else scaled it, whose last write may be ahead of our watch.
    bool must_read = false;
  };

  scaling::ReplicaDecider decider;
  std::optional<int32_t> replicas;
  /// When /scale last told us `replicas`. Nothing once the watch agrees, or it is in doubt.
  std::optional<MonoTime> confirmed_at;
  bool watched = false;
  bool missing = false;
  std::optional<Problem> problem;
  MonoTime retry_at;

  std::optional<int32_t> original;
  std::optional<Restore> restore;
  /// Its count is still the one that its load chose.
  bool count_from_load = false;
  /// To tell our zero from its owner's: the watch last showed replicas, and we have asked for none.
  bool seen_running = false;
  bool asked_for_zero = false;
  /// Until then a zero may be an earlier leader's. The greatest time while we stand by.
  MonoTime sole_writer_from = MonoTime::min();
  /// As in the last decision.
  bool idle = true;
  std::optional<MonoTime> sleep_waits_since;
  /// Since when each Service has had no endpoint although pods are ready.
  StringMap<MonoTime> missing_pods_since;
};

/// A count of 0 removes it.
struct StoreRecord {
  int32_t replicas = 0;
};
struct CancelCalls {};
struct ReadScale {};
struct WriteScale {
  int32_t replicas = 0;
  Explanation why;
  bool is_wake = false;
};
using ScaleStep = std::variant<StoreRecord, CancelCalls, ReadScale, WriteScale>;

struct ScalePlan {
  std::vector<ScaleStep> steps;
  /// When time alone may change the plan.
  std::optional<MonoTime> recheck_at;
  /// After these steps there is nothing left to do, ever.
  bool finished = false;
  /// The count is the one that was decided.
  bool settled = false;
  ScalingReport report;
  Activity activity = Activity::kUnknown;

  void RecheckBy(MonoTime time) { recheck_at = std::min(recheck_at.value_or(time), time); }
};

ScalePlan PlanScale(const ScaleTerms& terms, const ScaleFacts& facts, ScaleState& state,
                    MonoTime now);

}  // namespace kedahttp::controller
