#include "operator/jobs/own_pods_keeper.h"

#include <functional>
#include <string_view>
#include <utility>

#include "kedahttp/api/interception.h"
#include "operator/model/keys.h"

namespace kedahttp::controller {
namespace {

constexpr std::string_view kOwnPodsSelector = "http.keda.sh/own-pods";
constexpr std::string_view kIpv4Slice = "kedahttp-own-pods";
constexpr std::string_view kIpv6Slice = "kedahttp-own-pods-ipv6";

kube::Resource OwnPodsResource() { return {"discovery.k8s.io/v1", "endpointslices"}; }

}  // namespace

OwnPodsKeeper::OwnPodsKeeper(const Context& context, EnvironmentWatcher& environments,
                             const PodWatcher& pods, WriteGroup& writes, const kube::Client& client)
    : context_(context),
      environments_(environments),
      pods_(pods),
      slices_(writes, "endpointslice", context.options.scaled_object_writes.On(client),
              {{OwnPodsResource(), context.options.watch_namespace, std::string(kOwnPodsSelector)},
               Parse},
              {.plan = std::bind_front(&OwnPodsKeeper::Plan, this),
               .on_start = [this] { environments_.TouchAll(); },
               .on_change = [](auto... /*change*/) {},
               .on_state = [] {}}) {}

std::optional<OwnPodsKeeper::Slice> OwnPodsKeeper::Parse(const Json& object) {
  const std::string_view name = object["metadata"]["name"].StringOr("");
  if (name != kIpv4Slice && name != kIpv6Slice) return std::nullopt;
  Slice slice{std::string(object["metadata"]["resourceVersion"].StringOr(""))};
  for (const Json& endpoint : object["endpoints"].Items()) {
    for (const Json& address : endpoint["addresses"].Items()) {
      slice.addresses.emplace_back(address.StringOr(""));
    }
  }
  return slice;
}

void OwnPodsKeeper::OnEnvironment(const std::string& ns) {
  slices_.Add(api::ObjectKey(ns, kIpv4Slice));
  slices_.Add(api::ObjectKey(ns, kIpv6Slice));
}

std::optional<Write> OwnPodsKeeper::Plan(const std::string& key, const Slice* stored) {
  const std::string ns = NamespaceInKey(key);
  const std::string name = key.substr(ns.size() + 1);
  std::vector<std::string> addresses;
  if (const Environment* environment = environments_.Find(ns)) {
    const TenantPods* pods = pods_.Find(ns);
    if (pods == nullptr) return std::nullopt;
    addresses = OwnAddresses(*environment, *pods, name == kIpv6Slice, context_.clock.wall());
  }
  if (stored == nullptr && addresses.empty()) return std::nullopt;
  const std::string path = OwnPodsResource().Path(ns, name);
  if (addresses.empty()) return Write::Delete(path, stored->version);
  if (stored != nullptr && stored->addresses == addresses) return std::nullopt;

  Json slice;
  for (const std::string& address : addresses) {
    Json endpoint;
    endpoint.At("addresses").Append(address);
    slice.At("endpoints").Append(std::move(endpoint));
  }
  if (stored != nullptr) return Write::Patch(path, std::move(slice), stored->version);
  slice.At("addressType") = name == kIpv6Slice ? "IPv6" : "IPv4";
  Json& labels = slice.At("metadata").At("labels");
  labels.At(kOwnPodsSelector) = "true";
  labels.At(api::kSliceManagerLabel) = api::kSliceManager;
  // Or kube-proxy would log each change of a slice that has no Service.
  labels.At("service.kubernetes.io/headless") = "";
  return Write::Create(OwnPodsResource(), "EndpointSlice", ns, name, std::move(slice));
}

}  // namespace kedahttp::controller
