// The replica decision under seeded, noisy loads, with and without `behavior` and faults.
#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "kedahttp/scaling/test_workload.h"
#include "kedahttp/testing/catch.h"

namespace kedahttp::scaling {
namespace {

using namespace std::chrono_literals;

constexpr int kSimulatedSeconds = 900;

enum class Shape { kStep, kBurst, kSawtooth };
enum class Fault { kNone, kLostSamples, kScalerRestarts, kOperatorRestarts };

struct Tuning {
  std::string name;
  api::ScalingBehavior behavior;
  /// The least time from a rise to the next fall.
  Duration hold;
};

std::vector<Tuning> Tunings() {
  return {
      {"default", {}, 30s},
      {"windows", {Rules{.stabilization_window = 10s}, Rules{.stabilization_window = 120s}}, 120s},
      {"a window down", {.down = Rules{.stabilization_window = 45s}}, 15s},
      {"policies",
       {Rules{.policies = {{false, 2, 15s}}},
        Rules{.stabilization_window = 60s, .policies = {{false, 1, 10s}}}},
       10s},
  };
}

/// One run: the scaler reports every second, and pods take 3 s to start.
class Simulation {
 public:
  Simulation(unsigned seed, Shape shape, Fault fault, const api::ScalingBehavior& behavior)
      : random_(seed), shape_(shape), fault_(fault) {
    workload.policy = {.min = Between(1, 2), .max = Between(12, 30), .behavior = behavior};
    workload.counts = {low_, low_};
    workload.pods_start_at_once = false;
    for (int second = 0; second < kSimulatedSeconds; ++second) Tick(second);
  }

  [[nodiscard]] int32_t FinalLoad() const {
    return std::min(shape_ == Shape::kStep ? high_ : low_, workload.policy.max);
  }

  /// How often a rise follows a fall, or a fall a rise, from that second on.
  [[nodiscard]] int Turns(size_t from) const {
    int turns = 0;
    int direction = 0;
    for (size_t i = from + 1; i < counts.size(); ++i) {
      if (counts[i] == counts[i - 1]) continue;
      const int next = counts[i] > counts[i - 1] ? 1 : -1;
      if (direction == -next) ++turns;
      direction = next;
    }
    return turns;
  }

  SimulatedWorkload workload{0};
  /// At the end of each second.
  std::vector<int32_t> counts;
  int falls_on_unknown = 0;

 private:
  int32_t Between(int32_t least, int32_t most) {
    return least + static_cast<int32_t>(random_() % static_cast<unsigned>(most - least + 1));
  }

  double LoadAt(int second) {
    double load = low_;
    if (shape_ == Shape::kSawtooth) {
      load += (high_ - low_) * (second % tooth_) / static_cast<double>(tooth_);
    } else if (second >= 100 && (shape_ == Shape::kStep || second < 100 + tooth_)) {
      load = high_;
    }
    return load * Between(95, 105) / 100;
  }

  void Tick(int second) {
    // The last minutes have no fault, so that the count can settle.
    if (fault_ != Fault::kNone && second < 500 && second >= fault_ends_ && Between(0, 60) == 0) {
      fault_ends_ = second + Between(1, 90);
      if (fault_ == Fault::kScalerRestarts) workload.decider.LoseDemand();
      if (fault_ == Fault::kOperatorRestarts) workload.decider = {};
    }
    const bool unknown = second < fault_ends_;
    const int32_t before = workload.counts.replicas;
    if (!unknown) {
      workload.Load(LoadAt(second));
    } else if (fault_ == Fault::kLostSamples) {
      workload.Report({.wanted = LoadAt(second) * Between(0, 1), .idle = 1h, .complete = false});
    }
    const int32_t started = counts.size() >= 3 ? counts[counts.size() - 3] : before;
    workload.SetReady(std::min(started, workload.counts.replicas));
    counts.push_back(workload.After(1s));
    if (unknown && counts.back() < before) ++falls_on_unknown;
  }

  std::mt19937 random_;
  Shape shape_;
  Fault fault_;
  int32_t low_ = Between(2, 5);
  int32_t high_ = low_ * Between(3, 6);
  /// In seconds: the length of a burst, or of one tooth.
  int tooth_ = Between(10, 30);
  int fault_ends_ = 0;
};

void ForEachRun(Shape shape, Fault fault,
                const std::function<void(const Simulation&, const Tuning&)>& check) {
  for (const Tuning& tuning : Tunings()) {
    for (unsigned seed = 0; seed < 5; ++seed) {
      CAPTURE(shape, fault, tuning.name, seed);
      const Simulation run(seed, shape, fault, tuning.behavior);
      CAPTURE(run.workload.steps);
      const ReplicaPolicy& policy = run.workload.policy;
      CHECK(std::ranges::all_of(run.workload.steps, [&policy](int32_t count) {
        return count >= policy.min && count <= policy.max;
      }));
      CHECK(run.falls_on_unknown == 0);
      check(run, tuning);
    }
  }
}

Fault AnyFault() {
  return GENERATE(Fault::kNone, Fault::kLostSamples, Fault::kScalerRestarts,
                  Fault::kOperatorRestarts);
}

/// Within the tolerance, and the pod that rounding up adds.
void CheckSettled(const Simulation& run) {
  CHECK(std::abs(run.counts.back() - run.FinalLoad()) <= 1 + run.FinalLoad() / 9);
  CHECK(std::ranges::count(run.counts.end() - 60, run.counts.end(), run.counts.back()) == 60);
}

TEST_CASE("a simulated step is climbed, and then the count rests") {
  ForEachRun(Shape::kStep, AnyFault(), [](const Simulation& run, const Tuning& /*tuning*/) {
    CHECK(run.Turns(0) == 0);
    CheckSettled(run);
  });
}

TEST_CASE("a simulated burst is one rise and one fall") {
  ForEachRun(Shape::kBurst, AnyFault(), [](const Simulation& run, const Tuning& tuning) {
    CHECK(run.Turns(0) <= 1);
    CheckSettled(run);
    const std::vector<int32_t>& steps = run.workload.steps;
    for (size_t i = 1; i < steps.size(); ++i) {
      if (steps[i] > steps[i - 1]) continue;
      CHECK(run.workload.step_times[i] - run.workload.step_times[i - 1] >= tuning.hold);
      break;
    }
  });
}

TEST_CASE("a simulated sawtooth is not followed tooth by tooth") {
  const Fault fault = AnyFault();
  ForEachRun(Shape::kSawtooth, fault, [fault](const Simulation& run, const Tuning& /*tuning*/) {
    // It has 30 teeth or more. After a fault the first tooth looks like a burst.
    CHECK(run.Turns(fault == Fault::kNone ? 200 : 750) == 0);
    CHECK(run.counts.back() > run.FinalLoad());
  });
}

TEST_CASE("no simulated change exceeds its policy") {
  const Shape shape = GENERATE(Shape::kStep, Shape::kBurst, Shape::kSawtooth);
  for (unsigned seed = 0; seed < 5; ++seed) {
    CAPTURE(shape, seed);
    const Simulation run(seed, shape, Fault::kLostSamples, Tunings().back().behavior);
    int32_t rise = 0;
    int32_t fall = 0;
    for (size_t i = 14; i < run.counts.size(); ++i) {
      rise = std::max(rise, run.counts[i] - run.counts[i - 14]);
      fall = std::max(fall, run.counts[i - 9] - run.counts[i]);
    }
    CHECK(rise <= 2);
    CHECK(fall <= 1);
  }
}

}  // namespace
}  // namespace kedahttp::scaling
