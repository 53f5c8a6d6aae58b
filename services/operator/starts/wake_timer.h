// Notices that a route wakes, and when it reaches each stage up to the first request that can be
// served. Pure.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "kedahttp/api/service.h"
#include "kedahttp/base/time.h"
#include "kedahttp/status/stored.h"
#include "operator/observe/demand_stream.h"
#include "operator/starts/wake_steps.h"

namespace kedahttp::controller {

enum class WakeStage : uint8_t { kAsleep, kWanted, kScaled, kHasPod, kReady, kServing };

/// A wake that begins now, without steps. `demand` may be null.
status::Wake DescribeWake(const Demand* demand, MonoTime mono_now, WallTime now);

class WakeTimer {
 public:
  /// Replaces `stored.last_wake` by `described` when a wake begins. `stored.state` is still the one
  /// before.
  void Observe(WakeStage stage, const api::Endpoints& pods, const status::Wake& described,
               WallTime now, status::Stored& stored);
  /// Once for each wake that has ended.
  std::optional<WakeMarks> TakeEnded() { return std::exchange(ended_, {}); }
  [[nodiscard]] bool has_looked() const { return stage_.has_value(); }

 private:
  std::optional<WakeStage> stage_;
  /// While the last wake is under way, if we saw it begin. Another operator's is left as it is.
  std::optional<WakeMarks> marks_;
  WakeStage furthest_ = WakeStage::kAsleep;
  std::optional<WakeMarks> ended_;
};

}  // namespace kedahttp::controller
