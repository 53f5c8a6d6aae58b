#include "kedahttp/scaling/demand_board.h"

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kedahttp/testing/catch.h"

namespace kedahttp::scaling {
namespace {

using namespace std::chrono_literals;
using api::RouteKind;

api::Route BoardRoute(const std::string& name, const api::ScalingMetric& metric,
                      const std::string& workload = "app",
                      RouteKind kind = RouteKind::kInterceptorRoute) {
  api::Route route{.kind = kind, .ns = "ns", .name = name, .key = "ns/" + name};
  route.spec.scaling_metric = metric;
  if (!workload.empty()) route.spec.autoscaling = api::Autoscaling{.target = {.name = workload}};
  return route;
}

WorkloadId BoardWorkload(const std::string& name = "app") {
  return {"ns", "apps", "Deployment", name};
}

/// Two interceptors, of which "a" has the `counts` and "b" has `counts_of_b` or is out of reach.
struct BoardBench {
  explicit BoardBench(const std::vector<api::Route>& routes) {
    for (const api::Route& route : routes) board.PutRoute(route, now);
    ledger.SetInterceptors(std::vector<ListedInterceptor>{{"a"}, {"b"}}, now);
  }

  /// Returns how often the workloads were reported.
  size_t Run(Duration time = 1s) {
    size_t reports = 0;
    for (const MonoTime end = now + time; now < end;) {
      now += 500ms;
      ledger.OnPoll("a", {now, now, true, counts});
      if (counts_of_b) {
        ledger.OnPoll("b", {now, now, true, *counts_of_b});
      } else {
        ledger.OnFailure("b", now);
      }
      board.Tick(now);
      reports += board.Settle().workloads.size();
    }
    return reports;
  }
  [[nodiscard]] const Demand& App() const { return board.workloads().at(BoardWorkload()).demand; }

