// Whether a workload's start worked, and whether a new pod template is due for one. Pure. What must
// outlast an operator is in the routes' status.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "kedahttp/api/route.h"
#include "kedahttp/base/json.h"
#include "kedahttp/base/time.h"
#include "operator/observe/replica_watcher.h"
#include "operator/starts/start_cause.h"
#include "operator/writes/write.h"

namespace kedahttp::controller {

// Reason StartupDeadlineExceeded (Ready=False): The last start had no ready pod in time, and the
// message says why. If the pods are only slow, raise `startupDeadline`. The next ready pod or a new
// pod template clears it. This is also a warning Event.
inline constexpr std::string_view kStartFailedReason = "StartupDeadlineExceeded";
// Reason PodsFailing (Ready=False): No pod is ready, and the newest keeps crashing, or cannot get
// its image, be set up or be created. All but the last need the component `start-failures`. A ready
// pod, a new template or sleep clears it. This is also a warning Event. If it lasts and no retry
// can mend it, `status.cannotStart` ends the wait of held requests.
inline constexpr std::string_view kPodsFailingReason = "PodsFailing";

/// The fields of `status` about starts.
struct StartRecord {
  struct Failure {
    std::string template_hash;
    std::string message;
  };

  /// The hash of the last template that wakeOnDeploy has seen to.
  std::string deployed_template;
  /// Only while that template's start is under way.
  std::optional<WallTime> deploy_deadline;
  std::optional<Failure> failure;

  static StartRecord Of(const api::Route& route);
  /// With a null for each field that should be absent.
  void WriteTo(Json& status) const;
};

struct StartFacts {
  StartRecord record;
  /// The workload is watched, so `record` has the last word on failed starts.
  bool judged = false;
  /// The status waits for the first list of workloads.
  bool pending = false;
  /// Why wakeOnDeploy cannot be done.
  std::optional<Problem> obstacle;
  /// Why it has no ready pod, if waiting will not help.
  std::optional<Problem> fault;
  /// It is slow to start, and we may not look at its pods.
  bool pods_hidden = false;
  /// Until when the scaler is to keep KEDA from giving up a start.
  std::optional<WallTime> awake_until;
  /// The values of `status.cannotStart` and `status.brokenServices`.
  std::string_view cannot_start;
  std::set<std::string> broken_services;
};

/// What a look at a workload's pods has found.
struct FaultCheck {
  /// Many parts of an environment crash until its database is up.
  enum class Others { kNone, kStarting, kSettled };

  Fault fault;
  /// We may not list them.
  bool pods_hidden = false;
  /// The other workloads of its environment.
  Others others = Others::kNone;
};

/// One workload's.
class StartJudge {
 public:
  /// The cause is asked for this long before the deadline, at which the pods may be deleted.
  static constexpr Duration kLongestLead = std::chrono::seconds(2);
  /// Between looks for a fault: half of the time without a ready pod, within these. Most starts
  /// end before the first.
  static constexpr Duration kShortestCheckPause = std::chrono::seconds(3);
  static constexpr Duration kLongestCheckPause = std::chrono::seconds(30);
  /// A start is given up when a final fault has lasted this long. The kubelet tries again within
  /// 15 s, so by then it has failed at least twice.
  static constexpr Duration kLastingFault = std::chrono::seconds(18);
  /// Until then the status is silent about the crashes of an environment's part.
  static constexpr Duration kCrashesInEnvironment = std::chrono::minutes(1);

  /// `routes` scale the workload, and have their latest status. `period` is its startupDeadline.
  void Observe(const ObservedReplicas& observed, const std::vector<api::RoutePtr>& routes,
               Duration period, WallTime now);

  /// A start is about to fail, and its verdict waits for SetCause().
  [[nodiscard]] bool wants_cause() const { return start_ && start_->overdue && !start_->cause; }
  void SetCause(std::string cause);
  /// It has no ready pod, and it is time to look for a fault.
  [[nodiscard]] bool wants_check() const { return outage_ && outage_->due; }
  void SetFault(FaultCheck check, WallTime now);
  /// A request is held, and must not be ended on old news. True if that brings a check forward.
  bool Hurry();
  /// Why requests are not to wait for it, as the interceptor's word for their error. Or empty.
  [[nodiscard]] std::string_view cannot_start() const;
  /// It has no ready pod, and nothing known keeps it from getting one.
  [[nodiscard]] bool is_starting() const {
    return outage_ && outage_->fault.kind == Fault::Kind::kNone;
  }
  /// When to observe again, if nothing changes before.
  [[nodiscard]] std::optional<WallTime> next_look() const { return next_look_; }

  /// For one of the routes last observed.
  [[nodiscard]] StartFacts FactsFor(const api::Route& route, WallTime now) const;
  /// Puts our word on failed starts into the autoscaler's verdict, for the workload's dependents.
  void AmendForDependents(Verdict& verdict) const;

 private:
  struct Start {
    WallTime deadline;
    /// It is within the lead of its deadline.
    bool overdue = false;
    std::optional<std::string> cause;
  };

  /// Replicas are asked for and none is ready, be it in a start or later.
  struct Outage {
    WallTime since;
    WallTime check_at;
    bool due = false;
    bool pods_hidden = false;
    Fault fault;
    /// It is a crash that the status does not tell of yet.
    bool untold = false;
    WallTime checked_at;
    /// Whether others were starting at the last check. A crash counts only after a further restart.
    bool others_were_starting = true;
    int64_t excused_restarts = -1;
    std::optional<WallTime> final_since;
    bool given_up = false;
  };

  void FollowOutage(WallTime now);
  void JudgeFault(const FaultCheck& check, WallTime now);
  [[nodiscard]] bool HasFault() const {
    return outage_ && outage_->fault.kind != Fault::Kind::kNone && !outage_->untold;
  }
  void FollowStart(std::optional<WallTime> deploy_deadline, std::optional<WallTime> awake_until,
                   WallTime now);
  void AddDeploy(const api::Route& route, WallTime now, StartRecord& record) const;
  void LookAt(WallTime time, WallTime now);
  [[nodiscard]] std::string TemplateHash() const;

  ObservedReplicas observed_;
  Duration period_{};
  std::optional<Start> start_;
  std::optional<Outage> outage_;
  std::optional<WallTime> next_look_;
  /// The start that it is awake from has had its verdict.
  bool settled_ = false;
  /// A pod of this template has been ready.
  bool worked_ = false;
  /// Of this template's last start, if that failed: what follows the workload's name.
  std::optional<std::string> failure_;
};

}  // namespace kedahttp::controller
