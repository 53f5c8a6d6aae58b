#include "interceptor/interceptor.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "interceptor/admin/views.h"
#include "interceptor/model/no_wake.h"
#include "interceptor/resources.h"
#include "kedahttp/api/drain.h"
#include "kedahttp/base/log.h"

namespace kedahttp::interceptor {
namespace {

constexpr Duration kDrainPollPeriod = std::chrono::milliseconds(20);
/// What is left for open requests, if no operator takes this interceptor out of its slices.
constexpr Duration kLeastDrainTime = std::chrono::seconds(30);
/// kube-proxy's time grows with the Services whose endpoints change, and here all change at once.
constexpr Duration kLagPerPort = std::chrono::milliseconds(5);
/// For clients to read their 503.
constexpr Duration kLastAnswersTime = std::chrono::milliseconds(500);

}  // namespace

Interceptor::Interceptor(const kube::Client& client, const Options& options, otlp::Tracer* tracer,
                         const proxy::Listeners& listeners)
    : loop_(client.loop()),
      options_(options),
      tracer_(tracer),
      admin_(loop_, options.internal_token_file),
      workers_(
          options.Policy(tracer), options.workers > 0 ? options.workers : UsableCpus(), listeners,
          [this](std::shared_ptr<proxy::RouteLoad> load) { admin_.Announce(std::move(load)); }),
      no_wake_([this](const api::NoWake& list) {
        workers_.UseNoWake(std::make_shared<const proxy::NoWakeList>(list));
      }),
      port_listeners_(loop_, workers_),
      catalog_(client, MonoClock::now,
               {.in_namespace = options.watch_namespace,
                .own_namespace = options.own_namespace,
                .ownership = options.host_ownership,
                .policy = options.Policy(),
                .reach = options.reach,
                .workers = workers_.size(),
                .intercepts = options.intercept},
               [this](proxy::Update update) { OnUpdate(std::move(update)); }),
      status_(loop_, catalog_, no_wake_, peers_, options.admin_port, options.internal_token_file),
      pod_drains_(loop_, catalog_, workers_, options.internal_token_file),
      signals_(loop_, [this] { BeginShutdown(); }) {
  if (options.peers.service.empty()) return;
  peers_.emplace(client, options.peers, options.own_namespace,
                 [this](const auto& peers) { workers_.UsePeers(peers); });
}

absl::Status Interceptor::StartTls() {
  return certificates_.Start(options_.tls, [this](const auto& source) { workers_.UseTls(source); });
}

void Interceptor::OnUpdate(proxy::Update update) {
  // Without the TLS port, the system's roots take their time and memory only once a route asks.
  const auto asks = [](const auto& change) { return change.config && change.config->AsksForTls(); };
  if (!certificates_.started() && std::ranges::any_of(update.changes, asks)) {
    const absl::Status started = StartTls();
    if (!started.ok()) LogError("no app can be reached over TLS: {}", Message(started));
  }
  admin_.Publish(update);
  workers_.Publish(std::move(update));
  port_listeners_.Apply(catalog_.TakeListenerChanges());
  if (std::exchange(accepting_, true)) return;
  workers_.StartAccepting();
  LogInfo("serving {} routes on port {} with {} workers", catalog_.routes().size(),
          options_.proxy_port, workers_.size());
}

void Interceptor::BuildMetrics(OnMetrics on_done) {
  workers_.CollectTallies([this, on_done = std::move(on_done)](proxy::Tallies tallies) {
    loop_.Post([this, on_done, tallies = std::move(tallies)]() mutable {
      CatalogMetrics copy = CopyMetrics(catalog_, no_wake_);
      if (tracer_ != nullptr) copy.others.push_back(tracer_->DroppedMetric());
      metrics_thread_.loop().Post([on_done, copy = std::move(copy), tallies = std::move(tallies)] {
        on_done(Metrics(copy, tallies));
      });
    });
  });
}

void Interceptor::CollectMetrics(OnMetrics on_done) {
  BuildMetrics([this, on_done = std::move(on_done)](std::vector<MetricFamily> families) {
    loop_.Post([on_done, all = std::move(families)]() mutable { on_done(std::move(all)); });
  });
}

net::Response Interceptor::ShowListeners() const {
  api::Listeners listeners{.other_ports = {options_.proxy_port, options_.admin_port}};
  if (!drain_poll_.pending()) listeners.service_uids = port_listeners_.service_uids();
  if (options_.tls.enabled) listeners.other_ports.insert(options_.tls.port);
  if (peers_) listeners.other_ports.insert(options_.peers.port);
  if (options_.serve_metrics) listeners.other_ports.insert(options_.metrics_port);
  return {.headers = {{"Content-Type", "application/json"}}, .body = listeners.Dump()};
}

absl::Status Interceptor::Listen() {
  if (options_.tls.enabled) {
    KEDAHTTP_RETURN_IF_ERROR(StartTls());
  }
  if (!options_.no_wake_file.empty()) {
    KEDAHTTP_RETURN_IF_ERROR(
        WithContext("KEDA_HTTP_NO_WAKE_FILE", no_wake_.Start(options_.no_wake_file)));
  }

  using Request = net::ServerRequest;
  admin_.Get("/livez", [](const Request& /*request*/) { return net::TextResponse(200, "ok\n"); });
  admin_.Get("/readyz", [this](const Request& /*request*/) {
    if (shutting_down_) return net::TextResponse(503, "shutting down\n");
    return accepting_ ? net::TextResponse(200, "ok\n")
                      : net::TextResponse(503, "waiting for the first lists from the API server\n");
  });
  admin_.Get(std::string(api::Listeners::kPath),
             [this](const Request& /*request*/) { return ShowListeners(); });
  admin_.Get("/", [](const Request& /*request*/) { return StatusPage(); });
  admin_.Handle("/status", [this](const Request& request, const AdminPort::Reply& reply) {
    status_.ServeStatus(request, reply);
  });
  admin_.Handle(std::string(StatusFeed::kTrafficPath),
                [this](const Request& request, const AdminPort::Reply& reply) {
                  reply(status_.ServeTraffic(request));
                });
  admin_.Handle(std::string(api::DrainOrder::kPath),
                [this](const Request& request, const AdminPort::Reply& reply) {
                  pod_drains_.Serve(request, reply);
                });
  admin_.Get("/routing_table",
             [this](const Request& request) { return ShowRoutingTable(catalog_, request); });
  admin_.Get("/explain",
             [this](const Request& request) { return ExplainRequest(catalog_, request); });
  KEDAHTTP_RETURN_IF_ERROR(WithContext("KEDA_HTTP_ADMIN_PORT", admin_.Listen(options_.admin_port)));

  metrics_.Handle("/metrics", [this](const Request& /*request*/, const net::Responder& responder) {
    BuildMetrics([responder](const std::vector<MetricFamily>& families) {
      responder.Send({.headers = {{"Content-Type", std::string(kPrometheusContentType)}},
                      .body = RenderPrometheus(families)});
    });
  });
  if (options_.serve_metrics) {
    KEDAHTTP_RETURN_IF_ERROR(
        WithContext("OTEL_PROM_EXPORTER_PORT", metrics_.Listen({.port = options_.metrics_port})));
  }
  metrics_thread_.Start("metrics");
  return absl::OkStatus();
}

void Interceptor::BeginShutdown() {
  if (std::exchange(shutting_down_, true)) {
    Drain();
    return EndDrain();
  }
  LogInfo("shutting down: no longer ready, and closing the listeners in {}",
          FormatDuration(options_.shutdown_delay));
  workers_.AskClientsToLeave();
  workers_.TakePortCalled();
  drain_from_ = io::Later(MonoClock::now(), options_.shutdown_delay);
  drain_until_ = io::Deadline(drain_from_, options_.drain_timeout);
  DrainWhenUnlisted();
}

void Interceptor::DrainWhenUnlisted() {
  const MonoTime now = MonoClock::now();
  const auto ports = static_cast<int64_t>(port_listeners_.service_uids().size());
  const Duration lag = std::max({options_.shutdown_delay, 2 * options_.reach.sync_period,
                                 ports * kLagPerPort, kDrainPollPeriod});
  // A connection shows that some node's rules still lead here.
  if (workers_.TakePortCalled() || catalog_.IsListed()) drain_from_ = io::Later(now, lag);
  const MonoTime latest = drain_until_ - std::min(options_.drain_timeout / 2, kLeastDrainTime);
  if (now >= std::min(drain_from_, latest)) return Drain();
  shutdown_step_.After(kDrainPollPeriod, [this] { DrainWhenUnlisted(); });
}

void Interceptor::Drain() {
  workers_.Drain();
  if (drain_until_ != io::kNever) shutdown_step_.At(drain_until_, [this] { EndDrain(); });
  drain_poll_.Every(kDrainPollPeriod, [this] {
    if (workers_.drained()) loop_.Stop();
  });
}

void Interceptor::EndDrain() {
  LogWarning(
      "the drain is over: held requests get 503, streams are closed, and the rest is cut off");
  workers_.RefusePending();
  shutdown_step_.After(kLastAnswersTime, [this] { loop_.Stop(); });
}

}  // namespace kedahttp::interceptor
