#include "kedahttp/scaling/load_estimator.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "kedahttp/scaling/test_workload.h"
#include "kedahttp/testing/catch.h"

namespace kedahttp::scaling {
namespace {

using namespace std::chrono_literals;

/// Its pods take `start`, which it has seen once. Its requests take a second.
struct StartingWorkload : SimulatedWorkload {
  explicit StartingWorkload(Duration start_time) : SimulatedWorkload(0), start(start_time) {
    pods_start_at_once = false;
    Tell({.waiting = 0.1});
    After(start);
    SetReady(1);
    Serve(0.5, 2min);
  }

  void Tell(const RequestLoad& load) {
    Report({.wanted = load.running + load.waiting, .active = true, .requests = load});
  }
  int32_t Serve(double running, Duration time) {
    Tell({.running = running, .arriving = running, .ending = running});
    const auto window = static_cast<size_t>(start / 1s) + 1;
    for (; time > 0s; time -= 1s) {
      asked.push_back(After(1s));
      if (asked.size() > window) asked.pop_front();
      SetReady(*std::ranges::min_element(asked));
    }
    return counts.replicas;
  }

  Duration start;
  /// The count of each second in the last `start`.
  std::deque<int32_t> asked;
};

TEST_CASE("a start is timed from the rise to the first further pod that is ready") {
  StartTimer timer;
  MonoTime now;
  const auto after = [&](Duration time, int32_t replicas, int32_t ready) {
    timer.Observe(replicas, ready, now += time);
    return timer.usual();
  };
  after(0s, 0, 1);
  CHECK(after(1s, 1, 1) == 0s);  // The pod from before the sleep.
  after(1s, 1, 0);
  after(9s, 3, 0);
  CHECK(after(20s, 3, 1) == 30s);
  after(1min, 5, 3);
  after(1s, 3, 3);  // Taken back.
  after(1h, 4, 3);
  CHECK(after(10s, 4, 4) == 20s);
  after(1s, 5, 4);  // It waits for a quota.
  CHECK(after(2h, 5, 5) == 160s);
}

TEST_CASE("a steady load of requests gets its concurrency over the target, and then rests") {
  StartingWorkload workload(GENERATE(1s, 120s));
  CHECK(workload.Serve(7, 20min) == 7);
  CHECK(workload.Serve(3, 2min) == 3);
  workload.After(20min);
  CHECK_FALSE(workload.recheck_at);
}

TEST_CASE("room is kept only for bursts that come back, and for longer if starts are slow") {
  struct Row {
    Duration start;
    int bursts;
    bool keeps_room;
  };
  const Row row = GENERATE(values<Row>({{30s, 3, true}, {30s, 1, false}, {1s, 3, false}}));
  CAPTURE(row.start.count(), row.bursts);
  StartingWorkload workload(row.start);
  for (int burst = 0; burst < row.bursts; ++burst) {
    workload.Serve(8, 1min);
    workload.Serve(0.5, 150s);
  }
  CHECK((workload.counts.replicas >= 4) == row.keeps_room);

  SECTION("until they are forgotten") { CHECK(workload.After(16min) == 1); }
  SECTION("unless behavior says how long") {
    workload.policy.behavior.down = Rules{.stabilization_window = 10s};
    CHECK(workload.Serve(0.5, 20s) == 1);
  }
}

TEST_CASE("clients that each wait for their answer count in full, through a slow start") {
  StartingWorkload workload(120s);
  workload.Tell({.running = 1, .waiting = 9, .arriving = 100, .ending = 100, .limited = true});
  CHECK(workload.After(3min) == 10);
  workload.steps.clear();
  workload.After(1min);
  workload.SetReady(10);
  workload.Tell({.running = 10, .arriving = 1000, .ending = 1000});
  workload.After(10min);
  CHECK(workload.steps.empty());
}

TEST_CASE("other sources keep their own rule beside requests") {
  StartingWorkload workload(30s);
  // One route has 2 running and 30 waiting, and another a rate that asks for 5.
  workload.Report({.wanted = 37,
                   .active = true,
                   .requests = RequestLoad{2, 30, 2000, 2000},
                   .wanted_by_others = 5});
  CHECK(workload.After(10s) == 7);
}

TEST_CASE("a load of requests that is no number leaves the plain rule") {
  SimulatedWorkload workload(1);
  workload.Report({.wanted = 4, .active = true, .requests = RequestLoad{std::nan("")}});
  CHECK(workload.After(1min) == 4);
}

}  // namespace
}  // namespace kedahttp::scaling
