#include "kedahttp/api/awaited_services.h"

#include <algorithm>
#include <utility>

namespace kedahttp::api {

ServiceState StateOf(const Endpoints& endpoints) {
  if (!endpoints.has_slices) return ServiceState::kUnknown;
  if (endpoints.ready > 0) return ServiceState::kReady;
  if (endpoints.all.empty()) return ServiceState::kEmpty;
  return std::ranges::all_of(endpoints.all, &Endpoint::terminating) ? ServiceState::kTerminating
                                                                    : ServiceState::kStarting;
}

ServiceState StateOf(const Service* service, const Endpoints& endpoints) {
  if (service == nullptr || !service->external_name.empty()) return ServiceState::kUnknown;
  const bool reaches_interceptors =
      endpoints.intercepted && endpoints.intercepted_ports >= service->ports.size();
  if (endpoints.Usable(reaches_interceptors) > 0) return ServiceState::kReady;
  return endpoints.has_slices ? StateOf(endpoints) : ServiceState::kEmpty;
}

const std::set<std::string>& AwaitedServices::Update(const Route& route, bool has_ready_pod,
                                                     std::set<std::string> unready) {
  std::erase_if(unready, [&](const auto& name) { return !Counts(route, has_ready_pod, name); });
  return names_.emplace(std::move(unready));
}

bool AwaitedServices::Counts(const Route& route, bool has_ready_pod,
                             const std::string& service) const {
  if (!has_ready_pod) return true;
  if (names_) return names_->contains(service);
  const Json& status = route.status.stored;
  // The status has not seen the app's pod turn ready yet.
  if (status["readyReplicas"].AsInt() == 0) return true;
  return std::ranges::any_of(status[kStatusField].Items(),
                             [&service](const Json& name) { return name.StringOr("") == service; });
}

}  // namespace kedahttp::api
