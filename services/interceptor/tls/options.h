// The settings of the TLS port, and of TLS to backends.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kedahttp/base/settings.h"

namespace kedahttp::tls {

struct Options {
  void Declare(Settings& settings);

  bool enabled = false;
  uint16_t port = 8443;
  std::string certificate_path = "/certs/tls.crt";
  std::string key_path = "/certs/tls.key";
  std::vector<std::string> store_folders;
  std::vector<std::string> root_folders;
  bool skip_verify = false;
  std::string min_version = "1.2";
  std::string max_version = "1.3";
  /// As the user wrote them. Empty means the default.
  std::vector<std::string> cipher_suites;
  std::vector<std::string> curves;
};

}  // namespace kedahttp::tls
