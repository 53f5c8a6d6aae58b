// One attempt to connect to an upstream. It gives a channel, and knows nothing of what that
// carries.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "interceptor/io/channel.h"
#include "interceptor/io/event_loop.h"
#include "interceptor/io/socket.h"

namespace kedahttp::proxy {

struct Destination {
  io::Address address;
  /// Either only with TLS, where the server chooses.
  io::Protocols protocols = io::Protocols::kHttp1;
  /// The name to verify. Empty for a plain connection.
  std::string tls_name;
  /// In place of the certificates, for another interceptor.
  std::shared_ptr<const io::TlsSource> tls;
  /// A connection ends with its first request.
  bool single_use = false;
  io::Tuning tuning = io::Tuning::kFull;
  io::LastAck last_ack = io::LastAck::kAtOnce;
};

struct DialError {
  /// The server was reached, and TLS failed.
  bool in_handshake = false;
  std::string cause;
  bool timed_out = false;
  /// The connection ended with no word of TLS against it, as when the server is killed.
  bool cut = false;
  /// An errno, or 0.
  int number = 0;
};

/// Owns itself, and ends with one call to its owner or with Cancel().
class Dial final : public io::Link<Dial>,
                   public io::Disposable,
                   private io::Task,
                   private io::Channel::Owner {
 public:
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual void OnDialed(std::unique_ptr<io::Channel> channel, bool http2) = 0;
    virtual void OnDialFailed(const DialError& error) = 0;
  };

  static constexpr Duration kHandshakeTimeout = std::chrono::seconds(10);

  /// `trust` verifies a `tls_name`, and may be null.
  static Dial& Start(io::EventLoop& loop, const io::TlsSource* trust,
                     const Destination& destination, Duration timeout, Owner& owner);
  void Cancel();

 private:
  Dial(io::EventLoop& loop, io::Protocols protocols, Owner& owner);

  void Run() override;
  void OnOpen() override;
  size_t OnInput(std::string_view /*bytes*/) override { return 0; }
  void OnInputEnd(int error) override { Fail(error); }
  void OnTimeout();
  void Fail(int error);
  [[nodiscard]] bool in_handshake() const { return channel_ && channel_->sent() != 0; }

  io::EventLoop& loop_;
  const io::Protocols protocols_;
  Owner& owner_;
  io::Timer timer_;
  std::unique_ptr<io::Channel> channel_;
  int start_error_ = 0;
  bool lacks_tls_ = false;
  bool extended_ = false;
};

}  // namespace kedahttp::proxy
