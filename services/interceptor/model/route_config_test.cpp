#include "interceptor/model/route_config.h"
#include "interceptor/control/sleep_record.h"
#include "interceptor/worker/test_rig.h"

namespace kedahttp::proxy {
namespace {

struct ConfigRig {
  [[nodiscard]] Lookup MakeLookup() const {
    return {
        .service = [this](const std::string& key) { return key == "ns/app" ? service : nullptr; },
        .endpoints = [this](const auto& /*key*/) { return std::make_shared<api::Endpoints>(pods); },
        .external_addresses = [this](const auto& /*service*/) { return external; }};
  }
  [[nodiscard]] RouteConfig Configure() const {
    return ConfigureRoute(std::make_shared<api::Route>(route), nullptr, policy, MakeLookup());
  }

  /// Its addresses, or the word of its failure.
  [[nodiscard]] std::string Primary() const {
    const Backend backend = Configure().primary;
    std::string text(FactsOf(backend.failure).word);
    for (const Target& target : backend.targets) text += target.address.ToString();
    return text;
  }

  Policy policy;
  ExternalAddresses external;
  api::Route route{.ns = "ns", .spec = {.target = {"app", 80}}};
  std::shared_ptr<api::Service> service = std::make_shared<api::Service>(
      api::Service{.cluster_ip = "10.0.0.1", .ports = {{"web", 80}}});
  api::Endpoints pods{{{.address = "10.1.0.1", .ports = {{"web", 8080}}},
                       {.address = "10.1.0.2", .ready = false, .ports = {{"web", 8080}}}},
                      1};
};

TEST_CASE_METHOD(ConfigRig, "requests go to ready pods, or else through the Service") {
  CHECK(Primary() == "10.1.0.1:8080");
  pods.all[0].ports.clear();
  CHECK(Primary() == "10.0.0.1:80");
  service->headless = true;
  CHECK(Primary() == "10.1.0.1:80");
  pods.ready = 0;
  CHECK(Primary().empty());
}

TEST_CASE_METHOD(ConfigRig, "a probed pod is used only where requests go straight to pods") {
  pods = {
      .all = {{.address = "10.1.0.2", .ready = false, .ports = {{"web", 8080}}, .probed = true}},
      .probed = 1};
  CHECK(Primary() == "10.1.0.2:8080");
  SECTION("through the Service") { policy.direct_pod_routing = false; }
  SECTION("without the port") { pods.all[0].ports.clear(); }
  CHECK(Primary().empty());
}

TEST_CASE_METHOD(ConfigRig, "an intercepted ClusterIP is never dialled") {
  policy.direct_pod_routing = false;
  pods.intercepted = true;
  route.spec.cold_start.fallback = route.spec.target;
  CHECK(Primary() == "10.1.0.1:8080");
  CHECK(Configure().fallback->targets.at(0).address.ToString() == "10.1.0.1:8080");
  pods.all[0].ports.clear();
  CHECK(Primary().empty());
  CHECK(Configure().fallback->targets.empty());
}

TEST_CASE_METHOD(ConfigRig,
                 "a reserved port leads to the pods of one Service, with no time limit") {
  policy.direct_pod_routing = false;
  route.spec.target = {"app"};
  service->uid = "first";
  const api::ReservedPort reserved{
      .ns = "ns", .service = "app", .service_uid = "first", .port_name = "web"};
  const auto port = [&] { return ConfigurePort(Configure(), reserved, policy, MakeLookup()); };
  CHECK(port().primary.targets.at(0).address.ToString() == "10.1.0.1:8080");
  CHECK(port().response_header_timeout == Duration::zero());
  service->uid = "second";
  CHECK(port().primary.availability() == Availability::kBroken);
  CHECK(port().primary.targets.empty());
}

TEST_CASE_METHOD(ConfigRig, "a Service's connections are retired when its ready pods change") {
  policy.direct_pod_routing = false;
  CHECK(Primary() == "10.0.0.1:80");
  const std::string before = Configure().primary.targets.at(0).key;
  pods.all[1].ready = true;
  CHECK(Configure().primary.targets.at(0).key != before);
}

TEST_CASE_METHOD(ConfigRig, "a missing Service is waited for, but not a port's name") {
  route.spec.target = {"missing", 80};
  CHECK(Primary().empty());
  route.spec.target = {"app", 0, "missing"};
  CHECK(Primary() == "unknown-port");
}

TEST_CASE_METHOD(ConfigRig, "an ExternalName leads to its addresses, where that is allowed") {
  route.spec.target = {"app", 0, "web"};
  service->external_name = "elsewhere.example";
  external = std::vector<std::string>{"192.0.2.1", "2001:db8::1"};
  CHECK(Primary() == "no-upstream");
  policy.allow_external_name = true;
  CHECK(Primary() == "192.0.2.1:80[2001:db8::1]:80");
  external = Invalid("refused");
  CHECK(Primary() == "no-upstream");
  external.reset();
  CHECK(Primary().empty());
}

TEST_CASE_METHOD(ConfigRig, "without direct routing no pod can be named in a session") {
  service->headless = true;
  policy.direct_pod_routing = GENERATE(false, true);
  CHECK((Configure().primary.targets.at(0).pod_id != 0) == policy.direct_pod_routing);
}

TEST_CASE_METHOD(ConfigRig, "the time to hold is the route's, the setting's or a default") {
  CHECK(Configure().hold_timeout == route.spec.startup_deadline);
  route.spec.cold_start.fallback = route.spec.target;
  pods = {};
  CHECK(Configure().fallback->targets.size() == 1);
  CHECK(Configure().hold_timeout == std::chrono::seconds(30));
  policy.readiness_timeout = std::chrono::seconds(5);
  CHECK(Configure().hold_timeout == policy.readiness_timeout);
  route.spec.timeouts.readiness = Duration::zero();
  CHECK(Configure().hold_timeout == std::chrono::seconds(30));
  route.spec.cold_start.fallback.reset();
  CHECK(Configure().hold_timeout == Duration::zero());
}

TEST_CASE_METHOD(ConfigRig, "a missing Service or port fails once it has been missing for long") {
  const std::string_view missing = GENERATE("service", "port", "targetPort");
  if (missing == "service") route.spec.target.service = "missing";
  if (missing == "port") route.spec.target.port = 8080;
  if (missing == "targetPort") pods.all[0].ports = pods.all[1].ports = {};
  MissingTarget record;
  const auto word_at = [&](int second) {
    Backend backend = Configure().primary;
    const auto until =
        record.Apply(backend, MissingTarget::kGrace, MonoTime(std::chrono::seconds(second)));
    CHECK(until.has_value() == (!backend.cause.empty() && !backend.missing()));
    CHECK((!backend.missing() || backend.availability() == Availability::kBroken));
    return FactsOf(backend.failure).word;
  };
  CHECK(word_at(1).empty());
  CHECK(word_at(10).empty());
  CHECK(word_at(11) == (missing == "service" ? "no-upstream" : "unknown-port"));
  route.spec.target = {"app", 80};
  pods.all[0].ports = {{"web", 8080}};
  CHECK(word_at(12).empty());
  route.spec.target.service = "missing";
  CHECK(word_at(13).empty());
}

TEST_CASE_METHOD(ConfigRig, "the route decides on TLS, or else the port's protocol") {
  struct Row {
    std::string protocol;
    bool http2;
    std::optional<bool> tls;
  };
  const Row row = GENERATE(values<Row>({
      {"", false, std::nullopt},
      {"mysql", false, std::nullopt},
      {"grpc", true, std::nullopt},
      {"http", false, false},
      {"kubernetes.io/ws", false, false},
      {"kubernetes.io/h2c", true, false},
      {"HTTPS", false, true},
      {"kubernetes.io/wss", false, true},
      {"grpcs", true, true},
  }));
  CAPTURE(row.protocol);
  service->ports[0].app_protocol = row.protocol;
  CHECK(Configure().primary.http2 == row.http2);
  CHECK(Configure().primary.tls == row.tls);
  route.spec.upstream.tls = GENERATE(true, false);
  route.spec.cold_start.fallback = route.spec.target;
  CHECK(Configure().primary.tls == route.spec.upstream.tls);
  CHECK(Configure().fallback->tls == row.tls);
}

}  // namespace
}  // namespace kedahttp::proxy
