#include "operator/stream/grpc_probe.h"

#include <cstddef>
#include <string_view>
#include <utility>

#include "kedahttp/rpc/unary_client.h"

namespace kedahttp::controller {
namespace {

/// A HealthCheckResponse whose one field, `status`, is SERVING.
constexpr std::string_view kServingResponse = "\x08\x01";

/// A HealthCheckRequest, whose one field is `service`.
std::string HealthCheckRequest(const std::string& service) {
  std::string message = "\x0a";
  size_t size = service.size();
  for (; size >= 0x80; size >>= 7) message += static_cast<char>(size | 0x80);
  message += static_cast<char>(size);
  return message + service;
}

}  // namespace

std::shared_ptr<void> ProbeGrpc(net::Loop& loop, const std::string& address, const PodProbe& probe,
                                OnProbeOutcome on_done) {
  rpc::Method method;
  method.client.server = {address, probe.port};
  method.path = "/grpc.health.v1.Health/Check";
  method.headers = {{"user-agent", "kube-probe/kedahttp"}};
  method.timeout = probe.timeout;
  auto client = std::make_shared<rpc::UnaryClient>(loop, std::move(method));
  client->Call(HealthCheckRequest(probe.target),
               [on_done = std::move(on_done)](const absl::StatusOr<rpc::Reply>& reply) {
                 if (!reply.ok()) return on_done(OutcomeOfFailure(reply.status()));
                 const bool serves = reply->code == 0 && reply->message == kServingResponse;
                 on_done(serves ? ProbeOutcome::kPassed : ProbeOutcome::kFailed);
               });
  return client;
}

}  // namespace kedahttp::controller
