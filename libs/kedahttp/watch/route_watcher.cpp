#include "kedahttp/watch/route_watcher.h"

#include <memory>
#include <utility>

#include "kedahttp/base/log.h"

namespace kedahttp::watch {
namespace {

kube::InformerOptions RouteOptions(api::RouteKind kind, const std::string& in_namespace) {
  return {.resource = {std::string(api::ApiVersion(kind)), std::string(api::Plural(kind))},
          .in_namespace = in_namespace};
}

bool NewlyBroken(const api::RouteChange& change) {
  const api::RoutePtr& object = change.new_object;
  if (!object || object->problem.ok() || object->deleting) return false;
  return !change.old_object || change.old_object->problem != object->problem;
}

}  // namespace

RouteWatcher::RouteWatcher(const kube::Client& client, const std::string& in_namespace,
                           Callbacks callbacks)
    : callbacks_(std::move(callbacks)),
      scaled_objects_(client, RouteOptions(api::RouteKind::kHttpScaledObject, in_namespace),
                      CallbacksFor(api::RouteKind::kHttpScaledObject)),
      interceptor_routes_(client, RouteOptions(api::RouteKind::kInterceptorRoute, in_namespace),
                          CallbacksFor(api::RouteKind::kInterceptorRoute)) {}

kube::InformerCallbacks RouteWatcher::CallbacksFor(api::RouteKind kind) {
  return {
      .on_update =
          [this, kind](const std::string&, const Json& object) {
            Report(routes_.Put(std::make_shared<const api::Route>(api::ParseRoute(kind, object))));
          },
      .on_delete = [this, kind](const std::string& key) { Report(routes_.Remove(kind, key)); },
      .on_settled =
          [this] {
            if (synced_) Settle();
          },
      .on_state =
          [this](kube::InformerState) {
            if (synced_ || !scaled_objects_.complete() || !interceptor_routes_.complete()) return;
            synced_ = true;
            Settle();
            if (callbacks_.on_synced) callbacks_.on_synced();
          }};
}

void RouteWatcher::Report(const api::RouteChange& change) const {
  if (NewlyBroken(change)) {
    LogWarning("skipping {}: {}", change.new_object->Describe(),
               Message(change.new_object->problem));
  }
  if (change.spec_changed && callbacks_.on_route) callbacks_.on_route(change);
  if (callbacks_.on_object) callbacks_.on_object(change);
}

void RouteWatcher::Settle() {
  if (callbacks_.on_settled) callbacks_.on_settled();
}

}  // namespace kedahttp::watch
