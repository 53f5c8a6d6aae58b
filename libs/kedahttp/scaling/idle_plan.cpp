#include "kedahttp/scaling/idle_plan.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <utility>

#include <fmt/format.h>

namespace kedahttp::scaling {
namespace {

// In seconds awake. With no history it gives a period of about eight minutes.
constexpr double kColdStartCost = 2400;
// The latest pause of the kind at hand weighs 1, and each before it this much of the next.
constexpr double kPauseFading = 0.98;
constexpr double kOtherKindWeight = 0.4;
// Of the belief that any length is as likely as its double.
constexpr double kPriorWeight = 1;
constexpr int kPriorPoints = 24;
// The weight of the pauses that a window may owe to chance. So one pause never makes a window.
constexpr double kChanceWeight = 1.1;
// A single pause stands for those within this share of it, or these seconds. Many speak for
// themselves.
constexpr double kPauseSpread = 0.1;
constexpr double kLeastPauseSpread = 90;
// In a row. Each makes its window worth less, and these close it, however little it costs.
constexpr int kMostUnusedWakes = 3;

constexpr Duration kDailyVisitSpan = std::chrono::hours(1);
constexpr Duration kDailyVisitMargin = std::chrono::minutes(5);
constexpr int kFewestDaysWithVisit = 3;
constexpr int kDaysInWeek = 7;

/// A time at which the pause may end, and how likely that is.
struct PauseEnd {
  double seconds = 0;
  double weight = 0;
};

void AddPauseEnds(const std::vector<std::chrono::seconds>& pauses, double weight, double least,
                  std::vector<PauseEnd>& ends) {
  constexpr std::array<PauseEnd, 5> kShape = {
      {{-1, 0.1}, {-0.5, 0.2}, {0, 0.4}, {0.5, 0.2}, {1, 0.1}}};
  for (size_t index = pauses.size(); index-- > 0; weight *= kPauseFading) {
    const double seconds = ToSeconds(pauses[index]);
    const double spread = std::max(std::min(2 * least, kLeastPauseSpread), seconds * kPauseSpread) /
                          std::sqrt(static_cast<double>(pauses.size()));
    for (const PauseEnd& point : kShape) {
      ends.push_back({std::max(seconds + point.seconds * spread, least), weight * point.weight});
    }
  }
}

/// In order.
std::vector<PauseEnd> PauseEndsOf(const status::IdleHistory& history, double least) {
  std::vector<PauseEnd> ends;
  const bool lone = history.lone_since.has_value();
  AddPauseEnds(history.pauses, lone ? kOtherKindWeight : 1, least, ends);
  AddPauseEnds(history.pauses_after_lone_visits, lone ? 1 : kOtherKindWeight, least, ends);
  const double ratio = std::max(ToSeconds(status::IdleHistory::kLongestPause) / least, 1.0);
  for (int point = 1; point <= kPriorPoints; ++point) {
    ends.push_back({least * std::pow(ratio, static_cast<double>(point) / kPriorPoints),
                    kPriorWeight / kPriorPoints});
  }
  std::ranges::sort(ends, {}, &PauseEnd::seconds);
  return ends;
}

/// One way through a pause: the spans in which it is awake, and what that gains in seconds.
struct Course {
  std::vector<std::pair<double, double>> awake;
  double gain = 0;
};

/// From one end to the next it keeps the best course that is awake there, and the best of all.
Course BestCourse(const std::vector<PauseEnd>& ends, double least, double most, double start) {
  double unended = 0;
  for (const PauseEnd& end : ends) unended += end.weight;
  Course best{{{0, least}}};
  Course awake = best;
  for (const PauseEnd& end : ends) {
    if (end.seconds > ToSeconds(api::IdleBounds::kLongest)) break;
    awake.gain -= unended * (end.seconds - awake.awake.back().second);
    awake.awake.back().second = end.seconds;
    if (awake.awake.size() == 1 && end.seconds > most) awake.gain = -HUGE_VAL;
    const double woken = best.gain - unended * start - kChanceWeight * kColdStartCost;
    // A sleep that is shorter than the shortest period is not worth a start.
    if (woken > awake.gain && end.seconds - start - best.awake.back().second >= least) {
      awake = {best.awake, woken};
      awake.awake.emplace_back(end.seconds, end.seconds);
    }
    awake.gain += end.weight * kColdStartCost;
    unended -= end.weight;
    if (awake.gain > best.gain) best = awake;
  }
  return best;
}

Duration InWholeSeconds(double seconds) { return FromSeconds(std::ceil(seconds)); }

/// As in "3 of its last 5 pauses".
std::string CountPauses(const status::IdleHistory& history, Duration from, Duration until) {
  size_t count = 0;
  size_t all = 0;
  const bool only_lone = history.lone_since && !history.pauses_after_lone_visits.empty();
  for (const auto* pauses : {&history.pauses_after_lone_visits, &history.pauses}) {
    for (const Duration pause : *pauses) count += pause >= from && pause <= until ? 1 : 0;
    all += pauses->size();
    if (only_lone && from == Duration::zero()) {
      return fmt::format("{} of its last {} pauses after a lone visit", count, all);
    }
  }
  return fmt::format("{} of its last {} pauses", count, all);
}

/// Whether the latest pauses that lasted until `from` all went on past `until`.
bool WasUnusedLately(const status::IdleHistory& history, Duration from, Duration until) {
  const auto& pauses = history.lone_since ? history.pauses_after_lone_visits : history.pauses;
  int unused = 0;
  for (const Duration pause : pauses) {
    if (pause >= from) unused = pause > until ? unused + 1 : 0;
  }
  return unused >= kMostUnusedWakes;
}

/// The latest first visit from `from` to `until`.
std::optional<WallTime> FirstVisitIn(const std::vector<WallTime>& visits, WallTime from,
                                     WallTime until) {
  const auto after = std::ranges::upper_bound(visits, until);
  if (after == visits.begin() || *(after - 1) < from) return std::nullopt;
  return *(after - 1);
}

/// The first visits that came, on the days before, at one time of day or a little later.
struct DailyVisits {
  WallTime from;
  WallTime until;
  int days = 0;
};

DailyVisits DailyVisitsAt(const std::vector<WallTime>& visits, WallTime time) {
  DailyVisits found{time, time};
  for (int back = 1; back <= kDaysInWeek; ++back) {
    const WallTime then = time - std::chrono::days(back);
    if (const auto visit = FirstVisitIn(visits, then, then + kDailyVisitSpan)) {
      ++found.days;
      found.until = std::max(found.until, time + (*visit - then));
    }
  }
  // Weekends are told this way, since we know no time zone. It leaves room for summer time.
  const auto came = [&](int weeks_back) {
    const WallTime then = time - std::chrono::weeks(weeks_back);
    return FirstVisitIn(visits, then - 2 * kDailyVisitSpan, then + 2 * kDailyVisitSpan).has_value();
  };
  if (visits.front() < time - std::chrono::weeks(1) && !came(1) && !came(2)) found.days = 0;
  return found;
}

/// Twice the days on which any time of day has a first visit by chance.
int DaysByChance(const std::vector<WallTime>& visits) {
  const Duration known = std::max<Duration>(visits.back() - visits.front(), std::chrono::days(1));
  return static_cast<int>(2.0 * kDaysInWeek * static_cast<double>(visits.size()) *
                          ToSeconds(kDailyVisitSpan) / ToSeconds(known));
}

}  // namespace

PausePlan PlanPause(const status::IdleHistory& history, const api::IdleBounds& bounds,
                    Duration start_time) {
  const double least = ToSeconds(bounds.least);
  const Course course =
      BestCourse(PauseEndsOf(history, least), least, ToSeconds(bounds.most), ToSeconds(start_time));
  PausePlan plan{
      std::chrono::ceil<std::chrono::seconds>(InWholeSeconds(course.awake.front().second))};
  plan.reason = history.pauses.empty() && history.pauses_after_lone_visits.empty()
                    ? "no pause has been seen yet"
                    : CountPauses(history, {}, plan.period) + " were no longer";
  Duration left = bounds.most;
  for (size_t index = 1; index < course.awake.size(); ++index) {
    const Duration from = InWholeSeconds(course.awake[index].first);
    const Duration until = InWholeSeconds(course.awake[index].second);
    // Or a window would be a way round the longest period.
    if (until - from > left || WasUnusedLately(history, from, until)) continue;
    left -= until - from;
    plan.windows.push_back(
        {from, until,
         fmt::format("{} lasted from {} to {}", CountPauses(history, from, until),
                     FormatDuration(from), FormatDuration(until))});
  }
  return plan;
}

std::optional<ExpectedVisit> NextDailyVisit(const status::IdleHistory& history, WallTime now) {
  const std::vector<WallTime>& visits = history.first_visits;
  if (!history.last_request || std::ssize(visits) < kFewestDaysWithVisit) return std::nullopt;
  WallTime earliest = *history.last_request + kQuietBeforeFirstVisit;
  std::vector<DailyVisits> candidates;
  for (const WallTime visit : visits) {
    for (int ahead = 1; ahead <= kDaysInWeek; ++ahead) {
      const WallTime time = visit + std::chrono::days(ahead);
      if (time >= earliest) candidates.push_back(DailyVisitsAt(visits, time));
    }
  }
  std::ranges::sort(candidates, {}, &DailyVisits::from);

  int needed = kFewestDaysWithVisit + DaysByChance(visits);
  for (auto first = candidates.begin(); first != candidates.end(); ++first) {
    if (first->from < earliest || first->days < needed) continue;
    const auto end = std::ranges::upper_bound(candidates, first->until, {}, &DailyVisits::from);
    const DailyVisits& best = *std::ranges::max_element(first, end, {}, &DailyVisits::days);
    const Duration margin = kDailyVisitMargin + (best.until - best.from) / 4;
    if (now < best.until + margin) {
      return ExpectedVisit{
          best.from - margin, best.until + margin,
          fmt::format("a first visit came at that time on {} of the 7 days before", best.days)};
    }
    earliest = best.until + kDailyVisitSpan;
    ++needed;
  }
  return std::nullopt;
}

}  // namespace kedahttp::scaling
