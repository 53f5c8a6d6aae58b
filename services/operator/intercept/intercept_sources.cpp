#include "operator/intercept/intercept_sources.h"

#include <utility>

namespace kedahttp::controller {

InterceptSources::InterceptSources(const Options& options, WriteGroup& writes,
                                   const kube::Client& client, Callbacks callbacks)
    : callbacks_(std::move(callbacks)),
      objects_(client, options.watch_namespace, callbacks_.on_service, [this] { OnState(); }),
      ingresses_(
          client, IngressBackendsIn(options.watch_namespace),
          [this](const std::string& /*key*/, const auto* before, const auto* after) {
            OnIngress(before);
            OnIngress(after);
          },
          [this] { OnState(); }),
      fleet_(client, options,
             {.on_pods = callbacks_.on_interceptors,
              .on_listeners = callbacks_.on_listeners,
              .on_state = [this] { OnState(); }}),
      ports_(writes, options.interception.writes.On(client), options.election.in_namespace,
             options.interception.ports, objects_.named_ports(),
             {.is_busy =
                  [this](uint16_t port) {
                    const auto& others = fleet_.fleet().other_ports;
                    return !has_listed_ || (others && others->contains(port));
                  },
              .on_service = [this](const std::string& key) { callbacks_.on_service(key, true); },
              .on_state = [this] { OnState(); }}) {}

void InterceptSources::OnState() {
  constexpr auto kSynced = kube::InformerState::kSynced;
  has_listed_ = has_listed_ ||
                (objects_.synced() && ingresses_.synced() && fleet_.state() == kSynced &&
                 (ports_.state() == kSynced || ports_.state() == kube::InformerState::kAbsent));
  callbacks_.on_state();
}

void InterceptSources::OnIngress(const IngressBackends* ingress) const {
  if (ingress == nullptr) return;
  for (const api::ServiceRef& backend : ingress->backends) {
    callbacks_.on_service(api::ObjectKey(ingress->ns, backend.service), false);
  }
}

bool InterceptSources::started() const {
  constexpr auto kStarting = kube::InformerState::kStarting;
  return objects_.started() && ingresses_.started() && fleet_.state() != kStarting &&
         ports_.state() != kStarting;
}

std::optional<Problem> InterceptSources::Unavailability() const {
  if (has_listed_ && ports_.state() != kube::InformerState::kAbsent) return std::nullopt;
  return Problem{"ComponentMissing",
                 has_listed_
                     ? "the CRD portreservations.http.keda.sh is not installed"
                     : "the operator may not list and watch all of services, endpointslices, "
                       "ingresses and portreservations: apply the component intercept"};
}

InterceptFacts InterceptSources::FactsOf(const std::string& service) const {
  const std::string ns = service.substr(0, service.find('/'));
  const std::string name = service.substr(ns.size() + 1);
  InterceptFacts facts = objects_.FactsOf(service);
  facts.fleet = &fleet_.fleet();
  facts.reserved = ports_.ServedFor(ns, name);
  facts.no_ports = Unavailability();
  if (!facts.no_ports) facts.no_ports = ports_.RefusalOf(ns, name);
  for (const IngressBackends* ingress : ingresses_.FindAll(ns)) {
    for (const api::ServiceRef& backend : ingress->backends) {
      if (backend.service == name) facts.ingresses.push_back(backend);
    }
  }
  return facts;
}

std::set<std::string> InterceptSources::WithTraces() const {
  std::set<std::string> keys = objects_.WithTraces();
  for (const auto& reservation : ports_.table().all()) {
    for (const api::ReservedPort& port : reservation.second) keys.insert(port.ServiceKey());
  }
  return keys;
}

}  // namespace kedahttp::controller
