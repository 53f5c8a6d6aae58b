// What the hosts that tenants write mean, and which of them the cluster allows.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kedahttp/api/service.h"
#include "kedahttp/base/status.h"
#include "kedahttp/net/http.h"

namespace kedahttp::scaler {

bool IsNumericHost(const std::string& host);

/// In lower case. A name without a dot is a Service of the namespace `ns`.
std::string QualifyHost(std::string_view host, std::string_view ns);

/// Names, addresses and "*.suffix", separated by commas. Nothing if one is none of these.
std::optional<std::vector<std::string>> ParseHostPatterns(std::string_view text);
/// `host` is qualified. No patterns allow every host.
absl::Status CheckHostAllowed(const std::vector<std::string>& patterns, std::string_view host);

struct ServiceName {
  std::string ns;
  std::string name;

  bool operator==(const ServiceName&) const = default;
};

/// `host` is qualified.
absl::StatusOr<ServiceName> ServiceOfHost(std::string_view host);

inline constexpr size_t kMaxAggregatedEndpoints = 100;

/// The ready ones, at `port` if they have it, and otherwise at their only port. Never empty.
absl::StatusOr<std::vector<net::HostPort>> ReadyServers(const api::Endpoints& endpoints,
                                                        uint16_t port);

}  // namespace kedahttp::scaler
