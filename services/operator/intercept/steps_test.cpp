#include "operator/intercept/steps.h"

#include "operator/intercept/layout.h"
#include "operator/intercept/test_service.h"

namespace kedahttp::controller {
namespace {

using Happened = TestService::Lines;
using WaySet = std::set<std::string>;
using InterceptPhase = InterceptPlan::Phase;

constexpr std::string_view kInnerRoute = R"({"interceptWhile": "NotReady"})";
constexpr std::string_view kWithoutKey =
    R"({"spec": {"selector": {"http.keda.sh/intercepted": null}}})";

TEST_CASE("an entry is taken over in order, and let go as it was") {
  TestService web;
  const auto before = web.objects;
  CHECK(web.Run() ==
        Happened{"reserve", "create twin", "listen", "create slice", "add key", "disown"});
  CHECK(web.Ways() == WaySet{"http>10.0.0.1:20000"});
  CHECK(web.objects["web"]["metadata"]["managedFields"] == JsonOf(R"([
      {"manager": "helm", "operation": "Apply", "fieldsV1": {
          "f:metadata": {"f:annotations": {"f:http.keda.sh/selector-owner": {}}},
          "f:spec": {"f:ports": {}}}}])"));
  CHECK_FALSE(web.plan.may_sleep);
  CHECK(web.Run(2).empty());
  CHECK(web.plan.may_sleep);
  CHECK_FALSE(web.plan.recheck_at);
  CHECK_FALSE(web.plan.awaits_listeners);

  web.has_pod = false;
  web.route = nullptr;
  CHECK(web.Run(60).empty());
  web.has_pod = web.controller_lags = true;
  CHECK(web.Run(60) == Happened{"remove key", "disown"});
  web.controller_lags = false;
  CHECK(web.Run(1).empty());
  CHECK(web.Run(1) == Happened{"delete slice", "delete twin"});
  CHECK(web.objects == before);
  CHECK(web.plan.phase == InterceptPhase::kUntouched);
}

TEST_CASE("letting go waits only for pods that can come, and not for ever") {
  TestService web;
  web.Run();
  web.has_pod = false;
  web.route = nullptr;
  int seconds = 2;
  SECTION("it had none") { web.given.expects_pods = false; }
  SECTION("nobody holds its calls") { web.fleet.pods.clear(); }
  SECTION("they never get ready") { seconds += 300; }
  web.Run(seconds);
  CHECK(web.objects.size() == 1);
  CHECK(web.objects["web"]["spec"]["selector"].Members().size() == 1);
}

TEST_CASE("a new operator writes nothing, and trusts a slice until the interceptors answer") {
  TestService web;
  web.Run();
  web.state = {};
  web.fleet.pods["a"].listeners.reset();
  web.deaf = {"a"};
  if (GENERATE(true, false)) web.fleet.other_ports.reset();
  CHECK(web.Run(60).empty());
  CHECK_FALSE(web.plan.may_sleep);
}

TEST_CASE("an entry follows edits of its Service") {
  struct Row {
    std::string_view patch;
    Happened happens;
  };
  const Row row = GENERATE(values<Row>({
      {kWithoutKey, {"add key", "disown"}},
      {R"({"spec": {"selector": {"app": null, "tier": "b"}}})", {"patch twin"}},
      {R"({"spec": {"type": "LoadBalancer", "trafficDistribution": "PreferClose"}})", {}},
      {R"({"spec": {"ports": [{"name": "http", "port": 81, "protocol": "TCP", "targetPort": "web"}]}})",
       {"patch twin"}},
      {R"({"spec": {"ports": [{"name": "db", "port": 81, "protocol": "TCP", "targetPort": 1}]}})",
       {"patch twin", "reserve", "listen", "patch slice"}},
      {R"({"metadata": {"uid": "u2"}, "spec": {"selector": {"http.keda.sh/intercepted": null}}})",
       {"delete slice", "delete twin", "reserve", "create twin", "listen", "create slice",
        "add key", "disown"}},
  }));
  CAPTURE(row.patch);
  TestService web;
  web.Run();
  web.Edit(row.patch);
  CHECK(web.Run() == row.happens);
  CHECK(web.plan.phase == InterceptPhase::kInPlace);
  Json selector = web.objects["web"]["spec"]["selector"];
  selector.Erase(api::kInterceptedKey);
  CHECK(web.objects["web-kedahttp"]["spec"]["selector"] == selector);
  CHECK(web.objects["web-kedahttp"]["spec"]["ports"] == web.objects["web"]["spec"]["ports"]);
}

TEST_CASE("a selector that something keeps mending is left to it") {
  TestService web;
  for (int i = 0; i < 10; ++i) {
    web.Run(3);
    REQUIRE_FALSE(web.plan.problem);
    web.Edit(kWithoutKey);
  }
  CHECK(web.Run(60) == Happened{"delete slice", "delete twin"});
  CHECK(web.plan.problem.value().reason == "SelectorOwned");
  web.Run(600);
  CHECK_FALSE(web.plan.problem);
}

TEST_CASE("an inner Service has a slice only around the time that it has no ready pod") {
  TestService web(R"({"spec": {"sessionAffinity": "ClientIP"}})", kInnerRoute);
  const auto before = web.objects;
  CHECK(web.Run(60) == Happened{"reserve", "listen"});
  CHECK(web.plan.phase == InterceptPhase::kInPlace);
  CHECK_FALSE(web.plan.may_sleep);

  SECTION("it sleeps, or nearly") {
    web.given.asks_to_sleep = true;
    CHECK(web.Run(1) == Happened{"create slice", "create twin", "add key", "disown"});
    CHECK_FALSE(web.plan.may_sleep);
    web.Run(1);
    CHECK(web.plan.may_sleep);
    web.given.asks_to_sleep = false;
    web.given.scaled_to_zero = true;
    CHECK(web.Run(60).empty());
    CHECK(web.Ways() == WaySet{"http>10.0.0.1:20000"});
    web.has_pod = false;
    CHECK(web.Run() == Happened{"remove key", "disown", "delete twin"});
  }
  SECTION("its pod fails") {
    web.has_pod = false;
    CHECK(web.Run() == Happened{"create slice"});
  }
  CHECK(web.Run(60).empty());
  web.has_pod = true;
  web.given.scaled_to_zero = false;
  CHECK(web.Run(1).empty());
  CHECK(web.Run(1) == Happened{"delete slice"});
  CHECK_FALSE(web.plan.may_sleep);
  CHECK(web.objects == before);
}

TEST_CASE("an inner Service whose sleep is called off is as it was") {
  TestService web("{}", kInnerRoute);
  const auto before = web.objects;
  web.given.asks_to_sleep = true;
  web.Run(60);
  web.given.asks_to_sleep = false;
  web.controller_lags = true;
  CHECK(web.Run(60) == Happened{"remove key", "disown"});
  CHECK_FALSE(web.plan.may_sleep);
  web.controller_lags = false;
  CHECK(web.Run(2) == Happened{"delete twin", "delete slice"});
  CHECK(web.objects == before);
}

TEST_CASE("an inner Service whose selector is another's sleeps with our slice alone") {
  TestService web("{}", kInnerRoute);
  web.given.asks_to_sleep = true;
  SECTION("by an owner") {
    web.Edit(R"({"metadata": {"ownerReferences": [{"kind": "Cluster", "controller": true}]}})");
    CHECK(web.Run(2) == Happened{"reserve", "listen", "create slice"});
  }
  SECTION("by mending") {
    for (int i = 0; i < 3; ++i) {
      web.Run();
      web.Edit(kWithoutKey);
    }
    CHECK(web.Run(2) == Happened{"delete twin"});
  }
  CHECK(web.plan.may_sleep);
}

TEST_CASE("an app on its node's network stays awake, since its address is not its own") {
  TestService web;
  web.given.on_host_network = true;
  CHECK(web.Run(60).empty());
  CHECK_THAT(web.plan.problem.value().message, Catch::Contains("hostNetwork"));
}

TEST_CASE("slices that a finalizer holds give up their ports") {
  TestService web;
  web.route = nullptr;
  for (const char* name : {"one", "two"}) {
    Json slice = JsonOf(R"({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z",
        "labels": {"kubernetes.io/service-name": "web",
                   "endpointslice.kubernetes.io/managed-by": "kedahttp"}},
        "addressType": "IPv4", "ports": [{"name": "http", "port": 20000}]})");
    slice.At("metadata").At("name") = name;
    web.Put(slice);
  }
  CHECK(web.Run(60) == Happened{"patch slice", "patch slice"});
  for (const char* name : {"one", "two"}) {
    CHECK(SliceObject::Parse(web.objects.at(name)).value().listeners.empty());
  }
}

