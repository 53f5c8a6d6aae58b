#include "kedahttp/kube/rate_limiter.h"

#include <algorithm>
#include <random>

namespace kedahttp::kube {

void RateLimiter::Refill(MonoTime now) {
  if (now <= refilled_) return;
  tokens_ = std::min(burst_, tokens_ + ToSeconds(now - refilled_) * per_second_);
  refilled_ = now;
}

bool RateLimiter::TryTake(MonoTime now) {
  if (Reserve(now) == Duration::zero()) return true;
  Refund();
  return false;
}

Duration RateLimiter::Reserve(MonoTime now) {
  if (per_second_ <= 0) return Duration::zero();
  Refill(now);
  tokens_ -= 1;
  return tokens_ >= 0 ? Duration::zero() : FromSeconds(-tokens_ / per_second_);
}

void RateLimiter::Refund() { tokens_ = std::min(burst_, tokens_ + 1); }

Duration Backoff::Next() {
  const Duration pause = RandomBetween(next_ / 2, next_);
  next_ = next_ > longest_ / 2 ? longest_ : next_ * 2;
  return pause;
}

Duration RandomBetween(Duration low, Duration high) {
  thread_local std::minstd_rand engine(std::random_device{}());
  return Duration(std::uniform_int_distribution<Duration::rep>(low.count(), high.count())(engine));
}

}  // namespace kedahttp::kube
