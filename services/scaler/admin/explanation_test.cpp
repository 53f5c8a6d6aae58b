#include "scaler/admin/explanation.h"

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kedahttp/scaling/workload_policy.h"
#include "kedahttp/testing/catch.h"

namespace kedahttp::scaler {
namespace {

using namespace std::chrono_literals;

api::Route Web(const std::string& name = "web") {
  api::Route route{.ns = "ns", .name = name, .key = "ns/" + name};
  route.spec.scaling_metric.concurrency_target = 1;
  route.spec.autoscaling = api::Autoscaling{.target = {.name = "app"}, .scaledown_seconds = 100};
  return route;
}

api::Route WithJobs(api::Route route) {
  route.spec.plan.triggers.push_back({.name = "jobs", .source = api::CronTrigger{}, .target = 5});
  return route;
}

bool Says(const Json& answer, std::string_view words) {
  UNSCOPED_INFO(answer.Dump());
  return answer["summary"].StringOr("").find(words) != std::string_view::npos;
}

struct ExplainBench {
  explicit ExplainBench(const std::vector<api::Route>& all) {
    for (const api::Route& route : all) {
      routes.Put(std::make_shared<const api::Route>(route));
      board.PutRoute(route, now);
    }
    ledger.SetInterceptors(std::vector<scaling::ListedInterceptor>{{"10.0.0.1"}}, now);
    Run(1s);
  }

  void Run(Duration time) {
    for (const MonoTime end = now + time; now < end;) {
      now += 500ms;
      ledger.OnPoll("10.0.0.1", {now, now, true, {}});
      board.Tick(now);
      board.Settle();
    }
  }
  void Change(const std::function<void(scaling::SourceStates&)>& change,
              const std::string& key = "ns/web") {
    board.UpdateSources(api::RouteKind::kInterceptorRoute, key, now, change);
  }
  void Jobs(double value, const std::string& key = "ns/web") {
    Change([&](auto& states) { states.triggers[0] = {scaling::Sample{value}, 0, now}; }, key);
  }
  [[nodiscard]] Json Ask(std::optional<int32_t> ready = 1) const {
    return Explain(*routes.FindObject(api::RouteKind::kInterceptorRoute, "ns/web"),
                   {routes, board, ledger, ready, now, WallTime() + (now - MonoTime())});
  }

