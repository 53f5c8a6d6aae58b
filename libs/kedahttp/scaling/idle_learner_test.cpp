#include "kedahttp/scaling/idle_learner.h"

#include <algorithm>
#include <chrono>
#include <random>
#include <string>
#include <vector>

#include "kedahttp/testing/catch.h"

namespace kedahttp::scaling {
namespace {

using namespace std::chrono_literals;

/// Its clock begins on a Monday at midnight, and a start takes 40 s.
struct VisitedApp {
  static constexpr WallTime kMonday = std::chrono::sys_days(std::chrono::year(2027) / 1 / 4);

  void Use(Duration lasts = 1s) {
    learner.Observe(true, std::nullopt, now);
    now += lasts;
    learner.Observe(false, now, now);
  }
  void UseAfter(Duration pause, Duration lasts = 1s) {
    now += pause;
    Use(lasts);
  }
  void WorkOn(int day, Duration begins) {
    now = kMonday + std::chrono::days(day) + begins;
    Use(7h + (day % 3) * 50min);
  }
  IdleAdvice Advice() { return learner.Advise(40s, now); }
  /// When it is woken, if nobody comes. Time passes only as the advice asks.
  std::vector<WallTime> WakesAhead() {
    std::vector<WallTime> wakes;
    WallTime time = now;
    for (int step = 0; step < 100; ++step) {
      const IdleAdvice advice = learner.Advise(40s, time);
      if (advice.wakes) wakes.push_back(time);
      if (!advice.recheck_at) return wakes;
      REQUIRE(*advice.recheck_at > time);
      time = *advice.recheck_at;
    }
    FAIL("the advice never ends");
    return wakes;
  }
  bool IsReadyAt(WallTime time) {
    return learner.Advise(40s, time - 40s).wakes && learner.Advise(40s, time).wakes;
  }

