// Hosts, as rules and requests spell them.
#pragma once

#include <cstddef>
#include <string_view>

namespace kedahttp::api {

/// Without a port, a trailing dot, or the brackets of an IPv6 address. The case stays.
constexpr std::string_view BareHost(std::string_view host) {
  if (host.starts_with('[')) {
    const size_t close = host.find(']');
    return close == std::string_view::npos ? host : host.substr(1, close - 1);
  }
  size_t end = host.size();
  while (end > 0 && host[end - 1] >= '0' && host[end - 1] <= '9') --end;
  // With an earlier colon it is an IPv6 address, and its last group is no port.
  if (end > 0 && host[end - 1] == ':' && host.find(':') == end - 1) host = host.substr(0, end - 1);
  if (host.ends_with('.')) host.remove_suffix(1);
  return host;
}

}  // namespace kedahttp::api