TEST_CASE("recorded sizes name nothing but a workload") {
  const std::string good = "apps/v1/Deployment/web.1=2,v1/ReplicationController/db=1";
  for (const std::string name : {"..", "a?dryRun=All", "a%2Fb", "a b", "a\n", ""}) {
    CAPTURE(name);
    CHECK(FormatSizes(ParseSizes(
              fmt::format("apps/v1/Deployment/{0}=1,{0}/v1/Kind/a=1,{1}", name, good))) == good);
  }
}

TEST_CASE("an entry that becomes an inner Service loses its key first") {
  TestService web;
  web.Run();
  web.SetRoute(kInnerRoute);
  CHECK(web.Run(2) == Happened{"remove key", "disown", "delete twin", "delete slice"});
}

TEST_CASE(
    "a slice lists the interceptors that listen, and one that is going only for lack of them") {
  TestService web;
  web.Run(2);
  web.AddInterceptor("b", "10.0.0.2");
  web.deaf = {"b"};
  web.fleet.pods["a"].ready = false;
  web.fleet.pods["a"].listeners.reset();
  CHECK(web.Run().empty());
  CHECK_FALSE(web.plan.may_sleep);

  web.fleet.pods["b"].listeners = {{{20000, "another Service"}}};
  CHECK(web.Run().empty());
  web.deaf.clear();
  CHECK(web.Run() == Happened{"listen", "patch slice"});
  CHECK(web.Ways() == WaySet{"http>10.0.0.2:20000"});

  SECTION("it has gone") { web.fleet.pods.erase("b"); }
  SECTION("the port is no longer ours") {
    web.given.reserved.clear();
    web.given.no_ports = Problem{};
    web.has_pod = false;
  }
  CHECK(web.Run().at(0) == "patch slice");
  CHECK_FALSE(web.Ways().contains("http>10.0.0.2:20000"));
}

