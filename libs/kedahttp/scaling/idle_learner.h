// `idleAfter: auto` for one workload. It takes every fact and the time as arguments.
//
//   learner.Observe(in_use, last_request, now);        // whenever the scaler reports a change
//   const IdleAdvice advice = learner.Advise(start_time, now);
//   policy.scaledown_period = advice.period;
//   constraints.wake = advice.wakes;
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "kedahttp/api/spec.h"
#include "kedahttp/base/time.h"
#include "kedahttp/scaling/idle_plan.h"
#include "kedahttp/status/idle.h"

namespace kedahttp::scaling {

struct IdleAdvice {
  std::chrono::seconds period{};
  std::string reason;
  /// The next, with the time for a start taken off its `from`.
  std::optional<ExpectedVisit> visit;
  /// That visit is expected now.
  bool wakes = false;
  /// When time alone may change the advice.
  std::optional<WallTime> recheck_at;
};

class IdleLearner {
 public:
  /// It begins as after LoseDemand().
  explicit IdleLearner(const api::IdleBounds& bounds, status::IdleHistory history = {});

  void SetBounds(const api::IdleBounds& bounds);
  /// `in_use`: something keeps it active, which counts as a visit only if a request ends in that
  /// time. `last_request` is when the last one ended, if that is known.
  void Observe(bool in_use, std::optional<WallTime> last_request, WallTime now);
  /// Requests may come unseen until the next Observe(), so that ends no pause.
  void LoseDemand() { is_current_ = false; }
  /// `start_time` is what a wake takes.
  IdleAdvice Advise(Duration start_time, WallTime now);

  [[nodiscard]] const api::IdleBounds& bounds() const { return bounds_; }
  [[nodiscard]] const status::IdleHistory& history() const { return history_; }

 private:
  void NoteVisit(WallTime from, WallTime until);
  void NotePause(Duration pause);
  [[nodiscard]] std::optional<ExpectedVisit> NextVisit(WallTime now) const;

  api::IdleBounds bounds_;
  status::IdleHistory history_;
  bool is_current_ = false;
  std::optional<WallTime> in_use_since_;
  /// For the history as it is, and `start_time_`.
  std::optional<PausePlan> plan_;
  Duration start_time_{};
};

}  // namespace kedahttp::scaling
