#include "operator/probes/probe_plan.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kedahttp/testing/catch.h"

namespace kedahttp::controller {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;

constexpr std::string_view kHttpReadiness = R"("readinessProbe": {"httpGet": {"port": "web"}})";
constexpr std::string_view kExecReadiness = R"("readinessProbe": {"exec": {"command": ["x"]}})";

/// Plays a pod's start in simulated time. Times are in seconds since its container started.
struct ProbePlanRig {
  /// `probes` are members of its one container.
  void Define(std::string_view probes, bool started = true) {
    const auto object = Json::Parse(fmt::format(
        R"({{"spec": {{"containers": [
               {{"name": "app", "ports": [{{"name": "web", "containerPort": 80}}], {}}}]}},
             "status": {{"podIP": "10.0.0.1", "containerStatuses": [
               {{"name": "app", "started": {}, "restartCount": {},
                 "state": {{"running": {{"startedAt": "{}"}}}}}}]}}}})",
        probes, started, restarts, FormatTime(start)));
    REQUIRE(object.ok());
    pod = *object;
    Show();
  }
  void Show() { plan.Observe(StartingPod::Parse(pod, {80}), mode, now); }
  [[nodiscard]] double Elapsed() const { return ToSeconds(now - start); }

  void RunUntil(double end) {
    for (; Elapsed() < end; now += 5ms) {
      if (const auto turn = plan.NextProbe(); turn && turn->at <= now) {
        probed.push_back(turn->probe);
        plan.Record(turn->probe, answer(turn->probe), now);
      }
      if (plan.NextNudge().value_or(WallTime::max()) <= now) {
        nudges.push_back(Elapsed());
        plan.NoteNudge(now);
      }
      if (plan.passed() && !passed_at) passed_at = Elapsed();
    }
  }

  const WallTime start = WallTime() + std::chrono::hours(1000);
  WallTime now = start;
  api::FastStart mode = api::FastStart::kProbe;
  int restarts = 0;
  double listens_at = 3;
  double ready_at = 3;
  std::function<ProbeOutcome(const PodProbe&)> answer = [this](const PodProbe& probe) {
    if (Elapsed() < listens_at || probe.port != 80) return ProbeOutcome::kRefused;
    const bool passes = probe.kind == PodProbe::Kind::kTcp || Elapsed() >= ready_at;
    return passes ? ProbeOutcome::kPassed : ProbeOutcome::kFailed;
  };

  Json pod;
  ProbePlan plan;
  std::vector<PodProbe> probed;
  std::vector<double> nudges;
  std::optional<double> passed_at;
};

TEST_CASE_METHOD(ProbePlanRig, "a pod passes, and is nudged, as soon as its own probe passes") {
  Define(GENERATE(as<std::string_view>(), kHttpReadiness,
                  R"("readinessProbe": {"tcpSocket": {"port": 80}})",
                  R"("readinessProbe": {"grpc": {"port": 80}})"));
  RunUntil(60);
  CHECK(passed_at == Approx(3.025).margin(0.026));
  REQUIRE(nudges.size() == ProbePlan::kMostSureNudges);
  CHECK(nudges[0] == passed_at);
  CHECK(ToSeconds(plan.ends_at().value_or(start) - start) == Approx(18).margin(0.1));
}

TEST_CASE_METHOD(ProbePlanRig, "an open port is not a passed probe") {
  ready_at = 6;
  Define(kHttpReadiness);
  RunUntil(5.99);
  CHECK((nudges.empty() && !passed_at));
  RunUntil(6.3);
  CHECK((nudges.size() == 1 && plan.passed()));
}

TEST_CASE_METHOD(ProbePlanRig,
                 "what only the kubelet can run gets a few nudges, and never passes") {
  Define(GENERATE(as<std::string_view>(), kExecReadiness,
                  R"("readinessProbe": {"httpGet": {"host": "elsewhere", "port": 81}})",
                  R"("readinessProbe": {"tcpSocket": {"port": "no-such-name"}})"));
  RunUntil(600);
  CHECK_FALSE(passed_at);
  REQUIRE(nudges.size() == ProbePlan::kMostBlindNudges);
  CHECK(nudges[0] == Approx(3.025).margin(0.026));
  CHECK(nudges.back() > 20);
  CHECK(std::ranges::all_of(probed, [](const PodProbe& probe) {
    return probe.kind == PodProbe::Kind::kTcp && probe.port == 80;
  }));
}

TEST_CASE_METHOD(ProbePlanRig, "a pod that we cannot reach is only nudged") {
  answer = [](const PodProbe& /*probe*/) { return ProbeOutcome::kUnknown; };
  Define(kHttpReadiness);
  RunUntil(600);
  CHECK_FALSE(passed_at);
  CHECK(nudges.size() == ProbePlan::kMostBlindNudges);
}

TEST_CASE_METHOD(ProbePlanRig, "a TCP probe counts only at a pod that can refuse a connection") {
  listens_at = 0;
  const bool behind_proxy = GENERATE(false, true);
  if (behind_proxy) answer = [](const PodProbe& /*probe*/) { return ProbeOutcome::kPassed; };
  Define(R"("readinessProbe": {"tcpSocket": {"port": 80}})");
  RunUntil(10);
  CHECK(plan.passed() == !behind_proxy);
  CHECK(std::ranges::count(probed, ProbePlan::kClosedPort, &PodProbe::port) == 1);
}

