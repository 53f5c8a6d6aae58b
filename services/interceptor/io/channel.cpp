#include "interceptor/io/channel.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "interceptor/io/socket.h"

namespace kedahttp::io {
namespace {

constexpr size_t kBulkBytes = size_t{16} << 10;
constexpr int kMaxReadsInARow = 4;

static_assert(EventLoop::kScratchBytes >= 2 * Channel::kLargeRead + TlsSession::kMaxCarriedBytes);
static_assert(EventLoop::kScratchBytes >= Pipe::kCapacity);

}  // namespace

Channel::Channel(EventLoop& loop, UniqueFd socket, Start start, std::unique_ptr<TlsSession> tls,
                 Owner& owner)
    : loop_(loop),
      owner_(&owner),
      socket_(std::move(socket)),
      tls_(std::move(tls)),
      connecting_(start == Start::kConnecting),
      writable_(!connecting_) {
  if (!loop_.Watch(socket_.get(), EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, *this)) {
    NoteInputEnd(errno);
    ScheduleFlush();
  }
}

void Channel::HandTo(Owner& owner) {
  owner_ = &owner;
  paused_ = false;
  owes_input_ = true;
  ScheduleFlush();
}

void Channel::SetPaused(bool paused) {
  if (std::exchange(paused_, paused) == paused) return;
  if (!paused) owes_input_ = !input_.empty();
  if (paused && readable_) NotePausedInput();
  if (hung_up_ || end_seen_ || (!paused && (owes_input_ || readable_))) ScheduleFlush();
}

void Channel::Acknowledge() { SetOption(socket_.get(), IPPROTO_TCP, TCP_QUICKACK, 1); }

bool Channel::PeerHasClosed() const {
  pollfd question{.fd = socket_.get(), .events = POLLRDHUP};
  return hung_up_ || end_seen_ || poll(&question, 1, 0) > 0;
}

void Channel::OnEvents(uint32_t events) {
  if (!open()) return;
  if ((events & EPOLLERR) != 0) broken_ = true;
  if ((events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0) hung_up_ = true;
  if ((events & EPOLLIN) != 0 || hung_up_) readable_ = true;
  if (!writable_ && (events & (EPOLLOUT | EPOLLHUP | EPOLLERR)) != 0) {
    writable_ = true;
    ScheduleFlush();
  }
  if (connecting_ && !FinishConnecting()) return;
  if (paused_ && (events & EPOLLIN) != 0) NotePausedInput();
  Read();
}

bool Channel::FinishConnecting() {
  if (!writable_) return false;
  connecting_ = false;
  if (broken_) {
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &size);
    NoteInputEnd(error != 0 ? error : ECONNRESET);
  } else if (tls_) {
    Decrypt({});
  } else {
    owner_->OnOpen();
  }
  return true;
}

void Channel::Run() {
  if (readable_ || owes_input_ || end_seen_) Read();
  if (open()) owner_->OnFlush();
  if (open()) Flush();
}

void Channel::Read() {
  for (int reads = 0; open() && !paused_ && !input_ended_;) {
    if (std::exchange(owes_input_, false)) {
      Offer({});
    } else if (end_seen_) {
      input_ended_ = true;
      owner_->OnInputEnd(end_error_);
    } else if (!readable_) {
      return;
    } else if (reads++ == kMaxReadsInARow) {
      return ScheduleFlush();
    } else if (pipe_next_ != 0 && !loop_.memory.tight() && ReadIntoPipe()) {
      // The others get their turn. Under BBR a packet right behind the last one costs a timer.
      reads = kMaxReadsInARow;
    } else {
      pipe_next_ = 0;
      ReadOnce();
    }
  }
  if (open() && (input_ended_ ? broken_ : hung_up_ || end_seen_)) owner_->OnHangUp(broken_);
}

// False leaves it to an ordinary read, which also tells an end from the reasons for which only
// splice gives nothing.
bool Channel::ReadIntoPipe() {
  Pipe& pipe = loop_.pipe();
  if (pipe.Fill(socket_.get(), pipe_next_)) {
    pipe_next_ = 0;
    NoteMoved(unmeasured_in_, pipe.size());
    owner_->OnPiped(pipe);
    return true;
  }
  if (errno == ECONNRESET || errno == ETIMEDOUT) broken_ = true;
  if (errno != EAGAIN) {
    pipe_next_ = 0;
    return false;
  }
  readable_ = false;
  return true;
}

void Channel::ReadOnce() {
  char* const into = loop_.scratch().data();
  const size_t most = loop_.memory.tight() ? std::min<size_t>(read_size_, kSmallRead) : read_size_;
  const ssize_t count = recv(socket_.get(), into, most, 0);
  if (count < 0 && errno == EINTR) return;
  if (count <= 0) {
    readable_ = false;
    // A failed send takes the socket's error, and leaves what looks like a clean end.
    if (count == 0) return NoteInputEnd(broken_ ? ECONNRESET : 0);
    if (errno != EAGAIN) NoteInputEnd(errno);
    return;
  }
  // A short read has emptied the socket, which saves the call that would end in EAGAIN.
  readable_ = static_cast<size_t>(count) == most || hung_up_;
  NoteMoved(unmeasured_in_, count);
  const std::string_view bytes(into, count);
  Offer(tls_ ? Decrypt(bytes) : bytes);
}

std::string_view Channel::Decrypt(std::string_view cipher) {
  const std::span<char> plain = loop_.scratch().subspan(kLargeRead);
  const bool was_established = tls_->established();
  const TlsSession::Decrypted result = tls_->Decrypt(cipher, plain, wire_);
  if (unsent() != 0) ScheduleFlush();
  if (result.closed || result.failed) NoteInputEnd(result.failed ? EPROTO : 0);
  if (!was_established && result.failed) return {};
  if (!was_established && tls_->established()) owner_->OnOpen();
  return {plain.data(), result.size};
}

void Channel::Offer(std::string_view fresh) {
  if (!input_.empty() || paused_) {
    input_.Append(fresh);
    if (!paused_ && open()) input_.Consume(owner_->OnInput(input_.view()));
  } else if (!fresh.empty() && open()) {
    input_.Append(fresh.substr(owner_->OnInput(fresh)));
  }
}

void Channel::NoteInputEnd(int error) {
  if (std::exchange(end_seen_, true)) return;
  end_error_ = error;
}

void Channel::WriteBulk(std::string_view bytes) {
  if (bytes.size() < kBulkBytes) return Write(bytes);
  if (tls_) {
    Encrypt(bytes);
    Send({});
  } else {
    wire_.Append(Send(bytes));
  }
  ScheduleFlush();
}

void Channel::WritePiped(Pipe& pipe) {
  Send({});
  while (open() && !broken_ && writable_ && wire_.empty() && pipe.size() != 0) {
    const size_t before = pipe.size();
    if (pipe.Pour(socket_.get())) {
      sent_ += before - pipe.size();
      NoteMoved(unmeasured_out_, before - pipe.size());
    } else if (errno == EAGAIN) {
      writable_ = false;
      Measure();
    } else if (errno != EINTR) {
      NoteBroken();
    }
  }
  Write(pipe.Empty(loop_.scratch()));
}

void Channel::EndOutput() {
  if (output_ == Output::kOpen) output_ = Output::kEnding;
  owes_drained_ = true;
  ScheduleFlush();
}

void Channel::Flush() {
  if (!plain_.empty()) Encrypt({});
  if (tls_ && output_ == Output::kEnding) tls_->SayClosed(wire_);
  // The last bytes then share a packet with the FIN.
  Send({}, output_ == Output::kEnding ? MSG_MORE : 0);
  if (connecting_ || unsent() != 0) return;
  if (output_ == Output::kEnding) {
    output_ = Output::kEnded;
    shutdown(socket_.get(), SHUT_WR);
  }
  if (std::exchange(owes_drained_, false)) owner_->OnDrained();
}

void Channel::Encrypt(std::string_view more) {
  if (!tls_->established()) return plain_.Append(more);
  if (!tls_->Encrypt(plain_.view(), wire_) || !tls_->Encrypt(more, wire_)) NoteBroken();
  plain_.Clear();
}

std::string_view Channel::Send(std::string_view more, int flags) {
  flags |= MSG_NOSIGNAL;
  while (!broken_ && writable_ && wire_.size() + more.size() != 0) {
    const std::string_view backlog = wire_.view();
    std::array<iovec, 2> pieces = {{{const_cast<char*>(backlog.data()), backlog.size()},
                                    {const_cast<char*>(more.data()), more.size()}}};
    const msghdr message{.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
    const ssize_t count = more.empty() ? send(socket_.get(), backlog.data(), backlog.size(), flags)
                                       : sendmsg(socket_.get(), &message, flags);
    if (count < 0) {
      if (errno == EAGAIN) {
        writable_ = false;
        Measure();
      } else if (errno != EINTR) {
        NoteBroken();
      }
      continue;
    }
    sent_ += count;
    NoteMoved(unmeasured_out_, count);
    const size_t from_backlog = std::min<size_t>(count, backlog.size());
    wire_.Consume(from_backlog);
    more.remove_prefix(count - from_backlog);
  }
  if (!broken_) return more;
  wire_.Clear();
  return {};
}

// Reading goes on, since the peer may have answered before it stopped listening.
void Channel::NoteBroken() {
  if (std::exchange(broken_, true)) return;
  hung_up_ = readable_ = true;
  if (tls_ && !tls_->error().empty()) NoteInputEnd(EPROTO);
  ScheduleFlush();
}

// Seldom enough to cost nothing, and often enough that no buffer gets far beyond its allowance.
void Channel::NoteMoved(uint32_t& unmeasured, size_t count) {
  constexpr int64_t kLargestStep = 512 << 10;
  unmeasured += static_cast<uint32_t>(count);
  if (unmeasured < kBulkBytes) return;
  const bool begins = count >= kBulkBytes && !(meter_ && meter_->active());
  if (begins || unmeasured >= std::min(loop_.memory.allowance() / 8, kLargestStep)) Measure();
}

void Channel::NotePausedInput() {
  if (!meter_ || !meter_->receiving()) Measure();
}

void Channel::Measure() {
  if (!open()) return;
  if (!meter_) meter_ = std::make_unique<SocketMeter>(loop_, socket_.get());
  meter_->Measure(unmeasured_in_ >= kBulkBytes);
  unmeasured_in_ = unmeasured_out_ = 0;
}

size_t Channel::paused_capacity() const {
  return read_size_ + (meter_ ? meter_->receive_buffer() : FirstReceiveBuffer());
}

void Channel::Close() {
  if (!open()) return;
  if (!plain_.empty()) Encrypt({});
  Send({});
  if (unsent() != 0) return Abort();
  if (tls_) tls_->SayClosed(wire_);
  Send({});
  SocketMeter::Close(std::move(meter_), std::move(socket_));
}

void Channel::Abort() {
  if (!open()) return;
  meter_.reset();
  CloseWithReset(std::move(socket_));
}

}  // namespace kedahttp::io
