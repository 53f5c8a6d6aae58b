#include <optional>
#include <string>
#include <string_view>

#include "kedahttp/base/log.h"
#include "kedahttp/base/settings.h"
#include "kedahttp/kube/client.h"
#include "kedahttp/kube/config.h"
#include "kedahttp/kube/leader_election.h"
#include "kedahttp/net/loop.h"
#include "kedahttp/net/process.h"
#include "kedahttp/net/server.h"
#include "operator/controller.h"
#include "operator/model/options.h"
#include "operator/observe/demand_stream.h"
#include "operator/release/release.h"
#include "operator/release/running_operator.h"
#include "operator/serving/job_webhook.h"
#include "operator/serving/metrics_server.h"
#include "operator/serving/webhook.h"
#include "operator/stream/grpc_probe.h"

namespace kedahttp::controller {
namespace {

absl::Status ServeProbes(net::Server& server, const net::HostPort& address,
                         const Controller& controller) {
  server.Get("/healthz",
             [](const net::ServerRequest& /*request*/) { return net::TextResponse(200, "ok\n"); });
  server.Get("/readyz", [&controller](const net::ServerRequest& /*request*/) {
    return controller.synced() ? net::TextResponse(200, "ok\n")
                               : net::TextResponse(503, "waiting for the API server's lists\n");
  });
  return server.Listen({.host = address.host, .port = address.port});
}

absl::Status Run(Options& options) {
  KEDAHTTP_RETURN_IF_ERROR(WithContext("leader election", options.election.Validate()));
  KEDAHTTP_ASSIGN_OR_RETURN(const kube::Config config, kube::LoadConfig(options.kubeconfig));
  options.election.in_namespace = config.default_namespace;

  net::RaiseFileLimit();
  net::Loop loop;
  const net::HeapTrimmer trimmer(loop);
  kube::ClientOptions client_options{.user_agent = "keda-http-operator/" + std::string(Version())};
  KEDAHTTP_ASSIGN_OR_RETURN(const kube::Client client,
                            kube::Client::Create(loop, config, client_options));
  client_options.keep_warm = options.mode() == Mode::kBuiltin;
  KEDAHTTP_ASSIGN_OR_RETURN(const kube::Client scale_client,
                            kube::Client::Create(loop, config, client_options));

  bool stopping = false;
  std::optional<kube::LeaderElection> election;
  const std::string scaler = options.ScalerAddress(config.default_namespace);
  Controller controller(
      options, scaler, options.lists.On(client), scale_client,
      [&] { return !stopping && (!election || election->leading()); }, Clock(), ProbeGrpc);
  const DemandStream stream(loop, scaler, options.watch_namespace, options.internal_token_file,
                            controller.demand());
  if (options.elect_leader) {
    election.emplace(client, options.election, [&](bool /*leading*/) { controller.Refresh(); });
  }

  net::Server probes(loop);
  if (options.probe_address) {
    KEDAHTTP_RETURN_IF_ERROR(WithContext("--health-probe-bind-address",
                                         ServeProbes(probes, *options.probe_address, controller)));
  }
  MetricsServer metrics(options.metrics.reviews.On(client),
                        [&controller] { return controller.Metrics(); });
  KEDAHTTP_RETURN_IF_ERROR(WithContext("metrics", metrics.Listen(options.metrics)));
  net::Server webhook(loop);
  KEDAHTTP_RETURN_IF_ERROR(WithContext("webhook", ServeWebhook(webhook, options)));
  // A pod gets the gate only while some replica is there to lift it.
  JobWebhook job_webhook(client, [&](const std::string& ns) {
    const bool is_led =
        !election || (!election->holder().empty() && election->holder() != kReleaseHolder);
    return !stopping && is_led && controller.ShouldGate(ns);
  });
  if (options.intercept) {
    KEDAHTTP_RETURN_IF_ERROR(WithContext(
        "job webhook", job_webhook.Listen(options.job_webhook_port, config.default_namespace)));
  }

  const net::StopSignals signals(loop, [&] {
    if (stopping || !election) return loop.Stop();
    stopping = true;
    controller.Refresh();
    election->Release([&loop] { loop.Stop(); });
  });
  LogInfo("keda-http-operator {} started in mode {}", Version(), options.autoscaler);
  loop.Run();
  LogInfo("stopped");
  return absl::OkStatus();
}

int ReleaseMain(int argc, char** argv) {
  ReleaseOptions options;
  Settings settings("keda-http-operator release",
                    "Stops the operator, wakes every workload, gives back its replicas and its "
                    "Services, and waits for its pods.");
  options.Declare(settings);
  if (const auto exit_code = settings.LoadOrExplain(argc, argv)) return *exit_code;

  const LogWriter log(options.log);
  const absl::StatusOr<kube::Config> config = kube::LoadConfig(options.kubeconfig);
  const absl::Status released = config.ok() ? Release(options, *config) : config.status();
  if (!released.ok()) LogError("not released: {}", Message(released));
  return released.ok() ? 0 : 1;
}

}  // namespace
}  // namespace kedahttp::controller

int main(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "release") {
    return kedahttp::controller::ReleaseMain(argc - 1, argv + 1);
  }
  kedahttp::controller::Options options;
  kedahttp::Settings settings("keda-http-operator",
                              "Writes the status of routes, and has their workloads scaled. "
                              "Before you remove it, run `keda-http-operator release`.");
  options.Declare(settings);
  if (const auto exit_code = settings.LoadOrExplain(argc, argv)) return *exit_code;

  const kedahttp::LogWriter log(options.log);
  settings.WarnOfUnknownVariables();
  const absl::Status ended = kedahttp::controller::Run(options);
  if (!ended.ok()) kedahttp::LogError("cannot start: {}", kedahttp::Message(ended));
  return ended.ok() ? 0 : 1;
}
