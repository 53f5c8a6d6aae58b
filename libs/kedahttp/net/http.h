// The plain values of HTTP: headers, queries, addresses and responses.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kedahttp/base/json.h"
#include "kedahttp/base/status.h"

namespace kedahttp::net {

using Headers = std::vector<std::pair<std::string, std::string>>;

/// The first value of `name`, in any letter case.
std::optional<std::string_view> FindHeader(const Headers& headers, std::string_view name);

/// Decoded pairs, in order. A name without "=" has an empty value.
using Query = std::vector<std::pair<std::string, std::string>>;

/// `text` has no "?". A "+" is a space. Nothing if an escape is malformed.
std::optional<Query> ParseQuery(std::string_view text);
/// With a leading "?", or empty for no pairs.
std::string FormatQuery(const Query& query);

struct HostPort {
  /// A name or an address; IPv6 without brackets.
  std::string host;
  uint16_t port = 0;

  /// "host:port", "[::1]:port" or ":port".
  static absl::StatusOr<HostPort> Parse(std::string_view text);
  [[nodiscard]] std::string ToString() const;
  bool operator==(const HostPort&) const = default;
};

struct Url {
  bool tls = false;
  HostPort server;
  /// Path and query as written; may be empty.
  std::string target;

  /// "http://" or "https://", with no user name. The error quotes `text`.
  static absl::StatusOr<Url> Parse(std::string_view text);
};

struct Response {
  int status = 200;
  Headers headers;
  std::string body;
};

Response TextResponse(int status, std::string body);
Response JsonResponse(int status, const Json& body);

}  // namespace kedahttp::net
