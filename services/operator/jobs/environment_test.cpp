#include "operator/jobs/environment.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "kedahttp/testing/catch.h"

namespace kedahttp::controller {
namespace {

TEST_CASE("a gate is lifted when the environment is ready, or has had its time") {
  using State = Environment::Part::State;
  using std::chrono::seconds;
  struct Part {
    State state;
    int since;
    bool is_headless = false;
  };
  struct Row {
    std::string_view what;
    std::vector<Part> parts;
    /// Seconds after the pod's creation; 0 for any time before.
    int lifted;
    size_t unready;
  };
  const Row row = GENERATE(values<Row>({
      {"long ready", {{State::kReady, -60}, {State::kReady, -60, true}}, 0, 0},
      {"kube-proxy's time", {{State::kReady, 4}}, 5, 0},
      {"the DNS cache's time", {{State::kReady, 4}, {State::kReady, 2, true}}, 8, 0},
      {"asleep for days", {{State::kAsleep, -900000}}, 30, 1},
      {"not listed yet", {{State::kUnknown, -900}}, 30, 1},
      {"its own size is 0", {{State::kUnused, 0, true}}, 0, 0},
      {"it waits for the Job", {{State::kStarting, 1}, {State::kReady, 9, true}}, 31, 1},
      {"a slow database", {{State::kStarting, -20, true}}, 160, 1},
      {"long broken", {{State::kStarting, -900, true}, {State::kStarting, -900}}, 0, 2},
      {"it keeps crashing", {{State::kStarting, 170, true}, {State::kReady, 179}}, 180, 1},
  }));
  CAPTURE(row.what);
  const WallTime created = WallTime() + std::chrono::days(9000);
  Environment environment;
  for (const Part& part : row.parts) {
    environment.parts[std::to_string(environment.parts.size())] = {
        .state = part.state,
        .since = created + seconds(part.since),
        .is_headless = part.is_headless};
  }

  const GatePlan plan = PlanGate(environment, created, seconds(5));
  CHECK(ToSeconds(std::max(plan.lift_at, created) - created) == row.lifted);
  CHECK(plan.unready.size() == row.unready);
}

TEST_CASE("a short idle time does not end between two steps of a deploy") {
  CHECK(ToSeconds(LingerTime(std::chrono::seconds(1))) == 10);
  CHECK(ToSeconds(LingerTime(std::chrono::seconds(30))) == 30);
  CHECK(ToSeconds(LingerTime(std::chrono::hours(1))) == 60);
}

}  // namespace
}  // namespace kedahttp::controller