  IdleLearner learner{api::IdleBounds()};
  WallTime now = kMonday;
};

TEST_CASE_METHOD(VisitedApp, "a new app gets a middling period, and no wake ahead") {
  CHECK(Advice().reason == "no pause has been seen yet");
  Use();
  CHECK(Advice().period > 5min);
  CHECK(Advice().period < 15min);
  CHECK(WakesAhead().empty());
}

TEST_CASE_METHOD(VisitedApp, "an app stays up across its usual pauses") {
  for (const int minutes : {0, 4, 17, 9, 13, 6, 19, 11, 15, 2, 18, 8}) {
    UseAfter(minutes * 1min, 2min);
  }
  CHECK(Advice().period >= 19min);
  CHECK(Advice().period < 30min);
  CHECK(Advice().reason == "11 of its last 11 pauses were no longer");
}

TEST_CASE_METHOD(VisitedApp, "an app sleeps soon after a lone visit, but not within a session") {
  for (int day = 0; day < 4; ++day) {
    for (int visit = 0; visit < 7; ++visit) UseAfter(100min + visit * 31min + day * 7min);
    UseAfter(3h, 5min);
    UseAfter((2 + day) * 1min, 5min);
    UseAfter((12 - 2 * day) * 1min, 5min);
  }
  CHECK(Advice().period >= 12min);
  UseAfter(5h);
  CHECK(Advice().period <= 2min);
  CHECK(Advice().reason.ends_with("pauses after a lone visit were no longer"));
}

TEST_CASE_METHOD(VisitedApp, "an hourly visit finds it ready, after most of an hour asleep") {
  Use();
  UseAfter(1h);
  CHECK(WakesAhead().empty());
  for (const int seconds : {12, -20, 5, -8}) UseAfter(1h + seconds * 1s);
  CHECK(Advice().period < 5min);
  CHECK(IsReadyAt(now + 1h));
  const std::vector<WallTime> wakes = WakesAhead();
  REQUIRE(wakes.size() == 1);
  CHECK(wakes[0] > now + 55min);

  // Visits that no longer keep the hour.
  for (int visit = 0; visit < 3; ++visit) UseAfter(13h + visit * 47min);
  CHECK_FALSE(IsReadyAt(now + 1h));
}

TEST_CASE_METHOD(VisitedApp, "the first visit of a weekday finds it ready, in any time zone") {
  const Duration begins = GENERATE(as<Duration>{}, 8h + 30min, -5min, 23h);
  for (const int day : {0, 1, 2, 3, 4, 7, 8, 9, 10, 11}) {
    const Duration today = begins + (day * 7 % 5) * 4min;
    CAPTURE(day);
    CHECK(IsReadyAt(kMonday + std::chrono::days(day) + today) == (day >= 3));
    WorkOn(day, today);
  }
  // Not at the weekend, and ever less readily while nobody comes.
  const std::vector<WallTime> wakes = WakesAhead();
  REQUIRE(wakes.size() == 2);
  const WallTime third_monday = kMonday + std::chrono::days(14) + begins;
  CHECK(wakes[0] > third_monday - 15min);
  CHECK(wakes[0] < third_monday);
}

TEST_CASE_METHOD(VisitedApp, "a wake that nobody used makes the next need more evidence") {
  for (const int day : {0, 1, 2}) WorkOn(day, 9h);
  // Friday has the same three days behind it as Thursday.
  CHECK(WakesAhead().size() == 1);
}

TEST_CASE_METHOD(VisitedApp, "visits at random keep the period in bounds, and cause few wakes") {
  const api::IdleBounds bounds = GENERATE(api::IdleBounds(), api::IdleBounds{5min, 6min},
                                          api::IdleBounds{2s, 2s}, api::IdleBounds{12h, 12h});
  const Duration mean = GENERATE(as<Duration>{}, 3min, 40min, 6h);
  learner.SetBounds(bounds);
  std::minstd_rand random(7);
  std::exponential_distribution<double> pauses(1 / ToSeconds(mean));
  int wakes = 0;
  for (int visit = 0; visit < 150; ++visit) {
    const Duration pause = FromSeconds(pauses(random));
    wakes += static_cast<int>(
        std::ranges::count_if(WakesAhead(), [&](WallTime time) { return time < now + pause; }));
    UseAfter(pause);
    REQUIRE(Advice().period >= bounds.least);
    REQUIRE(Advice().period <= bounds.most);
  }
  if (mean == 6h) CHECK(wakes < 30);
  const Json stored = learner.history().ToJson();
  CHECK(stored.Dump().size() < 2200);
  CHECK(status::IdleHistory::Read(stored, now).ToJson() == stored);
}

TEST_CASE_METHOD(VisitedApp, "only requests are visits, and a long one is no pause") {
  Use();
  now += 3h;
  learner.Observe(true, kMonday + 1s, now);
  learner.Observe(false, kMonday + 1s, now += 1h);
  CHECK(learner.history().last_request == kMonday + 1s);
  UseAfter(1h, 2h);
  CHECK(learner.history().pauses.empty());
  CHECK(learner.history().pauses_after_lone_visits == std::vector<std::chrono::seconds>{5h});
}

TEST_CASE_METHOD(VisitedApp, "a pause counts only if no request can have come unseen") {
  Use(5min);
  const WallTime last = now;
  SECTION("after a restart") { learner = IdleLearner({}, learner.history()); }
  SECTION("after a loss of the scaler") { learner.LoseDemand(); }
  const bool was_quiet = GENERATE(false, true);
  now += 3h;
  learner.Observe(false, was_quiet ? last : now - 1s, now);
  UseAfter(10s);
  CHECK(learner.history().pauses.size() == (was_quiet ? 1 : 0));
}

TEST_CASE_METHOD(VisitedApp, "a restart moves no wake") {
  for (int visit = 0; visit < 5; ++visit) UseAfter(1h + 170ms);
  const std::vector<WallTime> wakes = WakesAhead();
  REQUIRE(wakes.size() == 1);
  learner = IdleLearner({}, status::IdleHistory::Read(learner.history().ToJson(), now));
  CHECK(WakesAhead() == wakes);
}

TEST_CASE_METHOD(VisitedApp, "wakes ahead are no way round the longest period") {
  learner.SetBounds({1min, 5min});
  for (int visit = 0; visit < 30; ++visit) UseAfter(8min + (visit * 7 % 13) * 1min);
  Duration woken{};
  for (Duration pause{}; pause < 1h; pause += 10s) {
    if (learner.Advise({}, now + pause).wakes) woken += 10s;
  }
  CHECK(woken <= 5min);
}

TEST_CASE_METHOD(VisitedApp, "a change to or from summer time costs three mornings at most") {
  const Duration shift = GENERATE(as<Duration>{}, -1h, 1h);
  for (int day = 0; day < 28; ++day) {
    if (day % 7 >= 5) continue;
    const Duration today = 8h + (day * 7 % 5) * 4min + (day >= 14 ? shift : 0h);
    CAPTURE(day);
    if (day >= 17) CHECK(IsReadyAt(kMonday + std::chrono::days(day) + today));
    WorkOn(day, today);
  }
}

TEST_CASE_METHOD(VisitedApp, "a history that is damaged or from the future is dropped whole") {
  for (int visit = 0; visit < 4; ++visit) UseAfter(2h, 5min);
  Json stored = learner.history().ToJson();
  REQUIRE(status::IdleHistory::Read(stored, now) == learner.history());
  CHECK(status::IdleHistory::Read(stored, now - 1s) == status::IdleHistory());

  const auto damage = GENERATE(table<const char*, const char*>({
      {"lastRequest", "null"},
      {"lastRequest", R"("soon")"},
      {"loneSince", R"("2100-01-01T00:00:00Z")"},
      {"pauses", "[60, -1]"},
      {"pauses", "[9223372036854775807]"},
      {"pauses", R"("60")"},
      {"pausesAfterLoneVisits", "[1.5]"},
      {"firstVisits", R"(["2027-01-04T02:00:00Z", "2027-01-04T01:00:00Z"])"},
  }));
  stored.At(std::get<0>(damage)) = *Json::Parse(std::get<1>(damage));
  CAPTURE(stored.Dump());
  CHECK(status::IdleHistory::Read(stored, now) == status::IdleHistory());

  learner.Observe(false, std::nullopt, now - 1h);
  CHECK(learner.history() == status::IdleHistory());
}

}  // namespace
}  // namespace kedahttp::scaling
