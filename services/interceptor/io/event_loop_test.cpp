#include "interceptor/io/event_loop.h"

#include <deque>
#include <random>
#include <thread>

#include "interceptor/io/test_rig.h"

namespace kedahttp::io {
namespace {

using std::chrono::milliseconds;

struct CallingTask : Task {
  void Run() override { call(); }
  std::function<void()> call;
};

struct NotedDisposal : Disposable {
  void Dispose() override { log += "disposed "; }
  std::string log;
};

}  // namespace

TEST_CASE("timers fire once and never early, however they were moved") {
  EventLoop loop;
  std::mt19937 random(2);
  constexpr size_t kCount = 300;
  std::deque<Timer> timers;
  std::vector<MonoTime> deadlines(kCount, kNever);
  size_t fired = 0;
  for (size_t i = 0; i < kCount; ++i) {
    timers.emplace_back(loop, [&, i] {
      CHECK(loop.now() >= std::exchange(deadlines[i], kNever));
      ++fired;
    });
    // Some start beyond the wheel's reach.
    timers[i].After(i % 3 == 0 ? std::chrono::hours(1) : milliseconds(random() % 80));
    if (i % 5 == 0) timers[i].Cancel();
    deadlines[i] = loop.now() + milliseconds(static_cast<int>(random() % 100) - 10);
    timers[i].At(deadlines[i]);
  }
  REQUIRE(TurnUntil(loop, [&] { return fired == kCount; }));
}

TEST_CASE("a timer that is cancelled, destroyed or far off does not fire") {
  EventLoop loop;
  std::string log;
  Timer cancelled(loop, [&] { log += "cancelled "; });
  Timer far_off(loop, [&] { log += "far off "; });
  Timer endless(loop, [&] { log += "endless "; });
  auto destroyed = std::make_unique<Timer>(loop, [&] { log += "destroyed "; });
  Timer first(loop, [&] {
    cancelled.Cancel();
    destroyed.reset();
  });
  Timer last(loop, [&] { log += "last"; });
  for (Timer* timer : {&first, &cancelled, destroyed.get()}) timer->After(milliseconds(1));
  far_off.After(std::chrono::hours(1));
  endless.After(Duration::max());
  last.After(milliseconds(30));
  REQUIRE(TurnUntil(loop, [&] { return log.ends_with("last"); }));
  CHECK(log == "last");
}

TEST_CASE("a timer wakes a waiting loop, and can set itself again") {
  EventLoop loop;
  int fired = 0;
  Timer timer(loop, [&] { ++fired == 3 ? loop.Stop() : timer.After(Duration::zero()); });
  timer.After(milliseconds(1));
  loop.Run();
  CHECK(fired == 3);
}

TEST_CASE("a task runs once however often it is deferred, and before disposals") {
  EventLoop loop;
  NotedDisposal object;
  CallingTask task;
  task.call = [&] { object.log += "ran "; };
  for (int i = 0; i < 2; ++i) {
    loop.DisposeLater(object);
    loop.Defer(task);
  }
  Settle(loop);
  CHECK(object.log == "ran disposed ");
}

TEST_CASE("a task that always defers itself starves nothing") {
  EventLoop loop;
  CallingTask task;
  task.call = [&] { loop.Defer(task); };
  loop.Defer(task);
  bool fired = false;
  Timer timer(loop, [&] { fired = true; });
  timer.After(milliseconds(1));
  CHECK(TurnUntil(loop, [&] { return fired; }));
}

TEST_CASE("tasks posted by another thread all run, in order") {
  EventLoop loop;
  std::vector<int> seen;
  std::thread poster([&] {
    for (int i = 0; i < 5000; ++i) loop.Post([&seen, i] { seen.push_back(i); });
    loop.Post([&] { loop.Stop(); });
  });
  loop.Run();
  poster.join();
  CHECK(seen.size() == 5000);
  CHECK(std::is_sorted(seen.begin(), seen.end()));
}

}  // namespace kedahttp::io
