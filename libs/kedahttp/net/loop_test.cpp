#include "kedahttp/net/loop.h"

#include <csignal>
#include <memory>
#include <string>
#include <thread>

#include "kedahttp/testing/catch.h"

namespace kedahttp::net {
namespace {

using namespace std::chrono_literals;

TEST_CASE("another thread posts tasks in order, and stops the loop") {
  Loop loop;
  std::string order;
  std::thread other([&] {
    for (const char c : std::string("abc")) loop.Post([&order, c] { order += c; });
    loop.Post([&] { loop.Stop(); });
  });
  loop.Run();
  other.join();
  CHECK(order == "abc");
}

TEST_CASE("a timer that is replaced, cancelled or destroyed stays silent, even if it was due") {
  Loop loop;
  std::string fired;
  Timer replaced(loop), cancelled(loop), endless(loop), last(loop);
  auto destroyed = std::make_unique<Timer>(loop);
  const Duration delay = GENERATE(0ms, 1ms);
  replaced.After(delay, [&] { fired += "old "; });
  cancelled.After(delay, [&] { fired += "cancelled "; });
  destroyed->After(delay, [&] { fired += "destroyed "; });
  endless.After(Duration::max(), [&] { fired += "endless "; });
  std::this_thread::sleep_for(2ms);

  replaced.After(delay, [&] { fired += "new "; });
  cancelled.Cancel();
  destroyed.reset();
  last.After(5ms, [&] { loop.Stop(); });
  loop.Run();
  CHECK(fired == "new ");
  CHECK(!replaced.pending());
  CHECK(endless.pending());
}

TEST_CASE("a repeating timer may destroy itself") {
  Loop loop;
  int turns = 0;
  auto timer = std::make_unique<Timer>(loop);
  timer->Every(1ms, [&] {
    if (++turns == 3) timer.reset();
  });
  REQUIRE(loop.RunUntil([&] { return !timer; }));
  CHECK(!loop.RunUntil([&] { return turns > 3; }, 10ms));
}

TEST_CASE("each stop signal reaches its callback") {
  Loop loop;
  int seen = 0;
  const StopSignals signals(loop, [&] { ++seen; });
  std::raise(SIGTERM);
  std::raise(SIGINT);
  CHECK(loop.RunUntil([&] { return seen == 2; }));
}

}  // namespace
}  // namespace kedahttp::net
