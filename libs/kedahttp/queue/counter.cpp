#include "kedahttp/queue/counter.h"

#include <algorithm>
#include <thread>

namespace kedahttp::queue {

Reading& Reading::operator+=(const Reading& other) {
  concurrency += other.concurrency;
  request_count += other.request_count;
  waiting += other.waiting;
  busy_micros += other.busy_micros;
  last_activity = std::max(last_activity, other.last_activity);
  return *this;
}

Counts Reading::ToCounts(MonoTime known_since, MonoTime now) const {
  const Duration idle = now - std::max(last_activity, known_since);
  return {.concurrency = concurrency,
          .request_count = request_count,
          .waiting = waiting,
          .busy_seconds = static_cast<double>(busy_micros) / 1e6,
          .idle_seconds = concurrency > 0 ? 0.0 : std::max(0.0, ToSeconds(idle))};
}

Reading Counter::Read(MonoTime now) const {
  constexpr auto kAcquire = std::memory_order_acquire;
  for (;; std::this_thread::yield()) {
    const int64_t version = version_.load(kAcquire);
    const int64_t last = last_micros_.load(kAcquire);
    Reading reading{.concurrency = concurrency_.load(kAcquire),
                    .request_count = request_count_.load(kAcquire),
                    .waiting = waiting_.load(kAcquire),
                    .busy_micros = busy_micros_.load(kAcquire),
                    .last_activity = MonoTime(std::chrono::microseconds(last))};
    if (version % 2 != 0 || version != version_.load(kAcquire)) continue;
    reading.busy_micros += reading.concurrency * std::max<int64_t>(0, Micros(now) - last);
    return reading;
  }
}

}  // namespace kedahttp::queue
