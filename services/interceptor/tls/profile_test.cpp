#include "interceptor/tls/profile.h"

#include <openssl/ssl.h>

#include "kedahttp/testing/catch.h"

namespace kedahttp::tls {
namespace {

std::string ComplaintAbout(const Options& options) {
  return std::string(Message(Profile::From(options).status()));
}

TEST_CASE("suites keep their order, except that those which HTTP/2 refuses go last") {
  const auto profile = Profile::From({.cipher_suites = {
                                          "TLS_RSA_WITH_AES_128_GCM_SHA256",
                                          "TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA",
                                          "TLS_AES_128_GCM_SHA256",
                                          "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
                                          "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256",
                                      }});
  REQUIRE(profile.ok());
  const auto context = profile->NewContext();
  REQUIRE(context.ok());
  std::vector<std::string> names;
  const auto* ciphers = SSL_CTX_get_ciphers(context->get());
  for (int i = 0; i < sk_SSL_CIPHER_num(ciphers); ++i) {
    const std::string name = SSL_CIPHER_get_name(sk_SSL_CIPHER_value(ciphers, i));
    if (!name.starts_with("TLS_")) names.push_back(name);
  }
  CHECK(names == std::vector<std::string>{"ECDHE-RSA-AES256-GCM-SHA384",
                                          "ECDHE-RSA-CHACHA20-POLY1305", "ECDHE-RSA-AES128-SHA",
                                          "AES128-GCM-SHA256"});
}

TEST_CASE("unknown suites are refused, and so are those without encryption or authentication") {
  for (const char* suite : {"ALL", "TLS_RSA_WITH_AES_1", "TLS_ECDHE_RSA_WITH_NULL_SHA",
                            "TLS_ECDH_anon_WITH_AES_128_CBC_SHA"}) {
    CHECK(ComplaintAbout({.cipher_suites = {suite}}).find(suite) != std::string::npos);
  }
}

TEST_CASE("settings must leave a version") {
  CHECK(ComplaintAbout({.min_version = "1.3", .max_version = "1.2"}).find("is above") !=
        std::string::npos);
  Options options{.cipher_suites = {"TLS_AES_128_GCM_SHA256"}};
  CHECK(Profile::From(options)->min_version == TLS1_3_VERSION);
  options.max_version = "1.2";
  CHECK(ComplaintAbout(options).find("no suite of TLS 1.2") != std::string::npos);
}

TEST_CASE("curves take both spellings") {
  CHECK(Profile::From({.curves = {"CurveP521", "X25519", "P-521"}})->groups == "P-521:X25519");
  CHECK(ComplaintAbout({.curves = {"CurveP224"}}).find("CurveP224") != std::string::npos);
  CHECK(Profile::From({.curves = {"X25519MLKEM768"}})->NewContext().ok());
}

}  // namespace
}  // namespace kedahttp::tls
