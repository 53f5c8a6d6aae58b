#include "interceptor/control/leaving_pods.h"

#include <memory>
#include <utility>

namespace kedahttp::interceptor {

std::vector<std::string> LeavingPods::Replace(api::DrainOrder order) {
  std::erase_if(order.leaving, [](const auto& service) { return service.second.empty(); });
  std::vector<std::string> changed;
  for (const auto& [service, pods] : order.leaving) {
    const auto before = order_.leaving.extract(service);
    if (!before || before.mapped() != pods) changed.push_back(service);
  }
  for (const auto& ended : order_.leaving) changed.push_back(ended.first);
  order_ = std::move(order);
  return changed;
}

api::EndpointsPtr LeavingPods::Apply(const std::string& service, api::EndpointsPtr pods) const {
  const auto leaving = order_.leaving.find(service);
  if (leaving == order_.leaving.end()) return pods;
  auto staying = std::make_shared<api::Endpoints>(*pods);
  for (api::Endpoint& pod : staying->all) {
    if (!pod.ready || !leaving->second.contains(pod.pod_uid)) continue;
    pod.ready = false;
    pod.terminating = true;
    --staying->ready;
  }
  if (staying->ready == 0) return pods;
  return staying;
}

}  // namespace kedahttp::interceptor
