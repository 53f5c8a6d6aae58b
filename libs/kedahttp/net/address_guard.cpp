#include "kedahttp/net/address_guard.h"

#include <arpa/inet.h>

#include <algorithm>
#include <optional>
#include <string_view>

#include "kedahttp/base/text.h"

namespace kedahttp::net {
namespace {

using AddressBytes = std::array<uint8_t, 16>;

constexpr size_t kIpv4Offset = 12;
constexpr AddressBytes kMappedIpv4 = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
constexpr AddressBytes kIpv6Loopback = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1};
// What AWS and Google Cloud keep at link-local IPv4 addresses, credentials too, is here in IPv6.
constexpr AddressBytes kAwsHostServices = {0xfd, 0x00, 0x0e, 0xc2};
constexpr AddressBytes kGoogleHostServices = {0xfd, 0x20, 0x00, 0xce};

std::optional<AddressBytes> BytesOfAddress(const std::string& address) {
  AddressBytes bytes = kMappedIpv4;
  if (inet_pton(AF_INET, address.c_str(), &bytes[kIpv4Offset]) == 1) return bytes;
  if (inet_pton(AF_INET6, address.c_str(), bytes.data()) == 1) return bytes;
  return std::nullopt;
}

/// Empty for an ordinary address.
std::string_view RefusedKind(const AddressBytes& bytes) {
  const auto starts_like = [&](const AddressBytes& prefix) {
    return std::equal(prefix.begin(), prefix.begin() + kIpv4Offset, bytes.begin());
  };
  if (starts_like(kMappedIpv4)) {
    const uint8_t first = bytes[kIpv4Offset];
    if (first == 127) return "a loopback address";
    if (first == 169 && bytes[kIpv4Offset + 1] == 254) return "a link-local address";
    // A connection to 0.0.0.0 reaches loopback. Some clusters give 240.0.0.0/4 to pods.
    const bool group = (first >= 224 && first < 240) || first == 255;
    return first == 0 || group ? "not the address of one host" : "";
  }
  if (bytes == kIpv6Loopback) return "a loopback address";
  if (bytes[0] == 0xfe && (bytes[1] & 0xc0) == 0x80) return "a link-local address";
  if (starts_like(kAwsHostServices) || starts_like(kGoogleHostServices)) {
    return "in a cloud's range for instance metadata";
  }
  return starts_like({}) || bytes[0] == 0xff ? "not the address of one host" : "";
}

}  // namespace

void AddressGuard::AddOwn(const std::string& address) {
  if (const auto bytes = BytesOfAddress(address)) own_.insert(*bytes);
}

absl::Status AddressGuard::Check(const std::string& address) const {
  const std::optional<AddressBytes> bytes = BytesOfAddress(address);
  if (!bytes) return Invalid("{} is not an IP address", Quote(address));
  const std::string_view kind =
      own_.contains(*bytes) ? "one of kedahttp's own addresses" : RefusedKind(*bytes);
  if (kind.empty()) return absl::OkStatus();
  return Error(absl::StatusCode::kPermissionDenied, "{} is {}", address, kind);
}

}  // namespace kedahttp::net
