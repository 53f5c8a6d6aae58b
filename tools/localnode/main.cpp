#include <csignal>
#include <filesystem>
#include <string>
#include <system_error>

#include "kedahttp/base/log.h"
#include "kedahttp/base/settings.h"
#include "kedahttp/kube/config.h"
#include "localnode/metrics_api.h"
#include "localnode/node.h"

namespace kedahttp::localnode {
namespace {

absl::Status Run(const std::string& kubeconfig, const NodeOptions& options,
                 const net::ServerOptions& metrics_options) {
  for (const std::string& folder : {options.pods_dir, options.logs_dir}) {
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) return SystemError(folder, error.value());
  }
  std::signal(SIGPIPE, SIG_IGN);
  net::Loop loop;
  KEDAHTTP_ASSIGN_OR_RETURN(const kube::Config config, kube::LoadConfig(kubeconfig));
  const kube::ClientOptions unlimited = {.user_agent = "localnode", .requests_per_second = 0};
  KEDAHTTP_ASSIGN_OR_RETURN(const auto client, kube::Client::Create(loop, config, unlimited));
  MetricsApi metrics(client);
  KEDAHTTP_RETURN_IF_ERROR(metrics.Listen(metrics_options));
  Node node(client, options);
  loop.Run();
  return absl::OkStatus();
}

int Main(int argc, const char* const* argv) {
  std::string kubeconfig;
  NodeOptions options;
  net::ServerOptions metrics = {.port = 10250};
  Settings settings("localnode", "Runs Pods as processes. tools/cluster starts it.");
  kube::DeclareKubeconfig(settings, kubeconfig);
  settings.AddText("LOCALNODE_NODE", options.name, "The Node that Pods are bound to.").Flag("node");
  settings.AddText("LOCALNODE_BRIDGE", options.bridge, "The bridge that Pods join.").Flag("bridge");
  settings.AddText("LOCALNODE_ADDRESS", options.address, "The bridge's address, in a /16.")
      .Flag("address");
  settings.AddText("LOCALNODE_API_ADDRESS", options.api_address, "The Service `kubernetes`.")
      .Flag("api-address");
  settings.AddText("LOCALNODE_BINARIES", options.binaries, "The programs that images stand for.")
      .Flag("binaries")
      .Required();
  settings.AddText("LOCALNODE_PODS_DIR", options.pods_dir, "Where volumes are kept.")
      .Flag("pods-dir")
      .Required();
  settings.AddText("LOCALNODE_LOGS_DIR", options.logs_dir, "Where containers' output goes.")
      .Flag("logs-dir")
      .Required();
  settings.AddPort("LOCALNODE_METRICS_PORT", metrics.port, "The port of metrics.k8s.io.")
      .Flag("metrics-port");
  settings.AddText("LOCALNODE_CERTIFICATE", metrics.certificate_file, "That port's certificate.")
      .Flag("certificate")
      .Required();
  settings.AddText("LOCALNODE_KEY", metrics.key_file, "The certificate's key.")
      .Flag("key")
      .Required();
  if (const auto exit_code = settings.LoadOrExplain(argc, argv)) return *exit_code;

  metrics.host = options.address;
  const absl::Status ended = Run(kubeconfig, options, metrics);
  if (!ended.ok()) LogError("{}", Message(ended));
  return ended.ok() ? 0 : 1;
}

}  // namespace
}  // namespace kedahttp::localnode

int main(int argc, char** argv) { return kedahttp::localnode::Main(argc, argv); }
