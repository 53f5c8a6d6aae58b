#include "kedahttp/scaling/dependencies.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kedahttp/scaling/demand_board.h"
#include "kedahttp/scaling/workload_policy.h"
#include "kedahttp/testing/catch.h"

namespace kedahttp::scaling {
namespace {

using namespace std::chrono_literals;
using Names = std::vector<std::string>;

api::Dependency Beside(const std::string& name) { return {.target = {.name = name}}; }
api::Dependency First(const std::string& name) { return {{.name = name}, name, true}; }

/// The route, its workload and its Service have one name.
api::Route Part(const std::string& name, const std::vector<api::Dependency>& needs = {}) {
  api::Route route{.ns = "ns", .name = name, .key = "ns/" + name};
  route.spec.target.service = name;
  route.spec.scaling_metric.concurrency_target = 1;
  route.spec.autoscaling = api::Autoscaling{.target = {.name = name}, .scaledown_seconds = 300};
  route.spec.depends_on = needs;
  return route;
}

/// Two interceptors, of which "a" has the `counts`. A Service is empty until it is `Set`.
struct Environment {
  explicit Environment(const std::vector<api::Route>& routes) {
    board.SetServiceLookup([this](const std::string& key) { return services[key]; });
    for (const api::Route& route : routes) board.PutRoute(route, now);
    ledger.SetInterceptors(std::vector<ListedInterceptor>{{"a"}, {"b"}}, now);
    Run(1s);
  }

  /// The workloads that are reported.
  Names Settle() {
    Names names;
    for (const WorkloadId& id : board.Settle().workloads) names.push_back(id.name);
    return names;
  }
  size_t Run(Duration time = 1s) {
    size_t reports = 0;
    for (const MonoTime end = now + time; now < end;) {
      now += 500ms;
      Poll poll{now, now};
      for (const auto& [key, of_route] : counts) poll.routes.push_back(of_route);
      ledger.OnPoll("a", poll);
      b_answers ? ledger.OnPoll("b", {now, now}) : ledger.OnFailure("b", now);
      board.Tick(now);
      reports += Settle().size();
    }
    return reports;
  }
  Names Push(const std::string& interceptor, const queue::RouteCounts& line) {
    board.Raise(ledger.OnPush(interceptor, {&line, 1}, now), now);
    return Settle();
  }
  Names Request(const std::string& name) {
    const int64_t count = counts[name].counts.request_count + 1;
    counts[name] = {"ns/" + name, {1, count, 1}, queue::Waker{WallTime(10s), "GET", "/" + name}};
    return Push("a", counts[name]);
  }
  void EndRequest(const std::string& name) {
    counts[name].counts.concurrency = counts[name].counts.waiting = 0;
    Run(1s);
  }
  Names Set(const std::string& service, ServiceState state) {
    services["ns/" + service] = state;
    board.OnServiceChange("ns/" + service);
    return Settle();
  }
  const Demand& operator[](const std::string& name) const {
    return board.workloads().at({"ns", "apps", "Deployment", name}).demand;
  }