  MonoTime now = MonoTime() + 1000h;
  api::RouteSet routes;
  scaling::TrafficLedger ledger;
  scaling::DemandBoard board{ledger, now};
};

TEST_CASE("it names the workload that needs this one, and the one that this one waits for") {
  api::Route web = Web();
  web.spec.depends_on = {{{.name = "db"}, "db", true}};
  api::Route front = Web("front");
  front.spec.autoscaling = api::Autoscaling{.target = {.name = "front"}, .min_replicas = 1};
  front.spec.depends_on = {{{.name = "app"}}};
  ExplainBench bench({web});
  auto state = api::ServiceState::kEmpty;
  bench.board.SetServiceLookup([&](const std::string&) { return state; });
  bench.board.PutRoute(front, bench.now);
  bench.Run(1s);
  const Json answer = bench.Ask(0);
  CHECK(Says(answer, "waits for its startFirst dependency: Service db has no ready endpoint"));
  CHECK(answer["workload"]["dependencies"].Items().at(0)["demand"]["active"] == Json(true));

  state = api::ServiceState::kReady;
  bench.board.OnAllServicesChange();
  bench.Run(1s);
  CHECK(Says(bench.Ask(), "Deployment app is kept awake: Deployment front needs it."));
  CHECK(bench.Ask()["workload"]["scaledownPeriodSeconds"].AsDouble() == 300);
}

TEST_CASE("a dependency's sleep in mode keda is forecast by its ScaledObject's cooldown") {
  api::Route web = Web();
  web.created = WallTime() + 1000h;
  api::Route front = Web("front");
  front.spec.autoscaling->target.name = "front";
  front.spec.autoscaling->initial_cooldown_seconds = 501;
  front.spec.depends_on = {{{.name = "app"}}};
  // Its dependent's, a level's margin and a poll.
  CHECK(ExplainBench({web, front}).Ask()["sleep"]["keda"]["latest"]["inSeconds"].AsDouble() ==
        500 + 30 + 15);
}

TEST_CASE("in mode builtin a dependent's default period does not beat a written one") {
  const auto [written, seconds] = GENERATE(std::pair(std::optional<int32_t>(), 100),
                                           std::pair(std::optional<int32_t>(200), 200));
  api::Route front = Web("front");
  front.spec.autoscaling =
      api::Autoscaling{.target = {.name = "front"}, .scaledown_seconds = written};
  front.spec.depends_on = {{{.name = "app"}}};
  const ExplainBench bench({Web(), front});
  const Json answer = bench.Ask();
  const double idle = answer["workload"]["demand"]["idleSeconds"].AsDouble().value();
  CHECK(answer["sleep"]["builtin"]["inSeconds"].AsDouble() == seconds - idle);
}

TEST_CASE("a learned period is forecast as it was stored, and an expected visit is named") {
  api::Route web = Web();
  web.spec.autoscaling =
      api::Autoscaling{.target = {.name = "app"}, .learned_idle = api::IdleBounds()};
  web.status.stored.At("idle").At("seconds") = 900;
  const Json sleep = ExplainBench({web}).Ask()["sleep"];
  CHECK(sleep["builtin"]["inSeconds"].AsDouble() == 900);
  CHECK(sleep["keda"]["earliest"]["inSeconds"].AsDouble() == 900);
  CHECK(sleep["keda"]["latest"]["inSeconds"].AsDouble() == 900 + 15);

  web.status.stored.At("keptAwakeBy")
      .Append(Json::Object{{"kind", "expected visit"}, {"name", "before noon"}});
  CHECK(Says(ExplainBench({web}).Ask(), "is kept awake: a visit is expected before noon."));

  web.spec.autoscaling = Web().spec.autoscaling;
  CHECK(Says(ExplainBench({web}).Ask(), "its scaledownPeriod is"));
}

TEST_CASE("an active trigger is named, and its end gives the sleep times") {
  api::Route web = WithJobs(Web());
  web.status.stored = Json::Object{{"state", "Awake"}, {"message", "it has 3 ready pods"}};
  ExplainBench bench({web});
  bench.Jobs(12);
  bench.Run(2s);
  Json answer = bench.Ask(3);
  CHECK(answer["summary"].StringOr("") ==
        "Its state is awake. It has 3 ready pods. "
        "Deployment app is kept awake: trigger jobs is active at 12. Replicas wanted: 2.4, by "
        "jobs; while awake it has 1 to 100; ready: 3.");
  CHECK(answer["triggers"].Items().at(0)["replicas"].AsDouble() == 2.4);
  CHECK(answer["triggers"].Items().at(0)["ageSeconds"].AsDouble() == 2);
  CHECK(answer["sleep"]["builtin"].IsNull());
  CHECK(Says(bench.Ask(0), "Deployment app is wanted awake"));

  bench.Jobs(0);
  bench.Run(30s);
  answer = bench.Ask();
  CHECK(Says(answer, "sleeps in 1m10s in mode builtin, and in 55s to 1m25s in mode keda"));
  CHECK(answer["sleep"]["builtin"]["inSeconds"].AsDouble() == 70);
  CHECK(Says(bench.Ask(0), "has not been asked for in 30s"));
  bench.Run(90s);
  CHECK(Says(bench.Ask(), "should be asleep by now"));
}

TEST_CASE("a route that shares the workload brings its activity, bounds and period") {
  api::Route other = WithJobs(Web("other"));
  other.spec.autoscaling->scaledown_seconds = 200;
  other.spec.autoscaling->max_replicas = 150;
  ExplainBench bench({Web(), other});
  bench.Jobs(10, "ns/other");
  const Json answer = bench.Ask();
  CHECK(Says(answer, "on route ns/other, trigger jobs is active at 10"));
  CHECK(answer["demand"]["replicas"].AsDouble() == 0);
  CHECK(answer["workload"]["demand"]["replicas"].AsDouble() == 2);
  CHECK(answer["workload"]["max"].AsInt() == 150);
  bench.Jobs(0, "ns/other");
  CHECK(bench.Ask()["sleep"]["builtin"]["inSeconds"].AsDouble() == 200);
}

TEST_CASE("a failing trigger is plain, with and without a fallback") {
  const auto fail = [](auto& states) {
    states.triggers[0] = {.failures = 2, .failure = "no luck"};
  };
  api::Route route = WithJobs(Web());
  ExplainBench bare({route});
  CHECK(Says(bare.Ask(), "trigger jobs has no reading yet"));
  bare.Change(fail);
  CHECK(Says(bare.Ask(), "nothing scales down while a reading is missing"));
  CHECK(Says(bare.Ask(0), "trigger jobs fails (2 in a row, no fallback covers it): no luck"));

  route.spec.plan.fallback = {.failure_threshold = 1, .replicas = 4};
  ExplainBench covered({route});
  covered.Change(fail);
  CHECK(Says(covered.Ask(), "the fallback holds it at 4"));
  CHECK(covered.Ask()["triggers"].Items().at(0)["fellBack"].AsBool() == true);
}

TEST_CASE("a formula shows its inputs, but no name that only a calculator knows") {
  api::Route route = WithJobs(Web());
  const auto formula = formula::Formula::Compile("jobs + peak", {"jobs", "peak"});
  route.spec.plan.modifiers = {
      .calculators = {{.name = "model"}}, .formula = *formula, .target = 2};
  ExplainBench bench({route});
  bench.Jobs(3);
  const auto give = [&](const std::vector<scaling::NamedValue>& output) {
    bench.Change([&](auto& states) { states.calculators[0].reading = output; });
    CHECK(bench.Ask().Dump().find("secret") == std::string::npos);
    return bench.Ask();
  };
  const Json answer = give({{"secret", 1}, {"peak", 7}});
  CHECK(answer["formula"]["inputs"].Dump() ==
        Json(Json::Object{
                 {"concurrency", 0.0}, {"rate", 0.0}, {"jobs", 3.0}, {"peak", 7.0}, {"model", 1.0}})
            .Dump());
  CHECK(answer["formula"]["replicas"].AsDouble() == 5);
  CHECK(Says(answer, "the formula gives 10"));
  CHECK(Says(give({{"secret", 1}}), "unknown name \"peak\""));
}

TEST_CASE("an interceptor out of reach is named, and no sleep is promised") {
  ExplainBench bench({Web()});
  bench.ledger.OnFailure("10.0.0.1", bench.now);
  bench.board.Tick(bench.now);
  CHECK(Says(bench.Ask(), "interceptors are out of reach: 10.0.0.1"));
  CHECK(bench.Ask()["sleep"]["builtin"].IsNull());
}

TEST_CASE("the state and history are the stored ones, whatever the scaler sees") {
  api::Route route = Web();
  CHECK(ExplainBench({route}).Ask()["state"].StringOr("") == "unknown");
  CHECK(Says(ExplainBench({route}).Ask(), "The operator has not said why"));

  const std::string time = FormatTime(WallTime() + 999h);
  route.status.stored =
      Json::Object{{"state", "Broken"},
                   {"reason", "PortNotFound"},
                   {"lastUsed", time},
                   {"lastWake", Json::Object{{"time", time}, {"request", "secret"}}}};
  const Json answer = ExplainBench({route}).Ask(3);
  CHECK(answer["state"].StringOr("") == "broken");
  CHECK(answer["reason"].StringOr("") == "PortNotFound");
  CHECK(answer["lastUsed"].StringOr("") == time);
  CHECK(answer.Dump().find("secret") == std::string::npos);
}

TEST_CASE("what a route orders shows in the summary") {
  api::Route route = Web();
  const auto ask = [&route] { return ExplainBench({route}).Ask(); };
  SECTION("a minimum") {
    route.spec.autoscaling->min_replicas = 2;
    CHECK(Says(ask(), "kept awake: replicas.min is 2"));
  }
  SECTION("an initial cooldown") {
    route.created = WallTime() + 1000h;
    route.spec.autoscaling->initial_cooldown_seconds = 501;
    CHECK(ask()["sleep"]["builtin"]["inSeconds"].AsDouble() == 500);
    CHECK(ask()["sleep"]["keda"]["latest"]["inSeconds"].AsDouble() == 515);
  }
  SECTION("a pause") {
    route.annotations[scaling::kPausedReplicasAnnotation] = "2";
    CHECK(Says(ask(), "is paused, and follows no request"));
    CHECK(Says(ask(), "paused-replicas=2"));
  }
  SECTION("no workload") {
    route.spec.autoscaling.reset();
    CHECK(Says(ask(), "A ScaledObject of your own would see it as inactive"));
  }
  SECTION("a bad spec") {
    route.problem = Invalid("a header is \"secret\"");
    CHECK(Says(ask(), "neither routed nor scaled"));
    CHECK(ask().Dump().find("secret") == std::string::npos);
  }
}

}  // namespace
}  // namespace kedahttp::scaler
