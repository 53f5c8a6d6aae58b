#include "kedahttp/scaling/moving_mean.h"

#include "kedahttp/testing/catch.h"

namespace kedahttp::scaling {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a moving mean weighs each value by how long it held") {
  const MonoTime start = MonoTime() + 1000h;
  MovingMean mean;
  CHECK(mean.Over(60s, start) == 0);

  mean.Set(2, start, 60s);
  CHECK(mean.Over(60s, start) == 2);
  mean.Set(8, start + 10s, 60s);
  CHECK(mean.Over(60s, start + 20s) == Approx(5));
  CHECK(mean.Over(6s, start + 13s) == Approx(5));
  CHECK_FALSE(mean.IsSettled(60s, start + 69s));
  CHECK(mean.IsSettled(60s, start + 70s));
  CHECK(mean.Over(60s, start + 70s) == 8);
}

TEST_CASE("a moving mean loses nothing when it merges quick changes") {
  MonoTime now = MonoTime() + 1000h;
  MovingMean mean;
  for (int step = 0; step < 20000; ++step, now += 10ms) mean.Set(step % 2 == 0 ? 0 : 6, now, 60s);
  CHECK(mean.Over(60s, now) == Approx(3).margin(0.01));
  CHECK(mean.Over(6s, now) == Approx(3).margin(0.01));
}

}  // namespace
}  // namespace kedahttp::scaling
