#include "operator/builtin/sleep_order.h"

#include <algorithm>
#include <utility>

#include "kedahttp/status/stored.h"

namespace kedahttp::controller {

void SleepOrder::Facts::Add(const api::Route& route, WallTime now) {
  const auto stored = status::Stored::Read(route.status.stored, now);
  order = std::max(order, api::SleepOrderOf(route));
  asleep_since = std::max(asleep_since, stored.asleep_since);
  if (stored.last_wake) last_wake = std::max(last_wake, std::optional(stored.last_wake->time));
}

bool SleepOrder::SkipsIdleTime(const Facts& facts, WallTime now) {
  const bool is_first_look = !std::exchange(has_looked_, true);
  if (!std::exchange(waiting_, facts.waiting) && facts.waiting) pending_ = false;
  if (std::exchange(order_, facts.order) != facts.order) {
    const bool is_done = is_first_look && facts.last_wake > facts.order;
    pending_ = !is_done && facts.order > now - api::kSleepOrderValidFor &&
               facts.order < now + api::kSleepOrderValidFor;
  }
  if (facts.order < now - kLongestWait) pending_ = false;
  const bool was_awake = std::exchange(was_awake_, facts.replicas > 0);
  if (was_awake_ || !facts.order) slept_at_.reset();
  if (facts.replicas != 0) return pending_;
  if (std::exchange(pending_, false) && was_awake) slept_at_ = now;
  if (slept_at_) return facts.last_request <= slept_at_;
  // The status has whole seconds, so a request in that very second may have come after the sleep.
  return facts.asleep_since && facts.last_request < facts.asleep_since;
}

}  // namespace kedahttp::controller
