// Certificates and keys from PEM text. Errors begin with `what`.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <openssl/types.h>

#include "kedahttp/base/status.h"

namespace kedahttp::net {

using Certificate = std::shared_ptr<X509>;
using PrivateKey = std::shared_ptr<EVP_PKEY>;

/// One at least. Blocks of other kinds are passed over.
absl::StatusOr<std::vector<Certificate>> ReadCertificates(const std::string& pem,
                                                          std::string_view what);
absl::StatusOr<PrivateKey> ReadPrivateKey(const std::string& pem, std::string_view what);

/// Takes the cause from this thread's queue of OpenSSL errors, and empties it.
absl::Status OpenSslError(std::string_view what);

}  // namespace kedahttp::net
