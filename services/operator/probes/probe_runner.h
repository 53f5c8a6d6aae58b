// Runs a pod's probes as the kubelet does, each on a connection of its own.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "kedahttp/net/client.h"
#include "kedahttp/net/loop.h"
#include "kedahttp/net/socket.h"
#include "operator/probes/probe_plan.h"
#include "operator/probes/starting_pod.h"

namespace kedahttp::controller {

using OnProbeOutcome = std::function<void(ProbeOutcome)>;
/// Begins a gRPC probe at an address. Dropping the result cancels it. It comes from outside, since
/// the plugin links this library and no HTTP/2.
using GrpcProber = std::function<std::shared_ptr<void>(net::Loop&, const std::string& address,
                                                       const PodProbe&, OnProbeOutcome)>;

/// For a call that got no answer.
ProbeOutcome OutcomeOfFailure(const absl::Status& failure);

class ProbeRunner {
 public:
  /// Without `grpc`, the outcome of such a probe is unknown.
  ProbeRunner(net::Loop& loop, GrpcProber grpc);

  /// One at a time. `address` is numeric, and nothing else is dialled.
  void Run(const std::string& address, const PodProbe& probe, OnProbeOutcome on_done);
  void Cancel();
  [[nodiscard]] bool active() const { return static_cast<bool>(on_done_); }

 private:
  void Fetch(net::ClientRequest request, int redirects);
  void Finish(ProbeOutcome outcome);

  net::Loop& loop_;
  GrpcProber grpc_;
  OnProbeOutcome on_done_;
  net::Timer deadline_;
  std::optional<net::Socket> socket_;
  std::optional<net::Client> client_;
  net::Call call_;
  std::shared_ptr<void> grpc_call_;
};

}  // namespace kedahttp::controller
