#include "interceptor/control/catalog.h"

#include <array>
#include <utility>

#include "kedahttp/base/log.h"

namespace kedahttp::interceptor {
namespace {

constexpr std::array<double, 12> kColdStartBounds = {0.1, 0.25, 0.5, 1,  2.5, 5,
                                                     10,  20,   30,  60, 120, 300};
constexpr std::array<double, 9> kUpdateBounds = {1e-5, 2.5e-5, 5e-5, 1e-4, 2.5e-4,
                                                 1e-3, 0.01,   0.1,  1};

void NoteColdStart(Catalog::Entry& entry, MonoTime now) {
  const proxy::RouteConfig& config = *entry.config;
  if (!config.primary.available()) return;
  const MonoTime since = config.load->waking_since.exchange(MonoTime());
  if (since == MonoTime()) return;
  entry.sleep.NoteColdStart(now - since);
  if (!entry.cold_starts) entry.cold_starts.emplace(kColdStartBounds);
  entry.cold_starts->Observe(ToSeconds(now - since));
  entry.last_cold_start = {.ended = now, .ended_at = WallClock::now(), .took = now - since};
}

/// At once, since a request that only waits would never say why.
void LogNewCauses(const proxy::RouteConfig* before, const proxy::RouteConfig& config) {
  const auto log = [&](const proxy::Backend& backend, const proxy::Backend* earlier) {
    if (backend.cause.empty() || (earlier != nullptr && earlier->cause == backend.cause)) return;
    LogWarning("route {}: {}", config.route->key, backend.cause);
  };
  log(config.primary, before != nullptr ? &before->primary : nullptr);
  if (config.fallback) {
    log(*config.fallback, before != nullptr && before->fallback ? &*before->fallback : nullptr);
  }
}

}  // namespace

Catalog::Catalog(const kube::Client& client, std::function<MonoTime()> clock, Options options,
                 std::function<void(proxy::Update)> on_update)
    : client_(client),
      clock_(std::move(clock)),
      options_(std::move(options)),
      on_update_(std::move(on_update)),
      builder_(options_.ownership),
      update_times_(kUpdateBounds),
      reach_(client.loop(), options_.reach,
             [this](const std::string& service) {
               MarkDependents(by_service_, service);
               Settle();
             }),
      routes_(client, options_.in_namespace,
              {.on_route = [this](const api::RouteChange& change) { OnRoute(change); },
               .on_object = [this](const api::RouteChange& change) { OnObject(change); },
               .on_settled = [this] { Settle(); },
               .on_synced = [this] { Settle(); }}),
      services_(client, options_.in_namespace,
                {.on_change = [this](const std::string& key,
                                     const auto& now) { OnServiceChange(key, now); },
                 .on_settled = [this] { Settle(); },
                 .on_synced = [this] { Settle(); }}),
      endpoints_(client, {.in_namespace = options_.in_namespace},
                 {.on_change = [this](const std::string& key,
                                      const auto& /*now*/) { OnEndpointsChange(key); },
                  .on_settled = [this] { Settle(); },
                  .on_synced = [this] { Settle(); },
                  .on_following = [this](bool following) { OnFollowingEndpoints(following); }}),
      config_maps_(client, options_.in_namespace, watch::ConfigMapWatcher::Keep::kData,
                   {.on_change = [this](const std::string& key) { stale_.insert(key); },
                    .on_settled = [this] { Settle(); }}) {
  if (options_.intercepts) {
    own_pods_.emplace(client, options_.in_namespace, [this] { Settle(); });
    ports_.emplace(client, options_.own_namespace, options_.in_namespace, options_.policy,
                   options_.workers, [this] { Settle(); });
  }
  if (options_.ownership == routing::HostOwnership::kShared || !options_.in_namespace.empty())
    return;
  watch::ReservationWatcher::Callbacks callbacks{.on_change = [this] { owners_changed_ = true; },
                                                 .on_settled = [this] { Settle(); }};
  reservations_.emplace(client, options_.own_namespace, builder_, std::move(callbacks));
}

void Catalog::MarkDependents(const Index& index, std::string_view key) {
  const auto found = index.find(key);
  if (found != index.end()) stale_.insert(found->second.begin(), found->second.end());
}

void Catalog::OnRoute(const api::RouteChange& change) {
  stale_.insert(change.key);
  config_maps_.OnRoute(change);
  for (const std::string& workload : graph_.Put(change.key, change.after.get())) {
    MarkDependents(by_workload_, workload);
  }
}

std::vector<std::string> Catalog::NeededServices(const api::Route& route) const {
  const std::optional<std::string> workload = api::WorkloadKey(route);
  if (!workload) return {};
  // Its calls wait for no other, and with 200 of them each change would reach them all.
  const bool inner = route.spec.intercept && route.spec.intercept->only_while_not_ready;
  if (inner && route.spec.rules.empty() && OwnPods::IsOfNamespace(route)) return {};
  std::vector<std::string> services = graph_.NeedsOf(*workload).Services();
  std::erase(services, route.spec.target.service);
  return services;
}

void Catalog::OnObject(const api::RouteChange& change) {
  if (reservations_) reservations_->OnObject(change);
  orders_.Put(change.key, change.after.get());
  if (change.old_object && change.new_object) {
    const auto differs = [&change](std::string_view field) {
      return change.old_object->status.stored[field] != change.new_object->status.stored[field];
    };
    const bool has_page = change.new_object->spec.waiting_page.has_value();
    if (differs("cannotStart") || differs("brokenServices") ||
        (has_page && (differs("reason") || differs("failedStart")))) {
      stale_.insert(change.key);
    }
  }
  if (builder_.PutClaims(change.kind, change.key, change.new_object)) {
    stale_.insert(change.key);
  }
}

void Catalog::OnEndpointsChange(const std::string& key) {
  if (endpoints_.Find(key)->ready == 0) reach_.Forget(key);
  MarkDependents(by_service_, key);
  if (!ports_) return;
  ports_->OnService(key);
  own_pods_->OnEndpoints(key);
}

void Catalog::SetLeaving(api::DrainOrder order) {
  const std::vector<std::string> changed = leaving_.Replace(std::move(order));
  for (const std::string& service : changed) OnEndpointsChange(service);
  if (!changed.empty()) Settle();
}

void Catalog::OnServiceChange(const std::string& key, const api::ServicePtr& service) {
  reach_.Forget(key);
  if (external_names_) external_names_->Forget(key, service ? service->external_name : "");
  if (ports_) ports_->OnService(key);
  MarkDependents(by_service_, key);
}

proxy::ExternalAddresses Catalog::FindExternal(const api::Service& service) {
  if (!external_names_) {
    external_names_.emplace(client_, options_.own_namespace,
                            [this](const std::set<std::string>& services) {
                              for (const std::string& key : services)
                                MarkDependents(by_service_, key);
                              Settle();
                            });
  }
  return external_names_->Follow(service.key, service.external_name);
}

void Catalog::Register(const api::Route& route, std::vector<std::string> services, bool add) {
  const auto note = [&](Index& index, const std::string& key) {
    std::set<std::string>& dependents = index[key];
    if (add) dependents.insert(route.key);
    if (!add) dependents.erase(route.key);
    if (!dependents.empty()) return;
    index.erase(key);
    if (&index == &by_service_) released_services_.push_back(key);
  };
  const api::RouteSpec& spec = route.spec;
  services.push_back(spec.target.service);
  if (spec.cold_start.fallback) services.push_back(spec.cold_start.fallback->service);
  for (const std::string& name : services) note(by_service_, api::ObjectKey(route.ns, name));
  if (const auto workload = api::WorkloadKey(route)) note(by_workload_, *workload);
}

const Catalog::Entry* Catalog::FindEntry(const api::RoutePtr& object) const {
  const auto found = entries_.find(object->key);
  return found != entries_.end() && objects().Find(object->key) == object ? &found->second
                                                                          : nullptr;
}

void Catalog::OnFollowingEndpoints(bool following) {
  cut_off_since_ = following ? std::nullopt : std::optional(clock_());
  endpoints_current_since_ = following ? clock_() : MonoTime::max();
  if (synced()) on_update_({.table = table_, .endpoints_current_since = endpoints_current_since_});
}

bool Catalog::AwaitsConfigMaps(const api::RoutePtr& route) const {
  if (!route || !config_maps_.Awaits(*route)) return false;
  const auto found = entries_.find(route->key);
  return found == entries_.end() || found->second.config->route->spec != route->spec;
}

proxy::SeriesLimit::NamespaceCount Catalog::SeriesCountOf(const std::string& ns) {
  if (auto count = series_counts_[ns].lock()) return count;
  auto count = std::make_shared<std::atomic<int64_t>>(0);
  series_counts_[ns] = count;
  if (series_counts_.size() > 2 * entries_.size()) {
    std::erase_if(series_counts_, [](const auto& other) { return other.second.expired(); });
  }
  return count;
}

void Catalog::Settle() {
  stale_.merge(std::exchange(postponed_, {}));
  for (const std::string& workload : orders_.Settle()) {
    MarkDependents(by_workload_, workload);
    for (const std::string& above : graph_.DependentsOf(workload)) {
      MarkDependents(by_workload_, above);
    }
  }
  const bool listed = routes_.synced() && services_.synced() && endpoints_.synced() &&
                      (synced() || !config_maps_.AwaitsAny());
  if (!listed || (reservations_ && !reservations_->started())) return;
  if (ports_ && !(ports_->started() && own_pods_->started())) return;
  const bool ports_changed = ports_ && (ports_->stale() || own_pods_->stale());
  if (!std::exchange(owners_changed_, false) && synced() && stale_.empty() && !ports_changed)
    return;

  const MonoTime began = clock_();
  proxy::Update update{.endpoints_current_since = endpoints_current_since_};
  for (const std::string& key : std::exchange(stale_, {})) {
    const api::RoutePtr route = routes_.routes().Find(key);
    if (AwaitsConfigMaps(route)) {
      postponed_.insert(key);
      continue;
    }
    if (route || entries_.contains(key)) update.changes.push_back(Refresh(key, route));
  }
  // Only now, so that an edit of a route does not lose its Service's addresses.
  for (const std::string& key : std::exchange(released_services_, {})) {
    if (by_service_.contains(key)) continue;
    reach_.Forget(key);
    if (external_names_) external_names_->Forget(key);
  }
  if (ports_) SettlePorts(update);
  update.table = table_ = builder_.Snapshot();
  update_times_.Observe(ToSeconds(clock_() - began));
  on_update_(std::move(update));
}

void Catalog::SettlePorts(proxy::Update& update) {
  const proxy::Lookup lookup = MakeLookup();
  update.environments = own_pods_->Settle(lookup);
  update.ports = ports_->Settle(lookup, [this](const std::string& key) {
    const auto found = entries_.find(key);
    return found != entries_.end() ? proxy::Update::Change{found->second.slot, found->second.config}
                                   : proxy::Update::Change();
  });
}

bool Catalog::IsListed() const {
  return std::ranges::any_of(options_.policy.pod_addresses,
                             [this](const std::string& own) { return endpoints_.LeadsTo(own); });
}

void Catalog::ApplyTime(Entry& entry, proxy::RouteConfig& config, MonoTime now) {
  using proxy::MissingTarget;
  MonoTime due = entry.missing_target
                     .Apply(config.primary,
                            synced() ? MissingTarget::kGrace : MissingTarget::kGraceAtStart, now)
                     .value_or(MonoTime::max());
  if (config.route->annotations.contains(std::string(api::kAsleepUntilAnnotation))) {
    const WallTime wall = WallClock::now();
    config.closed_until = api::AsleepUntil(*config.route, wall);
    // The end of awake-until may close it.
    for (const auto& time : {config.closed_until, api::AwakeUntil(*config.route)}) {
      if (time > wall) due = std::min(due, io::Later(now, *time - wall));
    }
  }
  entry.refresh_timer.reset();
  if (due == MonoTime::max()) return;
  entry.refresh_timer = std::make_unique<net::Timer>(client_.loop());
  entry.refresh_timer->After(due - now, [this, key = config.route->key] {
    stale_.insert(key);
    Settle();
  });
}

proxy::Lookup Catalog::MakeLookup() {
  return {
      .service = [this](const std::string& name) { return services_.Find(name); },
      .endpoints =
          [this](const std::string& name) { return leaving_.Apply(name, endpoints_.Find(name)); },
      .config_map = [this](const std::string& name) { return config_maps_.Find(name); },
      .external_addresses = [this](const api::Service& service) { return FindExternal(service); }};
}

proxy::Update::Change Catalog::Refresh(const std::string& key, const api::RoutePtr& route) {
  const auto [place, is_new] = entries_.try_emplace(key);
  Entry& entry = place->second;
  const bool edited = is_new || entry.config->route != route;
  std::vector<std::string> needed = route ? NeededServices(*route) : std::vector<std::string>();
  const bool refers_anew = edited || needed != entry.needed_services;
  if (refers_anew && !is_new) Register(*entry.config->route, entry.needed_services, false);
  if (ports_) ports_->OnRoute(key);
  if (!route) {
    if (own_pods_) own_pods_->Put(key, nullptr, {});
    free_slots_.push_back(entry.slot);
    builder_.Remove(key);
    requests_of_removed_routes_ += entry.config->load->Read(clock_()).request_count;
    entries_.erase(place);
    return {free_slots_.back(), nullptr};
  }

  if (is_new && free_slots_.empty()) {
    entry.slot = static_cast<uint32_t>(entries_.size() - 1);
  } else if (is_new) {
    entry.slot = free_slots_.back();
    free_slots_.pop_back();
  }
  entry.needed_services = std::move(needed);
  if (refers_anew) Register(*route, entry.needed_services, true);
  if (edited) builder_.Put(route, entry.slot);
  if (own_pods_ && refers_anew) own_pods_->Put(key, route.get(), entry.needed_services);

  const proxy::Lookup lookup = MakeLookup();
  const MonoTime now = clock_();
  auto load = is_new ? std::make_shared<proxy::RouteLoad>(key, options_.workers, now,
                                                          SeriesCountOf(route->ns))
                     : entry.config->load;
  // A worker may have held a request after the last cold start ended, before it heard of that.
  if (!is_new && entry.config->primary.available()) {
    load->waking_since = load->unanswered_since = MonoTime();
  }
  auto config = std::make_shared<proxy::RouteConfig>(proxy::ConfigureRoute(
      route, std::move(load), options_.policy, lookup, entry.needed_services));
  ApplyTime(entry, *config, now);
  reach_.Apply(*config, entry.sleep, lookup);
  entry.sleep.Apply(*config, now);
  orders_.Apply(*config, graph_, lookup);
  if (!is_new && !entry.config->primary.available() && config->primary.available()) {
    config->load->callers.NoteAwake(entry.config->asleep_since);
  }
  // It has been mended, so the next start has its whole time.
  if (!is_new && entry.config->cannot_start && !config->cannot_start) {
    config->load->unanswered_since = MonoTime();
  }
  LogNewCauses(entry.config.get(), *config);
  entry.config = std::move(config);
  NoteColdStart(entry, now);
  return {entry.slot, entry.config};
}

}  // namespace kedahttp::interceptor
