#include "operator/intercept/port_keeper.h"

#include <algorithm>
#include <utility>

#include "kedahttp/api/route.h"

namespace kedahttp::controller {
namespace {

kube::Resource PortReservationResource() {
  return {std::string(api::kPortReservationApiVersion), std::string(api::kPortReservationPlural)};
}

std::string TenantOfReservation(const std::string& key) { return key.substr(key.find('/') + 1); }

}  // namespace

std::optional<Problem> RefusedWrite(const absl::Status& result) {
  if (!absl::IsPermissionDenied(result) && !absl::IsInvalidArgument(result)) return std::nullopt;
  // Reason WriteRefused (Intercepted=False): The API server refused one of the objects that lead
  // the Service to the interceptors: a right is missing, or a quota or an admission policy is in
  // the way. It is tried again every minute.
  return Problem{"WriteRefused", fmt::format("the API server refuses: {}", Message(result))};
}

PortKeeper::Stored PortKeeper::Stored::Parse(const Json& object) {
  return {api::ParsePortReservation(object),
          std::string(object["metadata"]["resourceVersion"].StringOr(""))};
}

PortKeeper::PortKeeper(WriteGroup& writes, const kube::Client& client, std::string own_namespace,
                       PortRange range, const NamedPorts& named, Callbacks callbacks)
    : clock_(writes.clock()),
      namespace_(std::move(own_namespace)),
      callbacks_(std::move(callbacks)),
      allocator_(range, named, callbacks_.is_busy),
      reservations_(
          writes, "portreservation", client,
          {{PortReservationResource(), namespace_}, Stored::Parse},
          {.plan = std::bind_front(&PortKeeper::Plan, this),
           .on_start = [this] { allocator_.ForgetWants(); },
           .on_change = [this](const std::string& key, const Stored* /*before*/,
                               const Stored* after) { OnStored(key, after); },
           .on_state = callbacks_.on_state,
           .on_result =
               [this](const std::string& key, const Write& /*write*/,
                      const absl::StatusOr<Json>& result) { OnResult(key, result.status()); }}) {}

void PortKeeper::Want(const std::string& ns, const std::string& service,
                      std::vector<api::ReservedPort> ports, Duration linger) {
  if (allocator_.Want(ns, service, std::move(ports), linger)) Review(ns);
}

void PortKeeper::Review(const std::string& ns) {
  reservations_.Add(api::ObjectKey(namespace_, ns));
}

std::vector<api::ReservedPort> PortKeeper::ServedFor(const std::string& ns,
                                                     const std::string& service) const {
  std::vector<api::ReservedPort> served;
  for (const api::ReservedPort& port : table().Of(ns)) {
    if (port.service == service && table().Find(port.listener) != nullptr) served.push_back(port);
  }
  return served;
}

std::optional<Problem> PortKeeper::RefusalOf(const std::string& ns,
                                             const std::string& service) const {
  const auto found = refusals_.find(ns);
  if (found == refusals_.end() || !found->second.contains(service)) return std::nullopt;
  return found->second.at(service);
}

std::optional<Write> PortKeeper::Plan(const std::string& key, const Stored* stored) {
  const std::string ns = TenantOfReservation(key);
  const WallTime now = clock_.wall();
  PortAllocator::Plan plan = allocator_.PlanFor(ns, now);
  if (plan.recheck_at) reservations_.AddAfter(key, *plan.recheck_at - now);
  const bool is_current = plan.ports == table().Of(ns);
  if (is_current) failures_.erase(ns);
  if (const auto failure = failures_.find(ns); failure != failures_.end()) {
    for (const api::ReservedPort& port : plan.ports) {
      if (!table().IsRecorded(port.listener)) plan.refusals[port.service] = failure->second;
    }
  }
  SetRefusals(ns, std::move(plan.refusals));

  const std::string path = PortReservationResource().Path(namespace_, ns);
  if (stored != nullptr && plan.ports.empty()) return Write::Delete(path, stored->version);
  if (is_current) return std::nullopt;
  Json object;
  object.At("spec") = api::PortReservationSpec(plan.ports);
  if (stored != nullptr) return Write::Patch(path, std::move(object), stored->version);
  return Write::Create(PortReservationResource(), api::kPortReservationKind, namespace_, ns,
                       std::move(object));
}

void PortKeeper::OnStored(const std::string& key, const Stored* stored) {
  const std::vector<std::string> services = allocator_.Store(
      TenantOfReservation(key),
      stored != nullptr ? stored->ports : std::vector<api::ReservedPort>(), clock_.wall());
  for (const std::string& service : services) {
    // That of another namespace, if a port is now recorded twice.
    Review(service.substr(0, service.find('/')));
    callbacks_.on_service(service);
  }
}

void PortKeeper::OnResult(const std::string& key, const absl::Status& result) {
  const std::string ns = TenantOfReservation(key);
  if (result.ok()) failures_.erase(ns);
  if (auto problem = RefusedWrite(result)) failures_[ns] = *std::move(problem);
}

void PortKeeper::SetRefusals(const std::string& ns, std::map<std::string, Problem> refusals) {
  const std::map<std::string, Problem> before = std::exchange(refusals_[ns], refusals);
  if (refusals.empty()) refusals_.erase(ns);
  if (before == refusals) return;
  refusals.insert(before.begin(), before.end());
  for (const auto& refusal : refusals) callbacks_.on_service(api::ObjectKey(ns, refusal.first));
}

}  // namespace kedahttp::controller
