#include "operator/starts/start_judge.h"

#include "kedahttp/testing/catch.h"
#include "operator/model/test_routes.h"
#include "operator/status/fact_finder.h"
#include "operator/status/route_status.h"

namespace kedahttp::controller {
namespace {

using namespace std::chrono_literals;

/// One route, its stored status and an operator, with a startupDeadline of a minute.
struct StartRig {
  explicit StartRig(bool wake_on_deploy) : object(HttpScaledObject("a")) {
    object.At("spec").At("wakeOnDeploy") = wake_on_deploy;
  }

  /// Runs until the status is settled, and returns how many writes that took.
  int Settle() {
    for (int writes = 0; writes < 5; ++writes) {
      const api::RoutePtr route = RouteOf(object);
      judge.Observe(observed, {route}, 1min, now);
      RouteFacts facts{.services_known = false, .scaling = verdict};
      AddStartFacts(judge.FactsFor(*route, now), facts);
      const std::optional<Write> write = ReconcileRoute(*route, facts, {}, now);
      if (!write) return writes;
      Merge(object, write->body);
    }
    FAIL("the status never settles");
    return 0;
  }
  int Pods(int32_t replicas, int32_t ready, bool works) {
    observed.counts = {replicas, ready};
    observed.rollout.works = works;
    return Settle();
  }
  int After(Duration time) {
    now += time;
    return Settle();
  }
  int Restart() {
    judge = {};
    return Settle();
  }
  void RunOutOfTime() {
    After(59s);
    REQUIRE(judge.wants_cause());
    judge.SetCause("no image");
    After(1s);
  }
  /// Every check in that time finds the same. Returns `status.cannotStart`.
  std::string Find(Duration time, const Fault& fault,
                   FaultCheck::Others others = FaultCheck::Others::kNone) {
    for (const WallTime end = now + time; now < end;) {
      if (is_waited_for) judge.Hurry();
      After(1s);
      judge.SetFault({.fault = fault, .others = others}, now);
      Settle();
    }
    return std::string(object["status"]["cannotStart"].StringOr(""));
  }
  [[nodiscard]] bool Wakes() const { return RouteOf(object)->status.awake_until > now; }
  [[nodiscard]] std::string Ready(std::string_view field) const {
    return std::string(object["status"]["conditions"].Items().front()[field].StringOr(""));
  }

