#include "kedahttp/api/service.h"

#include <chrono>
#include <string>
#include <vector>

#include "kedahttp/api/awaited_services.h"
#include "kedahttp/api/endpoint_set.h"
#include "kedahttp/testing/catch.h"

namespace kedahttp::api {
namespace {

Service ServiceWith(std::string_view spec) {
  const auto object = Json::Parse(
      fmt::format(R"({{"metadata": {{"namespace": "a", "name": "s"}}, "spec": {}}})", spec));
  REQUIRE(object.ok());
  return ParseService(*object);
}

EndpointSlice SliceWith(std::string_view endpoints, std::string_view type = "IPv4",
                        std::string_view ports = R"([{"name": "http", "port": 8080}])") {
  const auto object = Json::Parse(fmt::format(
      R"({{"metadata": {{"namespace": "a", "labels": {{"kubernetes.io/service-name": "s"}}}},
           "addressType": "{}", "endpoints": {}, "ports": {}}})",
      type, endpoints, ports));
  REQUIRE(object.ok());
  return ParseEndpointSlice(*object);
}

TEST_CASE("a Service has an address, or none, or a name") {
  CHECK(ServiceWith(R"({"clusterIP": "10.0.0.1"})").cluster_ip == "10.0.0.1");
  CHECK(ServiceWith(R"({"clusterIP": "None"})") == Service{.key = "a/s", .headless = true});
  CHECK(ServiceWith(R"({"type": "ExternalName", "externalName": "x.test"})") ==
        Service{.key = "a/s", .external_name = "x.test"});
}

TEST_CASE("an intercepted Service's endpoints are its twin's, and never the interceptors") {
  const auto slice = [](std::string_view labels, std::string_view address) {
    return ParseEndpointSlice(*Json::Parse(fmt::format(
        R"({{"metadata": {{"namespace": "a", "labels": {{{}}}}}, "addressType": "IPv4",
             "endpoints": [{{"addresses": ["{}"]}}]}})",
        labels, address)));
  };
  const std::string ours =
      R"("kubernetes.io/service-name": "s", "endpointslice.kubernetes.io/managed-by": "kedahttp")";
  EndpointSet set;
  set.Put("a/ours", slice(ours, "10.0.0.1"));
  set.Put("a/direct", slice(ours + R"(, "http.keda.sh/direct": "true")", "10.0.0.2"));
  set.Put("a/twin", slice(R"("kubernetes.io/service-name": "s-kedahttp",
                             "http.keda.sh/twin-of": "s")",
                          "10.0.0.3"));
  set.Put("a/copy",
          slice(R"("kubernetes.io/service-name": "t", "http.keda.sh/twin-of": "s")", "10.0.0.4"));
  set.Commit();

  REQUIRE(set.Find("a/s")->all.size() == 1);
  CHECK(set.Find("a/s")->all[0].address == "10.0.0.3");
  CHECK(set.Find("a/s")->intercepted);
  CHECK(set.LeadsTo("10.0.0.1"));
  CHECK_FALSE(set.LeadsTo("10.0.0.2"));

  set.Remove("a/ours");
  set.Commit();
  CHECK_FALSE(set.Find("a/s")->intercepted);
  CHECK_FALSE(set.LeadsTo("10.0.0.1"));
}

TEST_CASE("a mark counts for a starting pod of its own namespace, and for a limited time") {
  const auto pod = [](std::string_view conditions) {
    return SliceWith(fmt::format(
        R"([{{"addresses": ["10.0.0.1"], "targetRef": {{"uid": "u"}}, "conditions": {{{}}}}}])",
        conditions));
  };
  const MonoTime now;
  const WallTime wall;
  const WallTime next_year = wall + std::chrono::hours(24 * 365);
  EndpointSet set;
  const auto probed = [&set] {
    set.Commit();
    return set.Find("a/s")->probed;
  };
  set.Put("a/pods", pod(R"("ready": false)"));
  set.PutMark("b/mark", {"b", "u", next_year}, now, wall);
  set.PutMark("a/mark", {"a", "u", wall}, now, wall);
  CHECK(probed() == 0);
  set.PutMark("a/mark", {"a", "u", next_year}, now, wall);
  REQUIRE(probed() == 1);
  CHECK(set.Find("a/s")->ready == 0);

  SECTION("it is deleted") { set.Remove("a/mark"); }
  SECTION("the pod is ready") { set.Put("a/pods", pod(R"("ready": true)")); }
  SECTION("the pod terminates") { set.Put("a/pods", pod(R"("terminating": true)")); }
  SECTION("its time is over") {
    CHECK(set.ExpireMarks(now) == now + ProbedMark::kLifetime);
    CHECK_FALSE(set.ExpireMarks(now + ProbedMark::kLifetime));
  }
  CHECK(probed() == 0);
}

TEST_CASE("a dependency's probed pod counts only if all of its ports are intercepted") {
  const Service service = ServiceWith(R"({"ports": [{"port": 80}, {"port": 81}]})");
  Endpoints pods{.all = {{.ready = false, .probed = true}}, .has_slices = true, .probed = 1};
  CHECK(IsAwaited(StateOf(&service, pods)));
  pods.intercepted = true;
  pods.intercepted_ports = 1;
  CHECK(IsAwaited(StateOf(&service, pods)));
  pods.intercepted_ports = 2;
  CHECK_FALSE(IsAwaited(StateOf(&service, pods)));
}

