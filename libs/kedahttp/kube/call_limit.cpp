#include "kedahttp/kube/call_limit.h"

#include "kedahttp/kube/client.h"
#include "kedahttp/kube/rate_limiter.h"

namespace kedahttp::kube {

void CallLimit::Declare(Settings& settings, const std::string& prefix, const std::string& calls) {
  constexpr int64_t kMostCalls = 100'000;
  settings.AddInt(prefix + "_QPS", qps, 0, kMostCalls,
                  "The most " + calls + " a second, or 0 for no limit.");
  settings.AddInt(prefix + "_BURST", burst, 1, kMostCalls,
                  "How many " + calls + " may go at once after a pause.");
}

Client CallLimit::On(const Client& client) const {
  return client.WithOwnLimit(static_cast<double>(qps), static_cast<double>(burst));
}

RateLimiter CallLimit::Limiter() const {
  return {static_cast<double>(qps), static_cast<double>(burst)};
}

void DeclareListLimit(Settings& settings, CallLimit& limit) {
  limit.Declare(settings, "KEDA_HTTP_KUBE_API", "API calls that fill its caches");
}

}  // namespace kedahttp::kube
