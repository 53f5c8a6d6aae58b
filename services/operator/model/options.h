// The operator's settings.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "kedahttp/base/log.h"
#include "kedahttp/base/settings.h"
#include "kedahttp/kube/call_limit.h"
#include "kedahttp/kube/leader_election.h"
#include "kedahttp/net/http.h"
#include "kedahttp/routing/table.h"

namespace kedahttp::controller {

enum class Mode { kKeda, kBuiltin };

struct MetricsOptions {
  /// Nothing: no metrics.
  [[nodiscard]] std::optional<net::HostPort> Address() const;

  std::optional<net::HostPort> address = net::HostPort{"", 8080};
  bool address_given = false;
  bool secure = false;
  std::string certificate_folder;
  bool authorize = false;
  kube::CallLimit reviews{20, 20};
};

/// The interceptors' ports that may stand for intercepted Services.
struct PortRange {
  uint16_t first = 20000;
  uint16_t last = 32000;
  int64_t per_namespace = 1000;
  /// How long nobody listens on a port that was given up.
  Duration rest = std::chrono::minutes(10);

  [[nodiscard]] bool Has(uint16_t port) const { return port >= first && port <= last; }
};

struct InterceptOptions {
  PortRange ports;
  std::string admin_service = "keda-add-ons-http-interceptor-admin";
  Duration sync_period = std::chrono::seconds(1);
  /// For reservations, and for all else, each.
  kube::CallLimit writes{200, 200};

  void Declare(Settings& settings);
  /// By then every kube-proxy has acted on a change of a slice.
  [[nodiscard]] Duration SettlingTime() const { return 2 * sync_period; }
};

struct Options {
  std::string autoscaler = "keda";
  std::string scaler_service;
  uint16_t scaler_port = 8091;
  std::string scaler_namespace;
  std::string watch_namespace;
  bool allow_external_name = false;
  routing::HostOwnership host_ownership = routing::HostOwnership::kShared;
  Duration host_grace_period = std::chrono::minutes(5);
  bool direct_pod_routing = true;
  bool intercept = false;
  InterceptOptions interception;
  bool nudge = false;

  bool elect_leader = false;
  kube::LeaderElectionOptions election{.name = "http-add-on.keda.sh"};

  /// Nothing: no probes.
  std::optional<net::HostPort> probe_address = net::HostPort{"", 8081};
  MetricsOptions metrics;
  /// Empty: no webhook.
  std::string webhook_certificate_folder;
  uint16_t webhook_port = 9443;
  uint16_t job_webhook_port = 9444;
  Duration drain_timeout = std::chrono::minutes(5);
  Duration dns_cache_time = std::chrono::seconds(5);
  std::string internal_token_file;
  std::string kubeconfig;
  kube::CallLimit lists;
  kube::CallLimit status_writes{60, 20};
  kube::CallLimit scaled_object_writes{100, 100};
  kube::CallLimit wakes{200, 200};
  /// For reads and for writes, each.
  kube::CallLimit scale_calls{50, 50};
  kube::CallLimit nudges{100, 200};
  kube::CallLimit events{10, 25};
  LogOptions log;

  void Declare(Settings& settings);

  [[nodiscard]] Mode mode() const { return autoscaler == "builtin" ? Mode::kBuiltin : Mode::kKeda; }
  /// "host:port", as KEDA and the operator dial it.
  [[nodiscard]] std::string ScalerAddress(const std::string& own_namespace) const;
};

}  // namespace kedahttp::controller
