// Pacing, as pure values that take time as an argument.
#pragma once

#include "kedahttp/base/time.h"

namespace kedahttp::kube {

/// A token bucket that starts full.
class RateLimiter {
 public:
  /// `per_second` of zero means no limit.
  RateLimiter(double per_second, double burst)
      : per_second_(per_second), burst_(burst), tokens_(burst) {}

  /// Takes a token if there is one.
  bool TryTake(MonoTime now);
  /// Takes the next token, and says how long to wait before using it.
  Duration Reserve(MonoTime now);
  /// Gives back a reserved token that was not used.
  void Refund();

 private:
  void Refill(MonoTime now);

  double per_second_;
  double burst_;
  double tokens_;
  MonoTime refilled_;
};

/// Pauses that double from `first` up to `longest`, each cut by a random part of up to half.
class Backoff {
 public:
  Backoff(Duration first, Duration longest) : first_(first), longest_(longest), next_(first) {}

  Duration Next();
  void Reset() { next_ = first_; }

 private:
  Duration first_;
  Duration longest_;
  Duration next_;
};

/// Uniform between the two.
Duration RandomBetween(Duration low, Duration high);

}  // namespace kedahttp::kube
