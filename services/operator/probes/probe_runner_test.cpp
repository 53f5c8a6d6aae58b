#include "operator/probes/probe_runner.h"

#include <chrono>
#include <optional>
#include <string>

#include "kedahttp/net/test_rig.h"

namespace kedahttp::controller {
namespace {

struct ProbeRunnerRig : net::TestRig {
  void Serve(const std::string& path, int status, const std::string& location = "") {
    server.Get(path, [this, status, location](const net::ServerRequest& request) {
      headers = request.headers;
      return net::Response{status, {{"Location", location}}};
    });
  }

  ProbeOutcome Run(PodProbe probe) {
    std::optional<ProbeOutcome> outcome;
    probe.timeout = std::chrono::seconds(30);
    runner.Run("127.0.0.1", probe, [&outcome](ProbeOutcome found) { outcome = found; });
    REQUIRE(loop.RunUntil([&outcome] { return outcome.has_value(); }));
    return outcome.value_or(ProbeOutcome::kUnknown);
  }

  ProbeRunner runner{loop, {}};
  net::Headers headers;
};

TEST_CASE_METHOD(ProbeRunnerRig, "an HTTP probe passes only where the kubelet's would") {
  Serve("/ok", 200);
  Serve("/unready", 503);
  Serve("/to-ok", 302, "/ok");
  Serve("/to-unready", 302, "/unready");
  Serve("/away", 302, "//elsewhere.test/ok");
  Serve("/loop", 302, "/loop");
  const uint16_t port = Listen().port;
  const auto get = [&](const std::string& path) {
    return Run({.kind = PodProbe::Kind::kHttp,
                .port = port,
                .target = path,
                .headers = {{"Host", "shop.test"}}});
  };
  CHECK(get("/ok") == ProbeOutcome::kPassed);
  CHECK(net::FindHeader(headers, "Host").value_or("") == "shop.test");
  CHECK(net::FindHeader(headers, "User-Agent").value_or("").starts_with("kube-probe/"));
  CHECK(get("/to-ok") == ProbeOutcome::kPassed);
  CHECK(get("/unready") == ProbeOutcome::kFailed);
  CHECK(get("/to-unready") == ProbeOutcome::kFailed);
  CHECK(get("/away") == ProbeOutcome::kUnknown);
  CHECK(get("/loop") == ProbeOutcome::kUnknown);
  CHECK(get("/ok HTTP/1.1\r\nX: y") == ProbeOutcome::kUnknown);
}

TEST_CASE_METHOD(ProbeRunnerRig, "a refused connection is told from other failures") {
  std::optional<net::Listener> listener(std::in_place, loop);
  REQUIRE(listener->Open({"127.0.0.1", 0}).ok());
  const uint16_t port = listener->port();
  CHECK(Run({.kind = PodProbe::Kind::kTcp, .port = port}) == ProbeOutcome::kPassed);
  listener.reset();
  CHECK(Run({.kind = PodProbe::Kind::kTcp, .port = port}) == ProbeOutcome::kRefused);
  CHECK(Run({.kind = PodProbe::Kind::kHttp, .port = port, .target = "/"}) ==
        ProbeOutcome::kRefused);
  CHECK(Run({.kind = PodProbe::Kind::kTcp}) == ProbeOutcome::kUnknown);
}

}  // namespace
}  // namespace kedahttp::controller
