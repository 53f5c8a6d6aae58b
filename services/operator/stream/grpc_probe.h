// A pod's gRPC probe: one call of grpc.health.v1.Health/Check.
#pragma once

#include <memory>
#include <string>

#include "operator/probes/probe_runner.h"

namespace kedahttp::controller {

/// A GrpcProber.
std::shared_ptr<void> ProbeGrpc(net::Loop& loop, const std::string& address, const PodProbe& probe,
                                OnProbeOutcome on_done);

}  // namespace kedahttp::controller
