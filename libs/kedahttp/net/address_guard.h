// Which addresses a tenant may send us to. Check after resolution, and connect to just what passed.
#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>

#include "kedahttp/base/status.h"

namespace kedahttp::net {

/// Addresses are numeric: IPv4, or IPv6 without brackets.
class AddressGuard {
 public:
  /// One of kedahttp's own pods or Services. What is no address is ignored.
  void AddOwn(const std::string& address);
  /// Refuses loopback, link-local, what names no single host, and our own. The error says which.
  [[nodiscard]] absl::Status Check(const std::string& address) const;

  bool operator==(const AddressGuard&) const = default;

 private:
  /// IPv4 is mapped into IPv6, so that an address has one spelling.
  std::set<std::array<uint8_t, 16>> own_;
};

}  // namespace kedahttp::net
