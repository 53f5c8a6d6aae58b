// Services and EndpointSlices, cut down to what a proxy and a scaler need. Parsing never fails: a
// port or an endpoint that makes no sense is left out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kedahttp/api/spec.h"
#include "kedahttp/base/json.h"

namespace kedahttp::api {

inline constexpr std::string_view kServiceNameLabel = "kubernetes.io/service-name";

/// A TCP port. In a Service `port` is the Service's, in an endpoint the pod's; `name` is the
/// Service port's in both, and empty if that has none.
struct Port {
  std::string name;
  uint16_t port = 0;
  std::string app_protocol;

  bool operator==(const Port&) const = default;
};

struct Service {
  /// Later ones are left out, also in an EndpointSlice: each of its pods has a copy.
  static constexpr size_t kMaxPorts = 256;

  /// "ns/name".
  std::string key;
  std::string uid;
  /// Empty for a headless or an ExternalName Service.
  std::string cluster_ip;
  bool headless = false;
  /// Empty unless the type is ExternalName.
  std::string external_name;
  std::vector<Port> ports;

  /// By name or by number, as `ref` has it. Null if there is none.
  [[nodiscard]] const Port* FindPort(const ServiceRef& ref) const;

  bool operator==(const Service&) const = default;
};

using ServicePtr = std::shared_ptr<const Service>;

Service ParseService(const Json& object);

struct Endpoint {
  /// IPv4, or IPv6 without brackets.
  std::string address;
  /// Empty for an endpoint that names no pod.
  std::string pod_uid;
  std::string pod_name;
  /// May get new requests: it is `serving` and not `terminating`, even with
  /// publishNotReadyAddresses.
  bool ready = true;
  bool serving = true;
  bool terminating = false;
  /// Sorted by name.
  std::vector<Port> ports;
  /// Empty if the slice does not say.
  std::string node;
  /// It is starting, but has a ProbedMark: whoever dials pods may treat it as ready.
  bool probed = false;

  /// A pod that is neither ready nor terminating.
  [[nodiscard]] bool IsStarting() const { return !ready && !terminating && !pod_uid.empty(); }
  /// The pod's port behind the Service port of that name.
  [[nodiscard]] std::optional<uint16_t> FindPort(std::string_view name) const;
  /// The pod's uid, or else the address.
  [[nodiscard]] const std::string& Id() const { return pod_uid.empty() ? address : pod_uid; }

  bool operator==(const Endpoint&) const = default;
};

struct EndpointSlice {
  /// "ns/name" of its Service; empty if it belongs to none. A twin's slice belongs to the entry.
  std::string service_key;
  /// It is ours, and its endpoints are interceptors.
  bool intercepts = false;
  std::vector<Endpoint> endpoints;
  /// How many ports it leads to them, if it `intercepts`.
  size_t intercepted_ports = 0;

  bool operator==(const EndpointSlice&) const = default;
};

EndpointSlice ParseEndpointSlice(const Json& object);

/// All slices of one Service.
struct Endpoints {
  /// Each pod once, sorted by Id(). A dual-stack pod has its IPv4 address.
  std::vector<Endpoint> all;
  size_t ready = 0;
  bool has_slices = false;
  /// Its ClusterIP leads to the interceptors, which are not in `all`. They must not dial it.
  bool intercepted = false;
  size_t intercepted_ports = 0;
  /// None of these is among the `ready`.
  size_t probed = 0;

  /// How many pods can take a request: one that goes `direct` to a pod, or one to the ClusterIP.
  [[nodiscard]] size_t Usable(bool direct) const { return ready + (direct ? probed : 0); }

  bool operator==(const Endpoints&) const = default;
};

using EndpointsPtr = std::shared_ptr<const Endpoints>;

Endpoints Unite(std::span<const EndpointSlice* const> slices);

/// No pod has the named targetPort of that port, which may be null. Only a ready pod shows that.
bool LacksTargetPort(const Service& service, const Port* port, const Endpoints& pods);

}  // namespace kedahttp::api
