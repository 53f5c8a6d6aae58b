// TLS settings for control traffic. Version 1.2 is the oldest accepted.
#pragma once

#include <memory>
#include <string>

#include "kedahttp/base/status.h"

struct ssl_ctx_st;

namespace kedahttp::net {

/// All PEM text, not paths.
struct TlsOptions {
  /// What a client trusts. Empty: the system's roots.
  std::string roots;
  /// A chain, leaf first. Optional for a client.
  std::string certificate;
  std::string key;
  bool skip_verify = false;
  /// The name that a client sends and verifies. Empty: the host that it dials.
  std::string server_name;

  bool operator==(const TlsOptions&) const = default;
};

/// Immutable, and cheap to copy.
class TlsContext {
 public:
  static absl::StatusOr<TlsContext> ForClient(const TlsOptions& options);
  static absl::StatusOr<TlsContext> ForServer(const TlsOptions& options);

  [[nodiscard]] ssl_ctx_st* native() const { return native_.get(); }
  [[nodiscard]] const std::string& server_name() const { return server_name_; }

 private:
  TlsContext() = default;

  std::shared_ptr<ssl_ctx_st> native_;
  std::string server_name_;
};

}  // namespace kedahttp::net