  Json object;
  ObservedReplicas observed{ObservedReplicas::State::kFound, {0, 0}, {.template_hash = 1}};
  Verdict verdict;
  StartJudge judge;
  WallTime now{1h};
  bool is_waited_for = true;
};

TEST_CASE("a template is started once, whoever leads") {
  StartRig rig(true);
  CHECK(rig.Settle() == 1);
  CHECK(rig.Wakes());
  rig.After(5s);
  CHECK(rig.Restart() == 0);
  CHECK(rig.Pods(1, 0, false) == 0);
  CHECK(rig.Pods(1, 1, true) == 1);
  CHECK_FALSE(rig.Wakes());
  CHECK(rig.Pods(0, 0, false) + rig.Restart() + rig.After(1h) == 0);
  CHECK_FALSE(rig.judge.next_look());

  rig.observed.rollout = {.template_hash = 2, .paused = true};
  CHECK(rig.Restart() == 0);
  rig.observed.rollout.paused = false;
  CHECK(rig.Restart() == 1);
  CHECK(rig.Wakes());
  CHECK(rig.judge.next_look() == rig.now + 1min);

  // Nothing raised the replicas, so there is nothing to blame the template for.
  CHECK(rig.After(1min) == 1);
  CHECK(rig.object["status"]["deployDeadline"].IsNull());
  CHECK(rig.Ready("status") == "True");
}

TEST_CASE("a template that already runs needs no wake") {
  StartRig rig(true);
  CHECK(rig.Pods(1, 1, true) == 1);
  CHECK(rig.Pods(0, 0, false) == 0);
  CHECK_FALSE(rig.Wakes());
}

TEST_CASE("older pods do not vouch for a deploy") {
  StartRig rig(true);
  rig.Pods(1, 1, false);
  rig.RunOutOfTime();
  CHECK(rig.Ready("message") ==
        "at its last start, Deployment web had no ready pod of its new template within 1m: no "
        "image");
  CHECK_FALSE(rig.Wakes());
  CHECK(rig.After(1h) + rig.Pods(0, 0, false) + rig.Restart() == 0);
}

TEST_CASE("a failed start stays until one works or the template changes") {
  StartRig rig(false);
  rig.Pods(1, 0, false);
  rig.After(59s);
  rig.Pods(0, 0, false);
  rig.verdict = Verdict::Failed(std::string(kStartFailedReason), "the autoscaler's words");
  CHECK(rig.After(1s) == 0);
  rig.judge.SetCause("no image");
  CHECK(rig.Settle() == 1);
  CHECK(rig.Ready("reason") == kStartFailedReason);
  CHECK(rig.Ready("message").ends_with("Deployment web had no ready pod within 1m: no image"));
  CHECK(rig.After(1h) + rig.Restart() + rig.Pods(1, 0, false) == 0);

  SECTION("a start works") { rig.Pods(1, 1, true); }
  SECTION("the template changes") { rig.observed.rollout.template_hash = 2; }
  rig.Pods(0, 0, false);
  CHECK(rig.Ready("status") == "True");
  CHECK(rig.object["status"]["failedStart"].IsNull());
  CHECK_FALSE(rig.Wakes());
}

TEST_CASE("a deploy that startFirst holds at zero fails, unless it is paused") {
  const bool paused = GENERATE(false, true);
  StartRig rig(true);
  rig.object = Dependent("web", "db", R"({"spec": {"wakeOnDeploy": true}})");
  if (paused) rig.object.At("metadata").At("annotations").At("autoscaling.keda.sh/paused") = "true";
  rig.Settle();
  CHECK(rig.After(1min) == 1);
  CHECK(rig.Restart() == 0);
  CHECK(rig.Ready("status") == (paused ? "True" : "False"));
  CHECK(rig.Ready("message").ends_with(R"(startFirst waits for Service "db")") != paused);
  rig.Pods(1, 1, true);
  CHECK(rig.Ready("status") == "True");
}

TEST_CASE("dependents learn why a start failed, until the template changes") {
  StartRig rig(false);
  rig.Pods(1, 0, false);
  rig.RunOutOfTime();
  Verdict verdict;
  rig.judge.AmendForDependents(verdict);
  CHECK(verdict == Verdict::Failed(std::string(kStartFailedReason),
                                   "at its last start, it had no ready pod within 1m: no image"));
  rig.observed.rollout.template_hash = 2;
  rig.Pods(0, 0, false);
  rig.judge.AmendForDependents(verdict);
  CHECK(verdict.ok());
}

TEST_CASE("neither an early sleep nor a later crash is a failed start") {
  StartRig rig(false);
  rig.Pods(1, 0, false);
  SECTION("sleep") { rig.Pods(0, 0, false); }
  SECTION("crash") {
    rig.Pods(1, 1, true);
    rig.Pods(1, 0, false);
  }
  CHECK(rig.After(1h) == 0);
  CHECK_FALSE(rig.judge.wants_cause());
}

TEST_CASE("a fault is told as soon as it is found, in a start or later, until it is mended") {
  StartRig rig(false);
  if (GENERATE(false, true)) rig.Pods(1, 1, true);
  rig.Pods(1, 0, false);
  Duration pause = 3s;
  const auto find = [&](Fault::Kind kind, const char* cause) {
    CHECK_FALSE(rig.judge.wants_check());
    rig.After(pause);
    pause *= 2;
    REQUIRE(rig.judge.wants_check());
    rig.judge.SetFault({{kind, cause}}, rig.now);
    return rig.Settle();
  };
  CHECK(find(Fault::Kind::kNone, "") == 0);
  CHECK(find(Fault::Kind::kCrash, "it crashes") == 1);
  CHECK(rig.Ready("reason") == kPodsFailingReason);
  CHECK(rig.Ready("message") == "Deployment web has no ready pod: it crashes");
  CHECK(find(Fault::Kind::kNone, "") + find(Fault::Kind::kCrash, "other words") == 0);

  SECTION("a pod is ready") { rig.Pods(1, 1, true); }
  SECTION("it sleeps") { rig.Pods(0, 0, false); }
  SECTION("the template changes") { rig.observed.rollout.template_hash = 2; }
  rig.Settle();
  CHECK(rig.Ready("status") == "True");
}

TEST_CASE("a start is given up once a final fault has lasted, and taken up when it passes") {
  StartRig rig(false);
  rig.is_waited_for = GENERATE(false, true);
  rig.Pods(1, 0, false);
  const Fault missing{Fault::Kind::kImage, "no image", true};
  CHECK(rig.Find(20s, missing).empty());
  CHECK(rig.Find(1s, missing) == "bad-image");
  CHECK(rig.Find(15s, {Fault::Kind::kImage, "backs off"}) == "bad-image");

  SECTION("it pulls") { rig.Find(30s, {Fault::Kind::kImage, "backs off", true, 0, true}); }
  SECTION("its container runs") { rig.Find(rig.is_waited_for ? 3s : 30s, {}); }
  SECTION("it sleeps") { rig.Pods(0, 0, false); }
  SECTION("the template changes") { rig.observed.rollout.template_hash = 2; }
  rig.Settle();
  CHECK(rig.object["status"]["cannotStart"].IsNull());
}

TEST_CASE("a fault that may pass, or does, is waited for") {
  StartRig rig(false);
  rig.Pods(1, 0, false);
  const Fault no_secret{Fault::Kind::kContainer, "no Secret", true};
  CHECK(rig.Find(15s, no_secret).empty());
  CHECK(rig.Find(10s, {}).empty());
  CHECK(rig.Find(17s, no_secret).empty());
  CHECK(rig.Find(5min, {Fault::Kind::kImage, "the registry is down"}).empty());
}

TEST_CASE("crashes count only from when the rest of the environment is up") {
  using Others = FaultCheck::Others;
  const auto crashed = [](int64_t restarts) {
    return Fault{Fault::Kind::kCrash, "it crashes", true, restarts};
  };
  StartRig rig(false);
  rig.Pods(1, 0, false);
  CHECK(rig.Find(50s, crashed(2), Others::kStarting).empty());
  CHECK(rig.Ready("status") == "True");
  CHECK(rig.Find(3min, crashed(5), Others::kStarting).empty());
  CHECK(rig.Ready("reason") == kPodsFailingReason);
  CHECK(rig.Find(3min, crashed(5), Others::kSettled).empty());
  CHECK(rig.Find(50s, crashed(6), Others::kSettled) == "crash-loop");
  // Each new run gets its chance.
  CHECK(rig.Find(3s, {.restarts = 7}, Others::kSettled).empty());
  CHECK(rig.Find(3s, crashed(7), Others::kSettled) == "crash-loop");
}

TEST_CASE("the status says why wakeOnDeploy cannot be done") {
  StartRig rig(true);
  rig.observed = {ObservedReplicas::State::kStarting};
  CHECK(rig.Settle() == 0);
  rig.observed = {ObservedReplicas::State::kUnwatched};
  rig.Settle();
  CHECK(rig.Ready("reason") == "MissingPermission");
  rig.object.At("spec").At("scaleTargetRef").At("kind") = "ReplicaSet";
  rig.Settle();
  CHECK(rig.Ready("message").starts_with(R"(wakeOnDeploy cannot be done for kind "ReplicaSet")"));
}

TEST_CASE("the status names an awake-until that is no time") {
  StartRig rig(false);
  rig.object.At("metadata").At("annotations").At("http.keda.sh/awake-until") = "noon";
  rig.Settle();
  CHECK(rig.Ready("reason") == "InvalidScaling");
  CHECK(rig.Ready("message").find("http.keda.sh/awake-until") != std::string::npos);
}

TEST_CASE("a rollout is read from the template's content and the counts") {
  const auto with = [](std::string_view patch) {
    Json workload = JsonOf(R"({"metadata": {"generation": 2},
        "spec": {"replicas": 1, "template": {"spec": {"a": "1", "args": ["x", "y"]}}},
        "status": {"observedGeneration": 2, "replicas": 2, "updatedReplicas": 1,
                   "readyReplicas": 2}})");
    Merge(workload, JsonOf(patch));
    return RolloutOf(workload);
  };
  const uint64_t hash = with("{}").template_hash;
  CHECK(with(R"({"spec": {"replicas": 5}})").template_hash == hash);
  CHECK(with(R"({"spec": {"template": {"spec": {"a": "2"}}}})").template_hash != hash);
  CHECK(with(R"({"spec": {"template": {"spec": {"args": ["y", "x"]}}}})").template_hash != hash);
  CHECK(RolloutOf(JsonOf(R"({"spec": {"template": {"metadata": {"creationTimestamp": null},
      "spec": {"args": ["x", "y"], "a": "1"}}}})"))
            .template_hash == hash);

  CHECK(with("{}").works);
  CHECK_FALSE(with(R"({"metadata": {"generation": 3}})").works);
  CHECK_FALSE(with(R"({"status": {"readyReplicas": 1}})").works);
  CHECK(
      with(R"({"status": {"readyReplicas": 1}, "spec": {"updateStrategy": {"type": "OnDelete"}}})")
          .works);
}

}  // namespace
}  // namespace kedahttp::controller
