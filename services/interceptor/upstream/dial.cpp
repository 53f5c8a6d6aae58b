#include "interceptor/upstream/dial.h"

#include <cerrno>
#include <system_error>
#include <utility>

namespace kedahttp::proxy {

Dial::Dial(io::EventLoop& loop, io::Protocols protocols, Owner& owner)
    : loop_(loop), protocols_(protocols), owner_(owner), timer_(loop, [this] { OnTimeout(); }) {}

Dial& Dial::Start(io::EventLoop& loop, const io::TlsSource* trust, const Destination& destination,
                  Duration timeout, Owner& owner) {
  auto* dial = new Dial(loop, destination.protocols, owner);
  if (!destination.tls_name.empty() && trust == nullptr) {
    dial->lacks_tls_ = true;
    loop.Defer(*dial);
    return *dial;
  }
  UniqueFd socket = io::Connect(destination.address, destination.tuning, destination.last_ack);
  if (!socket.valid()) {
    dial->start_error_ = errno;
    loop.Defer(*dial);
    return *dial;
  }
  std::unique_ptr<io::TlsSession> tls;
  if (destination.tls) {
    tls = destination.tls->Connect({}, destination.protocols);
  } else if (!destination.tls_name.empty()) {
    tls = trust->Connect(destination.tls_name, destination.protocols);
  }
  io::Channel::Owner& channel_owner = *dial;
  dial->channel_ = std::make_unique<io::Channel>(
      loop, std::move(socket), io::Channel::Start::kConnecting, std::move(tls), channel_owner);
  if (timeout > Duration::zero()) dial->timer_.After(timeout);
  return *dial;
}

void Dial::Run() {
  if (!lacks_tls_) return Fail(start_error_);
  Cancel();
  owner_.OnDialFailed({true, "the interceptor's TLS settings are wrong, as it has logged"});
}

void Dial::OnOpen() {
  const bool wants_http2 = protocols_ == io::Protocols::kHttp2;
  const io::TlsSession* tls = channel_->tls();
  const bool http2 = tls != nullptr ? tls->protocol() == "h2" : wants_http2;
  if (wants_http2 && !http2) {
    Cancel();
    return owner_.OnDialFailed({true, "the server did not choose h2"});
  }
  std::unique_ptr<io::Channel> channel = std::move(channel_);
  Cancel();
  owner_.OnDialed(std::move(channel), http2);
}

// The timeout is for reaching the server. One that is busy starting may be slow to shake hands.
void Dial::OnTimeout() {
  if (in_handshake() && !std::exchange(extended_, true)) return timer_.After(kHandshakeTimeout);
  Fail(ETIMEDOUT);
}

void Dial::Fail(int error) {
  DialError failure{in_handshake(),
                    std::generic_category().message(error != 0 ? error : ECONNRESET)};
  failure.timed_out = error == ETIMEDOUT;
  if (failure.in_handshake && !channel_->tls()->error().empty()) {
    failure.cause = channel_->tls()->error();
  } else {
    failure.cut = failure.in_handshake && !failure.timed_out;
  }
  failure.number = error;
  if (failure.in_handshake && failure.timed_out) failure.cause = "the TLS handshake timed out";
  Cancel();
  owner_.OnDialFailed(failure);
}

void Dial::Cancel() {
  io::Link<Dial>::unlink();
  io::Link<io::Task>::unlink();
  timer_.Cancel();
  if (channel_) channel_->Abort();
  loop_.DisposeLater(*this);
}

}  // namespace kedahttp::proxy
