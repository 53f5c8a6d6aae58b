// Follows the annotation sleep-now for one workload. Pure.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "kedahttp/api/route.h"
#include "kedahttp/api/sleep_order.h"
#include "kedahttp/base/time.h"

namespace kedahttp::controller {

class SleepOrder {
 public:
  /// An order lapses if requests or a trigger keep the workload awake for longer than this.
  static constexpr Duration kLongestWait = std::chrono::hours(1);

  struct Facts {
    /// The latest of the routes that have an order.
    std::optional<WallTime> order;
    std::optional<WallTime> asleep_since;
    std::optional<WallTime> last_wake;

    std::optional<int32_t> replicas;
    /// A request is held.
    bool waiting = false;
    std::optional<WallTime> last_request;

    void Add(const api::Route& route, WallTime now);
  };

  /// Holds from a new order until the workload sleeps, or a request finds a part of it asleep. Then
  /// it holds for the requests that came before that sleep, which must not wake it once more.
  bool SkipsIdleTime(const Facts& facts, WallTime now);

 private:
  bool has_looked_ = false;
  std::optional<WallTime> order_;
  bool pending_ = false;
  bool waiting_ = false;
  bool was_awake_ = false;
  /// When we saw the present sleep begin, if an order began it.
  std::optional<WallTime> slept_at_;
};

}  // namespace kedahttp::controller
