// One route's requests on one worker. Only that worker writes, with plain stores; any thread reads.
//
//   counter.Start(now); ... counter.Finish(now);            // The worker.
//   Reading sum;                                            // Another thread.
//   for (const Counter& counter : counters) sum += counter.Read(now);
//   writer.Add(key, sum.ToCounts(known_since, now));
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "kedahttp/base/time.h"
#include "kedahttp/queue/wire.h"

namespace kedahttp::queue {

struct Reading {
  int64_t concurrency = 0;
  int64_t request_count = 0;
  int64_t waiting = 0;
  /// In microseconds, since nanoseconds would overflow within days under heavy load.
  int64_t busy_micros = 0;
  /// The latest start or finish.
  MonoTime last_activity;

  Reading& operator+=(const Reading& other);
  /// `known_since`: when this process learned of the route.
  [[nodiscard]] Counts ToCounts(MonoTime known_since, MonoTime now) const;
};

/// Has a cache line to itself. The times given to one counter never go back.
class alignas(64) Counter {
 public:
  void Start(MonoTime now) { Step(1, now); }
  void Finish(MonoTime now) { Step(-1, now); }
  /// Both come between a request's Start and Finish.
  void StartWaiting() { Add(waiting_, 1); }
  void StopWaiting() { Add(waiting_, -1); }

  /// For the writer.
  [[nodiscard]] int64_t concurrency() const { return Own(concurrency_); }
  [[nodiscard]] int64_t waiting() const { return Own(waiting_); }
  [[nodiscard]] MonoTime last_activity() const {
    return MonoTime(std::chrono::microseconds(Own(last_micros_)));
  }

  /// From any thread: the counter as it stood between two writes, with running requests counted up
  /// to `now`.
  [[nodiscard]] Reading Read(MonoTime now) const;

 private:
  using Cell = std::atomic<int64_t>;

  static int64_t Micros(MonoTime time) {
    return std::chrono::duration_cast<std::chrono::microseconds>(time.time_since_epoch()).count();
  }
  static int64_t Own(const Cell& cell) { return cell.load(std::memory_order_relaxed); }
  // A release store is an ordinary move on x86, and needs no lock or fence on ARM.
  static void Add(Cell& cell, int64_t amount) {
    cell.store(Own(cell) + amount, std::memory_order_release);
  }

  void Step(int64_t change, MonoTime now) {
    const int64_t micros = Micros(now);
    Add(version_, 1);
    Add(busy_micros_, Own(concurrency_) * (micros - Own(last_micros_)));
    last_micros_.store(micros, std::memory_order_release);
    Add(concurrency_, change);
    if (change > 0) Add(request_count_, 1);
    Add(version_, 1);
  }

  /// Odd during a write.
  Cell version_ = 0;
  Cell concurrency_ = 0;
  Cell request_count_ = 0;
  Cell waiting_ = 0;
  /// Up to `last_micros_`.
  Cell busy_micros_ = 0;
  Cell last_micros_ = 0;
};

}  // namespace kedahttp::queue