TEST_CASE_METHOD(ProbePlanRig, "a startup probe passes first, and no nudge is spent on it") {
  ready_at = 5;
  Define(
      R"("startupProbe": {"httpGet": {"port": 80}}, "readinessProbe": {"tcpSocket": {"port": 80}})",
      false);
  RunUntil(4.99);
  CHECK(std::ranges::all_of(probed, &PodProbe::is_startup));
  RunUntil(8);
  CHECK(passed_at == Approx(5.1).margin(0.1));
  CHECK(nudges.empty());
  Define(R"("readinessProbe": {"tcpSocket": {"port": 80}})");
  CHECK(plan.passed());
}

TEST_CASE_METHOD(ProbePlanRig, "a pass lasts from the kubelet's `started` to its `ready`") {
  constexpr std::string_view kStartup = R"("startupProbe": {"httpGet": {"port": 80}})";
  Define(kStartup, false);
  RunUntil(4);
  Define(kStartup, true);
  CHECK(plan.passed());
}

TEST_CASE_METHOD(ProbePlanRig, "an exec startup probe leaves the pod to the kubelet") {
  Define(fmt::format(R"("startupProbe": {{"exec": {{}}}}, {})", kHttpReadiness), false);
  RunUntil(10);
  CHECK((probed.empty() && nudges.empty() && !passed_at));
}

TEST_CASE_METHOD(ProbePlanRig, "an initial delay is skipped only on request") {
  mode = GENERATE(api::FastStart::kProbe, api::FastStart::kSkipInitialDelay);
  Define(R"("readinessProbe": {"httpGet": {"port": 80}, "initialDelaySeconds": 15})");
  RunUntil(15.5);
  CHECK(passed_at == Approx(mode == api::FastStart::kProbe ? 15 : 3).margin(0.05));
  CHECK(nudges == std::vector<double>{15});
}

TEST_CASE_METHOD(ProbePlanRig, "the passes of a successThreshold are a period apart") {
  Define(
      R"("readinessProbe": {"httpGet": {"port": 80}, "successThreshold": 3, "periodSeconds": 2})");
  RunUntil(6);
  ready_at = 7;
  RunUntil(20);
  CHECK(passed_at == Approx(11.2).margin(0.2));
  CHECK(nudges.size() == 1);
}

TEST_CASE_METHOD(ProbePlanRig, "fastStart can allow less") {
  mode = GENERATE(api::FastStart::kDisabled, api::FastStart::kNudge);
  Define(kHttpReadiness);
  RunUntil(10);
  CHECK_FALSE(passed_at);
  CHECK(nudges.empty() == (mode == api::FastStart::kDisabled));
  CHECK_FALSE(plan.NextProbe());
}

TEST_CASE_METHOD(ProbePlanRig, "a pass ends with a failed probe, a restart or a deletion") {
  Define(kHttpReadiness);
  RunUntil(4);
  REQUIRE(plan.passed());
  SECTION("a failure, for good") {
    ready_at = 5;
    RunUntil(4.3);
    CHECK_FALSE(plan.passed());
    RunUntil(10);
  }
  SECTION("a restart") {
    ++restarts;
    Define(kHttpReadiness);
  }
  SECTION("a deletion") {
    pod.At("metadata").At("deletionTimestamp") = FormatTime(now);
    Show();
  }
  CHECK_FALSE(plan.passed());
}

TEST_CASE_METHOD(ProbePlanRig, "a readiness gate must be open") {
  Define(kHttpReadiness);
  pod.At("spec").At("readinessGates").Append(Json::Object{{"conditionType", "lb"}});
  Show();
  RunUntil(4);
  CHECK((!passed_at && !nudges.empty()));
  pod.At("status").At("conditions").Append(Json::Object{{"type", "lb"}, {"status", "True"}});
  Show();
  CHECK(plan.passed());
}

TEST_CASE_METHOD(ProbePlanRig, "a sidecar must run and pass too") {
  Define(kHttpReadiness);
  pod.At("spec").At("initContainers") = *Json::Parse(R"([{"name": "once"},
      {"name": "side", "restartPolicy": "Always", "readinessProbe": {"grpc": {"port": 81}}}])");
  Show();
  RunUntil(4);
  CHECK(probed.empty());
  Json status = pod["status"]["containerStatuses"].Items().at(0);
  status.At("name") = "side";
  pod.At("status").At("initContainerStatuses").Append(status);
  Show();
  RunUntil(8);
  CHECK_FALSE(passed_at);
  answer = [](const PodProbe& /*probe*/) { return ProbeOutcome::kPassed; };
  RunUntil(9);
  CHECK(plan.passed());
}

TEST_CASE_METHOD(ProbePlanRig, "some pods are never probed") {
  Define(kHttpReadiness);
  SECTION("one that was ready") {
    pod.At("status")
        .At("conditions")
        .Append(Json::Object{{"type", "Ready"},
                             {"status", "False"},
                             {"lastTransitionTime", FormatTime(start + 5s)}});
  }
  SECTION("one whose address is no pod's") {
    pod.At("status").At("podIP") =
        GENERATE(as<std::string>(), "127.0.0.1", "fe80::1", "a.name", "");
  }
  Show();
  CHECK_FALSE(plan.NextProbe());
}

TEST_CASE_METHOD(ProbePlanRig, "a probe that flaps costs a limited number of writes") {
  answer = [this](const PodProbe& /*probe*/) {
    return probed.size() % 2 == 0 ? ProbeOutcome::kPassed : ProbeOutcome::kFailed;
  };
  Define(kHttpReadiness);
  RunUntil(100);
  CHECK(nudges.size() == ProbePlan::kMostNudges);
}

}  // namespace
}  // namespace kedahttp::controller
