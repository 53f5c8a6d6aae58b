#include "scaler/readings.h"

#include <algorithm>
#include <span>
#include <utility>

namespace kedahttp::scaler {

Readings::Readings(net::Loop& loop, kube::Client client, const Options& options)
    : client_(std::move(client)),
      watch_namespace_(options.watch_namespace),
      admin_service_key_(api::ObjectKey(options.admin_namespace, options.admin_service)),
      board_(ledger_, MonoClock::now()),
      fleet_(loop, ledger_, options.admin_port, options.tick, FleetCallbacks()),
      routes_(client_, watch_namespace_, RouteCallbacks()),
      interceptors_(client_, {options.admin_namespace, options.admin_service},
                    {.on_settled = [this] { FollowInterceptors(); },
                     .on_synced = [this] { FollowInterceptors(); }}) {}

Fleet::Callbacks Readings::FleetCallbacks() {
  Fleet::Callbacks callbacks;
  callbacks.on_round = [this] {
    board_.Tick(MonoClock::now());
    ready_ = ledger_.swept();
    Publish();
  };
  callbacks.on_rise = [this](std::span<const std::string> keys) {
    board_.Raise(keys, MonoClock::now());
    Publish();
  };
  return callbacks;
}

watch::RouteWatcher::Callbacks Readings::RouteCallbacks() {
  return {.on_object = [this](const api::RouteChange& change) { OnObject(change); },
          .on_settled = [this] { Publish(); },
          .on_synced = [this] { FollowInterceptors(); }};
}

void Readings::OnObject(const api::RouteChange& change) {
  const api::RoutePtr& before = change.old_object;
  const api::RoutePtr& after = change.new_object;
  const MonoTime now = MonoClock::now();
  if (!after) return board_.RemoveRoute(change.kind, change.key, now);

  const bool is_same_object = before && before->uid == after->uid;
  if (is_same_object && before->Usable() == after->Usable() && before->spec == after->spec &&
      before->status.awake_until == after->status.awake_until) {
    return;
  }
  if (!is_same_object) board_.RemoveRoute(change.kind, change.key, now);
  std::optional<MonoTime> awake_until;
  if (const auto& until = after->status.awake_until; until && *until > WallClock::now()) {
    awake_until = now + std::min<Duration>(*until - WallClock::now(), after->spec.startup_deadline);
  }
  board_.PutRoute(*after, now, awake_until);
}

void Readings::FollowInterceptors() {
  // Routes come first, so that the first sweep tells how long each has been idle.
  if (!routes_.synced() || !interceptors_.synced()) return;
  fleet_.SetEndpoints(*interceptors_.Find(admin_service_key_));
}

void Readings::Publish() {
  const scaling::DemandChanges changes = board_.Settle();
  if (listener_) listener_(changes);
}

bool Readings::LacksEndpoints(const std::string& route_key) {
  if (!all_endpoints_) {
    all_endpoints_.emplace(client_,
                           watch::EndpointWatcher::Filter{.in_namespace = watch_namespace_},
                           watch::EndpointWatcher::Callbacks());
  }
  const api::RoutePtr route = routes().Find(route_key);
  return route && all_endpoints_->synced() && all_endpoints_->Find(route->ServiceKey())->ready == 0;
}

}  // namespace kedahttp::scaler
