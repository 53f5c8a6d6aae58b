// A rate limit for one kind of call to the API server, which users can set.
#pragma once

#include <cstdint>
#include <string>

#include "kedahttp/base/settings.h"

namespace kedahttp::kube {

class Client;
class RateLimiter;

struct CallLimit {
  /// Zero means no limit.
  int64_t qps = 50;
  int64_t burst = 100;

  /// As `prefix`_QPS and `prefix`_BURST. `calls` names them, in the plural.
  void Declare(Settings& settings, const std::string& prefix, const std::string& calls);

  /// The connections of `client`, under this limit alone.
  [[nodiscard]] Client On(const Client& client) const;
  [[nodiscard]] RateLimiter Limiter() const;
};

/// The limit that every service has: on informers' lists, and the operator's discovery.
void DeclareListLimit(Settings& settings, CallLimit& limit);

}  // namespace kedahttp::kube
