#include "operator/model/options.h"

#include <string_view>
#include <utility>
#include <vector>

#include "kedahttp/base/text.h"
#include "kedahttp/kube/config.h"
#include "kedahttp/net/request_privacy.h"
#include "kedahttp/routing/claims.h"

namespace kedahttp::controller {
namespace {

Setting& AddBindAddress(Settings& settings, std::string variable,
                        std::optional<net::HostPort>& target, std::string help,
                        bool* given = nullptr) {
  const auto parse = [&target, given](std::string_view text) {
    if (given != nullptr) *given = true;
    if (text.empty() || text == "0") {
      target.reset();
      return true;
    }
    const auto address = net::HostPort::Parse(text);
    if (address.ok()) target = *address;
    return address.ok();
  };
  return settings
      .AddCustom(std::move(variable), parse, "an address like :8080, or 0 for none",
                 std::move(help))
      .DefaultText(target->ToString());
}

}  // namespace

std::optional<net::HostPort> MetricsOptions::Address() const {
  return secure && !address_given ? net::HostPort{"", 8443} : address;
}

void InterceptOptions::Declare(Settings& settings) {
  const auto parse_range = [this](std::string_view text) {
    const std::vector<std::string_view> ends = Split(text, '-');
    const int64_t first = ParseInt(ends.front()).value_or(0);
    const int64_t last = ParseInt(ends.back()).value_or(0);
    if (ends.size() != 2 || first < 1024 || last < first || last > 65535) return false;
    ports.first = static_cast<uint16_t>(first);
    ports.last = static_cast<uint16_t>(last);
    return true;
  };
  settings
      .AddCustom("KEDA_HTTP_INTERCEPT_PORTS", parse_range, "a range like 20000-32000, from 1024 up",
                 "The interceptors' ports, one for each port of an intercepted Service. Keep it "
                 "below the ports of outgoing connections, which begin at 32768.")
      .DefaultText(fmt::format("{}-{}", ports.first, ports.last));
  settings.AddInt("KEDA_HTTP_INTERCEPT_PORTS_PER_NAMESPACE", ports.per_namespace, 1, 4000,
                  "How many of those one namespace may have, with those that rest.");
  settings.AddDuration("KEDA_HTTP_INTERCEPT_PORT_REST", ports.rest,
                       "How long a port stays closed before another Service may get it. It must "
                       "exceed the longest that a node or load balancer keeps old endpoints.",
                       std::chrono::seconds(10));
  settings.AddText("KEDA_HTTP_OPERATOR_INTERCEPTOR_ADMIN_SERVICE", admin_service,
                   "The Service of the interceptors' admin port, in the operator's namespace.");
  settings.AddDuration("KEDA_HTTP_SERVICE_SYNC_PERIOD", sync_period,
                       "kube-proxy's minSyncPeriod. A change of an intercepted Service gets twice "
                       "this before its pods sleep, or before it is given back.");
  writes.Declare(settings, "KEDA_HTTP_OPERATOR_INTERCEPT",
                 "writes of Services and EndpointSlices, and as many of PortReservations,");
}

void Options::Declare(Settings& settings) {
  constexpr Duration kShortest = std::chrono::milliseconds(10);
  settings.AddChoice("KEDA_HTTP_AUTOSCALER", autoscaler, {"keda", "builtin"},
                     "Who sets replicas: KEDA, through ScaledObjects, or the operator itself.");
  settings
      .AddText("KEDA_HTTP_OPERATOR_EXTERNAL_SCALER_SERVICE", scaler_service,
               "The scaler's Service. With no namespace set, also a full name or an address.")
      .Flag("external-scaler-service")
      .Alias("KEDAHTTP_OPERATOR_EXTERNAL_SCALER_SERVICE")
      .Required();
  settings
      .AddPort("KEDA_HTTP_OPERATOR_EXTERNAL_SCALER_PORT", scaler_port,
               "The gRPC port of the scaler's Service.")
      .Flag("external-scaler-port")
      .Alias("KEDAHTTP_OPERATOR_EXTERNAL_SCALER_PORT");
  settings
      .AddText("KEDA_HTTP_OPERATOR_NAMESPACE", scaler_namespace,
               "The namespace of the scaler's Service.")
      .Flag("namespace")
      .DefaultText("the operator's own");
  settings
      .AddNamespace("KEDA_HTTP_OPERATOR_WATCH_NAMESPACE", watch_namespace,
                    "The only namespace whose routes are handled.")
      .Flag("watch-namespace")
      .DefaultText("empty, for all");
  settings.AddBool("KEDA_HTTP_DIRECT_POD_ROUTING", direct_pod_routing,
                   "As the interceptor has it, so that a status can say what needs it.");
  settings.AddBool("KEDA_HTTP_ALLOW_EXTERNAL_NAME", allow_external_name,
                   "Whether a route may lead to an ExternalName Service. Set it as on the "
                   "interceptor, so that the status tells the truth.");
  settings.AddBool("KEDA_HTTP_INTERCEPT", intercept,
                   "Act on the label http.keda.sh/sleep, and on routes with `intercept: true`. It "
                   "needs the rights of the component `intercept`.");
  interception.Declare(settings);
  settings.AddBool("KEDA_HTTP_NUDGE", nudge,
                   "Probe starting pods, and have the kubelet do so at once: see a route's "
                   "`fastStart`. It needs the rights of the component `nudge`.");
  routing::DeclareHostOwnership(settings, host_ownership);
  settings.AddDuration("KEDA_HTTP_HOST_GRACE_PERIOD", host_grace_period,
                       "How long a host stays its namespace's after it is dropped or its route is "
                       "deleted. 0s frees the host at once.");

  settings
      .AddBool("KEDA_HTTP_OPERATOR_LEADER_ELECT", elect_leader,
               "Write only while holding a Lease, so that several replicas can run.")
      .Flag("leader-elect");
  settings
      .AddDuration("KEDA_HTTP_OPERATOR_LEADER_ELECTION_LEASE_DURATION", election.lease_duration,
                   "How long others wait for a leader that has gone silent.", kShortest)
      .Flag("leader-election-lease-duration");
  settings
      .AddDuration("KEDA_HTTP_OPERATOR_LEADER_ELECTION_RENEW_DEADLINE", election.renew_deadline,
                   "How long a leader that cannot renew the Lease goes on writing.", kShortest)
      .Flag("leader-election-renew-deadline");
  settings
      .AddDuration("KEDA_HTTP_OPERATOR_LEADER_ELECTION_RETRY_PERIOD", election.retry_period,
                   "The time between attempts to take or renew the Lease.", kShortest)
      .Flag("leader-election-retry-period");

  AddBindAddress(settings, "KEDA_HTTP_OPERATOR_HEALTH_PROBE_BIND_ADDRESS", probe_address,
                 "Where /healthz and /readyz are served.")
      .Flag("health-probe-bind-address");
  if (!kube::IsInPod()) metrics.address = net::HostPort{"", 8082};
  AddBindAddress(settings, "KEDA_HTTP_OPERATOR_METRICS_BIND_ADDRESS", metrics.address,
                 "Where /metrics is served.", &metrics.address_given)
      .Flag("metrics-bind-address")
      .DefaultText(":8080 in a pod, otherwise :8082; :8443 for HTTPS");
  settings
      .AddBool("KEDA_HTTP_OPERATOR_METRICS_SECURE", metrics.secure, "Serve /metrics over HTTPS.")
      .Flag("metrics-secure");
  settings
      .AddText("KEDA_HTTP_OPERATOR_METRICS_CERT_DIR", metrics.certificate_folder,
               "The folder with tls.crt and tls.key for HTTPS.")
      .Flag("metrics-cert-dir")
      .DefaultText("a self-signed certificate");
  settings
      .AddBool("KEDA_HTTP_OPERATOR_METRICS_AUTH", metrics.authorize,
               "Serve /metrics only to a bearer token that Kubernetes allows to get /metrics.")
      .Flag("metrics-auth");
  settings
      .AddText("KEDA_HTTP_OPERATOR_WEBHOOK_CERT_DIR", webhook_certificate_folder,
               "The folder with tls.crt and tls.key for the validating webhook.")
      .Flag("webhook-cert-dir")
      .DefaultText("no webhook");
  settings.AddPort("KEDA_HTTP_OPERATOR_WEBHOOK_PORT", webhook_port, "The webhook's HTTPS port.")
      .Flag("webhook-port");
  settings
      .AddPort("KEDA_HTTP_OPERATOR_JOB_WEBHOOK_PORT", job_webhook_port,
               "The HTTPS port of the webhook that makes Jobs wait for their environment.")
      .Flag("job-webhook-port");
  settings.AddDuration("KEDA_HTTP_OPERATOR_DNS_CACHE_TIME", dns_cache_time,
                       "How long the cluster's DNS remembers that a headless Service had no pods. "
                       "After a wake, Jobs wait that much longer.");
  settings.AddDuration("KEDA_HTTP_OPERATOR_SCALE_IN_TIMEOUT", drain_timeout,
                       "With KEDA_HTTP_NUDGE, how long a Deployment's scale-in waits for its least "
                       "busy pods to finish their requests. 0s leaves the choice to Kubernetes.");
  net::DeclareInternalTokenFile(settings, internal_token_file);
  kube::DeclareKubeconfig(settings, kubeconfig);
  kube::DeclareListLimit(settings, lists);
  status_writes.Declare(settings, "KEDA_HTTP_OPERATOR_STATUS", "writes of routes' status");
  scaled_object_writes.Declare(settings, "KEDA_HTTP_OPERATOR_SCALED_OBJECT",
                               "calls for ScaledObjects, and as many for ReplicaRecords,");
  wakes.Declare(settings, "KEDA_HTTP_OPERATOR_WAKE", "wakes from zero");
  scale_calls.Declare(settings, "KEDA_HTTP_OPERATOR_SCALE",
                      "other writes of /scale, and as many reads,");
  nudges.Declare(settings, "KEDA_HTTP_OPERATOR_NUDGE",
                 "nudges of starting pods, and as many reads of them, marks for them and calls for "
                 "scale-ins,");
  events.Declare(settings, "KEDA_HTTP_OPERATOR_EVENT", "writes of Events");
  metrics.reviews.Declare(settings, "KEDA_HTTP_OPERATOR_METRICS_AUTH",
                          "reviews of tokens for /metrics");
  log.Declare(settings);
}

std::string Options::ScalerAddress(const std::string& own_namespace) const {
  net::HostPort address{scaler_service, scaler_port};
  if (!scaler_namespace.empty()) {
    address.host += "." + scaler_namespace;
  } else if (scaler_service.find_first_of(".:") == std::string::npos) {
    address.host += "." + own_namespace;
  }
  return address.ToString();
}

}  // namespace kedahttp::controller
