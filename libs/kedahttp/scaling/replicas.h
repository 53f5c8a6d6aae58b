// How many replicas a workload should have. It takes every fact and the time as arguments.
//
//   decider.Observe(demand, policy, now);            // whenever the scaler reports a change
//   const ReplicaDecision decision = decider.Decide(policy, {.replicas = 2, .ready = 2}, now);
#pragma once

#include <cstdint>
#include <optional>

#include "kedahttp/api/scaling_plan.h"
#include "kedahttp/base/time.h"
#include "kedahttp/scaling/behavior.h"
#include "kedahttp/scaling/load_estimator.h"
#include "kedahttp/scaling/moving_mean.h"

namespace kedahttp::scaling {

/// What KEDA's annotations order, whatever the demand.
struct ReplicaOverrides {
  bool paused = false;
  /// Wins over all the rest, and over the bounds.
  std::optional<int32_t> paused_replicas;
  bool no_scale_in = false;
  bool no_scale_out = false;
  bool force_active = false;

  bool operator==(const ReplicaOverrides&) const = default;
};

struct ReplicaPolicy {
  int32_t min = 0;
  int32_t max = 100;
  Duration scaledown_period = std::chrono::seconds(300);
  Duration startup_deadline = std::chrono::minutes(10);
  /// The end of the initial cooldown.
  std::optional<MonoTime> no_sleep_before;
  Duration stable_window = std::chrono::seconds(60);
  Duration panic_window = std::chrono::seconds(6);
  /// A direction's stabilization window replaces its stable window, and its panic.
  api::ScalingBehavior behavior;
  ReplicaOverrides overrides;

  /// What a sleeping workload is woken to.
  [[nodiscard]] int32_t AwakeMinimum() const;
  /// When a workload that nothing keeps awake goes to zero.
  [[nodiscard]] MonoTime SleepTime(MonoTime idle_since) const;
};

/// What the scaler says of a workload. It holds until the next one.
struct ReplicaDemand {
  /// Replicas, not rounded.
  double wanted = 0;
  bool active = false;
  /// The time without activity so far. Ignored while active.
  Duration idle{};
  /// False if some counts are missing, so that the truth may be higher.
  bool complete = true;
  /// What fallbacks hold. It is part of `wanted`, and is reached at once.
  int32_t fallback_replicas = 0;
  /// It is not requests that ask for `wanted`, so a wake goes straight there.
  bool from_trigger = false;
  /// It is active only for its cpu or memory, so once at zero it stays there.
  bool only_keeps_awake = false;
  /// When the last request ended. It may have come and gone while no demand was heard.
  std::optional<MonoTime> last_request;
  /// Of the routes that scale on concurrency. Without it, a queue counts as load that lasts.
  std::optional<RequestLoad> requests;
  /// With `requests`: what rates, triggers and formulas ask for by themselves.
  double wanted_by_others = 0;
};

struct ReplicaCounts {
  int32_t replicas = 0;
  /// Nothing if readiness cannot be seen.
  std::optional<int32_t> ready;
};

/// What neither the routes nor the scaler say. A pause and the maximum come before a reason to wake
/// or to stay awake.
struct ReplicaConstraints {
  /// It only moves between 0 and this count, whatever its load.
  std::optional<int32_t> own_size;
  /// Something needs it, so it wakes without demand, and does not sleep.
  bool wake = false;
  /// It does not sleep, but its load may still shrink it.
  bool keep_awake = false;
  /// Someone else would undo a count of 0.
  bool never_zero = false;
  /// The policy's maximum only stands in, and must lower nothing.
  bool unknown_max = false;
};

/// Follows a workload from being woken to its first ready pod. A pod that fails later begins no new
/// start, or a crash loop would keep an unused workload awake for ever.
class StartTracker {
 public:
  void Observe(const ReplicaCounts& counts, Duration deadline, MonoTime now);

  /// When the start in progress will be given up.
  [[nodiscard]] std::optional<MonoTime> gives_up_at() const;
  /// When the last start ended in a ready pod.
  [[nodiscard]] std::optional<MonoTime> ready_at() const { return ready_at_; }
  /// The last start passed its deadline, and no pod has been ready since.
  [[nodiscard]] bool failed() const { return failed_; }

 private:
  enum class Phase {
    kAsleep,
    /// Woken while a pod was still listed as ready. It may be the one that is leaving.
    kWoken,
    kStarting,
    kRunning,
  };

