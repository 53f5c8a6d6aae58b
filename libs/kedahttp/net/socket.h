// TCP, with or without TLS, behind plain callbacks, so that Asio's templates are
// instantiated in one file only.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "kedahttp/base/file.h"
#include "kedahttp/base/status.h"
#include "kedahttp/base/time.h"
#include "kedahttp/net/http.h"
#include "kedahttp/net/loop.h"
#include "kedahttp/net/tls.h"

namespace kedahttp::net {

/// It failed because the connection was refused: nothing listens there, or a firewall says so.
bool IsRefused(const absl::Status& failure);

/// Destroying it closes it.
class Socket {
 public:
  using Done = std::function<void(const absl::Status&)>;
  /// No bytes mean that the peer has closed. They are valid only during the call.
  using OnRead = std::function<void(const absl::StatusOr<std::string_view>& bytes)>;

  explicit Socket(Loop& loop);
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket();

  /// `address` has a numeric host.
  void Connect(const HostPort& address, Duration keep_alive, Done on_done);
  /// Verifies that the certificate names `host`.
  void StartTlsAsClient(const TlsContext& context, const std::string& host, Done on_done);
  void StartTlsAsServer(const TlsContext& context, Done on_done);

  /// Reads once. While a read is pending, this only replaces its callback.
  void Read(OnRead on_read);
  /// One at a time.
  void Write(std::string bytes, Done on_done);
  void ShutDownWriting();
  /// Numeric, and IPv4 as such. Empty if it is not connected.
  [[nodiscard]] std::string local_address() const;
  [[nodiscard]] std::string remote_address() const;
  /// Hands over the descriptor, non-blocking, of a socket that has not been used. Invalid if it
  /// cannot.
  UniqueFd Release();

 private:
  friend class Listener;
  struct State;
  std::shared_ptr<State> state_;
};

class Listener {
 public:
  using OnAccept = std::function<void(absl::StatusOr<std::unique_ptr<Socket>>)>;

  explicit Listener(Loop& loop);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  /// An empty host means every address.
  absl::Status Open(const HostPort& address);
  [[nodiscard]] uint16_t port() const;
  /// Accepts once.
  void Accept(OnAccept on_accept);
  /// Accepts until it is destroyed, which `on_accept` may not do. After a failure, most likely a
  /// lack of descriptors, it pauses briefly, and clients wait in the kernel's backlog.
  void AcceptAll(OnAccept on_accept);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace kedahttp::net
