#include "kedahttp/watch/service_watcher.h"

#include <memory>
#include <utility>

namespace kedahttp::watch {

ServiceWatcher::ServiceWatcher(const kube::Client& client, const std::string& in_namespace,
                               Callbacks callbacks)
    : callbacks_(std::move(callbacks)),
      informer_(
          client, {.resource = {"v1", "services"}, .in_namespace = in_namespace},
          {.on_update = [this](const std::string& key, const Json& object) { Update(key, object); },
           .on_delete = [this](const std::string& key) { Delete(key); },
           .on_settled = callbacks_.on_settled,
           .on_state = [this](kube::InformerState) { NoteState(); }}) {}

api::ServicePtr ServiceWatcher::Find(std::string_view key) const {
  const auto found = services_.find(key);
  return found == services_.end() ? nullptr : found->second;
}

void ServiceWatcher::Update(const std::string& key, const Json& object) {
  api::Service service = api::ParseService(object);
  api::ServicePtr& kept = services_[key];
  if (kept && *kept == service) return;
  kept = std::make_shared<const api::Service>(std::move(service));
  if (callbacks_.on_change) callbacks_.on_change(key, kept);
}

void ServiceWatcher::Delete(const std::string& key) {
  if (services_.erase(key) > 0 && callbacks_.on_change) callbacks_.on_change(key, nullptr);
}

void ServiceWatcher::NoteState() {
  if (synced_ || !informer_.complete()) return;
  synced_ = true;
  if (callbacks_.on_synced) callbacks_.on_synced();
}

}  // namespace kedahttp::watch
