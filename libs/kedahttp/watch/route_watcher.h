// Follows HTTPScaledObjects and InterceptorRoutes. Like every watcher here it starts at once, lives
// on its client's loop, and must not be destroyed by one of its own callbacks.
#pragma once

#include <functional>
#include <string>

#include "kedahttp/api/route_set.h"
#include "kedahttp/kube/client.h"
#include "kedahttp/kube/informer.h"

namespace kedahttp::watch {

class RouteWatcher {
 public:
  /// All are optional, and routes() already shows the change.
  struct Callbacks {
    /// The route in effect came, went or got another spec.
    std::function<void(const api::RouteChange&)> on_route;
    /// Every event, after `on_route`: also status and metadata, and objects that are broken, being
    /// deleted or beaten by the other kind.
    std::function<void(const api::RouteChange&)> on_object;
    /// After a run of events, and not before synced(): the time to publish a new table.
    std::function<void()> on_settled;
    /// Once, after the first `on_settled`.
    std::function<void()> on_synced;
  };

  /// An empty `in_namespace` means all of them.
  RouteWatcher(const kube::Client& client, const std::string& in_namespace, Callbacks callbacks);

  /// Each kind has been listed, or found not to be installed. Stays true through an outage.
  [[nodiscard]] bool synced() const { return synced_; }
  [[nodiscard]] const api::RouteSet& routes() const { return routes_; }

 private:
  kube::InformerCallbacks CallbacksFor(api::RouteKind kind);
  void Report(const api::RouteChange& change) const;
  void Settle();

  Callbacks callbacks_;
  api::RouteSet routes_;
  bool synced_ = false;
  kube::Informer scaled_objects_;
  kube::Informer interceptor_routes_;
};

}  // namespace kedahttp::watch