  MonoTime now = MonoTime() + 1000h;
  TrafficLedger ledger;
  DemandBoard board{ledger, now};
  std::map<std::string, queue::RouteCounts> counts;
  std::map<std::string, ServiceState> services;
  bool b_answers = true;
};

TEST_CASE("one request wakes all that its workload needs, in one report") {
  Environment env({Part("web", {Beside("api")}), Part("api", {Beside("db")}), Part("other")});
  CHECK(env["db"].complete);
  CHECK_FALSE(env["db"].recently_active);

  CHECK(env.Request("web") == Names{"api", "db", "web"});
  for (const char* name : {"api", "db"}) {
    CHECK(env[name].wakes);
    CHECK(env[name].waiting);
    CHECK(env[name].replicas() == 0);
    CHECK(env[name].needed_by == "Deployment web");
    CHECK(env[name].woken_by->path == "/web");
  }
  CHECK(env["web"].replicas() == 1);
  CHECK(env.Run(1s) == 2);  // The arrival is a rate for one tick, of web alone.
  CHECK(env.Run(10s) == 0);

  env.EndRequest("web");
  CHECK_FALSE(env["db"].active);
  CHECK(env["db"].recently_active);
  CHECK(env["db"].idle_since == env["web"].idle_since);
  CHECK(env["db"].needed_by.empty());
  CHECK_FALSE(env["db"].woken_by);
  CHECK(env.Run(60s) == 0);
  CHECK_FALSE(env["db"].recently_active);
  CHECK(env.services.empty());

  CHECK(env.Request("api") == Names{"api", "db"});
}

TEST_CASE("a shared dependency is idle after the last dependent, and goes with it") {
  Environment env({Part("one", {Beside("db")}), Part("two", {Beside("db")})});
  env.Request("one");
  env.Request("two");
  env.EndRequest("one");
  CHECK(env["db"].active);
  CHECK(env["db"].needed_by == "Deployment two");

  env.board.RemoveRoute(api::RouteKind::kInterceptorRoute, "ns/two", env.now += 1min);
  CHECK(env.Settle() == Names{"db", "two"});
  CHECK(env["db"].idle_since == env.now);

  env.board.PutRoute(Part("one"), env.now);
  CHECK(env.Settle() == Names{"db", "one"});
  CHECK(env.board.workloads().size() == 1);
}

TEST_CASE("a dependency is incomplete while a dependent is") {
  Environment env({Part("web", {Beside("db")})});
  env.b_answers = false;
  env.Run();
  CHECK_FALSE(env["db"].complete);
  env.b_answers = true;
  env.Run();
  CHECK(env["db"].complete);
}

TEST_CASE("only the needs of the route in effect count") {
  api::Route beaten = Part("web", {Beside("old")});
  beaten.kind = api::RouteKind::kHttpScaledObject;
  Environment env({Part("web", {Beside("db")}), beaten});
  CHECK(env.Request("web") == Names{"db", "web"});
  env.board.RemoveRoute(api::RouteKind::kInterceptorRoute, "ns/web", env.now);
  env.Settle();
  CHECK(env["old"].active);
  CHECK(env.board.workloads().size() == 2);
}

TEST_CASE("a dependency stays up for a dependent that runs without requests") {
  api::Route web = Part("web", {Beside("db")});
  Environment env({web});
  std::optional<MonoTime> awake_until;
  bool stays_up = true;
  SECTION("minimum") { web.spec.autoscaling->min_replicas = 1; }
  SECTION("awake-until") { awake_until = env.now + 1h; }
  SECTION("forced") { web.annotations[kForceActivationAnnotation] = "true"; }
  SECTION("paused at a count") { web.annotations[kPausedReplicasAnnotation] = "2"; }
  SECTION("paused at zero") {
    web.spec.autoscaling->min_replicas = 1;
    web.annotations[kPausedReplicasAnnotation] = "0";
    stays_up = false;
  }
  SECTION("paused as it is") {
    web.annotations[GENERATE("autoscaling.keda.sh/paused", "autoscaling.keda.sh/paused-scale-in")] =
        "true";
    stays_up = GENERATE(true, false);
    env.Set("web", stays_up ? ServiceState::kReady : ServiceState::kEmpty);
  }
  env.board.PutRoute(web, env.now, awake_until);
  env.Run(10min);
  CHECK(env["db"].wakes == stays_up);
  CHECK(env["db"].recently_active == stays_up);

  env.board.PutRoute(Part("web", {Beside("db")}), env.now);
  env.Settle();
  CHECK_FALSE(env["db"].active);
  CHECK((env["db"].idle_since == env.now) == stays_up);
}

TEST_CASE("nothing wakes for a dependent that is kept at zero") {
  api::Route web = Part("web", {First("db"), Beside("worker")});
  SECTION("paused at zero") { web.annotations[kPausedReplicasAnnotation] = "0"; }
  SECTION("paused as it is") {
    web.annotations[GENERATE("autoscaling.keda.sh/paused",
                             "autoscaling.keda.sh/paused-scale-out")] = "true";
  }
  SECTION("by its maximum") {
    web.spec.autoscaling->max_replicas = 0;
    web.annotations[kForceActivationAnnotation] = "true";
  }
  Environment env({web});
  env.Request("web");
  env.b_answers = false;
  env.Run();
  for (const char* name : {"db", "worker"}) {
    CHECK_FALSE(env[name].recently_active);
    CHECK(env[name].complete);
  }

  env.board.PutRoute(Part("web", {First("db"), Beside("worker")}), env.now);
  env.Settle();
  CHECK(env["db"].wakes);
}

TEST_CASE("a workload starts once its startFirst dependency is ready") {
  Environment env({Part("web", {Beside("api")}), Part("api", {First("db")})});
  const std::string asked = GENERATE("web", "api");
  env.Request(asked);
  env.Set("db", ServiceState::kStarting);
  env.Run(30s);
  CHECK(env["web"].waiting == (asked == "web"));
  CHECK(env["db"].waiting);
  CHECK(env["api"] == Demand{.complete = true, .has_basis = true, .waits_for = "db"});

  CHECK(env.Set("db", ServiceState::kReady) == Names{"api"});
  CHECK(env["api"].waiting);
  CHECK(env["api"].woken_by->path == "/" + asked);

  // It has no endpoint yet, and still its start is not taken back.
  env.Set("db", ServiceState::kStarting);
  CHECK(env["api"].waiting);

  env.EndRequest(asked);
  env.Run(30s);
  env.Request(asked);
  CHECK_FALSE(env["api"].active);
}

TEST_CASE("startFirst holds back neither a running workload nor one whose Services are unknown") {
  Environment env({Part("web", {First("db")})});
  SECTION("running") { env.Set("web", GENERATE(ServiceState::kReady, ServiceState::kStarting)); }
  SECTION("unknown") { env.Set(GENERATE("web", "db"), ServiceState::kUnknown); }
  env.Request("web");
  CHECK(env["web"].waiting);
  CHECK(env["web"].replicas() == 1);
}

TEST_CASE("nothing starts out of order or stops while the endpoints are being listed") {
  Environment env({Part("web", {First("db")})});
  env.services = {{"ns/web", ServiceState::kPending}, {"ns/db", ServiceState::kPending}};
  env.board.OnAllServicesChange();
  env.Request("web");
  CHECK_FALSE(env["web"].active);
  CHECK_FALSE(env["web"].complete);
  CHECK_FALSE(env["web"].has_basis);
  CHECK(env["db"].waiting);
  CHECK_FALSE(env["db"].complete);
}

TEST_CASE("a wake that was held back outlives its request, until the startup deadline") {
  Environment env({Part("web", {First("db")})});
  env.Request("web");
  env.EndRequest("web");
  env.Run(9min);
  CHECK(env["db"].active);
  CHECK(env["web"].waits_for == "db");

  SECTION("ready in time") {
    env.Set("db", ServiceState::kReady);
    CHECK(env["web"].wakes);
    CHECK(env["web"].woken_by->path == "/web");
    env.Set("web", ServiceState::kStarting);
    CHECK_FALSE(env["web"].active);
    CHECK(env["web"].idle_since == env.now);
  }
  SECTION("too late") {
    env.Run(1min);
    CHECK_FALSE(env["db"].active);
    env.Set("db", ServiceState::kReady);
    CHECK_FALSE(env["web"].recently_active);
  }
}

TEST_CASE("a startFirst dependency and its needs stop last, with no second period") {
  Environment env({Part("web", {First("db"), Beside("mail")}), Part("db", {Beside("disk")})});
  env.Set("web", ServiceState::kReady);
  env.Request("web");
  env.EndRequest("web");
  env.Run(RouteMeter::kStaysActive + Dependencies::kKedaStopLag - 2s);
  CHECK_FALSE(env["mail"].recently_active);
  CHECK(env["db"].recently_active);

  // KEDA's cooldown runs while the dependent is still up.
  env.Run(4s);
  CHECK_FALSE(env["db"].recently_active);
  env.Run(4min);
  env.Set("web", ServiceState::kTerminating);
  for (const char* name : {"db", "disk"}) {
    CHECK(env[name].active);
    CHECK_FALSE(env[name].wakes);
    CHECK_FALSE(env[name].recently_active);
  }
  SECTION("the dependent stops in time") {}
  SECTION("it would outlast that cooldown") {
    env.Run(40s);
    CHECK(env["db"].recently_active);
  }

  CHECK(env["web"].last_request);
  CHECK(env.Set("web", ServiceState::kEmpty) == Names{"db", "disk", "web"});
  CHECK_FALSE(env["web"].last_request);  // It would start it before its database.
  CHECK_FALSE(env["db"].active);
  CHECK_FALSE(env["db"].recently_active);
  CHECK(env["db"].idle_since == env["web"].idle_since);
}

TEST_CASE("workloads on a cycle wake together, and do not keep each other up") {
  const api::Dependency back = GENERATE(Beside("a"), First("a"));
  Environment env({Part("a", {First("b")}), Part("b", {back})});
  env.Request("a");
  CHECK(env["b"].waiting);
  env.Set("b", ServiceState::kReady);
  CHECK(env["a"].waiting);
  env.Set("a", ServiceState::kReady);
  env.EndRequest("a");
  CHECK_FALSE(env["a"].active);
  env.Set("a", ServiceState::kEmpty);
  CHECK_FALSE(env["b"].active);
}

/// The lead needs all others, of which "0" starts first, and each of them needs the lead.
std::vector<api::Route> Star(int size) {
  std::vector<api::Route> routes = {Part("lead")};
  for (int i = 0; i + 1 < size; ++i) {
    const std::string name = std::to_string(i);
    routes.front().spec.depends_on.push_back(i == 0 ? First(name) : Beside(name));
    routes.push_back(Part(name, {Beside("lead")}));
  }
  return routes;
}

TEST_CASE("a star of 200 workloads wakes from any of them, and goes idle as one") {
  Environment env(Star(200));
  const auto count = [&env](const auto& holds) {
    return std::ranges::count_if(env.board.workloads(),
                                 [&](const auto& item) { return holds(item.second.demand); });
  };
  const auto is_awake = [](const Demand& demand) {
    return demand.active || demand.recently_active;
  };
  for (const std::string asked : {"lead", "117"}) {
    REQUIRE(count(is_awake) == 0);
    CHECK(env.Request(asked).size() == 200);
    CHECK(env["lead"].waits_for == "0");
    env.Set("0", ServiceState::kReady);
    env.Set("lead", ServiceState::kReady);
    CHECK(count([](const Demand& demand) { return demand.wakes && demand.waiting; }) == 200);
    CHECK(env["42"].needed_by == "Deployment " + asked);
    CHECK(env[asked].needed_by.empty());
    CHECK(env.Run(1s) == 2);
    CHECK(env.Run(10s) == 0);

    env.EndRequest(asked);
    const std::optional<MonoTime> idle_since = env[asked].idle_since;
    REQUIRE(idle_since);
    CHECK(count([&](const Demand& demand) { return demand.idle_since == idle_since; }) == 200);
    env.Run(2min);
    CHECK(count([](const Demand& demand) { return demand.active; }) == 1);
    CHECK(env["0"].needed_by == "Deployment lead");
    env.Set("lead", ServiceState::kEmpty);
    env.Set("0", ServiceState::kEmpty);
    CHECK(env.Run(1min) == 0);
  }

  env.board.PutRoute(Part("lead"), env.now);
  env.Settle();
  CHECK(env.Request("117") == Names{"117", "lead"});
}

TEST_CASE("a minimum on a cycle keeps the others up, and never its own workload") {
  std::vector<api::Route> routes = Star(4);
  routes[2].spec.autoscaling->min_replicas = 1;
  Environment env(routes);
  CHECK(env["2"].wakes);
  env.Set("0", ServiceState::kReady);
  env.Set("lead", ServiceState::kReady);
  CHECK(env["lead"].needed_by == "Deployment 1");
  CHECK_FALSE(env["1"].active);
}

TEST_CASE("the waking request is the earliest of this wake, as valid and bounded text") {
  Environment env({Part("web")});
  env.Request("web");
  env.EndRequest("web");
  // "a" still names the request of the wake before.
  const queue::Waker later{WallTime(20s), "GET", "/\xff", std::string(300, '\xff')};
  env.Push("b", {"ns/web", {1, 1, 1}, later});
  CHECK(env["web"].woken_by->path == "/\ufffd");
  CHECK(env["web"].woken_by->user_agent.size() == 198);

  env.Push("a", {"ns/web", {1, 2, 1}, queue::Waker{WallTime(19s), "PUT"}});
  CHECK(env["web"].woken_by->method == "PUT");
}

}  // namespace
}  // namespace kedahttp::scaling