TEST_CASE("each IP family gets a slice") {
  TestService web(R"({"spec": {"ipFamilies": ["IPv4", "IPv6"]}})");
  web.fleet.pods["a"].addresses["IPv6"] = "fd::1";
  web.Run();
  CHECK(web.Ways() == WaySet{"http>10.0.0.1:20000", "http>fd::1:20000"});
  CHECK(web.objects["web-kedahttp"]["spec"]["ipFamilyPolicy"] == "RequireDualStack");
}

TEST_CASE("an entry's Direct ports lead to its pods, where ingress-nginx does not look") {
  TestService web(R"({"spec": {"ports": [
      {"name": "http", "port": 80, "protocol": "TCP", "targetPort": 8080},
      {"name": "metrics", "port": 90, "protocol": "TCP", "targetPort": 9090},
      {"name": "dns", "port": 53, "protocol": "UDP", "targetPort": 53}]}})");
  web.given.ingresses = {{"web", 80}};
  web.Run();
  CHECK(web.Ways() == WaySet{"http>10.0.0.1:20000", "metrics>pod:9090", "dns>pod:53"});
  CHECK(web.Ways(true) == WaySet{"http>10.0.0.1:20000"});
  web.has_pod = false;
  web.Run();
  CHECK(web.Ways() == WaySet{"http>10.0.0.1:20000"});
}

TEST_CASE("ingress-nginx is never led to dial a port that the interceptors use") {
  struct Row {
    std::string_view first, second;
    std::vector<api::ServiceRef> ingresses;
    /// -1: it is refused.
    int shown;
  };
  const Row row = GENERATE(values<Row>({
      {R"("a")", R"("b")", {{"web", 1}, {"web", 2}}, 2},
      {"3000", "5432", {}, 2},
      {"8080", "5432", {}, 0},
      {"3000", "27017", {}, 0},
      {"8080", "9090", {{"web", 1}}, 1},
      {"3000", "5432", {{"web", 0, "two"}}, 1},
      {"20001", R"("b")", {{"web", 1}}, 1},
      {"3000", "4000", {{"web", 1}, {"web", 2}}, 2},
      {"3000", "8080", {{"web", 1}, {"web", 2}}, -1},
      {"3000", "27017", {{"web", 1}}, -1},
  }));
  CAPTURE(row.first, row.second, row.ingresses.size());
  TestService web(fmt::format(R"({{"spec": {{"ports": [
      {{"name": "one", "port": 1, "protocol": "TCP", "targetPort": {}}},
      {{"name": "two", "port": 2, "protocol": "TCP", "targetPort": {}}}]}}}})",
                              row.first, row.second));
  web.given.ingresses = row.ingresses;
  const Happened happened = web.Run();
  if (row.shown < 0) {
    CHECK(happened.empty());
    CHECK(web.plan.problem.value().reason == "NumericTargetPort");
  } else {
    CHECK(web.Ways() == WaySet{"one>10.0.0.1:20000", "two>10.0.0.1:20001"});
    CHECK(web.Ways(true).size() == static_cast<size_t>(row.shown));
  }
}

