// Which Services of its dependencies a workload's start, and a route's requests, wait for.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "kedahttp/api/route.h"
#include "kedahttp/api/service.h"

namespace kedahttp::api {

/// The best that can be said of a Service's endpoints, so the larger of two describes both.
enum class ServiceState {
  kEmpty,
  kTerminating,
  /// Nothing tells whether it has pods.
  kUnknown,
  /// The first list is on its way.
  kPending,
  kStarting,
  kReady,
};

/// For a start, which the scaler orders without the right to read Services: one that has no
/// EndpointSlice, such as an ExternalName, is unknown.
ServiceState StateOf(const Endpoints& endpoints);
/// For a request: only a Service that is missing (null) or an ExternalName is unknown. A probed pod
/// counts if all of the Service's calls come through the interceptors.
ServiceState StateOf(const Service* service, const Endpoints& endpoints);
inline bool IsAwaited(ServiceState state) {
  return state != ServiceState::kReady && state != ServiceState::kUnknown;
}

/// Those that hold up one route's requests. Once the app has a ready pod the set only shrinks, so a
/// dependency that fails later stops no traffic. The operator stores it in the route's status, for
/// whoever starts during a wake.
class AwaitedServices {
 public:
  static constexpr std::string_view kStatusField = "waitsFor";

  /// Whether requests wait for the Service of that name, if it cannot take a call.
  [[nodiscard]] bool Counts(const Route& route, bool has_ready_pod,
                            const std::string& service) const;
  /// Of the `unready` ones, keeps and returns those that count.
  const std::set<std::string>& Update(const Route& route, bool has_ready_pod,
                                      std::set<std::string> unready);

 private:
  /// Until the first `Update`, the status stands in for it.
  std::optional<std::set<std::string>> names_;
};

}  // namespace kedahttp::api
