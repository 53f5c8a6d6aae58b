#include "operator/intercept/service_objects.h"

#include <string_view>
#include <utility>

namespace kedahttp::controller {

ServiceObjects::ServiceObjects(const kube::Client& client, const std::string& in_namespace,
                               OnChange on_change, const std::function<void()>& on_state)
    : on_change_(std::move(on_change)),
      services_(client, ServiceObjectsIn(in_namespace),
                std::bind_front(&ServiceObjects::OnService, this), on_state),
      slices_(
          client, SliceObjectsIn(in_namespace),
          [this](const std::string& /*key*/, const SliceObject* before, const SliceObject* after) {
            OnSlice(after, 1);
            OnSlice(before, -1);
          },
          on_state) {}

void ServiceObjects::OnService(const std::string& key, const ServiceObject* before,
                               const ServiceObject* after) {
  on_change_(key, false);
  // It may be someone else's, with the name that a twin needs.
  for (const ServiceObject* entry : services_.FindAll(key)) on_change_(entry->EntryKey(), false);
  for (const ServiceObject* service : {before, after}) {
    if (service != nullptr && service->HasTraces()) on_change_(service->EntryKey(), true);
  }
}

void ServiceObjects::OnSlice(const SliceObject* slice, int change) {
  if (slice == nullptr) return;
  for (const uint16_t listener : slice->listeners) named_ports_.Count(slice->ns, listener, change);
  on_change_(slice->ServiceKey(), slice->IsOurs());
}

InterceptFacts ServiceObjects::FactsOf(const std::string& service) const {
  const size_t name_at = service.find('/') + 1;
  return {.service = services_.Find(service),
          .twin = services_.Find(service.substr(0, name_at) +
                                 api::TwinName(std::string_view(service).substr(name_at))),
          .slices = slices_.FindAll(service)};
}

std::set<std::string> ServiceObjects::WithTraces() const {
  std::set<std::string> keys;
  for (const auto& service : services_.all()) {
    if (service.second.HasTraces()) keys.insert(service.second.EntryKey());
  }
  for (const auto& slice : slices_.all()) {
    if (slice.second.IsOurs()) keys.insert(slice.second.ServiceKey());
  }
  return keys;
}

std::vector<WorkloadSize> RecordedSizes(const InterceptFacts& facts) {
  for (const SliceObject* slice : facts.slices) {
    if (!slice->sizes.empty()) return ParseSizes(slice->sizes);
  }
  return {};
}

}  // namespace kedahttp::controller