TEST_CASE("a Service that cannot be intercepted is left untouched, or given back") {
  struct Row {
    std::string_view patch, reason, words;
  };
  constexpr std::string_view kUnsupported = "UnsupportedService";
  const Row row = GENERATE_COPY(values<Row>({
      {R"({"spec": {"clusterIP": "None"}})", kUnsupported, "headless"},
      {R"({"spec": {"type": "ExternalName"}})", kUnsupported, "ExternalName"},
      {R"({"spec": {"selector": {"app": null}}})", kUnsupported, "no selector"},
      {R"({"spec": {"externalTrafficPolicy": "Local"}})", kUnsupported, "externalTrafficPolicy"},
      {R"({"spec": {"internalTrafficPolicy": "Local"}})", kUnsupported, "internalTrafficPolicy"},
      {R"({"spec": {"sessionAffinity": "ClientIP"}})", kUnsupported, "sessionAffinity"},
      {R"({"spec": {"ipFamilies": ["IPv4", "IPv6"]}})", kUnsupported, "PreferDualStack"},
      {R"({"spec": {"ports": [{"port": 53, "protocol": "UDP"}]}})", kUnsupported, "UDP"},
      {R"({"spec": {"selector": {"rollouts-pod-template-hash": "1"}}})", "SelectorOwned", "Argo"},
      {R"({"metadata": {"ownerReferences": [{"kind": "Canary", "controller": true}]}})",
       "SelectorOwned", "Canary"},
  }));
  CAPTURE(row.patch);
  TestService untouched(row.patch);
  CHECK(untouched.Run(60).empty());
  CHECK(untouched.plan.problem.value().reason == row.reason);
  CHECK_THAT(untouched.plan.problem.value().message, Catch::Contains(std::string(row.words)));

  TestService edited;
  edited.Run();
  edited.Edit(row.patch);
  edited.Run(2);
  CHECK(edited.objects == untouched.objects);
}

TEST_CASE("what stands in the way from outside is met before the slice") {
  TestService web;
  SECTION("the twin's name") {
    web.Put(JsonOf(R"({"kind": "Service", "metadata": {"name": "web-kedahttp"}})"));
  }
  SECTION("no port") { web.given.no_ports = Problem{}; }
  SECTION("a policy") { web.given.policy = Verdict::Failed("", ""); }
  CHECK(web.Run(60).empty());
  CHECK(web.plan.problem.has_value());
  CHECK_FALSE(web.plan.may_sleep);
}

TEST_CASE("a policy in the way closes an inner Service's ports as soon as kube-proxy allows") {
  const bool is_inner = GENERATE(false, true);
  TestService web("{}", is_inner ? R"({"interceptWhile": "NotReady"})" : "{}");
  web.Run(60);
  CHECK_FALSE(web.plan.linger);
  web.given.policy = Verdict::Failed("", "");
  web.Run(60);
  CHECK(web.plan.ports.value().empty());
  CHECK(web.plan.linger ==
        (is_inner ? std::optional(InterceptOptions().SettlingTime()) : std::nullopt));
}

TEST_CASE("a policy that is pending holds back a take-over, but undoes none") {
  TestService web;
  web.given.policy = Verdict::Pending();
  CHECK(web.Run(60).empty());
  CHECK_FALSE(web.plan.problem.has_value());
  CHECK_FALSE(web.plan.may_sleep);

  web.given.policy = {};
  web.Run(60);
  web.given.policy = Verdict::Pending();
  CHECK(web.Run(60).empty());
  CHECK(web.plan.may_sleep);
}

TEST_CASE("long names stay valid and apart") {
  const std::string stem(62, 'a');
  CHECK(api::TwinName(stem + "b").size() == 63);
  CHECK(api::TwinName(stem + "b") != api::TwinName(stem + "c"));
  CHECK(SliceName({.name = stem + "b"}, "IPv4", true).starts_with(stem + "b"));
  CHECK_FALSE(SliceName({.name = "keda"}, "IPv4", false).starts_with("keda"));
}

}  // namespace
}  // namespace kedahttp::controller
