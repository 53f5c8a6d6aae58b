#include "operator/intercept/policies/policy_keeper.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include <fmt/core.h>

#include "operator/intercept/policies/own_policies.h"
#include "operator/intercept/port_keeper.h"

namespace kedahttp::controller::netpol {
namespace {

constexpr std::string_view kSharedPolicy = "kedahttp-open-ports";
constexpr std::string_view kNamespacePolicyPrefix = "kedahttp-ports-of-";
/// A policy on egress can concern every Service. They are judged in turns, with as long a pause.
constexpr Duration kSweepTurn = std::chrono::milliseconds(10);
constexpr Duration kRefusalLasts = std::chrono::minutes(1);

std::string BeforeSlash(const std::string& key) { return key.substr(0, key.find('/')); }
std::string AfterSlash(const std::string& key) { return key.substr(key.find('/') + 1); }

std::string PolicyKeyOf(const std::string& own_namespace, const std::string& service) {
  return fmt::format("{}/{}{}", own_namespace, kNamespacePolicyPrefix, BeforeSlash(service));
}

}  // namespace

PolicyKeeper::Stored PolicyKeeper::Stored::Parse(const Json& object) {
  Stored stored{object["spec"], std::string(object["metadata"]["resourceVersion"].StringOr(""))};
  for (const Json& rule : object["spec"]["ingress"].Items()) {
    if (!rule["from"].IsNull()) continue;
    for (const Json& port : rule["ports"].Items()) {
      const auto first = static_cast<int>(port["port"].AsInt().value_or(0));
      if (const auto last = port["endPort"].AsInt()) {
        stored.open_ranges.push_back({first, static_cast<int>(*last)});
      } else {
        stored.open.insert(first);
      }
    }
  }
  return stored;
}

bool PolicyKeeper::Stored::HasRangeIn(PortSpan ports) const {
  return std::ranges::any_of(open_ranges, [ports](PortSpan range) {
    return range.first <= ports.last && ports.first <= range.last;
  });
}

PolicyKeeper::PolicyKeeper(WriteGroup& writes, const kube::Client& client,
                           std::string own_namespace, const std::string& interceptors,
                           PortSpan reserved,
                           std::function<void(const std::string& service)> on_service)
    : clock_(writes.clock()),
      namespace_(std::move(own_namespace)),
      interceptors_(namespace_ + "/" + interceptors),
      shared_key_(fmt::format("{}/{}", namespace_, kSharedPolicy)),
      reserved_(reserved),
      on_service_(std::move(on_service)),
      retry_(client.loop()),
      sweep_(client.loop()),
      view_(client, interceptors_,
            {.on_all = [this] { OnAll(); },
             .on_namespace = std::bind_front(&PolicyKeeper::OnNamespace, this),
             .on_service = std::bind_front(&PolicyKeeper::Outdate, this)}),
      reservations_(
          client,
          {{{std::string(api::kPortReservationApiVersion),
             std::string(api::kPortReservationPlural)},
            namespace_},
           api::ParsePortReservation},
          [this](const std::string& key, const Ports* /*before*/, const Ports* after) {
            OnReservation(AfterSlash(key), after);
          },
          [this] { OnAll(); }),
      policies_(
          writes, "networkpolicy", client,
          {{PolicyResource(), namespace_, std::string(kOwnPolicyLabel)}, Stored::Parse},
          {.plan = std::bind_front(&PolicyKeeper::Plan, this),
           .on_start =
               [this] {
                 for (const auto& entry : entries_) AddPoliciesOf(entry.first);
               },
           .on_change = [this](const std::string& key, auto... /*change*/) { OnStored(key); },
           .on_state = [this] { OnAll(); },
           .on_result =
               [this](const std::string& key, const Write& /*write*/,
                      const absl::StatusOr<Json>& result) { OnResult(key, result.status()); }}) {}

Verdict PolicyKeeper::Judge(const std::string& service,
                            const std::vector<api::ReservedPort>& ports) {
  if (ports.empty()) {
    Forget(service);
    return {};
  }
  const auto [found, is_new] = entries_.try_emplace(service);
  Entry& entry = found->second;
  if (is_new) unjudged_.insert(service);
  std::set<std::string> names;
  for (const api::ReservedPort& port : ports) names.insert(port.port_name);
  if (entry.asked != names) outdated_.insert(service);
  entry.asked = std::move(names);
  waiting_.erase(service);
  if (view_.HasNoPolicy()) {
    return policies_.all().empty() ? Verdict{} : AwaitWrite(service, shared_key_);
  }
  if (Verdict ready = view_.Prepare(); !ready.ok()) return ready;
  const Interceptors* interceptors = FindInterceptors();
  if (interceptors == nullptr || !reservations_.synced() || !policies_.synced() ||
      view_.FindService(service) == nullptr) {
    return Verdict::Pending();
  }
  if (outdated_.contains(service) || unjudged_.contains(service)) Update(service, entry);
  if (entry.access.problem) return {.problem = entry.access.problem};
  // Our watch may be behind the caller's. It tells when it has caught up.
  if (std::ranges::any_of(ports, [&entry](const api::ReservedPort& port) {
        return port.listener != 0 && !entry.listeners.contains(port.listener);
      })) {
    return Verdict::Pending();
  }
  return AwaitPolicies(service, entry, *interceptors);
}

Verdict PolicyKeeper::AwaitPolicies(const std::string& service, const Entry& entry,
                                    const Interceptors& interceptors) {
  const Stored* shared = policies_.Find(shared_key_);
  if (shared == nullptr) {
    const bool needs_it = entry.access.IsLimited() || interceptors.AreIsolated();
    return needs_it ? AwaitWrite(service, shared_key_) : Verdict{};
  }
  if (entry.listeners.empty() && refusals_.contains(shared_key_)) {
    return AwaitWrite(service, shared_key_);
  }
  // It was written for a narrower range, and leaves the new ports open to anyone.
  if (entry.access.IsLimited() && shared->HasRangeIn(reserved_)) {
    return AwaitWrite(service, shared_key_);
  }
  for (const auto& [listener, admitted] : AdmittedOn(entry)) {
    if (admitted.anyone != shared->open.contains(listener)) return AwaitWrite(service, shared_key_);
  }
  if (!entry.access.IsLimited()) return {};
  const std::string key = PolicyKeyOf(namespace_, service);
  if (refusals_.contains(key)) return AwaitWrite(service, key);
  const Stored* own = policies_.Find(key);
  const Json wanted = SpecOf(BeforeSlash(service), interceptors);
  return (own != nullptr ? own->spec == wanted : wanted.IsNull()) ? Verdict{}
                                                                  : AwaitWrite(service, key);
}

Verdict PolicyKeeper::AwaitWrite(const std::string& service, const std::string& key) {
  waiting_.insert(service);
  const auto refusal = refusals_.find(key);
  return refusal == refusals_.end() ? Verdict::Pending() : Verdict{.problem = refusal->second};
}

void PolicyKeeper::Forget(const std::string& service) {
  const auto found = entries_.find(service);
  if (found == entries_.end()) return;
  found->second.asked.clear();
  Prune(service);
}

void PolicyKeeper::Prune(const std::string& service) {
  const Entry& entry = entries_.at(service);
  if (!entry.asked.empty() || !entry.listeners.empty()) return;
  for (auto* keys : {&outdated_, &suspect_, &unjudged_, &limited_, &waiting_}) keys->erase(service);
  entries_.erase(service);
  AddPoliciesOf(service);
}

void PolicyKeeper::AddPoliciesOf(const std::string& service) {
  policies_.Add(shared_key_);
  policies_.Add(PolicyKeyOf(namespace_, service));
}

std::vector<std::string> PolicyKeeper::ServicesIn(const std::string& ns) const {
  const std::string prefix = ns + "/";
  std::vector<std::string> keys;
  for (auto it = entries_.lower_bound(prefix);
       it != entries_.end() && it->first.starts_with(prefix); ++it) {
    keys.push_back(it->first);
  }
  return keys;
}

void PolicyKeeper::OnReservation(const std::string& ns, const Ports* ports) {
  std::map<std::string, std::map<int, std::string>> listeners;
  for (const std::string& service : ServicesIn(ns)) listeners[service];
  const PortSpan before = reserved_;
  for (const api::ReservedPort& port : ports != nullptr ? *ports : Ports()) {
    if (port.released_at) continue;
    listeners[port.ServiceKey()][port.listener] = port.port_name;
    reserved_ = {std::min<int>(reserved_.first, port.listener),
                 std::max<int>(reserved_.last, port.listener)};
  }
  for (auto& [service, now] : listeners) {
    const auto [entry, is_new] = entries_.try_emplace(service);
    if (is_new) unjudged_.insert(service);
    if (entry->second.listeners == now) continue;
    entry->second.listeners = std::move(now);
    Outdate(service);
    AddPoliciesOf(service);
    Prune(service);
  }
  if (reserved_ != before) OnAll();
}

void PolicyKeeper::OnNamespace(const std::string& ns, const Labels* labels) {
  for (const std::string& key : ServicesIn(ns)) {
    const Service* service = labels != nullptr ? view_.FindService(key) : nullptr;
    if (service == nullptr || Selector::Parse(service->selector).Matches(*labels)) Outdate(key);
  }
}

void PolicyKeeper::Outdate(const std::string& service) {
  if (!entries_.contains(service)) return;
  outdated_.insert(service);
  if (!sweep_.pending()) sweep_.After(Duration::zero(), [this] { Sweep(); });
}

void PolicyKeeper::OnAll() {
  all_suspect_ = true;
  if (!sweep_.pending()) sweep_.After(kSweepTurn, [this] { Sweep(); });
}

void PolicyKeeper::Sweep() {
  if (std::exchange(all_suspect_, false)) {
    for (const auto& entry : entries_) suspect_.insert(suspect_.end(), entry.first);
    policies_.Add(shared_key_);
    for (const auto& policy : policies_.all()) policies_.Add(policy.first);
  }
  const MonoTime end = clock_.now() + kSweepTurn;
  while (!outdated_.empty() || !suspect_.empty()) {
    if (clock_.now() > end) return sweep_.After(kSweepTurn, [this] { Sweep(); });
    const std::string service = *(outdated_.empty() ? suspect_ : outdated_).begin();
    Update(service, entries_.at(service));
    on_service_(service);
  }
}

void PolicyKeeper::Update(const std::string& service, Entry& entry) {
  outdated_.erase(service);
  suspect_.erase(service);
  const Interceptors* interceptors = FindInterceptors();
  if (interceptors == nullptr) {
    unjudged_.insert(service);
    return;
  }
  Access access;
  if (const Service* found = view_.FindService(service)) {
    if (std::vector<Pod> pods = view_.PodsOf(*found); !pods.empty()) entry.pods = std::move(pods);
    App app{view_.NamespaceOf(found->ns), entry.pods, found->targets};
    std::set<std::string> names = entry.asked;
    for (const auto& listener : entry.listeners) names.insert(listener.second);
    std::erase_if(app.targets, [&names](const auto& port) { return !names.contains(port.first); });
    access = JudgeAccess(app, *interceptors, view_.Callers());
  }
  if (unjudged_.erase(service) > 0 || access.ports != entry.access.ports) AddPoliciesOf(service);
  entry.access = std::move(access);
  // One that is left alone needs no policy.
  const bool is_limited =
      entry.access.IsLimited() && (!entry.access.problem || !entry.listeners.empty());
  if (is_limited ? limited_.insert(service).second : limited_.erase(service) > 0) {
    policies_.Add(shared_key_);
  }
}

void PolicyKeeper::OnStored(const std::string& key) {
  refusals_.erase(key);
  // Each kind waits for the other: to be made, and to be deleted.
  if (key != shared_key_ && policies_.all().size() == 1) policies_.Add(shared_key_);
  if (key == shared_key_) {
    for (const std::string& service : limited_) {
      const std::string own = PolicyKeyOf(namespace_, service);
      if (policies_.Find(own) == nullptr) policies_.Add(own);
    }
  }
  TellWaiting();
}

void PolicyKeeper::TellWaiting() {
  for (const std::string& service : std::exchange(waiting_, {})) on_service_(service);
}

void PolicyKeeper::OnResult(const std::string& key, const absl::Status& result) {
  const std::optional<Problem> problem = RefusedWrite(result);
  if (!problem || !refusals_.insert_or_assign(key, *problem).second) return;
  // Its Services give their ports back, so nothing else would show that it is allowed again.
  retry_.After(kRefusalLasts, [this] {
    refusals_.clear();
    OnAll();
  });
  TellWaiting();
}

const Interceptors* PolicyKeeper::FindInterceptors() {
  if (view_.HasNoPolicy() || !view_.Prepare().ok()) return nullptr;
  Interceptors* found = view_.FindInterceptors();
  if (found != nullptr) found->reserved = reserved_;
  return found;
}

std::map<int, Admitted> PolicyKeeper::AdmittedOn(const Entry& entry) {
  std::map<int, Admitted> admitted;
  for (const auto& [listener, name] : entry.listeners) {
    const auto port = entry.access.ports.find(name);
    if (port != entry.access.ports.end()) admitted.emplace(listener, port->second);
  }
  return admitted;
}

Json PolicyKeeper::SharedSpec(const Interceptors& interceptors) const {
  // While another of ours is left, this one keeps the other ports open.
  const bool is_last = policies_.all().size() == policies_.all().count(shared_key_);
  if (is_last && limited_.empty() && !interceptors.AreIsolated()) return {};
  std::set<int> open;
  for (const auto& entry : entries_) {
    for (const auto& [listener, name] : entry.second.listeners) {
      const auto port = entry.second.access.ports.find(name);
      if (port != entry.second.access.ports.end() && port->second.anyone) open.insert(listener);
    }
  }
  return SharedPolicySpec(interceptors, open);
}

Json PolicyKeeper::SpecOf(const std::string& ns, const Interceptors& interceptors) const {
  std::map<int, Admitted> ports;
  for (const std::string& service : ServicesIn(ns)) ports.merge(AdmittedOn(entries_.at(service)));
  return NamespacePolicySpec(interceptors, ports);
}

std::optional<Json> PolicyKeeper::Wanted(const std::string& key) {
  const bool is_shared = key == shared_key_;
  if (view_.HasNoPolicy() || entries_.empty()) {
    return is_shared && policies_.all().size() > 1 ? std::nullopt : std::optional(Json());
  }
  const Interceptors* interceptors = FindInterceptors();
  if (interceptors == nullptr) return std::nullopt;
  // A port that has not been judged would be closed.
  const auto is_served = [this](const std::string& service) {
    return unjudged_.contains(service) && !entries_.at(service).listeners.empty();
  };
  if (is_shared) {
    if (std::ranges::any_of(unjudged_, is_served)) return std::nullopt;
    return SharedSpec(*interceptors);
  }
  const std::string name = AfterSlash(key);
  if (!name.starts_with(kNamespacePolicyPrefix)) return Json();
  const std::string ns = name.substr(kNamespacePolicyPrefix.size());
  if (std::ranges::any_of(ServicesIn(ns), is_served)) return std::nullopt;
  Json spec = SpecOf(ns, *interceptors);
  if (!spec.IsNull() && policies_.Find(shared_key_) == nullptr) return std::nullopt;
  return spec;
}

std::optional<Write> PolicyKeeper::Plan(const std::string& key, const Stored* stored) {
  if (!reservations_.synced()) return std::nullopt;
  const std::optional<Json> wanted = Wanted(key);
  if (!wanted) return std::nullopt;
  if (stored != nullptr ? *wanted == stored->spec : wanted->IsNull()) {
    TellWaiting();
    return std::nullopt;
  }
  const std::string name = AfterSlash(key);
  const std::string path = PolicyResource().Path(namespace_, name);
  if (wanted->IsNull()) return Write::Delete(path, stored->version);
  Json object;
  object.At("spec") = stored != nullptr ? Replacing(stored->spec, *wanted) : *wanted;
  if (stored != nullptr) return Write::Patch(path, std::move(object), stored->version);
  Json& metadata = object.At("metadata");
  metadata.At("labels").At(kOwnPolicyLabel) = "true";
  metadata.At("ownerReferences")
      .Append(Json::Object{{"apiVersion", "v1"},
                           {"kind", "Service"},
                           {"name", AfterSlash(interceptors_)},
                           {"uid", view_.FindService(interceptors_)->uid}});
  return Write::Create(PolicyResource(), "NetworkPolicy", namespace_, name, std::move(object));
}

}  // namespace kedahttp::controller::netpol
