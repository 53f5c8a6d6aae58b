// Counts what the kernel holds for one socket, and keeps that within the budget's allowance. The
// kernel charges it to our container, and left alone lets each direction grow to megabytes.
#pragma once

#include <cstddef>
#include <memory>

#include "interceptor/io/event_loop.h"
#include "kedahttp/base/file.h"

namespace kedahttp::io {

class SocketMeter final : private Disposable {
 public:
  /// For the peer to take any more of what a closed socket still has to send.
  static constexpr Duration kOrphanPatience = std::chrono::minutes(5);

  /// `socket` must stay open for as long as this lives.
  SocketMeter(EventLoop& loop, int socket);

  /// A socket that is `receiving` counts for its whole buffer, which fills as soon as we pause.
  /// It goes on measuring by itself until the kernel holds nothing.
  void Measure(bool receiving);

  /// Closes `socket`, once the kernel has sent what it holds. After a plain close that would
  /// still be charged to the container, where we could neither see nor free it.
  static void Close(std::unique_ptr<SocketMeter> meter, UniqueFd socket);

  [[nodiscard]] bool active() const { return period_ != Duration::zero(); }
  [[nodiscard]] bool receiving() const { return receiving_; }
  [[nodiscard]] size_t bytes() const { return charge_.bytes(); }
  /// As last seen.
  [[nodiscard]] size_t receive_buffer() const { return receive_buffer_; }

 private:
  struct Queues {
    size_t in = 0;
    size_t out = 0;
  };

  Queues Read(bool receiving);
  void LimitReceiving(size_t allowance, size_t queued);
  void LimitSending(size_t allowance);
  void OnTimer();
  void WatchOrphan();

  EventLoop& loop_;
  const int socket_;
  UniqueFd orphan_;
  MonoTime orphan_deadline_;
  Charge charge_;
  Timer timer_;
  Duration period_{};
  size_t receive_buffer_;
  /// Its size before we shrank it.
  size_t former_buffer_ = 0;
  /// Zero is the system's own.
  size_t unsent_limit_ = 0;
  bool receiving_ = false;
  bool locked_ = false;
  bool clamped_ = false;
};

}  // namespace kedahttp::io