  std::optional<Phase> phase_;
  MonoTime deadline_at_;
  std::optional<MonoTime> ready_at_;
  bool failed_ = false;
};

enum class ReplicaReason {
  kUnchanged,
  kWake,
  kSleep,
  kStartFailed,
  kBelowMinimum,
  kAboveMaximum,
  kStableLoad,
  kPanicLoad,
  /// The load throughout a stabilization window.
  kStabilizedLoad,
  kFallback,
  kForcedWake,
  kPaused,
  /// For ReplicaConstraints::wake.
  kNeeded,
  /// From another count than 0.
  kOwnSize,
};

struct ReplicaDecision {
  int32_t replicas = 0;
  ReplicaReason reason = ReplicaReason::kUnchanged;
  /// The demand that a change for load rests on.
  double mean = 0;
  /// When time alone may change the answer. Nothing if only new facts can.
  std::optional<MonoTime> recheck_at;
  /// The policies of `behavior` allow no more than this step.
  bool limited = false;
  /// But for the constraints, it would have no replicas.
  bool idle = false;
  /// How `mean` came about, if it rests on ReplicaDemand::requests.
  std::optional<LoadEstimate> estimate;

  /// A pause or the maximum says so, and nothing that is unknown may delay it.
  [[nodiscard]] bool IsOrdered() const {
    return reason == ReplicaReason::kPaused || reason == ReplicaReason::kAboveMaximum;
  }
};

class ReplicaDecider {
 public:
  /// Demand within this share of the current count changes nothing, as in the HPA.
  static constexpr double kTolerance = 0.1;
  /// How often a moving mean is looked at.
  static constexpr Duration kRecheckPeriod = std::chrono::seconds(1);

  void Observe(const ReplicaDemand& demand, const ReplicaPolicy& policy, MonoTime now);
  /// The scaler is out of reach. Nothing scales down until it is back, and only sleep until a whole
  /// stable window has been seen again.
  void LoseDemand();
  /// Decisions are left to someone else for now, so the stabilization windows must fill anew.
  void StandBy();

  /// Call it after every change of demand, policy or counts, and at `recheck_at`.
  ReplicaDecision Decide(const ReplicaPolicy& policy, const ReplicaCounts& counts, MonoTime now,
                         const ReplicaConstraints& constraints = {});

  [[nodiscard]] bool active() const { return active_; }
  [[nodiscard]] const StartTracker& start() const { return start_; }

 private:
  [[nodiscard]] std::optional<MonoTime> SleepTime(const ReplicaPolicy& policy) const;
  ReplicaDecision Propose(const ReplicaPolicy& policy, const ReplicaCounts& counts, MonoTime now,
                          const ReplicaConstraints& constraints);
  ReplicaDecision Wake(const ReplicaPolicy& policy, MonoTime now);
  ReplicaDecision FollowLoad(const ReplicaPolicy& policy, const ReplicaCounts& counts,
                             MonoTime now);
  void Bound(ReplicaDecision& decision, const ReplicaPolicy& policy, int32_t current,
             MonoTime now) const;

  /// The larger of the mean of `wanted_` and the estimate, with `replicas` left open.
  [[nodiscard]] ReplicaDecision Weigh(ReplicaReason reason, Duration window,
                                      const LoadEstimate& estimate, MonoTime now) const;

  /// All that `requests_` does not stand for.
  MovingMean wanted_;
  LoadEstimator requests_;
  /// Of the latest demand.
  int32_t fallback_ = 0;
  bool fallback_alone_ = false;
  std::optional<double> trigger_wants_;
  ProposalWindow lowest_{ProposalWindow::Keeps::kLowest};
  ProposalWindow highest_{ProposalWindow::Keeps::kHighest};
  ChangeLimiter limiter_;
  /// When the count last went up past the means. It stays there for a whole window.
  std::optional<MonoTime> jumped_at_;
  bool forced_ = false;
  std::optional<MonoTime> forced_until_;
  StartTracker start_;
  bool active_ = false;
  bool wakes_ = false;
  MonoTime idle_since_;
  /// The last request since a decision found the workload awake. It is owed a wake.
  std::optional<MonoTime> unserved_request_;
  MonoTime seen_awake_at_ = MonoTime::min();
  /// Since when demand has been known in full, without a gap.
  std::optional<MonoTime> complete_since_;
  bool overloaded_ = false;
  /// The panic rests on a guess at how long requests take.
  bool panics_on_guess_ = false;
  std::optional<MonoTime> panic_until_;
};

}  // namespace kedahttp::scaling
