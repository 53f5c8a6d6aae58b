#include "kedahttp/net/pem.h"

#include <openssl/err.h>
#include <openssl/pem.h>

namespace kedahttp::net {
namespace {

using BioPointer = std::unique_ptr<BIO, decltype(&BIO_free)>;

BioPointer ReadFromText(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

// Without this OpenSSL would ask on the terminal.
int NoPassphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

}  // namespace

absl::StatusOr<std::vector<Certificate>> ReadCertificates(const std::string& pem,
                                                          std::string_view what) {
  ERR_clear_error();
  const BioPointer bio = ReadFromText(pem);
  std::vector<Certificate> certificates;
  while (X509* next = PEM_read_bio_X509(bio.get(), nullptr, NoPassphrase, nullptr)) {
    certificates.emplace_back(next, X509_free);
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) return OpenSslError(what);
  ERR_clear_error();
  if (certificates.empty()) return Invalid("{}: no PEM certificate found", what);
  return certificates;
}

absl::StatusOr<PrivateKey> ReadPrivateKey(const std::string& pem, std::string_view what) {
  EVP_PKEY* key = PEM_read_bio_PrivateKey(ReadFromText(pem).get(), nullptr, NoPassphrase, nullptr);
  ERR_clear_error();
  if (key == nullptr) return Invalid("{}: no PEM key without a passphrase found", what);
  return PrivateKey(key, EVP_PKEY_free);
}

absl::Status OpenSslError(std::string_view what) {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return Invalid("{}: {}", what, reason != nullptr ? reason : "unknown cause");
}

}  // namespace kedahttp::net
