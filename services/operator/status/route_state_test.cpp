#include "operator/status/route_state.h"

#include <memory>
#include <vector>

#include "kedahttp/testing/catch.h"
#include "operator/model/test_routes.h"
#include "operator/status/problems.h"
#include "operator/status/sleep_facts.h"

namespace kedahttp::controller {
namespace {

using namespace std::chrono_literals;

api::EndpointsPtr PodsOf(size_t ready, size_t starting, size_t leaving) {
  api::Endpoints pods{.all = std::vector<api::Endpoint>(ready), .ready = ready};
  pods.all.insert(pods.all.end(), starting, {.ready = false});
  pods.all.insert(pods.all.end(), leaving, {.ready = false, .terminating = true});
  return std::make_shared<const api::Endpoints>(pods);
}

/// One route's history, a moment at a time.
struct History {
  api::RoutePtr route = RouteOf(HttpScaledObject("a"));
  RouteFacts facts{.services_known = false};
  WakeTimer wakes;
  status::Stored stored;
  WallTime now = WallTime(1000h);

  std::string After(Duration time, api::EndpointsPtr pods, std::optional<int32_t> replicas) {
    now += time;
    facts.endpoints = std::move(pods);
    facts.sleep.replicas = replicas;
    facts.wake = {now, "a request came"};
    stored = NextState(*route, facts, stored, wakes, now);
    return fmt::format("{} {}/{}", NameOf(stored.state), stored.ready_replicas.value_or(-1),
                       stored.replicas.value_or(-1));
  }
};

TEST_CASE("the counts follow the ready pods and those that are on their way") {
  CHECK(History().After(0s, PodsOf(0, 0, 1), {}) == "Asleep 0/0");
  CHECK(History().After(0s, PodsOf(0, 0, 0), 2) == "Waking 0/2");
  CHECK(History().After(0s, PodsOf(0, 1, 0), {}) == "Waking 0/1");
  CHECK(History().After(0s, PodsOf(1, 1, 1), {}) == "Awake 1/2");
  CHECK(History().After(0s, PodsOf(1, 0, 0), 5) == "Awake 1/5");
  CHECK(History().After(0s, nullptr, 0) == "Asleep -1/0");
  CHECK(History().After(0s, nullptr, {}) == "Unknown -1/-1");
}

TEST_CASE("a wake is timed by its steps, and ends the savings") {
  History history;
  history.facts.sleep.rate = {0, 1, 250, 64};
  history.facts.sleep.waits_for = {"db"};
  history.facts.sleep.keepers = {{"route", "web"}};
  CHECK(history.After(0s, PodsOf(0, 0, 0), 0) == "Asleep 0/0");
  const status::Stored asleep = history.stored;
  CHECK((asleep.waits_for.empty() && asleep.kept_awake_by.empty()));
  history.After(100s, PodsOf(0, 0, 0), 0);
  CHECK(history.stored == asleep);

  history.facts.sleep.wanted = true;
  CHECK(history.After(0s, PodsOf(0, 0, 0), 0) == "Waking 0/0");
  history.After(1s, PodsOf(0, 0, 0), 1);
  history.After(2s, PodsOf(0, 1, 0), 1);
  CHECK(history.After(3s, PodsOf(1, 0, 0), 1) == "Waking 1/1");
  CHECK(history.stored.message == R"(it has a ready pod, and requests are held for Service "db")");
  history.facts.sleep.waits_for.clear();
  CHECK(history.After(4s, PodsOf(1, 0, 0), 1) == "Awake 1/1");
  CHECK(history.stored.message == "it is kept awake by the route web");
  CHECK(history.stored.last_wake == status::Wake{history.now - 10s, "a request came"});
  const WakeMarks marks = history.wakes.TakeEnded().value_or(WakeMarks());
  CHECK(std::vector{marks.scaled, marks.has_address, marks.usable, marks.served} ==
        std::vector{history.now - 9s, history.now - 7s, history.now - 4s, history.now});
  CHECK_FALSE(history.wakes.TakeEnded());
  CHECK(history.stored.saved.At(history.now + 1h).total == status::Saved{100, 100, 25000, 6400});
  CHECK_FALSE(history.stored.asleep_since);
}

TEST_CASE("a broken route saves nothing, and no request wakes a paused one") {
  History history;
  history.facts.sleep = {.wanted = true, .pause = "its maximum is 0"};
  CHECK(history.After(0s, PodsOf(0, 0, 0), 0) == "Asleep 0/0");
  CHECK(history.stored.reason == "Paused");
  history.facts.missing_bodies = {"no ConfigMap"};
  CHECK(history.After(7s, PodsOf(0, 0, 0), 0) == "Broken 0/0");
  CHECK(history.stored.saved.At(history.now + 1h).total.seconds == 7);
}

TEST_CASE("a learned history outlasts a mistake in idleAfter, but not its removal") {
  History history;
  history.stored.idle.emplace();
  history.route = RouteOf(HttpScaledObject("a", R"({"spec": {"idleAfter": "auto 2h-5m"}})"));
  history.After(1s, PodsOf(0, 0, 0), 0);
  CHECK(history.stored.idle);
  history.route = RouteOf(HttpScaledObject("a"));
  history.After(1s, PodsOf(0, 0, 0), 0);
  CHECK_FALSE(history.stored.idle);
}

TEST_CASE("a route that is in use has no last use that could go stale") {
  History history;
  history.facts.sleep.last_used = history.now;
  history.After(0s, PodsOf(1, 0, 0), 1);
  CHECK_FALSE(history.stored.last_used);

  SECTION("until a day has passed without a request") {
    history.After(25h, PodsOf(1, 0, 0), 1);
    CHECK(history.stored.last_used == history.facts.sleep.last_used);
    history.facts.sleep.last_used = history.now;
    history.After(1s, PodsOf(1, 0, 0), 1);
    CHECK_FALSE(history.stored.last_used);
  }
  SECTION("until it sleeps") {
    history.After(5min, PodsOf(0, 0, 0), 0);
    CHECK(history.stored.last_used == history.facts.sleep.last_used);
    CHECK_FALSE(history.stored.in_use_at);
  }
  SECTION("also when the scaler has forgotten its requests") {
    history.facts.sleep.last_used.reset();
    history.After(500h, PodsOf(1, 0, 0), 1);
    CHECK_FALSE(history.stored.last_used);
    history.After(5min, PodsOf(0, 0, 0), 0);
    CHECK(history.stored.last_used == history.now);
  }
}

TEST_CASE("a wake that no operator saw ends the savings when it happened") {
  History history;
  history.After(0s, PodsOf(0, 0, 0), 0);
  const bool is_dated = GENERATE(true, false);
  if (is_dated) history.facts.sleep.available_since = history.now + 60s;
  history.wakes = {};
  history.After(9h, PodsOf(1, 0, 0), 1);
  CHECK(history.stored.saved.At(history.now + 1h).total.seconds == (is_dated ? 60 : 0));
}

TEST_CASE("a trigger that comes and goes stays listed") {
  RecentTriggers triggers;
  const auto listed = [&triggers](const std::string& active, Duration at) {
    SleepFacts facts{.replicas = 1};
    triggers.Follow(active, WallTime(at), facts);
    return facts.keepers.contains({"trigger", "queue"});
  };
  for (Duration at = 0s; at < 1h; at += 10min) CHECK((listed("queue", at) && listed("", at + 1s)));
  CHECK_FALSE(listed("", 2h));
}

TEST_CASE("the public message leaves out what may be a secret") {
  const std::vector<std::pair<Problem, std::string>> rows = {
      {{"InvalidSpec", R"(spec.rules[0].headers[0].value: "s3cret" is bad)"},
       "spec.rules[0].headers[0].value is wrong, and the object's status says why"},
      {{"InvalidSpec", "spec.timeouts.request: bad; mend it"},
       "spec.timeouts.request: bad; mend it"},
      {{"WorkloadNotFound", "target: is gone; dependsOn[0]: s3cret"}, "target: is gone"},
      {{"PodsFailing", R"(container "a" has no image (BackOff "s3cret; \"s3cret\""...); s3cret)"},
       R"(container "a" has no image (BackOff))"},
      {{"DependencyFailed", R"(dependsOn[0]: Deployment "db": it has no ready pod: X "s3cret")"},
       R"(dependsOn[0]: Deployment "db": it has no ready pod: X)"},
      {{"DependencyFailed", R"(dependsOn[0]: Deployment "db": s3cret)"},
       "dependsOn[0]: the object's status says why"},
      {{"CreateError", R"(KEDA refused "s3cret": no)"},
       "KEDA refused: the object's status says why"},
  };
  for (const auto& row : rows) CHECK(PublicText(row.first) == row.second);
}

TEST_CASE("a pod's requests are the scheduler's") {
  const PodRequests requests = RequestsOf(JsonOf(R"({
      "initContainers": [{"restartPolicy": "Always", "resources": {"requests": {"cpu": "250m"}}},
                         {"resources": {"requests": {"cpu": "100m", "memory": "1Gi"}}}],
      "containers": [{"resources": {"limits": {"cpu": "1", "memory": "1Mi"}}}, {}]})"));
  CHECK(requests.cores == 1.25);
  CHECK(requests.bytes == 1 << 30);
}

}  // namespace
}  // namespace kedahttp::controller
