// Follows EndpointSlices and unites them by Service, under the rules in route_watcher.h.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "kedahttp/api/endpoint_set.h"
#include "kedahttp/api/service.h"
#include "kedahttp/kube/client.h"
#include "kedahttp/kube/informer.h"

namespace kedahttp::watch {

class EndpointWatcher {
 public:
  /// An empty field allows all.
  struct Filter {
    std::string in_namespace;
    std::string service;
  };

  /// All are optional.
  struct Callbacks {
    /// The endpoints of the Service "ns/name" are different. Never null.
    std::function<void(const std::string& key, const api::EndpointsPtr& endpoints)> on_change;
    /// After a run of changes.
    std::function<void()> on_settled;
    /// Once, after the first list's `on_settled`.
    std::function<void()> on_synced;
    /// While it is not following the API server, a pod that is gone stays listed.
    std::function<void(bool following)> on_following;
    /// `forbidden()` may have changed.
    std::function<void()> on_state;
  };

  EndpointWatcher(const kube::Client& client, const Filter& filter, Callbacks callbacks);

  [[nodiscard]] bool synced() const { return synced_; }
  /// Our role does not allow it, so missing endpoints say nothing.
  [[nodiscard]] bool forbidden() const {
    return informer_.state() == kube::InformerState::kForbidden;
  }
  /// By the Service's "ns/name". Never null.
  [[nodiscard]] api::EndpointsPtr Find(std::string_view key) const { return slices_.Find(key); }
  /// Some Service's calls are still led to the interceptor with this address or pod name.
  [[nodiscard]] bool LeadsTo(std::string_view interceptor) const {
    return slices_.LeadsTo(interceptor);
  }

 private:
  kube::InformerCallbacks InformerCallbacks();
  void Settle();

  Callbacks callbacks_;
  std::string only_service_;
  api::EndpointSet slices_;
  bool synced_ = false;
  net::Timer mark_expiry_;
  kube::Informer informer_;
};

}  // namespace kedahttp::watch
