// What is read over gRPC: external and external-push triggers, and calculators.
#pragma once

#include <memory>

#include "kedahttp/api/route.h"
#include "scaler/sources/remote/grpc_client.h"
#include "scaler/sources/remote/peer.h"
#include "scaler/sources/source.h"

namespace kedahttp::scaler {

std::unique_ptr<Source> MakeExternalSource(Peers& peers, GrpcChannels& channels,
                                           const api::Route& route, const api::Trigger& trigger);

std::unique_ptr<Calculator> MakeGrpcCalculator(Peers& peers, GrpcChannels& channels,
                                               const api::Route& route,
                                               const api::Calculator& spec);

}  // namespace kedahttp::scaler
