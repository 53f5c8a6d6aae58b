#include "kedahttp/api/service.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "kedahttp/api/interception.h"
#include "kedahttp/api/route.h"

namespace kedahttp::api {
namespace {

std::vector<Port> TcpPorts(const Json& list) {
  std::vector<Port> ports;
  for (const Json& item : list.Items()) {
    if (ports.size() == Service::kMaxPorts) break;
    const int64_t number = item["port"].AsInt().value_or(0);
    if (number < 1 || number > 65535 || item["protocol"].StringOr("TCP") != "TCP") continue;
    ports.push_back({.name = std::string(item["name"].StringOr("")),
                     .port = static_cast<uint16_t>(number),
                     .app_protocol = std::string(item["appProtocol"].StringOr(""))});
  }
  return ports;
}

/// Of a pod's listings, the one that sorts first speaks for it. Terminating is final, so it beats a
/// slice that lags behind.
auto Preference(const Endpoint& endpoint) {
  const bool ipv6 = endpoint.address.find(':') != std::string::npos;
  return std::tuple<const std::string&, bool, bool, bool, const std::string&>(
      endpoint.Id(), ipv6, !endpoint.terminating, !endpoint.ready, endpoint.address);
}

}  // namespace

const Port* Service::FindPort(const ServiceRef& ref) const {
  const auto found = std::ranges::find_if(ports, [&](const Port& port) {
    return ref.port_name.empty() ? port.port == ref.port : port.name == ref.port_name;
  });
  return found == ports.end() ? nullptr : &*found;
}

Service ParseService(const Json& object) {
  const Json& metadata = object["metadata"];
  const Json& spec = object["spec"];
  Service service{
      .key = ObjectKey(metadata["namespace"].StringOr(""), metadata["name"].StringOr("")),
      .uid = std::string(metadata["uid"].StringOr("")),
      .ports = TcpPorts(spec["ports"])};
  if (spec["type"].StringOr("") == "ExternalName") {
    service.external_name = spec["externalName"].StringOr("");
  } else if (const std::string_view ip = spec["clusterIP"].StringOr(""); ip == "None") {
    service.headless = true;
  } else {
    service.cluster_ip = ip;
  }
  return service;
}

std::optional<uint16_t> Endpoint::FindPort(std::string_view name) const {
  for (const Port& port : ports) {
    if (port.name == name) return port.port;
  }
  return std::nullopt;
}

EndpointSlice ParseEndpointSlice(const Json& object) {
  const Json& metadata = object["metadata"];
  const Json& labels = metadata["labels"];
  std::string_view service = labels[kServiceNameLabel].StringOr("");
  const std::string_view type = object["addressType"].StringOr("");
  if (service.empty() || (type != "IPv4" && type != "IPv6")) return {};
  const bool is_ours = labels[kSliceManagerLabel].StringOr("") == kSliceManager;
  // It only repeats the twin's, and later.
  if (is_ours && !labels[kDirectSliceLabel].IsNull()) return {};
  if (const auto entry = labels[kTwinOfLabel].AsString(); entry && TwinName(*entry) == service) {
    service = *entry;
  }

  EndpointSlice slice{.service_key = ObjectKey(metadata["namespace"].StringOr(""), service),
                      .intercepts = is_ours};
  std::vector<Port> ports = TcpPorts(object["ports"]);
  if (is_ours) slice.intercepted_ports = std::exchange(ports, {}).size();
  std::ranges::sort(ports, {}, &Port::name);
  for (const Json& item : object["endpoints"].Items()) {
    const Json::Array& addresses = item["addresses"].Items();
    if (addresses.empty() || addresses[0].StringOr("").empty()) continue;
    const Json& conditions = item["conditions"];
    const bool terminating = conditions["terminating"].AsBool().value_or(false);
    const bool serving = conditions["serving"].AsBool().value_or(true);
    slice.endpoints.push_back(
        {.address = std::string(addresses[0].StringOr("")),
         .pod_uid = std::string(item["targetRef"]["uid"].StringOr("")),
         .pod_name = std::string(item["targetRef"]["name"].StringOr("")),
         .ready = conditions["ready"].AsBool().value_or(true) && serving && !terminating,
         .serving = serving,
         .terminating = terminating,
         .ports = ports,
         .node = std::string(item["nodeName"].StringOr(""))});
  }
  return slice;
}

Endpoints Unite(std::span<const EndpointSlice* const> slices) {
  Endpoints united;
  std::vector<const Endpoint*> listed;
  for (const EndpointSlice* slice : slices) {
    (slice->intercepts ? united.intercepted : united.has_slices) = true;
    united.intercepted_ports = std::max(united.intercepted_ports, slice->intercepted_ports);
    if (slice->intercepts) continue;
    for (const Endpoint& endpoint : slice->endpoints) listed.push_back(&endpoint);
  }
  std::ranges::stable_sort(
      listed, [](const Endpoint* a, const Endpoint* b) { return Preference(*a) < Preference(*b); });

  for (const Endpoint* endpoint : listed) {
    if (united.all.empty() || united.all.back().Id() != endpoint->Id()) {
      united.all.push_back(*endpoint);
      if (endpoint->ready) ++united.ready;
    } else if (Endpoint& kept = united.all.back(); kept.address == endpoint->address) {
      for (const Port& port : endpoint->ports) {
        if (!kept.FindPort(port.name)) kept.ports.push_back(port);
      }
      std::ranges::sort(kept.ports, {}, &Port::name);
    }
  }
  return united;
}

bool LacksTargetPort(const Service& service, const Port* port, const Endpoints& pods) {
  const auto has_port = [port](const Endpoint& pod) {
    return pod.FindPort(port->name).has_value();
  };
  return port != nullptr && !service.cluster_ip.empty() && pods.ready > 0 &&
         std::ranges::none_of(pods.all, has_port);
}

}  // namespace kedahttp::api
