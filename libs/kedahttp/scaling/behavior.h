// The two memories that an HPA's `behavior` needs: of recent proposals, and of recent counts.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kedahttp/api/scaling_plan.h"
#include "kedahttp/base/time.h"

namespace kedahttp::scaling {

/// A count, and when time alone may change it.
struct TimedCount {
  int32_t replicas = 0;
  std::optional<MonoTime> until;
};

/// A stabilization window: the lowest or the highest of the counts proposed in it.
class ProposalWindow {
 public:
  enum class Keeps { kLowest, kHighest };

  explicit ProposalWindow(Keeps keeps) : keeps_(keeps) {}

  /// `proposal` holds until the next call. The time before the first counts as `current`.
  TimedCount Stabilize(int32_t proposal, int32_t current, Duration window, MonoTime now);
  void Clear() { entries_.clear(); }

 private:
  Keeps keeps_;
  /// Oldest and most extreme first, so no count is in it twice. The last has no end yet.
  std::vector<TimedCount> entries_;
};

/// Limits a change by `policies`, which count from the replicas of one period ago.
class ChangeLimiter {
 public:
  /// Changes by others count too. Forgets those that no policy looks back to.
  void Observe(int32_t replicas, const api::ScalingBehavior& behavior, MonoTime now);
  /// How far `rules` let the count go from `current` towards `wanted`.
  [[nodiscard]] TimedCount Limit(const api::ScalingRules& rules, int32_t current, int32_t wanted,
                                 MonoTime now) const;

 private:
  struct Change {
    MonoTime at;
    int32_t before = 0;
  };

  std::optional<int32_t> last_;
  std::vector<Change> changes_;
};

}  // namespace kedahttp::scaling
