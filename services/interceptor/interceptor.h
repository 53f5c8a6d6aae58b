// The parts of the interceptor, joined. It lives on the control loop.
#pragma once

#include <functional>
#include <vector>

#include "interceptor/catalog.h"
#include "interceptor/options.h"
#include "interceptor/proxy/workers.h"
#include "interceptor/queue_feed.h"
#include "interceptor/shutdown.h"
#include "interceptor/tls/reloader.h"
#include "kedahttp/base/metrics.h"
#include "kedahttp/kube/client.h"
#include "kedahttp/net/loop.h"
#include "kedahttp/net/server.h"

namespace kedahttp::interceptor {

class Interceptor {
 public:
  Interceptor(const kube::Client& client, const Options& options,
              const proxy::Listeners& listeners);

  /// Reads the certificates, and opens the admin and metrics ports.
  absl::Status Listen();

 private:
  void OnUpdate(proxy::Update update);
  void CollectMetrics(std::function<void(std::vector<MetricFamily>)> on_done);

  net::Loop& loop_;
  const Options& options_;
  proxy::Workers workers_;
  tls::Reloader certificates_;
  Catalog catalog_;
  QueueFeed queue_;
  Shutdown shutdown_;
  net::StopSignals signals_;
  net::Server admin_;
  net::Server metrics_;
  bool accepting_ = false;
};

}  // namespace kedahttp::interceptor
