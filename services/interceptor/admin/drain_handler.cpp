#include "interceptor/admin/drain_handler.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include <fmt/format.h>

#include "kedahttp/api/drain.h"
#include "kedahttp/base/text.h"

namespace kedahttp::interceptor {

void DrainHandler::Serve(const net::ServerRequest& request, const AdminPort::Reply& reply) {
  if (!token_.Accepts(net::FindHeader(request.headers, net::kProofHeader).value_or(""),
                      net::InterceptorAudience(request.local_address))) {
    return reply(net::TextResponse(403, "only the operator may call this\n"));
  }
  absl::StatusOr<api::DrainOrder> order = api::DrainOrder::Parse(request.body);
  if (!order.ok()) {
    return reply(net::TextResponse(400, fmt::format("{}\n", Message(order.status()))));
  }
  std::vector<std::string> pods;
  proxy::PodLoads loads;
  for (const auto& service : order->leaving) {
    for (const api::Endpoint& pod : catalog_.EndpointsOf(service.first)->all) {
      pods.push_back(pod.Id());
      loads[StableHash(pod.Id())] = 0;
    }
  }
  catalog_.SetLeaving(*std::move(order));
  lapse_.After(api::DrainOrder::kHoldsFor, [this] { catalog_.SetLeaving({}); });

  // Each worker has the new routes by the time that it counts.
  workers_.CountLoads(std::move(loads), [reply, pods](const proxy::PodLoads& counted) {
    api::DrainAnswer answer;
    for (const std::string& pod : pods) {
      answer.requests[pod] =
          static_cast<int32_t>(std::min<size_t>(counted.at(StableHash(pod)), INT32_MAX));
    }
    reply({.headers = {{"Content-Type", "application/json"}}, .body = answer.Dump()});
  });
}

}  // namespace kedahttp::interceptor
