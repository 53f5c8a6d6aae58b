#include "interceptor/admin/admin_port.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "kedahttp/net/test_rig.h"
#include "kedahttp/queue/wire.h"
#include "kedahttp/testing/catch.h"

namespace kedahttp::interceptor {
namespace {

/// The control loop runs only when the test says so, and otherwise stands for a busy one.
struct AdminRig : net::TestRig {
  AdminRig() {
    admin.Get("/slow", [](const auto& /*request*/) { return net::TextResponse(200, "slow"); });
    admin.Get("/livez", [](const auto& /*request*/) { return net::TextResponse(200, "ok"); });
    REQUIRE(admin.Listen(0).ok());
    client.emplace(loop, net::ClientOptions{.server = {"127.0.0.1", admin.port()}});
  }

  void Publish(const std::shared_ptr<proxy::RouteLoad>& load) {
    auto config = std::make_shared<proxy::RouteConfig>();
    config->load = load;
    admin.Publish({.changes = {{0, config}}});
  }

  /// Its answer's status goes to `statuses`.
  void Ask(const std::string& target) {
    calls.Add(client->Fetch({.target = target, .timeout = std::chrono::minutes(1)},
                            [this](const absl::StatusOr<net::Response>& response) {
                              statuses.push_back(response.ok() ? response->status : 0);
                            }));
  }

  net::Loop control;
  AdminPort admin{control, ""};
  std::optional<net::Client> client;
  net::CallGroup calls;
  std::vector<int> statuses;
};

}  // namespace

TEST_CASE_METHOD(AdminRig, "a wake is pushed while the control loop is busy") {
  CHECK(Fetch(*client, {.target = "/queue"})->status == 503);
  const auto load = std::make_shared<proxy::RouteLoad>("ns/app", 1, MonoClock::now());
  Publish(load);
  Ask("/slow");
  std::vector<std::string> lines;
  calls.Add(client->Stream({.target = "/queue?watch"},
                           {.on_line = [&](std::string_view line) { lines.emplace_back(line); },
                            .on_end = [](const auto& /*end*/) {}}));
  REQUIRE(loop.RunUntil([&] { return lines.size() == 1; }));

  load->counters[0].Start(MonoClock::now());
  admin.Announce(load);
  REQUIRE(loop.RunUntil([&] { return lines.size() == 2; }));
  CHECK((*Json::Parse(lines[1]))["ns/app"]["Concurrency"] == Json(1));
  CHECK(statuses.empty());
}

TEST_CASE_METHOD(AdminRig, "a route that was on its way during a poll is in the next one") {
  admin.Publish({});
  const auto load = std::make_shared<proxy::RouteLoad>("ns/app", 1, MonoClock::now());
  const auto poll_after = [this](const net::Response& earlier) {
    const auto number = net::FindHeader(earlier.headers, queue::kAnswerNumberHeader);
    return *Fetch(*client, {.target = "/queue?since=" + std::string(number.value_or(""))});
  };
  const net::Response first = *Fetch(*client, {.target = "/queue"});
  Publish(load);
  CHECK(poll_after(first).body.find("ns/app") != std::string::npos);
}

TEST_CASE_METHOD(AdminRig, "a flood of one admin path is refused, and the others are answered") {
  constexpr size_t kAsked = AdminPort::kMaxQueued + 1;
  for (size_t i = 0; i < kAsked; ++i) Ask("/slow");
  REQUIRE(loop.RunUntil([&] { return !statuses.empty(); }));
  CHECK(statuses == std::vector{503});
  Ask("/livez");

  std::thread running([this] { control.Run(); });
  CHECK(loop.RunUntil([&] { return statuses.size() == kAsked + 1; }));
  control.Stop();
  running.join();
  CHECK(std::ranges::count(statuses, 200) == std::ptrdiff_t{kAsked});
}

}  // namespace kedahttp::interceptor
