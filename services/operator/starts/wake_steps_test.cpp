#include "operator/starts/wake_steps.h"

#include "kedahttp/testing/catch.h"
#include "operator/model/test_routes.h"

namespace kedahttp::controller {
namespace {

using namespace std::chrono_literals;

/// A wake at midnight, whose pod is scheduled at once, runs after 3 s and is Ready after 15 s.
struct StepsRig {
  std::string Steps() {
    AddSteps(marks, pod, spec, wake);
    return wake.Durations();
  }
  void Edit(std::string_view patch) { Merge(pod, JsonOf(patch)); }

  WallTime asked = ParseTime("2026-01-01T00:00:00Z").value_or(WallTime());
  WakeMarks marks{.scaled = asked + 100ms,
                  .has_address = asked + 3500ms,
                  .usable = asked + 15500ms,
                  .served = asked + 15500ms};
  Json pod = JsonOf(R"({"spec": {"containers": [{"readinessProbe": {"periodSeconds": 10}}]},
      "status": {"conditions": [
        {"type": "PodScheduled", "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"},
        {"type": "Ready", "status": "True", "lastTransitionTime": "2026-01-01T00:00:15Z"}],
      "containerStatuses": [{"state": {"running": {"startedAt": "2026-01-01T00:00:03Z"}}}]}})");
  api::RouteSpec spec;
  status::Wake wake{asked};
};

TEST_CASE_METHOD(StepsRig, "the start includes the probe unless something told when it was up") {
  CHECK(Steps() == "15.5s: scheduling 0.1s, image 3.4s, start 12.0s, network 0.0s");
  CHECK(wake.advice.find("periodSeconds") != std::string::npos);

  SECTION("our own probe") { marks.probed = asked + 6s; }
  SECTION("a nudge") {
    Edit(R"({"metadata": {"annotations": {"http.keda.sh/nudged-at": "2026-01-01T00:00:06Z"}}})");
  }
  CHECK(Steps() == "15.5s: scheduling 0.1s, image 3.4s, start 2.5s, probe 9.5s, network 0.0s");
  CHECK(wake.advice == "set its probes' periodSeconds to 1");
}

TEST_CASE_METHOD(StepsRig, "the advice is for the longest step") {
  struct Row {
    std::string_view patch, advice;
  };
  const Row row = GENERATE(values<Row>({
      {R"({"spec": {"containers": [{}]}})", "app itself"},
      {R"({"spec": {"containers": [{"startupProbe": {"initialDelaySeconds": 11}}]}})",
       "initialDelaySeconds"},
      {R"({"status": {"containerStatuses": [{"restartCount": 1}]}})", "from ending"},
      {R"({"status": {"conditions": [{"type": "PodScheduled", "status": "True",
           "lastTransitionTime": "2026-01-01T00:00:12Z"}]}})",
       "room for its pod"},
      {R"({"spec": {"initContainers": [{}]}, "status": {"containerStatuses":
           [{"state": {"running": {"startedAt": "2026-01-01T00:00:12Z"}}}]}})",
       "init containers"},
      {R"({"status": {"conditions": [{"type": "Ready", "status": "True",
           "lastTransitionTime": "2026-01-01T00:00:04Z"}]}})",
       "EndpointSlices"},
  }));
  Edit(row.patch);
  CHECK(Steps().starts_with("15.5s: "));
  CAPTURE(row.patch, wake.advice);
  CHECK(wake.advice.find(row.advice) != std::string::npos);
}

TEST_CASE_METHOD(StepsRig, "no advice is about a delay that was skipped, or a fault's step") {
  Edit(R"({"spec": {"containers": [{"readinessProbe": {"initialDelaySeconds": 15}}]}})");
  marks.probed = marks.usable;
  Steps();
  CHECK(wake.advice.ends_with("SkipInitialDelay"));
  spec.fast_start = api::FastStart::kSkipInitialDelay;
  Steps();
  CHECK(wake.advice == "make the app itself start faster");
  marks.failed = true;
  Steps();
  CHECK(wake.advice == "avoid the fault that its pods had at first");
}

TEST_CASE_METHOD(StepsRig, "the steps add up without the pod, and with a node's wrong clock") {
  const Duration skew = std::chrono::hours(GENERATE(0, 1, -1));
  if (skew == 0h) pod = Json();
  wake.time += skew;
  for (WallTime* mark : {&marks.scaled, &marks.has_address, &marks.usable, &marks.served}) {
    *mark += skew;
  }
  CHECK(Steps().starts_with("15.5s: "));
}

TEST_CASE_METHOD(StepsRig, "the time before and after its own start is its dependencies'") {
  spec.depends_on.emplace_back().start_first = true;
  wake.time -= 20s;
  marks.served += 2s;
  CHECK(Steps() ==
        "37.5s: scheduling 0.0s, image 3.4s, start 12.0s, network 0.0s, dependencies 22.1s");
  CHECK(wake.advice.starts_with("drop startFirst"));
}

}  // namespace
}  // namespace kedahttp::controller
