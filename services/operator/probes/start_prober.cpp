#include "operator/probes/start_prober.h"

#include <algorithm>
#include <chrono>
#include <string_view>
#include <utility>

#include "operator/model/keys.h"

namespace kedahttp::controller {
namespace {

constexpr Duration kPauseBeforeFilling = std::chrono::milliseconds(20);

/// By key.
std::set<std::string> NamedServices(const api::Route* route) {
  if (route == nullptr) return {};
  std::set<std::string> services = {route->ServiceKey()};
  for (const api::Dependency& dependency : route->spec.depends_on) {
    if (!dependency.service.empty()) services.insert(api::ObjectKey(route->ns, dependency.service));
  }
  return services;
}

/// Null unless the route names one for the Service of that name.
const api::ScaleTargetRef* WorkloadBehind(const api::RouteSpec& spec, std::string_view service) {
  if (service == spec.target.service) return spec.autoscaling ? &spec.autoscaling->target : nullptr;
  const auto dependency = std::ranges::find(spec.depends_on, service, &api::Dependency::service);
  return dependency != spec.depends_on.end() ? &dependency->target : nullptr;
}

/// A route that says nothing has no say.
void KeepMostCautious(std::optional<api::FastStart>& mode, std::optional<api::FastStart> other) {
  if (other) mode = std::min(mode.value_or(*other), *other);
}

}  // namespace

StartProber::StartProber(const Context& context, WriteGroup& writes, const kube::Client& client,
                         GrpcProber grpc)
    : context_(context),
      marks_(context, writes, client),
      tools_{.context = context,
             .reads = context.options.nudges.On(client),
             .nudges = context.options.nudges.On(client),
             .tally = writes.TallyOf("nudge"),
             .marks = marks_,
             .grpc = std::move(grpc)},
      fill_timer_(client.loop()) {}

void StartProber::OnRoute(const api::RouteChange& change) {
  if (!change.edited) return;
  std::set<std::string> services = NamedServices(change.before.get());
  for (const std::string& service : services) {
    routes_[service].erase(change.key);
    if (routes_[service].empty()) routes_.erase(service);
  }
  for (const std::string& service : NamedServices(change.after.get())) {
    routes_[service].insert(change.key);
    services.insert(service);
  }
  for (const std::string& service : services) OnEndpoints(service);
}

void StartProber::Refresh() {
  const bool leading = context_.may_write();
  if (std::exchange(leading_, leading) == leading) return;
  for (const auto& service : routes_) OnEndpoints(service.first);
}

void StartProber::OnEndpoints(const std::string& service) {
  const std::set<std::string> before = starting_.Find(service);
  std::set<std::string> now;
  if (leading_ && routes_.contains(service)) {
    const std::string ns = NamespaceInKey(service);
    const api::EndpointsPtr endpoints = context_.endpoints.Find(service);
    for (const api::Endpoint& endpoint : endpoints->all) {
      if (!endpoint.IsStarting() || endpoint.pod_name.empty()) continue;
      const std::string& key = *now.insert(api::ObjectKey(ns, endpoint.pod_uid)).first;
      Pod& pod = pods_[key];
      pod.id = {ns, endpoint.pod_name, endpoint.pod_uid};
      pod.services.insert(service);
      starting_.Add(service, key);
    }
  }
  if (!now.empty()) wishes_[service] = WishesFor(service);
  if (now.empty()) wishes_.erase(service);
  for (const std::string& key : before) {
    if (now.contains(key)) continue;
    starting_.Remove(service, key);
    pods_.at(key).services.erase(service);
    Update(key);
  }
  for (const std::string& key : now) Update(key);
}

StartProber::Wishes StartProber::WishesFor(const std::string& service) const {
  Wishes wishes;
  const auto named = routes_.find(service);
  if (named == routes_.end()) return wishes;
  for (const std::string& key : named->second) {
    const api::RoutePtr route = context_.routes.Find(key);
    if (!route) continue;
    KeepMostCautious(wishes.mode, route->spec.fast_start);
    const api::ScaleTargetRef* target =
        WorkloadBehind(route->spec, std::string_view(service).substr(route->ns.size() + 1));
    if (target == nullptr) continue;
    const std::string workload = api::WorkloadKey(route->ns, *target);
    if (context_.replicas.Find(*target, workload).rollout.old_pods > 0) {
      wishes.is_rolling_out = true;
    }
  }
  return wishes;
}

std::optional<PodInterest> StartProber::InterestIn(const Pod& pod) const {
  PodInterest interest;
  std::optional<api::FastStart> mode;
  bool is_rolling_out = false;
  for (const std::string& service : pod.services) {
    const Wishes& wishes = wishes_.at(service);
    KeepMostCautious(mode, wishes.mode);
    is_rolling_out = is_rolling_out || wishes.is_rolling_out;
    const api::EndpointsPtr endpoints = context_.endpoints.Find(service);
    interest.is_awaited = interest.is_awaited || endpoints->ready == 0;
    const auto listed =
        std::ranges::lower_bound(endpoints->all, pod.id.uid, {}, &api::Endpoint::Id);
    if (listed == endpoints->all.end() || listed->Id() != pod.id.uid) continue;
    for (const api::Port& port : listed->ports) interest.ports.push_back(port.port);
  }
  interest.mode = mode.value_or(interest.mode);
  // Nothing waits for a pod that replaces a ready one, so a rollout keeps its own pace.
  const bool is_wanted = !pod.services.empty() && interest.mode != api::FastStart::kDisabled &&
                         (interest.is_awaited || !is_rolling_out || pod.prober);
  return is_wanted ? std::optional(std::move(interest)) : std::nullopt;
}

void StartProber::Update(const std::string& key) {
  Pod& pod = pods_.at(key);
  waiting_.erase(key);
  std::optional<PodInterest> interest = pod.has_ended ? std::nullopt : InterestIn(pod);
  if (!interest) {
    Stop(pod);
    if (pod.services.empty()) pods_.erase(key);
  } else if (pod.prober) {
    pod.prober->SetInterest(*std::move(interest));
  } else if (HasPlace(pod.id.ns, interest->is_awaited)) {
    Start(key, pod, *std::move(interest));
  } else {
    waiting_.insert(key);
  }
}

// A large scale-out must leave room for wakes.
bool StartProber::HasPlace(const std::string& ns, bool is_awaited) const {
  const auto own = probers_by_namespace_.find(ns);
  const size_t share = is_awaited ? 1 : 2;
  return probers_ < kMostPods / share &&
         (own == probers_by_namespace_.end() || own->second < kMostPodsOfNamespace / share);
}

void StartProber::Start(const std::string& key, Pod& pod, PodInterest interest) {
  ++probers_;
  ++probers_by_namespace_[pod.id.ns];
  pod.prober = std::make_unique<PodProber>(tools_, pod.id, std::move(interest), [this, key, &pod] {
    pod.has_ended = true;
    ended_.insert(key);
    FillPlacesSoon();
  });
}

void StartProber::Stop(Pod& pod) {
  if (!pod.prober) return;
  pod.prober.reset();
  --probers_;
  if (--probers_by_namespace_[pod.id.ns] == 0) probers_by_namespace_.erase(pod.id.ns);
  FillPlacesSoon();
}

void StartProber::FillPlacesSoon() {
  if (fill_timer_.pending()) return;
  fill_timer_.After(kPauseBeforeFilling, [this] {
    for (const std::string& key : std::exchange(ended_, {})) {
      if (pods_.contains(key)) Update(key);
    }
    for (const std::string& key : std::set<std::string>(waiting_)) {
      if (HasPlace(pods_.at(key).id.ns, true)) Update(key);
    }
  });
}

}  // namespace kedahttp::controller
