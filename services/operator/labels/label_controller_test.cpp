#include <algorithm>
#include <chrono>
#include <string>

#include "operator/test_cluster.h"

namespace kedahttp::controller {
namespace {

TEST_CASE_METHOD(TestCluster, "a warning that still holds is repeated before its Event expires") {
  const auto events = [this] {
    return std::ranges::count_if(other_writes, [](const std::string& path) {
      return path.find("/events") != std::string::npos;
    });
  };
  // The timer does not follow our clock, so a change beside it brings the next plan.
  const auto pass = [this](int minutes) {
    now += std::chrono::minutes(minutes);
    Json other = JsonOf(R"({"spec": {"selector": {"app": "other"}}})");
    other.At("metadata").At("name") = "other-" + std::to_string(minutes);
    Put("services", other);
  };
  options.intercept = true;
  Put("services", JsonOf(R"({"metadata": {"name": "web", "labels": {"http.keda.sh/sleep": "true"}},
                             "spec": {"selector": {"app": "none"}, "ports": [{"port": 80}]}})"));
  StartOperator();
  REQUIRE(loop.RunUntil([&] { return events() == 1; }));
  pass(19);
  CHECK_FALSE(loop.RunUntil([&] { return events() > 1; }, std::chrono::milliseconds(400)));
  pass(21);
  CHECK(loop.RunUntil([&] { return events() == 2; }));
}

}  // namespace
}  // namespace kedahttp::controller
