// What one interceptor has said about each route, turned from running totals into traffic.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kedahttp/base/text.h"
#include "kedahttp/base/time.h"
#include "kedahttp/queue/wire.h"
#include "kedahttp/scaling/load_estimator.h"
#include "kedahttp/scaling/rate_window.h"

namespace kedahttp::scaling {

/// KEDA keeps three decimals, so this is the least that still reads as traffic.
inline constexpr double kSmallestValue = 0.001;

/// One answer of /queue. The interceptor read its counters between the two times.
struct Poll {
  MonoTime asked;
  MonoTime answered;
  /// False if it lists only the routes that changed since the answer before.
  bool whole = true;
  std::vector<queue::RouteCounts> routes;
};

/// Null for none. Copies of one request share a pointer, so that they compare equal.
using WakerPtr = std::shared_ptr<const queue::Waker>;
WakerPtr Earlier(const WakerPtr& a, const WakerPtr& b);

struct Traffic {
  /// The mean between the last two polls, so that short requests count.
  double concurrency = 0;
  /// A request waits or runs.
  bool busy = false;
  bool waiting = false;
  /// The last time that a request is known to have been there.
  std::optional<MonoTime> last_request;
  /// Only while there is traffic, so that an earlier wake is not taken for this one.
  WakerPtr woken_by;
  /// In requests.
  RequestLoad load;

  Traffic& operator+=(const Traffic& other);
};

class InterceptorRecord {
 public:
  /// `has_history`: it ran before we followed it, so its first totals are not new requests.
  InterceptorRecord(bool has_history, MonoTime now) : has_history_(has_history), answered_(now) {}

  /// Both append the keys whose traffic may have changed to `touched`.
  void OnPoll(const Poll& poll, std::vector<std::string>& touched);
  /// A line of the watch. It may overtake a poll, or be overtaken, so it only raises the traffic,
  /// until a poll that was asked for after it.
  void OnPush(std::span<const queue::RouteCounts> routes, MonoTime now,
              std::vector<std::string>& touched);

  [[nodiscard]] Traffic Read(std::string_view key) const;
  /// Of all routes together.
  [[nodiscard]] Traffic ReadTotal() const;
  /// Those that have not been taken yet.
  Arrivals TakeArrivals(std::string_view key);
  /// Since when it vouches that the route had no request. The Go interceptor does not say.
  [[nodiscard]] std::optional<MonoTime> QuietSince(std::string_view key) const;

  [[nodiscard]] bool has_answered() const { return answers_ > 0; }
  /// Totals with a history need a second poll to give a rate.
  [[nodiscard]] bool has_rates() const { return answers_ > (has_history_ ? 1 : 0); }

 private:
  struct Entry {
    /// As last polled.
    queue::Counts counts{.busy_seconds = 0.0};
    Traffic traffic;
    Arrivals arrivals;
    std::optional<MonoTime> quiet_since;
    /// Its `last_request` is when it came.
    std::optional<Traffic> push;
    /// The number of the last answer that listed it.
    uint64_t answer = 0;

    [[nodiscard]] Traffic WithPush() const;
    [[nodiscard]] WakerPtr Share(const std::optional<queue::Waker>& waker) const;
    [[nodiscard]] bool InUse() const { return traffic.concurrency > 0 || push.has_value(); }
  };

  /// Whether anything changed.
  bool Update(Entry& entry, const queue::Counts& counts, const Poll& poll) const;
  /// `before` and `counts` are of two polls in a row.
  [[nodiscard]] RequestLoad LoadBetween(const queue::Counts& before, const queue::Counts& counts,
                                        double mean, const Poll& poll) const;
  [[nodiscard]] double MeanConcurrency(double busy_seconds, int64_t concurrency,
                                       const Poll& poll) const;

  bool has_history_;
  uint64_t answers_ = 0;
  MonoTime asked_;
  MonoTime answered_;
  StringMap<Entry> entries_;
  /// The keys of the entries in use, so that idle routes are never visited.
  std::vector<std::string> in_use_;
};

}  // namespace kedahttp::scaling
