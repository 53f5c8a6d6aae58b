// Tells of wakes that have ended: reads the pod once for their steps, which then go into an Event
// and a histogram if the route scales a workload.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "kedahttp/api/route.h"
#include "kedahttp/base/metrics.h"
#include "kedahttp/kube/client.h"
#include "kedahttp/kube/event_recorder.h"
#include "kedahttp/kube/rate_limiter.h"
#include "kedahttp/status/stored.h"
#include "operator/observe/context.h"
#include "operator/starts/wake_steps.h"

namespace kedahttp::controller {

class WakeReporter {
 public:
  WakeReporter(const Context& context, const kube::Client& client);

  /// `on_done` gets `wake` with its steps within a second: at once if the pod is not read.
  net::Call Report(const api::RoutePtr& route, const status::Wake& wake, const WakeMarks& marks,
                   const std::function<void(const status::Wake&)>& on_done);
  [[nodiscard]] MetricFamily Metrics() const;

 private:
  void Tell(const api::Route& route, const status::Wake& wake);

  const Context& context_;
  kube::Client client_;
  /// Of the reads. A wake beyond it is timed without its pod.
  kube::RateLimiter reads_{10, 50};
  /// Its own, so that frequent wakes do not use up a route's warnings.
  kube::EventRecorder events_;
  /// By step.
  std::map<std::string, Histogram> seconds_;
};

}  // namespace kedahttp::controller