TEST_CASE("only TCP ports are found, by name or number") {
  const Service service = ServiceWith(R"({"ports": [
      {"name": "quic", "port": 443, "protocol": "UDP"},
      {"name": "tls", "port": 443, "protocol": "TCP", "appProtocol": "grpc"}]})");
  REQUIRE(service.ports == std::vector<Port>{{"tls", 443, "grpc"}});
  CHECK(service.FindPort({.port = 443}) == service.ports.data());
  CHECK(service.FindPort({.port_name = "tls"}) == service.ports.data());
  CHECK(service.FindPort({.port_name = "quic"}) == nullptr);
}

TEST_CASE("absent conditions mean ready, and terminating never does") {
  const std::vector<Endpoint> endpoints = SliceWith(R"([
      {"addresses": ["10.0.0.1", "10.0.0.9"], "targetRef": {"uid": "u", "name": "p"}},
      {"addresses": ["10.0.0.2"], "conditions": {"ready": true, "terminating": true}},
      {"addresses": []}])")
                                              .endpoints;
  REQUIRE(endpoints.size() == 2);
  CHECK(endpoints[0] == Endpoint{"10.0.0.1", "u", "p", true, true, false, {{"http", 8080}}});
  CHECK_FALSE(endpoints[1].ready);
  CHECK(SliceWith("null", "IPv4", "null") == EndpointSlice{.service_key = "a/s"});
  CHECK(SliceWith(R"([{"addresses": ["x.test"]}])", "FQDN").endpoints.empty());
}

TEST_CASE("a pod that is published although it is not ready goes by serving") {
  const EndpointSlice slice = SliceWith(R"([{"addresses": ["10.0.0.1"], "nodeName": "n",
      "conditions": {"ready": true, "serving": false}}])");
  CHECK_FALSE(slice.endpoints.at(0).ready);
  CHECK(slice.endpoints.at(0).node == "n");
}

TEST_CASE("a pod in several slices counts once") {
  const std::string_view v4 = R"([{"addresses": ["10.0.0.1"], "targetRef": {"uid": "u"}}])";
  EndpointSet set;
  set.Put("a/1", SliceWith(R"([{"addresses": ["fd00::1"], "targetRef": {"uid": "u"}}])", "IPv6"));
  set.Put("a/2", SliceWith(v4));
  set.Put("a/3", SliceWith(v4, "IPv4", R"([{"name": "admin", "port": 9090}])"));
  CHECK(set.Find("a/s")->all.empty());
  CHECK(set.Commit() == std::vector<std::string>{"a/s"});

  const EndpointsPtr united = set.Find("a/s");
  REQUIRE(united->all.size() == 1);
  CHECK(united->ready == 1);
  CHECK(united->all[0].address == "10.0.0.1");
  CHECK(united->all[0].FindPort("http") == 8080);
  CHECK(united->all[0].FindPort("admin") == 9090);

  set.Put("a/4", SliceWith(R"([{"addresses": ["10.0.0.1"], "targetRef": {"uid": "u"},
                                "conditions": {"terminating": true}}])"));
  set.Commit();
  CHECK(set.Find("a/s")->ready == 0);
}

TEST_CASE("neither a start nor a request waits for an ExternalName") {
  EndpointSet set;
  const Service alias{.external_name = "db.example"};
  const Service plain;
  CHECK_FALSE(IsAwaited(StateOf(*set.Find("a/s"))));
  CHECK_FALSE(IsAwaited(StateOf(&alias, *set.Find("a/s"))));
  CHECK_FALSE(IsAwaited(StateOf(nullptr, *set.Find("a/s"))));
  CHECK(IsAwaited(StateOf(&plain, *set.Find("a/s"))));

  set.Put("a/1", SliceWith("[]"));
  CHECK(set.Commit() == std::vector<std::string>{"a/s"});
  CHECK(IsAwaited(StateOf(*set.Find("a/s"))));

  set.Put("a/1", SliceWith(R"([{"addresses": ["10.0.0.1"]}])"));
  set.Commit();
  CHECK_FALSE(IsAwaited(StateOf(*set.Find("a/s"))));
  CHECK_FALSE(IsAwaited(StateOf(&plain, *set.Find("a/s"))));
}

TEST_CASE("a pod that moves between slices is no change, and a slice that moves is two") {
  EndpointSlice slice = SliceWith(R"([{"addresses": ["10.0.0.1"]}])");
  EndpointSet set;
  set.Put("a/1", slice);
  set.Commit();
  set.Remove("a/1");
  set.Put("a/2", slice);
  CHECK(set.Commit().empty());

  slice.service_key = "a/t";
  set.Put("a/2", slice);
  CHECK(set.Commit() == std::vector<std::string>{"a/s", "a/t"});
  CHECK(set.Find("a/s")->all.empty());
  CHECK(set.Find("a/t")->ready == 1);
}

}  // namespace
}  // namespace kedahttp::api
