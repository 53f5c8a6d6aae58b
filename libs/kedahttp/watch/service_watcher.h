// Follows Services, under the rules in route_watcher.h.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "kedahttp/api/service.h"
#include "kedahttp/base/text.h"
#include "kedahttp/kube/client.h"
#include "kedahttp/kube/informer.h"

namespace kedahttp::watch {

class ServiceWatcher {
 public:
  /// All are optional.
  struct Callbacks {
    /// Something that api::Service holds has changed. Null: the Service is gone.
    std::function<void(const std::string& key, const api::ServicePtr& service)> on_change;
    /// After a run of events.
    std::function<void()> on_settled;
    /// Once, after the first list's `on_settled`.
    std::function<void()> on_synced;
  };

  /// An empty `in_namespace` means all of them.
  ServiceWatcher(const kube::Client& client, const std::string& in_namespace, Callbacks callbacks);

  [[nodiscard]] bool synced() const { return synced_; }
  /// Our role does not allow it, so a missing Service says nothing.
  [[nodiscard]] bool forbidden() const {
    return informer_.state() == kube::InformerState::kForbidden;
  }
  /// By "ns/name". Null if there is none.
  [[nodiscard]] api::ServicePtr Find(std::string_view key) const;

 private:
  void Update(const std::string& key, const Json& object);
  void Delete(const std::string& key);
  void NoteState();

  Callbacks callbacks_;
  StringMap<api::ServicePtr> services_;
  bool synced_ = false;
  kube::Informer informer_;
};

}  // namespace kedahttp::watch
