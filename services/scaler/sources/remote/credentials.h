// The mounted files with which the scaler proves itself to a tenant's server, and checks it.
#pragma once

#include <string>

#include "kedahttp/base/status.h"
#include "kedahttp/net/tls.h"

namespace kedahttp::scaler {

struct Credentials {
  /// The value of that header, in printable ASCII, or empty.
  std::string authorization;
  /// Its roots, certificate and key.
  net::TlsOptions tls;
};

/// Reads `root`/`ns`/`folder`, and follows no link out of it. No `folder` gives no credentials.
absl::StatusOr<Credentials> ReadCredentials(const std::string& root, const std::string& ns,
                                            const std::string& folder);

}  // namespace kedahttp::scaler
