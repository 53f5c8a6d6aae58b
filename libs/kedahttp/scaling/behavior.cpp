#include "kedahttp/scaling/behavior.h"

#include <algorithm>
#include <cstdlib>

namespace kedahttp::scaling {

TimedCount ProposalWindow::Stabilize(int32_t proposal, int32_t current, Duration window,
                                     MonoTime now) {
  if (entries_.empty()) entries_.push_back({current});
  entries_.back().until = now + window;
  std::erase_if(entries_, [&](const TimedCount& entry) {
    const bool outdone =
        keeps_ == Keeps::kHighest ? entry.replicas <= proposal : entry.replicas >= proposal;
    return outdone || entry.until <= now;
  });
  entries_.push_back({proposal});
  return entries_.front();
}

void ChangeLimiter::Observe(int32_t replicas, const api::ScalingBehavior& behavior, MonoTime now) {
  if (last_ && last_ != replicas) changes_.push_back({now, *last_});
  last_ = replicas;
  Duration longest{};
  for (const std::optional<api::ScalingRules>* rules : {&behavior.up, &behavior.down}) {
    if (!*rules) continue;
    for (const auto& policy : (*rules)->policies) longest = std::max(longest, policy.period);
  }
  std::erase_if(changes_, [&](const Change& change) { return change.at + longest <= now; });
}

TimedCount ChangeLimiter::Limit(const api::ScalingRules& rules, int32_t current, int32_t wanted,
                                MonoTime now) const {
  using Select = api::ScalingRules::Select;
  if (rules.select == Select::kDisabled) return {current};
  const int64_t sign = wanted > current ? 1 : -1;
  const int64_t distance = std::abs(int64_t{wanted} - current);
  std::optional<int64_t> allowed;
  std::optional<MonoTime> until;
  for (const api::ScalingRules::Policy& policy : rules.policies) {
    const auto first = std::find_if(changes_.begin(), changes_.end(), [&](const Change& change) {
      return change.at + policy.period > now;
    });
    int64_t start = current;
    if (first != changes_.end()) {
      start = std::max(first->before, 1);  // No share of zero is a pod.
      until = std::min(until.value_or(MonoTime::max()), first->at + policy.period);
    }
    const int64_t step = policy.percent ? (start * policy.value + 99) / 100 : policy.value;
    const int64_t left = step - sign * (current - start);
    allowed = rules.select == Select::kMin ? std::min(allowed.value_or(left), left)
                                           : std::max(allowed.value_or(left), left);
  }
  if (allowed.value_or(distance) >= distance) return {wanted};
  return {static_cast<int32_t>(current + sign * std::max<int64_t>(*allowed, 0)), until};
}

}  // namespace kedahttp::scaling
