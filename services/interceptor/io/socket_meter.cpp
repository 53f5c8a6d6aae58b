#include "interceptor/io/socket_meter.h"

#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "interceptor/io/socket.h"

namespace kedahttp::io {
namespace {

constexpr Duration kFirstPeriod = std::chrono::milliseconds(250);
constexpr Duration kLongestPeriod = std::chrono::seconds(4);
/// A queue that is longer than the end of an ordinary message.
constexpr size_t kLongQueue = size_t{8} << 10;
/// A smaller buffer stalls a peer that has learnt to send segments of 64 KiB, as on loopback.
constexpr size_t kLeastShrunkBuffer = size_t{128} << 10;
/// The kernel's usual limit on a whole send buffer.
constexpr size_t kLargestSendBuffer = size_t{4} << 20;

}  // namespace

SocketMeter::SocketMeter(EventLoop& loop, int socket)
    : loop_(loop),
      socket_(socket),
      timer_(loop, [this] { orphan_.valid() ? WatchOrphan() : OnTimer(); }),
      receive_buffer_(FirstReceiveBuffer()) {}

void SocketMeter::Measure(bool receiving) {
  Read(receiving);
  period_ = kFirstPeriod;
  timer_.After(period_);
}

void SocketMeter::OnTimer() {
  const size_t before = bytes();
  Read(false);
  period_ = bytes() == before ? std::min(2 * period_, kLongestPeriod) : kFirstPeriod;
  if (bytes() == 0) period_ = {};
  if (active()) timer_.After(period_);
}

SocketMeter::Queues SocketMeter::Read(bool receiving) {
  std::array<uint32_t, SK_MEMINFO_VARS> info{};
  socklen_t size = sizeof info;
  if (getsockopt(socket_, SOL_SOCKET, SO_MEMINFO, info.data(), &size) != 0) return {};
  const Queues queues{info[SK_MEMINFO_RMEM_ALLOC], info[SK_MEMINFO_WMEM_QUEUED]};
  receive_buffer_ = info[SK_MEMINFO_RCVBUF];
  receiving_ = receiving || queues.in >= kLongQueue;

  const auto allowance = static_cast<size_t>(loop_.memory.allowance());
  if (receiving_) LimitReceiving(allowance, queues.in);
  LimitSending(allowance);
  charge_.Set(std::max(queues.in, receiving_ ? receive_buffer_ : 0) + queues.out);
  loop_.memory.Publish();
  return queues;
}

// The kernel sizes the buffer to the path, in steps of about two, for as long as it is not locked.
void SocketMeter::LimitReceiving(size_t allowance, size_t queued) {
  const bool is_too_large = receive_buffer_ > std::max(2 * allowance, kLeastShrunkBuffer);
  const size_t shrunk = std::max(allowance, kLeastShrunkBuffer);
  // A buffer that is smaller than the offered window drops packets, after which a peer may pause
  // for a minute. So the window goes first.
  const size_t offered = is_too_large ? OfferedWindow(socket_) : 0;
  const bool has_promised = offered > 0 && queued + offered > shrunk / 8 * 7;
  if (std::exchange(clamped_, has_promised) || has_promised) {
    ClampWindow(socket_, has_promised ? shrunk / 4 * 3 : receive_buffer_);
  }
  if (is_too_large && !has_promised) {
    former_buffer_ = std::max(former_buffer_, receive_buffer_);
    receive_buffer_ = shrunk;
    SetReceiveBuffer(socket_, receive_buffer_);
    locked_ = true;
  } else if (!locked_ && 2 * receive_buffer_ > allowance) {
    LockReceiveBuffer(socket_, receive_buffer_);
    locked_ = true;
  } else if (locked_ && 4 * receive_buffer_ <= allowance) {
    UnlockReceiveBuffer(socket_, std::min(former_buffer_, allowance / 2));
    locked_ = false;
  }
}

// Only what waits for its turn is limited, and not what is in flight, so a long path loses nothing.
void SocketMeter::LimitSending(size_t allowance) {
  size_t limit = std::bit_floor(allowance / 4);
  if (limit >= kLargestSendBuffer) limit = 0;
  if (std::exchange(unsent_limit_, limit) == limit) return;
  SetOption(socket_, IPPROTO_TCP, TCP_NOTSENT_LOWAT, static_cast<int>(limit));
}

void SocketMeter::Close(std::unique_ptr<SocketMeter> meter, UniqueFd socket) {
  if (!meter || !meter->active()) return;
  // With input that is not read, a close is a reset, which frees everything.
  const Queues queues = meter->Read(false);
  if (queues.out < kLongQueue || queues.in != 0) return;
  EventLoop& loop = meter->loop_;
  // What is closed to free memory must free it now, or others would be closed in its place.
  if (loop.memory.exceeded()) return CloseWithReset(std::move(socket));
  loop.Unwatch(socket.get());
  shutdown(socket.get(), SHUT_RDWR);
  meter->orphan_ = std::move(socket);
  meter->orphan_deadline_ = loop.now() + kOrphanPatience;
  meter->timer_.After(kFirstPeriod);
  loop.Adopt(*meter.release());
}

void SocketMeter::WatchOrphan() {
  const size_t before = bytes();
  if (Read(false).out >= kLongQueue) {
    if (bytes() < before) orphan_deadline_ = loop_.now() + kOrphanPatience;
    // Before the budget is exceeded, since what is ended then is an open connection.
    const bool in_the_way = bytes() >= before && loop_.memory.nearly_used();
    if (!in_the_way && loop_.now() < orphan_deadline_) return timer_.After(kFirstPeriod);
    CloseWithReset(std::move(orphan_));
  }
  Link<Disposable>::unlink();
  loop_.DisposeLater(*this);
}

}  // namespace kedahttp::io
