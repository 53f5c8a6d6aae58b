#include "scaler/sources/remote/hosts.h"

#include <string>
#include <vector>

#include "kedahttp/testing/catch.h"

namespace kedahttp::scaler {
namespace {

TEST_CASE("a name without a dot is a Service of the route's namespace") {
  CHECK(QualifyHost("Metrics", "shop") == "metrics.shop.svc");
  CHECK(QualifyHost("unix", "shop") == "unix.shop.svc");
  CHECK(QualifyHost("metrics.ml", "shop") == "metrics.ml");
  CHECK(QualifyHost("2001:DB8::1", "shop") == "2001:db8::1");
}

TEST_CASE("the allow-list has whole names, addresses and suffixes") {
  const auto patterns = *ParseHostPatterns("Prom.Monitoring., *.ml.svc,192.0.2.1,*.2.9");
  for (const char* host : {"prom.monitoring", "prom.monitoring.", "a.b.ml.svc", "192.0.2.1"}) {
    CHECK(CheckHostAllowed(patterns, host).ok());
  }
  for (const char* host : {"a.prom.monitoring", "prom.monitoring.test", "ml.svc", "a.xml.svc",
                           "192.0.2.10", "192.0.2.9"}) {
    CHECK(absl::IsPermissionDenied(CheckHostAllowed(patterns, host)));
    CHECK(CheckHostAllowed({}, host).ok());
  }
  for (const char* text : {"a:80", "http://a", "*", "a*.b", "a,,b", ",", "192.0.2.0/24"}) {
    CHECK_FALSE(ParseHostPatterns(text));
  }
}

TEST_CASE("only a Service's own names give its endpoints") {
  for (const char* host : {"web.shop", "web.shop.svc", "web.shop.svc.cluster.local."}) {
    CHECK(*ServiceOfHost(host) == ServiceName{"shop", "web"});
  }
  for (const char* host : {"web.shop.svc.allowed.test", "192.0.2.1", "a.b.c", "web.", "::1"}) {
    CHECK_FALSE(ServiceOfHost(host).ok());
  }
}

TEST_CASE("ready endpoints are asked at the URL's port, or at their only one") {
  api::Endpoints endpoints{.all = {{.address = "192.0.2.1", .ports = {{"a", 8080}}},
                                   {.address = "192.0.2.2", .ports = {{"a", 81}, {"b", 80}}},
                                   {.address = "192.0.2.3", .ready = false}}};
  CHECK(*ReadyServers(endpoints, 80) ==
        std::vector<net::HostPort>{{"192.0.2.1", 8080}, {"192.0.2.2", 80}});
  CHECK_FALSE(ReadyServers(endpoints, 82).ok());
  CHECK_FALSE(ReadyServers({}, 80).ok());
  endpoints.all = std::vector(kMaxAggregatedEndpoints + 1, endpoints.all[0]);
  CHECK_FALSE(ReadyServers(endpoints, 80).ok());
}

}  // namespace
}  // namespace kedahttp::scaler
