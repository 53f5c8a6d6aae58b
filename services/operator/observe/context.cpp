#include "operator/observe/context.h"

#include <algorithm>

#include "kedahttp/api/awaited_services.h"

namespace kedahttp::controller {

bool Context::LeavesToKeda(const std::string& workload) const {
  if (options.mode() != Mode::kKeda) return false;
  const Workload* found = workloads.Find(workload);
  if (found == nullptr || found->IsAbandoned() || KeepsSize(*found)) return false;
  const Hpa* hpa = hpas.Find(workload);
  const auto hands_over_hpa = [](const auto& member) {
    const auto& annotations = member.second->annotations;
    const auto transfer = annotations.find("scaledobject.keda.sh/transfer-hpa-ownership");
    return transfer != annotations.end() && transfer->second == "true";
  };
  return hpa == nullptr || hpa->from_keda || std::ranges::any_of(found->members, hands_over_hpa);
}

bool Context::HasReadyPod(const Workload& workload) const {
  return std::ranges::any_of(ServicesOf(workload), [this](const std::string& service) {
    return endpoints.Find(service)->ready > 0;
  });
}

bool Context::AwaitsDependency(const Workload& workload) const {
  return std::ranges::any_of(workload.first_services, [this](const std::string& service) {
    return api::IsAwaited(api::StateOf(*endpoints.Find(service)));
  });
}

}  // namespace kedahttp::controller
