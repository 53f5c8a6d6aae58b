// With a stand-in API server, for faults and for counting requests. e2e has the real one.
#include "scaler/sources/cluster_sources.h"

#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kedahttp/kube/test_rig.h"

namespace kedahttp::scaler {
namespace {

Json ApiAnswer(std::string_view text) { return Json::Parse(text).value(); }

struct ClusterRig : kube::StandInRig {
  explicit ClusterRig(const SourceOptions& options = {}) : sources(NewClient(), options) {
    route.ns = "shop";
    route.spec.autoscaling.emplace().target.name = "cart";
  }

  std::unique_ptr<Source> Usage(api::ResourceTrigger::Resource resource = {},
                                Duration timeout = std::chrono::minutes(1)) {
    return sources.Make(route,
                        {.source = api::ResourceTrigger{.resource = resource}, .timeout = timeout});
  }
  void AnswerDiscovery() {
    Next().Answer(200, ApiAnswer(R"({"resources": [{"name": "deployments/scale"},
        {"name": "deployments", "kind": "Deployment", "namespaced": true}]})"));
  }
  /// Returns the request for metrics.
  Asked AnswerUpToMetrics() {
    AnswerDiscovery();
    Next().Answer(200, ApiAnswer(R"({"spec": {"replicas": 1}, "status": {"selector": "a=b&c"}})"));
    const Asked pods = Next();
    CHECK(pods.Parameter("labelSelector") == "a=b&c");
    CHECK(pods.Parameter("resourceVersion") == "0");
    pods.Answer(200, ApiAnswer(R"({"items": [{"spec": {"containers": [{}]}, "status":
        {"phase": "Running", "containerStatuses": [{"state": {"running": {}}}]}}]})"));
    return Next();
  }

  ClusterSources sources;
  api::Route route;
  kube::Awaited<scaling::Sample> sample{loop};
};

TEST_CASE("cpu and memory share a read, which outlives the source that began it") {
  ClusterRig rig;
  auto first = rig.Usage();
  const auto cpu = rig.Usage();
  const auto memory = rig.Usage(api::ResourceTrigger::Resource::kMemory);
  kube::Awaited<scaling::Sample> bytes(rig.loop);
  first->Read([](const auto& /*sample*/) { FAIL("a destroyed source answered"); });
  cpu->Read(rig.sample.Callback());
  memory->Read(bytes.Callback());
  first.reset();

  rig.AnswerUpToMetrics().Answer(200, ApiAnswer(R"({"items": [{"timestamp": "2030-01-01T00:00:00Z",
      "containers": [{"usage": {"cpu": "250000000n", "memory": "2Ki"}}]}]})"));

  CHECK(rig.sample.Wait().value().value == Approx(0.25));
  CHECK(bytes.Wait().value().value == 2048);
  CHECK(rig.asked.empty());
}

TEST_CASE("a missing metrics API or right is named") {
  const auto [status, words] =
      GENERATE(std::pair(404, "metrics-server"), std::pair(503, "metrics-server"),
               std::pair(403, "list pods.metrics.k8s.io in namespace \"shop\"; deploy/components"));
  ClusterRig rig;
  const auto cpu = rig.Usage();
  cpu->Read(rig.sample.Callback());
  rig.AnswerUpToMetrics().Answer(status);
  CHECK(kube::Mentions(rig.sample.Wait().status(), words));
}

TEST_CASE("a read of the cluster ends within its timeout") {
  ClusterRig rig;
  const auto cpu = rig.Usage({}, std::chrono::milliseconds(20));
  cpu->Read(rig.sample.Callback());
  CHECK(kube::Mentions(rig.sample.Wait().status(), "no answer from the discovery"));
}

TEST_CASE("a /scale without a selector is an error, unless it is at zero") {
  ClusterRig rig;
  const auto cpu = rig.Usage();
  cpu->Read(rig.sample.Callback());
  rig.AnswerDiscovery();
  rig.Next().Answer(200, ApiAnswer(R"({"spec": {"replicas": 1}})"));
  CHECK(kube::Mentions(rig.sample.Wait().status(), "has no selector"));

  cpu->Read(rig.sample.Callback());
  rig.Next().Answer(200, ApiAnswer(R"({"spec": {}})"));
  CHECK(rig.sample.Wait().value() == scaling::Sample{.replicas = 0, .active = false});
}

TEST_CASE("the scale reader gives the replicas that are asked for") {
  ClusterRig rig;
  const auto scale = rig.sources.MakeScaleReader(rig.route);
  scale->Read(rig.sample.Callback());
  rig.AnswerDiscovery();
  const ClusterRig::Asked asked = rig.Next();
  CHECK(asked.request.path == "/apis/apps/v1/namespaces/shop/deployments/cart/scale");
  asked.Answer(200, ApiAnswer(R"({"spec": {"replicas": 7}, "status": {"replicas": 2}})"));
  CHECK(rig.sample.Wait().value().value == 7);
}

TEST_CASE("a read whose turn is too far away fails, and names the setting") {
  ClusterRig rig({.reads = {.qps = 1, .burst = 1}});
  std::vector<std::unique_ptr<Source>> queue;
  for (int i = 0; i < 30; ++i) {
    rig.route.spec.autoscaling->target.name = std::to_string(i);
    queue.push_back(rig.Usage());
    queue.back()->Read(rig.sample.Callback());
  }
  CHECK(kube::Mentions(rig.sample.Wait().status(), "KEDA_HTTP_TRIGGER_KUBE_QPS"));
}

}  // namespace
}  // namespace kedahttp::scaler
