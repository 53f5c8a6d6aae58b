#include "operator/builtin/sleep_order.h"

#include "kedahttp/testing/catch.h"

namespace kedahttp::controller {

TEST_CASE("an order to sleep counts once") {
  const WallTime now{std::chrono::hours(500'000)};
  const std::chrono::seconds second(1);
  SleepOrder order;
  SleepOrder::Facts facts{.order = now, .replicas = 1};

  SECTION("until the workload has slept") {
    CHECK(order.SkipsIdleTime(facts, now));
    CHECK(order.SkipsIdleTime(facts, now + std::chrono::hours(1)));
    facts.replicas = 0;
    order.SkipsIdleTime(facts, now);
    facts.replicas = 1;
    CHECK_FALSE(order.SkipsIdleTime(facts, now));
    facts.order = now + second;
    CHECK(order.SkipsIdleTime(facts, now));
  }
  SECTION("until a request is held") {
    CHECK(order.SkipsIdleTime(facts, now));
    facts.waiting = true;
    CHECK_FALSE(order.SkipsIdleTime(facts, now));
  }
  SECTION("until it is withdrawn") {
    CHECK(order.SkipsIdleTime(facts, now));
    facts.order.reset();
    CHECK_FALSE(order.SkipsIdleTime(facts, now));
  }
  SECTION("until it lapses") {
    CHECK(order.SkipsIdleTime(facts, now));
    CHECK_FALSE(order.SkipsIdleTime(facts, now + SleepOrder::kLongestWait + second));
  }
  SECTION("and a request just after the sleep is owed a wake") {
    const std::chrono::milliseconds moment(100);
    facts.last_request = now + moment;
    CHECK(order.SkipsIdleTime(facts, now + moment));
    facts.replicas = 0;
    CHECK(order.SkipsIdleTime(facts, now + 2 * moment));
    facts.asleep_since = now;
    CHECK(order.SkipsIdleTime(facts, now + 3 * moment));
    facts.last_request = now + 3 * moment;
    CHECK_FALSE(order.SkipsIdleTime(facts, now + 4 * moment));
  }
  SECTION("and a new leader wakes for a request in the second of the sleep") {
    facts = {.order = now, .asleep_since = now, .replicas = 0, .last_request = now};
    CHECK_FALSE(order.SkipsIdleTime(facts, now + 9 * second));
  }
  SECTION("and not if it is old") {
    CHECK_FALSE(order.SkipsIdleTime(facts, now + api::kSleepOrderValidFor));
  }
  SECTION("and not again under a new leader") {
    facts.last_wake = now + second;
    CHECK_FALSE(order.SkipsIdleTime(facts, now + 2 * second));
  }
  SECTION("and only a later request is owed a wake") {
    facts = {.order = now, .asleep_since = now, .replicas = 0, .last_request = now - second};
    CHECK(order.SkipsIdleTime(facts, now + 9 * second));
    facts.last_request = now + 5 * second;
    CHECK_FALSE(order.SkipsIdleTime(facts, now + 9 * second));
  }
}

TEST_CASE("a sleep or a wake that is stored for the future says nothing of an order") {
  const WallTime now{std::chrono::hours(500'000)};
  const WallTime stored = now + std::chrono::hours(GENERATE(-1, 1));
  api::Route route;
  route.status.stored.At("asleepSince") = FormatTime(stored);
  route.status.stored.At("lastWake").At("time") = FormatTime(stored);
  SleepOrder::Facts facts;
  facts.Add(route, now);
  CHECK(facts.asleep_since == (stored < now ? std::optional(stored) : std::nullopt));
  CHECK(facts.last_wake == facts.asleep_since);
}

}  // namespace kedahttp::controller
