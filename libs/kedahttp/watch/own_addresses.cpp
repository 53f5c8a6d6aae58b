#include "kedahttp/watch/own_addresses.h"

#include <utility>

namespace kedahttp::watch {
namespace {

// api::Service and api::Endpoints keep one address each, and a guard needs both families.
std::vector<std::string> AddressesOfService(const Json& object) {
  std::vector<std::string> addresses;
  for (const char* field : {"clusterIPs", "externalIPs"}) {
    for (const Json& ip : object["spec"][field].Items()) addresses.emplace_back(ip.StringOr(""));
  }
  for (const Json& ingress : object["status"]["loadBalancer"]["ingress"].Items()) {
    addresses.emplace_back(ingress["ip"].StringOr(""));
  }
  return addresses;
}

std::vector<std::string> AddressesOfSlice(const Json& object) {
  std::vector<std::string> addresses;
  for (const Json& endpoint : object["endpoints"].Items()) {
    for (const Json& ip : endpoint["addresses"].Items()) addresses.emplace_back(ip.StringOr(""));
  }
  return addresses;
}

}  // namespace

OwnAddresses::OwnAddresses(const kube::Client& client, std::string own_namespace,
                           std::function<void()> on_change)
    : namespace_(std::move(own_namespace)),
      on_change_(std::move(on_change)),
      services_(client, {.resource = {"v1", "services"}, .in_namespace = namespace_},
                CallbacksFor("service ", AddressesOfService)),
      slices_(client,
              {.resource = {"discovery.k8s.io/v1", "endpointslices"}, .in_namespace = namespace_},
              CallbacksFor("slice ", AddressesOfSlice)) {}

kube::InformerCallbacks OwnAddresses::CallbacksFor(const std::string& kind,
                                                   Addresses (*read)(const Json&)) {
  const auto on_update = [this, kind, read](const std::string& key, const Json& object) {
    by_object_[kind + key] = read(object);
  };
  return {.on_update = on_update,
          .on_delete = [this, kind](const std::string& key) { by_object_.erase(kind + key); },
          .on_settled = [this] { Settle(); },
          .on_state = [this](kube::InformerState) { on_change_(); }};
}

void OwnAddresses::Settle() {
  net::AddressGuard guard;
  for (const auto& [key, addresses] : by_object_) {
    for (const std::string& address : addresses) guard.AddOwn(address);
  }
  if (guard == guard_) return;
  guard_ = std::move(guard);
  on_change_();
}

bool OwnAddresses::starting() const {
  return services_.state() == kube::InformerState::kStarting ||
         slices_.state() == kube::InformerState::kStarting;
}

absl::Status OwnAddresses::Check(const std::string& address) const {
  if (services_.complete() && slices_.complete()) return guard_.Check(address);
  return Unavailable(
      "checking an address needs the right to list and watch services and endpointslices in the "
      "namespace {}",
      Quote(namespace_));
}

}  // namespace kedahttp::watch
