#include "scaler/sources/resource_usage.h"

#include <chrono>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "kedahttp/testing/catch.h"

namespace kedahttp::scaler {
namespace {

using Seconds = std::chrono::seconds;

constexpr WallTime kUsageNow = WallTime(Seconds(1'800'000'000));

std::string SecondsAgo(int count) { return FormatTime(kUsageNow - Seconds(count)); }

/// By default an old, ready pod of one container that requests 100 of everything.
struct TestPod {
  /// Null: it has no sample.
  const char* usage = nullptr;
  const char* request = "100";
  const char* phase = "Running";
  const char* state = "running";
  bool deleted = false;
  bool ready = true;
  int age = 1000;
  int readiness_age = 900;
  int sample_age = 0;
};

Json ContainerWith(const char* name, const char* request) {
  Json container = Json::Object{{"name", name}};
  if (request == nullptr) return container;
  container.At("resources").At("requests") = Json::Object{{"cpu", request}, {"memory", request}};
  return container;
}

Json UsageWith(const char* name, const char* usage) {
  return Json::Object{{"name", name}, {"usage", Json::Object{{"cpu", usage}, {"memory", usage}}}};
}

Json PodObject(const std::string& name, const TestPod& facts) {
  Json pod;
  pod.At("metadata") = Json::Object{{"name", name}, {"creationTimestamp", SecondsAgo(facts.age)}};
  if (facts.deleted) pod.At("metadata").At("deletionTimestamp") = SecondsAgo(0);
  pod.At("spec").At("containers").Append(ContainerWith("app", facts.request));
  Json& status = pod.At("status");
  status = Json::Object{{"phase", facts.phase}, {"startTime", SecondsAgo(facts.age)}};
  status.At("conditions")
      .Append(Json::Object{{"type", "Ready"},
                           {"status", facts.ready ? "True" : "False"},
                           {"lastTransitionTime", SecondsAgo(facts.readiness_age)}});
  Json container;
  container.At("state").At(facts.state) = Json::Object();
  status.At("containerStatuses").Append(container);
  return pod;
}

Json SampleObject(const std::string& name, const TestPod& facts) {
  Json sample = Json::Object{{"timestamp", SecondsAgo(facts.sample_age)}, {"window", "15s"}};
  sample.At("metadata").At("name") = name;
  sample.At("containers").Append(UsageWith("app", facts.usage));
  return sample;
}

PodSnapshot SnapshotOf(const std::vector<TestPod>& pods) {
  PodSnapshot snapshot{.replicas = static_cast<int32_t>(pods.size())};
  for (size_t i = 0; i < pods.size(); ++i) {
    const std::string name = "pod-" + std::to_string(i);
    snapshot.pods.At("items").Append(PodObject(name, pods[i]));
    if (pods[i].usage != nullptr) snapshot.metrics.At("items").Append(SampleObject(name, pods[i]));
  }
  return snapshot;
}

/// Its target is 50, and it is active above 10.
api::Trigger UsageTrigger(api::MetricType type, const api::ResourceTrigger& spec = {}) {
  return {.source = spec, .metric_type = type, .target = 50, .activation = 10};
}

api::Trigger CpuPercent() { return UsageTrigger(api::MetricType::kUtilization); }

scaling::Sample Measured(const PodSnapshot& snapshot, const api::Trigger& trigger = CpuPercent()) {
  const absl::StatusOr<scaling::Sample> sample = MeasureUsage(trigger, snapshot, kUsageNow);
  REQUIRE(Message(sample.status()).empty());
  return *sample;
}

std::string Refusal(const PodSnapshot& snapshot, const api::Trigger& trigger = CpuPercent()) {
  return std::string(Message(MeasureUsage(trigger, snapshot, kUsageNow).status()));
}

TEST_CASE("usage gives replicas by the HPA's rules") {
  const TestPod unsampled;
  const TestPod pending = {.phase = "Pending", .state = "waiting"};
  const TestPod just_ready = {.usage = "500", .age = 20, .readiness_age = 10};
  struct Case {
    const char* name;
    std::vector<TestPod> pods;
    double value;
    double replicas;
  };
  const std::vector<Case> cases = {
      {"not rounded", {{"60"}, {"100"}}, 80, 3.2},
      {"whole percents", {{"75.9"}}, 75.9, 1.5},
      {"sums, not a mean of shares", {{"100"}, {"0", "300"}}, 25, 1},
      {"leaving pods",
       {{"20"}, {.usage = "900", .deleted = true}, {"900", nullptr, "Failed"}},
       20,
       0.4},
      {"up: unsampled at zero", {{"200"}, unsampled}, 200, 4},
      {"up: pending at zero", {{"200"}, pending}, 200, 4},
      {"up: warming at zero", {{"200"}, just_ready}, 200, 4},
      {"up: turned around", {{"60"}, pending, pending}, 60, 3},
      {"up: back within tolerance", {{"106"}, unsampled}, 106, 2},
      {"down: unsampled at its request", {{"0"}, {"0"}, {"0"}, unsampled}, 0, 2},
      {"down: turned around", {{"40"}, unsampled}, 40, 2},
      {"down: unready left out", {{"10"}, pending, just_ready}, 10, 0.2},
      {"young and unready",
       {{"10"}, {.usage = "90", .ready = false, .age = 200, .readiness_age = 50}},
       10,
       0.2},
      {"young, sampled since ready",
       {{"10"}, {.usage = "30", .age = 20, .readiness_age = 15}},
       20,
       0.8},
      {"old and never ready",
       {{"10"}, {.usage = "90", .ready = false, .readiness_age = 990}},
       10,
       0.2},
      {"old and once ready", {{"10"}, {.usage = "30", .ready = false}}, 20, 0.8},
  };
  for (const Case& item : cases) {
    INFO(item.name);
    const scaling::Sample sample = Measured(SnapshotOf(item.pods));
    CHECK(std::abs(sample.value - item.value) < 1e-9);
    CHECK(std::abs(sample.replicas.value_or(-1) - item.replicas) < 1e-9);
    CHECK(sample.active == (item.value > 10));
  }
}

TEST_CASE("AverageValue needs no request, and takes unsampled pods at the target") {
  const PodSnapshot snapshot = SnapshotOf({{"25", nullptr}, {nullptr, nullptr}});
  CHECK(Measured(snapshot, UsageTrigger(api::MetricType::kAverageValue)) ==
        scaling::Sample{.value = 25, .replicas = 1.5, .active = true});
  CHECK(Refusal(snapshot) ==
        R"(Utilization needs a cpu request, and container "app" of pod "pod-0" has none)");
  CHECK(Refusal(SnapshotOf({{"25", "0"}})).ends_with("is zero"));
}

TEST_CASE("a rollout's extra pod at the target changes nothing") {
  PodSnapshot snapshot = SnapshotOf({{"50"}, {"50"}, {"50"}});
  snapshot.replicas = 2;
  CHECK(Measured(snapshot).replicas == 2);
}

TEST_CASE("a pod that is warming up can be busy, and moves the count only for memory") {
  const PodSnapshot snapshot = SnapshotOf({{.usage = "200", .age = 20, .readiness_age = 5}});
  CHECK(Measured(snapshot) == scaling::Sample{.value = 200, .replicas = 1, .active = true});
  const api::ResourceTrigger memory = {.resource = api::ResourceTrigger::Resource::kMemory};
  CHECK(Measured(snapshot, UsageTrigger(api::MetricType::kUtilization, memory)).replicas == 4);
}

TEST_CASE("usage without an activation value is never active") {
  api::Trigger trigger = CpuPercent();
  trigger.activation.reset();
  CHECK(Measured(SnapshotOf({{"200"}}), trigger).active == false);
}

TEST_CASE("old samples never wake a workload") {
  const scaling::Sample asleep = {.replicas = 0, .active = false};
  PodSnapshot scaled_down = SnapshotOf({{"200"}});
  scaled_down.replicas = 0;
  CHECK(Measured(scaled_down) == asleep);
  CHECK(Measured(SnapshotOf({{.usage = "200", .deleted = true}})) == asleep);
  CHECK(Measured(SnapshotOf({{.usage = "200", .state = "waiting"}})) == asleep);
  CHECK(Measured(SnapshotOf({{.usage = "200", .phase = "Pending"}})) == asleep);

  PodSnapshot replaced = SnapshotOf({{"0"}});
  replaced.metrics.At("items").Append(SampleObject("gone", {"200"}));
  CHECK(Measured(replaced) == asleep);
}

TEST_CASE("running pods without a sample are not idle") {
  const TestPod namesake = {.usage = "0", .age = 5, .readiness_age = 4, .sample_age = 10};
  for (const TestPod& pod : {TestPod(), namesake, TestPod{"lots"}, TestPod{"-1"}}) {
    CHECK(Refusal(SnapshotOf({pod})) == "no running pod has a cpu sample yet");
  }
}

TEST_CASE("sidecars count, other init containers do not, and one container can be chosen") {
  Json pod = PodObject("pod", {});
  Json sidecar = ContainerWith("mesh", "300");
  sidecar.At("restartPolicy") = "Always";
  pod.At("spec").At("initContainers") = Json::Array{sidecar, ContainerWith("setup", nullptr)};
  Json sample = SampleObject("pod", {"70"});
  sample.At("containers").Append(UsageWith("mesh", "30"));
  const auto measure = [&](const char* container) {
    const PodSnapshot snapshot = {1, Json::Object{{"items", Json::Array{pod}}},
                                  Json::Object{{"items", Json::Array{sample}}}};
    return MeasureUsage(UsageTrigger(api::MetricType::kUtilization, {.container = container}),
                        snapshot, kUsageNow);
  };

  CHECK(measure("").value().value == 25);
  CHECK(measure("app").value().value == 70);
  CHECK(measure("mesh").value().value == 10);
  CHECK(Message(measure("setup").status()) == R"(no running pod has a container "setup")");
  pod.At("spec").At("resources").At("requests").At("cpu") = "1k";
  CHECK(measure("").value().value == 10);
  CHECK(measure("app").value().value == 70);
}

TEST_CASE("kubernetes-workload counts pods that have not ended, or their nodes") {
  Json pods;
  int number = 0;
  for (const auto& [phase, node] :
       {std::pair("Running", "a"), std::pair("Running", "a"), std::pair("Pending", "b"),
        std::pair("Pending", ""), std::pair("Succeeded", "c"), std::pair("Failed", "d")}) {
    Json pod = PodObject(std::to_string(++number), {.phase = phase});
    pod.At("spec").At("nodeName") = node;
    pods.At("items").Append(pod);
  }
  CHECK(CountLivePods({}, pods) == 4);
  CHECK(CountLivePods({.group_by_node = true}, pods) == 2);
}

}  // namespace
}  // namespace kedahttp::scaler
