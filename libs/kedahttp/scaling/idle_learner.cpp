#include "kedahttp/scaling/idle_learner.h"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace kedahttp::scaling {
namespace {

// In shortest periods: the quiet before a visit that may be a lone one.
constexpr int kQuietBeforeLoneVisit = 10;
// Starts vary, and the decision takes a moment to reach the workload.
constexpr double kStartMargin = 1.25;
// A clock that was set back by more than this has left the history in the future.
constexpr Duration kLargestClockStep = std::chrono::minutes(5);

template <typename Item>
void AppendBounded(std::vector<Item>& list, Item item, size_t most) {
  if (list.size() >= most) list.erase(list.begin());
  list.push_back(item);
}

/// As it is stored, so that a restart changes no advice.
WallTime InStoredPrecision(WallTime time) { return std::chrono::floor<std::chrono::seconds>(time); }

}  // namespace

IdleLearner::IdleLearner(const api::IdleBounds& bounds, status::IdleHistory history)
    : bounds_(bounds), history_(std::move(history)) {}

void IdleLearner::SetBounds(const api::IdleBounds& bounds) {
  if (std::exchange(bounds_, bounds) != bounds) plan_.reset();
}

void IdleLearner::Observe(bool in_use, std::optional<WallTime> last_request, WallTime now) {
  if (history_.last_request > now + kLargestClockStep) *this = IdleLearner(bounds_);
  if (!std::exchange(is_current_, true) && history_.last_request) {
    // What looks like a pause may have been full of requests.
    history_.last_request = std::max(history_.last_request, in_use ? now : last_request);
  }
  if (last_request > history_.last_request) {
    NoteVisit(std::min(in_use_since_.value_or(*last_request), *last_request), *last_request);
  }
  in_use_since_ = in_use ? std::optional(in_use_since_.value_or(now)) : std::nullopt;
}

void IdleLearner::NoteVisit(WallTime from, WallTime until) {
  const Duration pause = history_.last_request ? from - *history_.last_request : Duration::max();
  const bool was_lone = history_.lone_since.has_value();
  if (pause > bounds_.least) {
    if (history_.last_request) NotePause(pause);
    history_.lone_since.reset();
    if (pause >= kQuietBeforeLoneVisit * bounds_.least) history_.lone_since = from;
  }
  if (pause >= kQuietBeforeFirstVisit) {
    std::erase_if(history_.first_visits,
                  [from](WallTime visit) { return visit < from - kFirstVisitsKeptFor; });
    AppendBounded(history_.first_visits, InStoredPrecision(from),
                  status::IdleHistory::kMostFirstVisits);
  }
  if (history_.lone_since < until - bounds_.least) history_.lone_since.reset();
  if (history_.lone_since.has_value() != was_lone) plan_.reset();
  history_.last_request = until;
}

void IdleLearner::NotePause(Duration pause) {
  using status::IdleHistory;
  AppendBounded(
      history_.lone_since ? history_.pauses_after_lone_visits : history_.pauses,
      std::min(std::chrono::round<std::chrono::seconds>(pause), IdleHistory::kLongestPause),
      IdleHistory::kMostPauses);
  plan_.reset();
}

IdleAdvice IdleLearner::Advise(Duration start_time, WallTime now) {
  const Duration lead = FromSeconds(ToSeconds(start_time) * kStartMargin);
  if (std::exchange(start_time_, start_time) != start_time || !plan_) {
    plan_ = PlanPause(history_, bounds_, lead);
  }
  IdleAdvice advice{plan_->period, plan_->reason};
  if (in_use_since_ || !history_.last_request) return advice;
  // So a busy workload costs no search.
  if (const WallTime quiet = *history_.last_request + bounds_.least; now < quiet) {
    advice.recheck_at = quiet;
    return advice;
  }
  advice.visit = NextVisit(now);
  if (!advice.visit) return advice;
  advice.visit->from -= lead;
  advice.wakes = now >= advice.visit->from;
  advice.recheck_at = advice.wakes ? advice.visit->until : advice.visit->from;
  return advice;
}

std::optional<ExpectedVisit> IdleLearner::NextVisit(WallTime now) const {
  std::optional<ExpectedVisit> daily = NextDailyVisit(history_, now);
  const WallTime last = InStoredPrecision(*history_.last_request);
  for (const PausePlan::Window& window : plan_->windows) {
    if (last + window.until <= now) continue;
    if (daily && daily->from < last + window.from) break;
    return ExpectedVisit{last + window.from, last + window.until, window.reason};
  }
  return daily;
}

}  // namespace kedahttp::scaling
