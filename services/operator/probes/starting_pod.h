// What stands between a pod and its readiness, read as the kubelet would. Pure.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kedahttp/base/json.h"
#include "kedahttp/base/time.h"
#include "kedahttp/net/http.h"

namespace kedahttp::controller {

/// A startup or readiness probe. It has no host: only the pod's own address is ever dialled.
struct PodProbe {
  /// kOpaque is one that only the kubelet can run: a command, or a call to another host.
  enum class Kind : uint8_t { kHttp, kTcp, kGrpc, kOpaque };

  std::string container;
  bool is_startup = false;
  /// The kubelet runs it now: a readiness probe only once the startup probe has passed.
  bool is_current = true;

  Kind kind = Kind::kOpaque;
  /// For kOpaque, one whose opening hints that the probe may pass, or 0.
  uint16_t port = 0;
  bool tls = false;
  /// The path, or the gRPC service.
  std::string target;
  net::Headers headers;

  Duration timeout{};
  Duration period{};
  int64_t success_threshold = 1;
  /// The end of its initial delay.
  WallTime not_before;
};

struct StartingPod {
  /// A pod with more is left to the kubelet.
  static constexpr size_t kMaxProbes = 16;

  /// `service_ports` are those at which Services reach it.
  static StartingPod Parse(const Json& pod, const std::vector<uint16_t>& service_ports);

  /// When its node took it on.
  std::optional<WallTime> began_at;
  /// Empty until it has one that we may dial.
  std::string address;
  /// Differs after any container's restart. Empty unless all containers and sidecars run.
  std::string run;
  /// It is being deleted, or was ready once since its containers started.
  bool is_past_start = false;
  /// Nothing but `probes` keeps it from being ready.
  bool awaits_only_probes = false;
  /// Those that the kubelet has not seen pass. A container's startup probe comes first.
  std::vector<PodProbe> probes;
};

}  // namespace kedahttp::controller
