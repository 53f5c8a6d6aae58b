#include "interceptor/proxy/dial.h"

#include <cerrno>
#include <system_error>
#include <utility>

namespace kedahttp::proxy {

Dial::Dial(io::EventLoop& loop, Owner& owner)
    : loop_(loop), owner_(owner), timer_(loop, [this] { Fail(ETIMEDOUT); }) {}

Dial& Dial::Start(io::EventLoop& loop, const Destination& destination, Duration timeout,
                  Owner& owner) {
  auto* dial = new Dial(loop, owner);
  UniqueFd socket = io::Connect(destination.address);
  if (!socket.valid()) {
    dial->start_error_ = errno;
    loop.Defer(*dial);
    return *dial;
  }
  io::Channel::Owner& channel_owner = *dial;
  dial->channel_ = std::make_unique<io::Channel>(
      loop, std::move(socket), io::Channel::Start::kConnecting, nullptr, channel_owner);
  if (timeout > Duration::zero()) dial->timer_.After(timeout);
  return *dial;
}

void Dial::OnOpen() {
  std::unique_ptr<io::Channel> channel = std::move(channel_);
  Cancel();
  owner_.OnDialed(std::move(channel));
}

void Dial::Fail(int error) {
  Cancel();
  owner_.OnDialFailed({.cause = std::generic_category().message(error != 0 ? error : ECONNRESET)});
}

void Dial::Cancel() {
  io::Link<Dial>::unlink();
  io::Link<io::Task>::unlink();
  timer_.Cancel();
  if (channel_) channel_->Abort();
  loop_.DisposeLater(*this);
}

}  // namespace kedahttp::proxy
