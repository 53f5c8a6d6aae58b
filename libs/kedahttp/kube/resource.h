// Names of things in the Kubernetes API.
#pragma once

#include <string>
#include <string_view>

#include "kedahttp/base/json.h"

namespace kedahttp::kube {

/// Such as {"v1", "services"} or {"apps/v1", "deployments"}.
struct Resource {
  std::string api_version;
  std::string plural;

  /// Empty parts are left out: no namespace means all of them, or a kind without one. Every part
  /// is escaped, so a user's text cannot lead to another path.
  [[nodiscard]] std::string Path(std::string_view in_namespace = {}, std::string_view name = {},
                                 std::string_view subresource = {}) const;
  /// As kubectl spells it: "deployments.apps".
  [[nodiscard]] std::string ToString() const;
  bool operator==(const Resource&) const = default;
};

/// "namespace/name", or "name" for a kind without namespaces.
std::string KeyOf(const Json& object);

}  // namespace kedahttp::kube
