#include "scaler/sources/remote/hosts.h"

#include <arpa/inet.h>

#include <algorithm>

#include "kedahttp/base/text.h"

namespace kedahttp::scaler {
namespace {

std::string_view WithoutRootDot(std::string_view name) {
  return name.ends_with('.') ? name.substr(0, name.size() - 1) : name;
}

bool IsDnsName(std::string_view name) {
  const std::vector<std::string_view> labels = Split(name, '.');
  return std::all_of(labels.begin(), labels.end(), [](std::string_view label) {
    return !label.empty() && label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") ==
                                 std::string_view::npos;
  });
}

}  // namespace

bool IsNumericHost(const std::string& host) {
  in6_addr ignored{};
  return inet_pton(AF_INET, host.c_str(), &ignored) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &ignored) == 1;
}

std::string QualifyHost(std::string_view host, std::string_view ns) {
  if (host.find_first_of(".:") != std::string_view::npos) return ToLower(host);
  return fmt::format("{}.{}.svc", ToLower(host), ns);
}

std::optional<std::vector<std::string>> ParseHostPatterns(std::string_view text) {
  std::vector<std::string> patterns;
  for (const std::string_view piece : Split(text, ',')) {
    const std::string& pattern = patterns.emplace_back(ToLower(WithoutRootDot(Trim(piece))));
    const std::string name = pattern.substr(pattern.starts_with("*.") ? 2 : 0);
    if (!IsDnsName(name) && !IsNumericHost(pattern)) return std::nullopt;
  }
  return patterns;
}

absl::Status CheckHostAllowed(const std::vector<std::string>& patterns, std::string_view host) {
  const std::string name(WithoutRootDot(host));
  const auto matches = [&](const std::string& pattern) {
    if (!pattern.starts_with("*.")) return name == pattern;
    return name.ends_with(pattern.substr(1)) && !IsNumericHost(name);
  };
  if (patterns.empty() || std::any_of(patterns.begin(), patterns.end(), matches)) {
    return absl::OkStatus();
  }
  return Error(absl::StatusCode::kPermissionDenied, "{} is not in KEDA_HTTP_TRIGGER_ALLOWED_HOSTS",
               Quote(host));
}

// No other suffix is taken: the name is never resolved, so it could borrow an allowed domain's.
absl::StatusOr<ServiceName> ServiceOfHost(std::string_view host) {
  std::string_view name = WithoutRootDot(host);
  for (const std::string_view suffix : {".svc.cluster.local", ".svc"}) {
    if (!name.ends_with(suffix)) continue;
    name.remove_suffix(suffix.size());
    break;
  }
  const std::vector<std::string_view> labels = Split(name, '.');
  if (labels.size() != 2 || !IsDnsName(name)) {
    return Invalid("{} is not a Service: write NAME, NAME.NAMESPACE or NAME.NAMESPACE.svc",
                   Quote(host));
  }
  return ServiceName{std::string(labels[1]), std::string(labels[0])};
}

absl::StatusOr<std::vector<net::HostPort>> ReadyServers(const api::Endpoints& endpoints,
                                                        uint16_t port) {
  std::vector<net::HostPort> servers;
  for (const api::Endpoint& endpoint : endpoints.all) {
    if (!endpoint.ready) continue;
    const bool has_port = std::any_of(endpoint.ports.begin(), endpoint.ports.end(),
                                      [&](const api::Port& item) { return item.port == port; });
    if (!has_port && endpoint.ports.size() != 1) {
      return Invalid("the Service's pods have no port {}: put the pods' port in the URL", port);
    }
    servers.push_back({endpoint.address, has_port ? port : endpoint.ports[0].port});
  }
  if (servers.empty()) return Unavailable("the Service has no ready endpoint");
  if (servers.size() > kMaxAggregatedEndpoints) {
    return Invalid("the Service has over {} ready endpoints", kMaxAggregatedEndpoints);
  }
  return servers;
}

}  // namespace kedahttp::scaler
