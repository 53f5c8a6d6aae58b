// Runs a scaling::IdleLearner for each workload with `idleAfter: auto`, on a standby too. A wake
// ahead of a visit becomes a reason to be awake, and so does the period itself where KEDA scales.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "kedahttp/base/text.h"
#include "kedahttp/net/loop.h"
#include "kedahttp/scaling/idle_learner.h"
#include "kedahttp/status/idle.h"
#include "operator/model/workloads.h"
#include "operator/observe/awake_reasons.h"

namespace kedahttp::controller {

struct Context;

class IdlePeriods {
 public:
  /// `context` is not used before the first call. `on_time` gets a workload whose advice time alone
  /// has changed.
  IdlePeriods(const Context& context, net::Loop& loop,
              std::function<void(const std::string& workload)> on_time)
      : context_(context), loop_(loop), on_time_(std::move(on_time)) {}

  /// Its routes or its demand have changed. It comes before the autoscaler hears of that.
  void Update(const std::string& workload);
  void Refresh();

  /// Null unless its period is learned. It has no visit for which the workload may not wake.
  [[nodiscard]] const scaling::IdleAdvice* Find(const std::string& workload) const;
  [[nodiscard]] std::optional<status::Idle> StatusOf(const std::string& workload) const;

 private:
  struct Entry {
    Entry(scaling::IdleLearner restored, net::Loop& loop)
        : learner(std::move(restored)), timer(loop) {}

    scaling::IdleLearner learner;
    scaling::IdleAdvice advice;
    /// A guess, until a wake has been timed.
    Duration start_time = std::chrono::seconds(30);
    /// The latest that the learner has been told of.
    std::optional<MonoTime> last_request;
    /// A visit is expected now, whether or not it may wake for that.
    bool expects_visit = false;
    bool holds_keda = false;
    net::Timer timer;
  };

  void FeedDemand(const std::string& workload, Entry& entry, WallTime now) const;
  /// Returns when that may end.
  std::optional<WallTime> HoldKeda(const Workload& workload, Entry& entry) const;

  const Context& context_;
  net::Loop& loop_;
  std::function<void(const std::string& workload)> on_time_;
  StringMap<Entry> entries_;
};

}  // namespace kedahttp::controller
