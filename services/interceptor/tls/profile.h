// What a handshake may agree on: the settings, checked and put into OpenSSL's terms.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <openssl/types.h>

#include "interceptor/tls/options.h"
#include "kedahttp/base/status.h"

namespace kedahttp::tls {

using Context = std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)>;

struct Profile {
  static absl::StatusOr<Profile> From(const Options& options);

  /// For either side, without certificates.
  [[nodiscard]] absl::StatusOr<Context> NewContext() const;

  int min_version = 0;
  int max_version = 0;
  std::string ciphers;
  std::string groups;
  bool verify_backends = true;
  /// Curves that were asked for, and that this OpenSSL does not have.
  std::vector<std::string> missing_curves;
};

}  // namespace kedahttp::tls
