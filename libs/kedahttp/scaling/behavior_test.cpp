// What `behavior`, annotations, fallbacks and triggers change in the replica decision.
#include <algorithm>
#include <vector>

#include "kedahttp/scaling/test_workload.h"
#include "kedahttp/testing/catch.h"

namespace kedahttp::scaling {
namespace {

using namespace std::chrono_literals;
using Steps = std::vector<int32_t>;

SimulatedWorkload SettledAt(int32_t replicas, const api::ScalingBehavior& behavior = {}) {
  SimulatedWorkload workload(replicas);
  workload.policy.behavior = behavior;
  workload.Load(replicas);
  workload.After(1h);
  return workload;
}

TEST_CASE("a window down holds the highest proposal in it") {
  const Duration window = GENERATE(Duration(20s), Duration(300s));
  SimulatedWorkload workload = SettledAt(8, {.down = Rules{.stabilization_window = window}});
  workload.Load(2);
  workload.After(window - 5s);
  workload.Load(8);
  workload.After(10s);
  workload.Load(2);
  CHECK(workload.After(window) == 8);
  CHECK(workload.steps.empty());
  CHECK(workload.After(7s) == 2);
  CHECK(workload.last_reason == ReplicaReason::kStabilizedLoad);
  CHECK(workload.After(1h) == 2);
  CHECK(std::is_sorted(workload.steps.rbegin(), workload.steps.rend()));
  CHECK_FALSE(workload.recheck_at);
}

TEST_CASE("a window up lets a burst pass, and follows a lasting rise") {
  SimulatedWorkload workload = SettledAt(2, {.up = Rules{.stabilization_window = 90s}});
  workload.Load(20);
  workload.After(80s);
  workload.Load(2);
  workload.After(10s);
  workload.Load(20);
  workload.After(90s);
  CHECK(workload.steps.empty());
  CHECK(workload.After(7s) == 20);
}

TEST_CASE("with windows of zero the count follows the short mean") {
  const Rules prompt{.stabilization_window = 0s};
  SimulatedWorkload workload = SettledAt(4, {prompt, prompt});
  workload.Load(6);
  CHECK(workload.After(6s) == 6);
  workload.Load(1);
  CHECK(workload.After(6s) == 1);
  CHECK(workload.After(1h) == 1);
}

TEST_CASE("policies limit the change from the count of one period ago") {
  using Select = Rules::Select;
  const std::vector<Rules::Policy> both = {{false, 4, 100s}, {true, 50, 100s}};
  struct Row {
    int32_t from, to;
    std::vector<Rules::Policy> policies;
    Select select;
    Steps after_each_period;
  };
  const std::vector<Row> rows = {
      {1, 10, {{false, 4, 100s}}, Select::kMax, {5, 9, 10}},
      {1, 10, {{true, 50, 100s}}, Select::kMax, {2, 3, 5, 8, 10}},
      {2, 30, both, Select::kMax, {6, 10, 15, 23, 30}},
      {2, 30, both, Select::kMin, {3, 5, 8, 12, 16}},
      {21, 1, both, Select::kMax, {10, 5, 1}},
      {21, 1, both, Select::kMin, {17, 13, 9, 5, 2, 1}},
      {2, 30, both, Select::kDisabled, {2, 2}},
      {30, 2, {}, Select::kDisabled, {30, 30}},
  };
  for (const Row& row : rows) {
    const Rules rules{0s, row.policies, row.select};
    SimulatedWorkload workload = SettledAt(row.from, {rules, rules});
    workload.Load(row.to);
    Steps seen = {workload.After(99s)};
    while (seen.size() < row.after_each_period.size()) seen.push_back(workload.After(100s));
    CHECK(seen == row.after_each_period);
  }
}

TEST_CASE("each direction has its own tolerance") {
  SimulatedWorkload workload = SettledAt(20, {Rules{.tolerance = 0.01}, Rules{.tolerance = 0.5}});
  workload.Load(20.5);
  CHECK(workload.After(5min) == 21);
  workload.Load(11);
  CHECK(workload.After(5min) == 21);
  workload.Load(10);
  CHECK(workload.After(5min) < 21);
}

TEST_CASE("behavior holds up neither a wake, nor sleep, nor the bounds") {
  const Rules never{.stabilization_window = 1h, .select = Rules::Select::kDisabled};
  SimulatedWorkload workload(0);
  workload.policy.behavior = {never, never};
  workload.Report({.wanted = 5, .active = true, .from_trigger = true});
  workload.policy.min = 3;
  workload.Settle();
  workload.policy.min = 0;
  workload.policy.max = 2;
  workload.Idle();
  workload.After(workload.policy.scaledown_period);
  CHECK(workload.steps == Steps{1, 3, 2, 0});
}

TEST_CASE("a trigger's wake goes straight to its count and stays, and a request's does not") {
  SimulatedWorkload workload(0);
  workload.Idle();
  workload.After(1h);
  SECTION("a trigger") {
    workload.policy.max = GENERATE(3, 100);
    workload.Report({.wanted = 5, .active = true, .from_trigger = true});
    workload.After(1h);
    CHECK(workload.steps == Steps{std::min(workload.policy.max, 5)});
  }
  SECTION("a trigger under a policy") {
    workload.policy.behavior.up = Rules{.policies = {{true, 100, 1min}}};
    workload.Report({.wanted = 5, .active = true, .from_trigger = true});
    workload.After(1h);
    CHECK(workload.steps == Steps{2, 4, 5});
  }
  SECTION("requests") {
    workload.Load(5);
    CHECK(workload.steps == Steps{1});
  }
}

TEST_CASE("a fallback is reached exactly: upwards at once, downwards after the window") {
  const auto fall_back = [](SimulatedWorkload& workload, int32_t replicas) {
    workload.Report({static_cast<double>(replicas), true, 0s, true, replicas, true});
  };
  SimulatedWorkload workload = SettledAt(20);
  SECTION("just above, and briefly") {
    fall_back(workload, 21);
    CHECK(workload.steps == Steps{21});
    CHECK(workload.last_reason == ReplicaReason::kFallback);
    workload.Load(1);
    CHECK(workload.After(59s) == 21);
    CHECK(workload.After(1min) == 1);
  }
  SECTION("just below") {
    fall_back(workload, 19);
    CHECK(workload.After(30s) == 20);
    CHECK(workload.After(31s) == 19);
  }
  SECTION("above the maximum") {
    fall_back(workload, 500);
    workload.After(1h);
    CHECK(workload.steps == Steps{100});
  }
  SECTION("healthy sources may ask for more") {
    workload.Report({.wanted = 20, .active = true, .fallback_replicas = 4});
    CHECK(workload.After(1h) == 20);
  }
}

TEST_CASE("annotations overrule the demand") {
  struct Row {
    ReplicaOverrides overrides;
    int32_t asleep_with_load, three_with_load, three_idle, asleep_idle;
  };
  const std::vector<Row> rows = {
      {{}, 6, 6, 0, 0},
      {{.paused = true}, 0, 3, 3, 0},
      {{.paused_replicas = 0}, 0, 0, 0, 0},
      {{.paused = true, .paused_replicas = 200, .no_scale_out = true}, 200, 200, 200, 200},
      {{.no_scale_in = true}, 6, 6, 3, 0},
      {{.no_scale_out = true}, 0, 3, 0, 0},
      {{.force_active = true}, 6, 6, 1, 1},
  };
  for (size_t i = 0; i < rows.size(); ++i) {
    CAPTURE(i);
    const Row& row = rows[i];
    const auto settled = [&row](int32_t from, double load) {
      SimulatedWorkload workload(from);
      workload.policy.overrides = row.overrides;
      workload.Report({.wanted = load, .active = load > 0});
      return workload.After(1h);
    };
    CHECK(Steps{settled(0, 6), settled(3, 6), settled(3, 0), settled(0, 0)} ==
          Steps{row.asleep_with_load, row.three_with_load, row.three_idle, row.asleep_idle});
  }
}

TEST_CASE("the period of a forced workload runs from the annotation's removal") {
  SimulatedWorkload workload(0);
  workload.policy.overrides.force_active = true;
  workload.Idle(1h);
  workload.After(1h);
  workload.policy.overrides = {};
  workload.Settle();
  CHECK(workload.After(299s) == 1);
  CHECK(workload.After(1s) == 0);
}

}  // namespace
}  // namespace kedahttp::scaling
