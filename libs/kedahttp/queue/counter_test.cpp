#include "kedahttp/queue/counter.h"

#include <atomic>
#include <thread>

#include "kedahttp/testing/catch.h"

namespace kedahttp::queue {
namespace {

using namespace std::chrono_literals;

constexpr MonoTime kStart = MonoTime(1000s);

TEST_CASE("busy time is the integral of concurrency over all workers") {
  Counter first;
  Counter second;
  const auto counts_at = [&](Duration elapsed) {
    Reading sum = first.Read(kStart + elapsed);
    sum += second.Read(kStart + elapsed);
    return sum.ToCounts(kStart, kStart + elapsed);
  };
  CHECK(counts_at(1s) == Counts{0, 0, 0, 0.0, 1.0});
  first.Start(kStart + 1s);
  first.StartWaiting();
  first.Start(kStart + 2s);
  second.Start(kStart + 2s);
  CHECK(counts_at(3s) == Counts{3, 3, 1, 4.0, 0.0});
  first.StopWaiting();
  first.Finish(kStart + 3s);
  first.Finish(kStart + 3500ms);
  second.Finish(kStart + 4s);
  CHECK(counts_at(10s) == Counts{0, 3, 0, 5.5, 6.0});
}

TEST_CASE("a reader whose clock is behind takes nothing away") {
  Counter counter;
  counter.Start(kStart);
  counter.Start(kStart + 2s);
  CHECK(counter.Read(kStart + 1s).busy_micros == 2'000'000);
}

TEST_CASE("a year of heavy load does not overflow") {
  Counter counter;
  for (int i = 0; i < 100'000; ++i) counter.Start(kStart);
  const MonoTime now = kStart + 365 * 24h;
  CHECK(counter.Read(now).ToCounts(kStart, now).busy_seconds == 100'000.0 * 365 * 86'400);
}

TEST_CASE("another thread never sees half a write") {
  Counter counter;
  std::atomic<bool> done = false;
  std::thread worker([&] {
    MonoTime now = kStart;
    for (int i = 0; i < 300'000; ++i) {
      counter.Start(now += 1us);
      counter.Finish(now += 1us);
    }
    done = true;
  });
  // Each finished request took one microsecond.
  int torn = 0;
  while (!done) {
    const Reading reading = counter.Read(kStart);
    if (reading.busy_micros != reading.request_count - reading.concurrency) ++torn;
  }
  worker.join();
  CHECK(torn == 0);
  CHECK(counter.Read(kStart).request_count == 300'000);
}

}  // namespace
}  // namespace kedahttp::queue
