// The races between the caches, the scaler, leadership and our own writes.
#include "operator/controller.h"

#include <algorithm>
#include <chrono>
#include <string>

#include "operator/test_cluster.h"

namespace kedahttp::controller {
namespace {

/// The Deployment "web" has a route and 3 replicas, and its record has been asked for.
struct NewRoute : TestCluster {
  NewRoute() {
    Put("httpscaledobjects", route);
    PutDeployment("web", 3);
    StartOperator();
    creation = NextRecord("POST");
  }
  void ShowRecord() {
    Accept(*creation);
    Put("replicarecords", JsonOf(creation->request.body));
  }
  Asked BeginSleep() {
    ShowRecord();
    HearIdle("web");
    return NextScale("web", 0);
  }
  void FallAsleep() {
    Accept(BeginSleep());
    PutDeployment("web", 0);
    REQUIRE(StaysQuiet());
  }

  Json route = HttpScaledObject("web");
  std::optional<Asked> creation;
};

TEST_CASE_METHOD(NewRoute, "the record is stored before the first sleep") {
  CHECK(JsonOf(creation->request.body)["spec"]["replicas"].AsInt() == 3);
  HearIdle("web");
  CHECK(StaysQuiet());
  SECTION("and the sleep follows it") { ShowRecord(); }
  SECTION("unless that takes too long") {
    now += std::chrono::seconds(10);
    HearIdle("web");
  }
  NextScale("web", 0);
}

TEST_CASE_METHOD(NewRoute, "a wake is one patch, with no read before it") {
  FallAsleep();
  HearRequest("web");
  Accept(NextScale("web", 1));
  CHECK(StaysQuiet());
}

TEST_CASE_METHOD(NewRoute, "a request during a scale-down wakes once that is answered") {
  const Asked sleep = BeginSleep();
  HearRequest("web");
  CHECK(StaysQuiet());
  // Even if it has ended by then. The watch still shows 3.
  if (GENERATE(false, true)) Hear("web", {});
  Accept(sleep);
  NextScale("web", 1);
}

TEST_CASE_METHOD(NewRoute, "a watch that is behind our write is doubted, and then checked") {
  Accept(BeginSleep());
  PutDeployment("web", 3);
  CHECK(StaysQuiet());

  now += std::chrono::seconds(2);
  HearIdle("web");
  const Asked read = Next();
  CHECK(read.request.method == "GET");
  read.Answer(200, JsonOf(R"({"spec": {"replicas": 3}})"));
  NextScale("web", 0);
}

TEST_CASE_METHOD(NewRoute, "a sleep that fails is decided afresh, not repeated") {
  BeginSleep().Answer(GENERATE(409, 429, 503));
  CHECK(StaysQuiet());
  Hear("web", {.wanted = 3, .active = true});
  now += std::chrono::seconds(5);
  Hear("web", {.wanted = 3, .active = true});
  CHECK(StaysQuiet());
  HearIdle("web");
  NextScale("web", 0);
}

TEST_CASE_METHOD(NewRoute, "nothing is written once leadership is lost in mid-write") {
  const Asked sleep = BeginSleep();
  // A frozen process is not told.
  if (GENERATE(false, true)) Lead(false);
  leading = false;
  HearRequest("web");
  Accept(sleep);
  PutDeployment("web", 0);
  CHECK(StaysQuiet());

  Lead(true);
  NextScale("web", 1);
}

TEST_CASE_METHOD(NewRoute, "a route that goes while asleep gives the count back, then the record") {
  FallAsleep();
  const bool unseen = GENERATE(false, true);
  if (unseen) controller.reset();
  Put("httpscaledobjects", route, "DELETED");
  if (unseen) StartOperator();

  Accept(NextScale("web", 3));
  CHECK(StaysQuiet());
  PutDeployment("web", 3);
  const Json removal = JsonOf(NextRecord("DELETE").request.body);
  CHECK_FALSE(removal["preconditions"]["resourceVersion"].IsNull());
}

TEST_CASE_METHOD(NewRoute, "a record that someone deletes is made anew") {
  FallAsleep();
  Put("replicarecords", JsonOf(creation->request.body), "DELETED");
  now += std::chrono::seconds(3);
  CHECK(JsonOf(NextRecord("POST").request.body)["spec"]["replicas"].AsInt() == 3);
}

TEST_CASE_METHOD(TestCluster, "a standby follows the cluster, and writes only once it leads") {
  leading = false;
  Put("httpscaledobjects", HttpScaledObject("web"));
  PutDeployment("web", 0);
  StartOperator();
  HearRequest("web");
  CHECK(StaysQuiet());
  CHECK(other_writes.empty());

  Lead(true);
  Accept(NextScale("web", 1));
  CHECK(loop.RunUntil([this] {
    return std::ranges::any_of(other_writes,
                               [](const std::string& path) { return path.ends_with("/status"); });
  }));
}

TEST_CASE_METHOD(TestCluster,
                 "a workload is left to another autoscaler for as long as it has one") {
  const Json theirs =
      JsonOf(R"({"metadata": {"name": "theirs"}, "spec": {"scaleTargetRef": {"name": "web"}}})");
  Put("scaledobjects", theirs);
  Put("httpscaledobjects", HttpScaledObject("web"));
  PutDeployment("web", 0);
  StartOperator();
  HearRequest("web");
  CHECK(StaysQuiet());
  Put("scaledobjects", theirs, "DELETED");
  NextScale("web", 1);
}

TEST_CASE_METHOD(TestCluster, "a dependency wakes for a dependent that is up without requests") {
  Put("httpscaledobjects", Dependent("web", "db", R"({"spec": {"replicas": {"min": 1}}})"));
  PutDeployment("web", 1);
  PutDeployment("db", 0);
  StartOperator();
  Accept(NextRecord("POST"));
  HearIdle("db");
  HearIdle("web");
  const Json patch = JsonOf(NextScale("db", 1).request.body);
  // Or it would undo a deploy that has just set another count.
  CHECK(patch.Items().front() == JsonOf(R"({"op": "test", "path": "/spec", "value": {}})"));
}

/// "web" sleeps, and so does "db", which starts first. It has had a visit every two hours.
struct RegularApp : TestCluster {
  void StartBeforeVisit(Duration left, std::string_view patch = "{}") {
    Json route = Dependent("web", "db", R"({"spec": {"idleAfter": "auto"}})");
    Json& history = route.At("status").At("idle").At("history");
    history.At("lastRequest") = FormatTime(WallClock::now() + left - std::chrono::hours(2));
    for (int visit = 0; visit < 8; ++visit) history.At("pauses").Append(7200);
    Merge(route, JsonOf(patch));
    Put("httpscaledobjects", route);
    PutDeployment("web", 0);
    PutDeployment("db", 0);
    PutDatabasePods("[]");
    StartOperator();
    HearIdle("db");
    HearIdle("web");
  }
  void PutDatabasePods(std::string_view pods) {
    Json slice = JsonOf(R"({"addressType": "IPv4", "ports": [{"port": 80}],
        "metadata": {"name": "db-1", "labels": {"kubernetes.io/service-name": "db"}}})");
    slice.At("endpoints") = JsonOf(pods);
    Put("endpointslices", slice);
  }
};

TEST_CASE_METHOD(RegularApp, "a wake ahead of a visit keeps the order of startFirst") {
  StartBeforeVisit({});
  Accept(NextScale("db", 1));
  CHECK(StaysQuiet());
  PutDatabasePods(R"([{"addresses": ["10.0.0.1"], "conditions": {"ready": true}}])");
  NextScale("web", 1);
}

TEST_CASE_METHOD(RegularApp, "what may not wake for a visit wakes no dependency either") {
  const auto annotated = [](const std::string& name, const std::string& value) {
    Json patch;
    patch.At("metadata").At("annotations").At(name) = value;
    return patch.Dump();
  };
  const std::string patch = GENERATE_COPY(
      as<std::string>{}, R"({"spec": {"replicas": {"max": 0}}})",
      annotated("autoscaling.keda.sh/paused", "true"),
      annotated("autoscaling.keda.sh/paused-replicas", "0"),
      annotated("http.keda.sh/asleep-until", FormatTime(WallClock::now() + std::chrono::hours(1))),
      annotated("http.keda.sh/sleep-now", FormatTime(WallClock::now())));
  CAPTURE(patch);
  StartBeforeVisit({}, patch);
  CHECK(StaysQuiet());
}

TEST_CASE_METHOD(RegularApp, "an order to sleep from the future stops no wake ahead") {
  StartBeforeVisit(
      {}, R"({"metadata": {"annotations": {"http.keda.sh/sleep-now": "2100-01-01T00:00:00Z"}}})");
  NextScale("db", 1);
}

TEST_CASE_METHOD(RegularApp, "a wake ahead begins as early as the last wake was long") {
  SECTION("a quick one") {
    StartBeforeVisit(std::chrono::minutes(20));
    CHECK(StaysQuiet());
  }
  SECTION("a slow one") {
    StartBeforeVisit(std::chrono::minutes(20), R"({"status": {"lastWake": {
        "time": "2026-01-01T00:00:00Z", "steps": [{"name": "start", "seconds": 1000}]}}})");
    NextScale("db", 1);
  }
}

TEST_CASE_METHOD(RegularApp, "a step of the clock is no visit") {
  StartBeforeVisit(std::chrono::hours(1));
  const scaling::ReplicaDemand demand{.idle = std::chrono::hours(1),
                                      .last_request = now - std::chrono::hours(1)};
  Hear("web", demand);
  CHECK(StaysQuiet());
  wall_ahead = std::chrono::hours(1);
  Hear("web", demand);
  NextScale("db", 1);
}

TEST_CASE_METHOD(RegularApp, "a standby learns of the visits that the status does not show yet") {
  leading = false;
  StartBeforeVisit({});
  HearRequest("web");
  Hear("web", {.last_request = now});
  now += std::chrono::minutes(90);
  wall_ahead = std::chrono::minutes(90);
  HearIdle("db");
  HearIdle("web");
  Lead(true);
  CHECK(StaysQuiet());
  now += std::chrono::minutes(30);
  wall_ahead += std::chrono::minutes(30);
  HearIdle("web");
  NextScale("db", 1);
}

}  // namespace
}  // namespace kedahttp::controller
