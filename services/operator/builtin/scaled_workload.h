// One workload that we scale: gathers the facts for PlanScale, and carries out its steps. It acts
// within the call that brings the news, with no queue, so that a wake is one patch away from the
// scaler's message.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>

#include "kedahttp/base/log.h"
#include "kedahttp/kube/client.h"
#include "kedahttp/kube/discovery.h"
#include "kedahttp/kube/event_recorder.h"
#include "kedahttp/kube/rate_limiter.h"
#include "operator/builtin/scale_plan.h"
#include "operator/builtin/sleep_order.h"
#include "operator/drain/drainer.h"
#include "operator/observe/context.h"
#include "operator/records/record_keeper.h"

namespace kedahttp::controller {

/// Shared by all workloads.
struct ScalingTools {
  const Context& context;
  RecordKeeper& records;
  WriteGroup::Tally& tally;
  kube::Discovery discovery;
  kube::EventRecorder events;
  kube::Client reads;
  kube::Client wakes;
  /// For every other change. It has no limit: those wait for `pace` and are then decided afresh.
  kube::Client changes;
  kube::RateLimiter pace;
  std::function<OtherScaler(const std::string& workload)> other_scaler;
  std::function<void(const std::string& workload)> on_report;
  std::function<Activity(const std::string& workload)> activity_of;
  /// One that depends on this workload has another activity.
  std::function<void(const std::string& workload)> on_dependent;
  /// The workload has no route, no dependent and nothing left to do. This destroys it.
  std::function<void(std::string workload)> on_finished;
  Drainer drainer;
  LogThrottle warnings;
};

class ScaledWorkload {
 public:
  ScaledWorkload(ScalingTools& tools, const Workload& workload);

  /// Each of these may end in `on_finished`.
  void OnRoutes(const Workload& workload);
  void OnDemand();
  void OnEndpoints();
  void Step();

  [[nodiscard]] const ScalingReport& report() const { return report_; }
  [[nodiscard]] Activity activity() const { return activity_; }

 private:
  [[nodiscard]] ScaleFacts GatherFacts(MonoTime now) const;
  void AddReasonsToBeAwake(ScaleFacts& facts) const;
  void FeedDemand();
  ScaleTerms TermsNow(const Workload* workload, const ScaleFacts& facts);

  void Read();
  void FindKind();
  void Patch(const WriteScale& write);
  void OnPatched(const WriteScale& write, int32_t before, const Json& scale);
  void NoteReplicas(int32_t replicas);
  void NoteUnsetReplicas();
  void NoteFailure(const absl::Status& failure);
  void RetryLater(Duration at_least = {});

  ScalingTools& tools_;
  const Context& context_;
  const std::string key_;
  const std::string ns_;
  ScaleTerms terms_;
  std::set<std::string> services_;
  bool has_foreign_triggers_ = false;

  SleepOrder sleep_order_;
  ScaleState state_;
  ScalingReport report_{Verdict::Pending()};
  Activity activity_ = Activity::kUnknown;

  std::string scale_path_;
  kube::Backoff backoff_{std::chrono::milliseconds(50), std::chrono::seconds(3)};
  net::Timer timer_;
  net::Call read_;
  net::Call write_;
};

}  // namespace kedahttp::controller