  MonoTime now = MonoTime() + 1000h;
  TrafficLedger ledger;
  DemandBoard board{ledger, now};
  std::vector<queue::RouteCounts> counts;
  std::optional<std::vector<queue::RouteCounts>> counts_of_b{std::in_place};
};

TEST_CASE("nothing counts before asleep-until, unless awake-until holds too") {
  api::Route route = BoardRoute("a", {.concurrency_target = 1});
  route.spec.plan.triggers.push_back({.name = "jobs", .source = api::CronTrigger{}});
  BoardBench bench({route});
  const auto is_active = [&bench, &route] {
    bench.board.UpdateSources(route.kind, route.key, bench.now,
                              [](SourceStates& states) { states.triggers[0] = {Sample{3}}; });
    bench.Run();
    return bench.App().active;
  };
  bench.board.PutRoute(route, bench.now, bench.now + 10s, {}, bench.now + 60s);
  CHECK(is_active());
  bench.Run(10s);
  CHECK_FALSE(is_active());
  CHECK(bench.App().complete);
  CHECK(bench.App().idle_since);
  bench.Run(50s);
  CHECK(is_active());
}

TEST_CASE("a trigger holds a workload awake, and its idle time begins when that ends") {
  api::Route route = BoardRoute("a", {.concurrency_target = 1});
  route.spec.plan.triggers.push_back({.name = "jobs", .source = api::CronTrigger{}});
  route.spec.plan.fallback = {.failure_threshold = 0, .replicas = 0};
  BoardBench bench({route});
  const auto read = [&](const SourceState<Sample>& state) {
    bench.board.UpdateSources(route.kind, route.key, bench.now,
                              [&](SourceStates& states) { states.triggers[0] = state; });
    return bench.board.Settle().workloads.size();
  };
  bench.Run();
  CHECK(!bench.App().complete);
  CHECK(!bench.App().has_basis);

  CHECK(read({Sample{3}}) == 1);
  CHECK(bench.App().replicas() == 3);
  CHECK(bench.App().source == "jobs");
  CHECK(!bench.App().idle_since);
  CHECK(bench.Run(100s) + read({Sample{3}}) == 0);
  read({Sample{0}});
  CHECK(!bench.App().recently_active);
  CHECK(bench.App().idle_since == bench.now);
  // The demand stays as it is, and the operator must still hear of the health.
  CHECK(read({Sample{0}, 1}) == 1);
}

TEST_CASE("a route wants its largest value over target, and is active while a request runs") {
  struct Row {
    api::ScalingMetric spec;
    Measurements measured;
    double replicas;
    bool active;
  };
  const api::RateMetric ten{.target = 10};
  const Row row = GENERATE_COPY(values<Row>({
      {{4}, {0, 0, false}, 0, false},
      {{4}, {6, 99, false}, 1.5, true},
      {{4, ten}, {6, 25, true}, 2.5, true},
      {{4, ten}, {12, 25, true}, 3, true},
      {{std::nullopt, ten}, {1, 0, true}, 0, true},
      {{std::nullopt, ten}, {0, 1.0 / 60, false}, 0.0017, true},
      {{std::nullopt, ten}, {0, 0.0004, false}, 0, false},
  }));
  CAPTURE(row.measured.concurrency, row.measured.rate);

  const PlanResult result = RunPlan({}, MetricsOf(row.spec, row.measured), row.measured, {});
  CHECK(result.wanted.total() == Approx(row.replicas));
  CHECK(result.active == row.active);
}

TEST_CASE("a route is active until the time that it is told") {
  const api::Route route = BoardRoute("a", {4});
  BoardBench bench({route});
  bench.board.PutRoute(route, bench.now, bench.now + 2min);
  bench.Run(119s);
  CHECK(bench.App().recently_active);
  CHECK(bench.App().active);
  CHECK(bench.App().wakes);
  CHECK(bench.App().replicas() == 0);

  SECTION("until it ends") {
    bench.board.PutRoute(route, bench.now);
    bench.Run(500ms);
  }
  SECTION("until its time is up") { bench.Run(1s); }
  CHECK_FALSE(bench.App().recently_active);
  CHECK(bench.App().idle_since >= bench.now - 500ms);
}

TEST_CASE("a workload's reference reads back") {
  const WorkloadId id =
      GENERATE(WorkloadId::Of(api::WorkloadKey("ns", {"apps/v1", "Deployment", "a.b"})),
               WorkloadId::Of(api::WorkloadKey("ns", {"v1", "ReplicationController", "web"})),
               WorkloadId::Of(api::WorkloadKey("ns", {"argoproj.io/v1alpha1", "Rollout", "web"})));
  CHECK(WorkloadId::Parse("ns", id.Reference()) == id);
}

TEST_CASE("a workload sums the routes that scale it, and no others") {
  api::Route skipped = BoardRoute("skipped", {1}, "app", RouteKind::kHttpScaledObject);
  skipped.spec.scaled_object_policy = api::ScaledObjectPolicy::kSkip;
  BoardBench bench({BoardRoute("web", {4}), BoardRoute("api", {2}), BoardRoute("alone", {1}, ""),
                    BoardRoute("web", {1}, "beaten", RouteKind::kHttpScaledObject), skipped});
  bench.counts = {{"ns/web", {2}}, {"ns/api", {3}}, {"ns/alone", {9}}, {"ns/skipped", {9}}};
  bench.counts_of_b = {{"ns/web", {4}}};
  bench.Run();

  CHECK(bench.board.workloads().size() == 3);
  for (const char* unscaled : {"alone", "skipped"}) {
    CHECK(bench.board.workloads().at({"ns", "", "", unscaled}).demand.replicas() == 9);
  }
  CHECK(bench.App().replicas() == 3);
  CHECK(bench.App().complete);
  CHECK(bench.board.total().demand().replicas() == 27);
  CHECK(bench.board.FindRoute(RouteKind::kHttpScaledObject, "ns/web")->demand().replicas() == 6);

  bench.board.PutRoute(BoardRoute("api", {1}), bench.now);
  CHECK(bench.board.Settle().workloads == std::vector{BoardWorkload()});
  CHECK(bench.App().replicas() == 4.5);

  bench.board.RemoveRoute(RouteKind::kInterceptorRoute, "ns/web", bench.now);
  CHECK(bench.board.Settle().workloads == std::vector{BoardWorkload(), BoardWorkload("beaten")});
  CHECK(bench.App().replicas() == 3);

  bench.board.RemoveRoute(RouteKind::kInterceptorRoute, "ns/api", bench.now);
  CHECK(bench.board.Settle().workloads == std::vector{BoardWorkload()});
  CHECK_FALSE(bench.board.workloads().contains(BoardWorkload()));
}

TEST_CASE("a wake is reported between ticks, and steady or idle workloads not at all") {
  BoardBench bench({BoardRoute("web", {2}), BoardRoute("other", {2}, "other")});
  bench.Run();
  CHECK(bench.Run(1min) == 0);

  bench.counts = {{"ns/web", {1, 1, 1}}};
  bench.board.Raise(bench.ledger.OnPush("a", bench.counts, bench.now), bench.now);
  const DemandChanges changes = bench.board.Settle();
  CHECK(changes.routes == std::vector<std::string>{"ns/web"});
  CHECK(changes.workloads == std::vector{BoardWorkload()});
  CHECK(bench.App().waiting);
  CHECK(bench.App().replicas() == 0.5);
  CHECK(bench.App().idle_since == std::nullopt);
  CHECK(bench.Run(1s) == 2);  // The arrival is a rate for one tick.
  CHECK(bench.Run(1min) == 0);

  bench.counts = {{"ns/web", {0, 1}}};
  const MonoTime ended = bench.now + 500ms;
  CHECK(bench.Run(20s) == 1);
  CHECK_FALSE(bench.App().active);
  CHECK(bench.App().recently_active);
  CHECK(bench.Run(500ms) == 0);
  CHECK_FALSE(bench.App().recently_active);
  CHECK(bench.App().idle_since == ended);
}

TEST_CASE("a rate keeps a workload active for its window") {
  BoardBench bench({BoardRoute("web", {.rate = api::RateMetric{.target = 2, .window = 30s}})});
  bench.Run(1min);
  bench.counts = {{"ns/web", {0, 120}}};
  bench.Run(29s);
  CHECK(bench.App().replicas() == 2);
  bench.Run(2s);
  CHECK_FALSE(bench.App().active);
}

TEST_CASE("a short request activates a route whose rate is too small to show") {
  BoardBench bench({BoardRoute("web", {.rate = api::RateMetric{.target = 1, .window = 1h}})});
  bench.counts = {{"ns/web", {0, 0, 0, 0, 9}}};
  bench.Run(1h);

  bench.counts = {{"ns/web", {0, 1, 0, 0.001, 0}}};
  SECTION("pushed") {
    bench.board.Raise(bench.ledger.OnPush("a", bench.counts, bench.now), bench.now);
    bench.board.Settle();
  }
  SECTION("polled") { bench.Run(500ms); }
  CHECK(bench.App().active);
  CHECK(bench.App().replicas() == 0);
  bench.Run();
  CHECK_FALSE(bench.App().active);
}

TEST_CASE("a rate does not sink while a silent interceptor's poll is timing out") {
  BoardBench bench({BoardRoute("web", {.rate = api::RateMetric{.target = 1, .window = 5s}})});
  for (int64_t requests = 0; requests < 100; requests += 5) {
    bench.counts_of_b = {{"ns/web", {0, requests}}};
    bench.Run(500ms);
  }
  REQUIRE(bench.App().replicas() == 10);

  for (int tick = 0; tick < 4; ++tick) {
    bench.now += 500ms;
    bench.ledger.OnPoll("a", {bench.now, bench.now});
    bench.board.Tick(bench.now);
  }
  bench.counts_of_b.reset();
  bench.Run(1min);
  CHECK(bench.App().replicas() == 10);
}

TEST_CASE("requests that were counted before the route was known are kept") {
  BoardBench bench({});
  bench.Run();
  bench.counts = {{"ns/web", {0, 8}}};
  bench.Run();
  bench.board.PutRoute(BoardRoute("web", {.rate = api::RateMetric{.target = 1}}), bench.now);
  bench.Run();
  CHECK(bench.App().replicas() == Approx(8.0 / 60).margin(0.001));
}

TEST_CASE("a burst is spread over the window, on a new route and on one that was quiet") {
  const api::Route route = BoardRoute("web", {.rate = api::RateMetric{.target = 1}});
  const bool is_new = GENERATE(true, false);
  BoardBench bench(is_new ? std::vector<api::Route>() : std::vector{route});
  if (!is_new) bench.counts_of_b = bench.counts = {{"ns/web", {0, 0, 0, 0, 600}}};
  bench.Run();
  if (is_new) bench.board.PutRoute(route, bench.now);
  bench.counts = {{"ns/web", {0, 30}}};
  bench.Run();
  CHECK(bench.App().replicas() == 0.5);
}

TEST_CASE("while an interceptor is out of reach, demand can rise but not fall") {
  BoardBench bench({BoardRoute("web", {1}), BoardRoute("idle", {1}, "idle")});
  bench.counts = {{"ns/web", {5, 5}}};
  bench.Run();
  bench.counts_of_b.reset();
  CHECK(bench.Run() == 2);

  for (const int64_t concurrency : {0, 8, 0}) {
    bench.counts = {{"ns/web", {concurrency, 5}}, {"ns/idle", {concurrency, 0}}};
    bench.Run(1min);
    CHECK(bench.App().replicas() == (concurrency == 8 ? 8 : 5));
    CHECK(bench.App().active);
    CHECK_FALSE(bench.App().complete);
  }
  CHECK(bench.board.workloads().at(BoardWorkload("idle")).demand.active);

  bench.counts_of_b.emplace();
  CHECK(bench.Run() == 2);
  CHECK(bench.App().complete);
  CHECK_FALSE(bench.App().recently_active);
}

TEST_CASE("a scaler that has never read every interceptor has no basis") {
  BoardBench bench({BoardRoute("web", {1})});
  bench.counts_of_b.reset();
  bench.Run(1min);
  CHECK_FALSE(bench.App().has_basis);
  CHECK_FALSE(bench.App().complete);
  CHECK_FALSE(bench.board.total().demand().has_basis);
}

TEST_CASE("after a restart, idle time is the shortest that the interceptors vouch for") {
  struct Row {
    queue::Counts of_b;
    Duration idle;
    bool recently_active;
  };
  const Row row = GENERATE(values<Row>({
      {{0, 3, 0, 1, 400}, 100s, false},
      {{0, 3, 0, 1, 5}, 5s, true},
      {{0, 0, 0, 0, 5}, 5s, false},  // A young pod.
      {{0, 3}, 0s, false},           // The Go interceptor.
  }));
  BoardBench bench({BoardRoute("web", {1})});
  bench.counts = {{"ns/web", {0, 9, 0, 1, 100}}};
  bench.counts_of_b = {{"ns/web", row.of_b}};
  bench.Run();
  CHECK(bench.App().idle_since == bench.now - row.idle);
  CHECK(bench.App().recently_active == row.recently_active);
}

TEST_CASE("a workload is idle only since it got its route") {
  BoardBench bench({BoardRoute("web", {1}, "")});
  bench.counts = {{"ns/web", {0, 9, 0, 1, 1000}}};
  bench.counts_of_b = bench.counts;
  bench.Run(1min);

  const MonoTime joined = bench.now;
  bench.board.PutRoute(BoardRoute("web", {1}), joined);
  bench.Run();
  CHECK(bench.App().idle_since == joined);
}

api::Route RouteWithTrigger(const std::string& name, const std::string& workload = "app") {
  api::Route route = BoardRoute(name, {1}, workload);
  route.spec.plan.triggers.push_back({.name = "jobs", .source = api::CronTrigger{}});
  return route;
}

TEST_CASE("routes that keep their workload's size do not add it up") {
  using Kind = api::Fallback::Behavior;
  struct Row {
    std::optional<api::Fallback> fallback;
    int64_t interceptor_failures;
    int32_t replicas, held;
  };
  const Row row = GENERATE(values<Row>({
      {std::nullopt, 0, 5, 0},
      {api::Fallback{0, 2, Kind::kStatic}, 0, 4, 4},
      {api::Fallback{0, 2, Kind::kStatic}, 1, 5, 5},
      {api::Fallback{0, 2, Kind::kCurrentReplicas}, 0, 5, 5},
      {api::Fallback{0, 2, Kind::kCurrentReplicasIfHigher}, 0, 5, 5},
      {api::Fallback{0, 9, Kind::kCurrentReplicasIfLower}, 0, 5, 5},
  }));
  BoardBench bench({BoardRoute("web", {1})});
  for (const char* name : {"one", "two"}) {
    api::Route route = RouteWithTrigger(name);
    route.spec.plan.fallback = row.fallback;
    bench.board.PutRoute(route, bench.now);
    bench.board.UpdateSources(route.kind, route.key, bench.now, [&row](SourceStates& states) {
      states.triggers[0].failures = 1;
      states.interceptor_failures = row.interceptor_failures;
      states.replicas = states.ready = 5;
    });
  }
  bench.Run();
  CHECK(bench.App().replicas() == row.replicas);
  CHECK(bench.App().fallback_replicas() == row.held);
  CHECK(bench.App().LowerBound() == row.held);
}

TEST_CASE("a trigger's activity lasts until an edit ends it, and stays with its workload") {
  const api::Route route = RouteWithTrigger("web");
  BoardBench bench({route});
  bench.Run();
  bench.board.UpdateSources(route.kind, route.key, bench.now,
                            [](SourceStates& states) { states.triggers[0] = {Sample{3}}; });
  bench.Run(1min);
  REQUIRE(bench.App().active);

  const bool moves = GENERATE(false, true);
  bench.board.PutRoute(moves ? RouteWithTrigger("web", "other") : BoardRoute("web", {1}),
                       bench.now);
  const Demand& demand = bench.board.FindRoute(route.key)->demand();
  CHECK_FALSE(demand.active);
  CHECK(demand.idle_since == bench.now);
}

}  // namespace
}  // namespace kedahttp::scaling
