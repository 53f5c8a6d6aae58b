// The parts of the interceptor, joined. It lives on the control loop.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "interceptor/admin/admin_port.h"
#include "interceptor/admin/drain_handler.h"
#include "interceptor/admin/loop_thread.h"
#include "interceptor/admin/status_feed.h"
#include "interceptor/control/catalog.h"
#include "interceptor/control/no_wake_file.h"
#include "interceptor/control/peer_group.h"
#include "interceptor/control/port_listeners.h"
#include "interceptor/options.h"
#include "interceptor/tls/reloader.h"
#include "interceptor/worker/workers.h"
#include "kedahttp/base/metrics.h"
#include "kedahttp/kube/client.h"
#include "kedahttp/net/loop.h"
#include "kedahttp/net/server.h"
#include "kedahttp/otlp/tracer.h"

namespace kedahttp::interceptor {

class Interceptor {
 public:
  Interceptor(const kube::Client& client, const Options& options, otlp::Tracer* tracer,
              const proxy::Listeners& listeners);
  Interceptor(const Interceptor&) = delete;
  Interceptor& operator=(const Interceptor&) = delete;
  ~Interceptor() { metrics_thread_.Stop(); }

  /// Reads the certificates and the no-wake list, and opens the admin and metrics ports.
  absl::Status Listen();
  using OnMetrics = std::function<void(std::vector<MetricFamily>)>;
  void CollectMetrics(OnMetrics on_done);

 private:
  /// From any thread. `on_done` runs on that of the metrics.
  void BuildMetrics(OnMetrics on_done);
  void OnUpdate(proxy::Update update);
  absl::Status StartTls();
  [[nodiscard]] net::Response ShowListeners() const;
  /// The steps from SIGTERM to the loop's end. A second signal leaves out whatever waiting is left.
  void BeginShutdown();
  void DrainWhenUnlisted();
  void Drain();
  void EndDrain();

  net::Loop& loop_;
  const Options& options_;
  const otlp::Tracer* tracer_;
  AdminPort admin_;
  proxy::Workers workers_;
  tls::Reloader certificates_;
  NoWakeFile no_wake_;
  PortListeners port_listeners_;
  Catalog catalog_;
  std::optional<PeerGroup> peers_;
  StatusFeed status_;
  DrainHandler pod_drains_;
  net::Timer shutdown_step_{loop_};
  net::Timer drain_poll_{loop_};
  net::StopSignals signals_;
  /// A scrape of thousands of routes would keep the control loop from a ready endpoint for long.
  LoopThread metrics_thread_;
  net::Server metrics_{metrics_thread_.loop()};
  bool accepting_ = false;
  bool shutting_down_ = false;
  MonoTime drain_from_;
  MonoTime drain_until_ = MonoTime::max();
};

}  // namespace kedahttp::interceptor
