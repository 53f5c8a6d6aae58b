// A connection as bytes in and bytes out, plain or TLS. What is written in one turn leaves in one
// system call at its end. A channel never calls its owner from inside a call by its owner, and must
// outlive the turn in which it is closed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "interceptor/io/buffer.h"
#include "interceptor/io/event_loop.h"
#include "interceptor/io/socket_meter.h"
#include "interceptor/io/tls_session.h"
#include "kedahttp/base/file.h"

namespace kedahttp::io {

class Channel final : private Watcher, private Task {
 public:
  /// Little, where what is read may have to be kept for long: the body of a held request.
  static constexpr size_t kSmallRead = size_t{16} << 10;
  static constexpr size_t kLargeRead = size_t{128} << 10;
  static constexpr size_t kCongestedBytes = size_t{64} << 10;
  /// Estimates: a connection's objects, 4 KiB of which are the kernel's; what OpenSSL keeps for it.
  static constexpr size_t kOwnBytes = size_t{5} << 10;
  static constexpr size_t kTlsBytes = size_t{16} << 10;

  class Owner {
   public:
    virtual ~Owner() = default;
    /// An outgoing connection is made, or a handshake is done.
    virtual void OnOpen() {}
    /// Returns how many bytes it took. The rest comes again with more, or after a pause.
    virtual size_t OnInput(std::string_view bytes) = 0;
    /// In place of OnInput(), after PipeNext(). The owner passes it to WritePiped().
    virtual void OnPiped(Pipe& /*pipe*/) {}
    /// Nothing more comes. `error` is an errno, or 0 after a clean end.
    virtual void OnInputEnd(int error) = 0;
    /// The peer has closed its side, or the connection is `broken`, while we are not reading.
    virtual void OnHangUp(bool /*broken*/) {}
    /// The last chance to write before this turn's bytes leave.
    virtual void OnFlush() {}
    /// All that was written is with the kernel, after congestion or EndOutput().
    virtual void OnDrained() {}
  };

  enum class Start { kAccepted, kConnecting };

  /// `tls` may be null.
  Channel(EventLoop& loop, UniqueFd socket, Start start, std::unique_ptr<TlsSession> tls,
          Owner& owner);

  /// The new owner is offered what the old one did not take.
  void HandTo(Owner& owner);

  /// Copies. Takes anything that converts to a view.
  template <typename... Pieces>
  void Write(const Pieces&... pieces) {
    (tls_ ? plain_ : wire_).Append(pieces...);
    ScheduleFlush();
  }
  /// Sends a large piece at once, and copies only what the kernel does not take.
  void WriteBulk(std::string_view bytes);
  /// Only without TLS. Empties the pipe, and copies only what the kernel does not take.
  void WritePiped(Pipe& pipe);
  void ScheduleFlush() { loop_.Defer(*this); }
  /// Closes our side once all is sent. OnDrained() follows every call.
  void EndOutput();

  /// If so, OnDrained() will follow.
  [[nodiscard]] bool congested() {
    const bool full = unsent() >= kCongestedBytes || (!writable_ && !wire_.empty());
    owes_drained_ = owes_drained_ || full;
    return full;
  }

  void SetPaused(bool paused);
  /// Forgets what the owner has not taken. Not from inside OnInput().
  void DropInput() { input_.Clear(); }
  void set_read_size(size_t size) {
    read_size_ = static_cast<uint32_t>(std::min(size, kLargeRead));
  }
  /// For what has been read. The kernel would wait up to 40 ms, to send that with our answer.
  void Acknowledge();

  /// Only without TLS. The next read may bring up to `most` bytes in a pipe; 0 takes that back.
  void PipeNext(size_t most) {
    pipe_next_ = static_cast<uint32_t>(std::min(most, Pipe::kCapacity));
  }

  /// Sends what the kernel takes at once, and aborts if that is not all. Nothing is called
  /// afterwards.
  void Close();
  /// Closes with a reset, so that the peer cannot take it for a clean end.
  void Abort();
  /// The same, after sending what the kernel takes at once.
  void SendAndAbort() {
    if (open()) Send({});
    Abort();
  }

  [[nodiscard]] const UniqueFd& socket() const { return socket_; }
  [[nodiscard]] bool open() const { return socket_.valid(); }
  /// Asks the kernel, which knows before the loop does, and before the last bytes are read.
  [[nodiscard]] bool PeerHasClosed() const;
  [[nodiscard]] bool paused() const { return paused_; }
  [[nodiscard]] bool input_ended() const { return input_ended_; }
  [[nodiscard]] size_t unsent() const { return plain_.size() + wire_.size(); }
  [[nodiscard]] size_t footprint() const {
    return charge_.bytes() + input_.capacity() + plain_.capacity() + wire_.capacity() +
           (meter_ ? meter_->bytes() : 0);
  }
  /// The peer has no more to send for now, so its receive buffer need not count as full.
  void ExpectNoInput() {
    unmeasured_in_ = 0;
    if (meter_ && meter_->receiving()) Measure();
  }
  /// What the peer can make it hold while it is paused.
  [[nodiscard]] size_t paused_capacity() const;
  /// How many bytes the kernel has taken so far.
  [[nodiscard]] uint64_t sent() const { return sent_; }
  [[nodiscard]] const TlsSession* tls() const { return tls_.get(); }

 private:
  void OnEvents(uint32_t events) override;
  void Run() override;

  bool FinishConnecting();
  void Read();
  void ReadOnce();
  bool ReadIntoPipe();
  std::string_view Decrypt(std::string_view cipher);
  void Offer(std::string_view fresh);
  void NoteInputEnd(int error);
  void Flush();
  void Encrypt(std::string_view more);
  /// Sends the backlog and then `more`, and returns what is left of `more`. `flags` are send's.
  std::string_view Send(std::string_view more, int flags = 0);
  void NoteBroken();
  void NoteMoved(uint32_t& unmeasured, size_t count);
  void NotePausedInput();
  void Measure();

  EventLoop& loop_;
  Owner* owner_;
  UniqueFd socket_;
  uint32_t read_size_ = kSmallRead;
  std::unique_ptr<TlsSession> tls_;
  /// Read and not taken; written and not encrypted; ready and not sent.
  Buffer input_, plain_, wire_;
  Charge charge_{kOwnBytes + (tls_ ? kTlsBytes : 0)};
  uint64_t sent_ = 0;
  /// Only once a large message has passed, or the kernel has had to keep something.
  std::unique_ptr<SocketMeter> meter_;
  uint32_t unmeasured_in_ = 0;
  uint32_t unmeasured_out_ = 0;
  uint32_t pipe_next_ = 0;
  /// What ended the input, once the owner has had the bytes before it.
  int end_error_ = 0;
  bool end_seen_ = false;
  bool input_ended_ = false;
  bool connecting_;
  bool readable_ = false;
  bool writable_;
  bool paused_ = false;
  bool owes_input_ = false;
  bool owes_drained_ = false;
  bool hung_up_ = false;
  bool broken_ = false;
  enum class Output : uint8_t { kOpen, kEnding, kEnded } output_ = Output::kOpen;
};

}  // namespace kedahttp::io
