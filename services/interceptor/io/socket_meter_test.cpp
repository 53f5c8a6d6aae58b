#include "interceptor/io/socket_meter.h"

#include <linux/sock_diag.h>
#include <netinet/tcp.h>

#include "interceptor/io/channel.h"
#include "interceptor/io/test_rig.h"

namespace kedahttp::io {
namespace {

/// A channel over loopback whose buffers the kernel may grow, as it does for every real one.
struct MeteredRig : Channel::Owner {
  static constexpr int64_t kSmallBudget = 1 << 20;

  MeteredRig() {
    loop.memory.Join(pool, 1);
    const auto listener = Listen(0, "127.0.0.1");
    REQUIRE(listener.ok());
    far.socket = Connect(LocalAddress(listener->get()));
    while ((near = accept4(listener->get(), nullptr, nullptr, SOCK_NONBLOCK)) < 0) {
      REQUIRE(errno == EAGAIN);
    }
    channel.emplace(loop, UniqueFd(near), Channel::Start::kAccepted, nullptr, *this);
    Settle(loop);
  }

  void OnOpen() override {}
  size_t OnInput(std::string_view bytes) override {
    taken += bytes.size();
    return bytes.size();
  }
  void OnInputEnd(int /*error*/) override {}
  void OnHangUp(bool /*broken*/) override {}
  void OnFlush() override {}
  void OnDrained() override {}

  [[nodiscard]] int64_t InKernel(int which) const {
    std::array<uint32_t, SK_MEMINFO_VARS> info{};
    socklen_t size = sizeof info;
    REQUIRE(getsockopt(near, SOL_SOCKET, SO_MEMINFO, info.data(), &size) == 0);
    return info.at(which);
  }
  [[nodiscard]] int64_t Charged() const { return charged_bytes - charged_before; }

  /// Until the kernel takes no more. Returns how much was written.
  size_t FillSendBuffer() {
    size_t written = 0;
    for (; channel->unsent() == 0; written += piece.size()) {
      channel->Write(piece);
      Settle(loop);
    }
    return written;
  }
  void Receive(size_t bytes) {
    const size_t goal = taken + bytes;
    REQUIRE(TurnUntil(loop, [&] {
      far.Offer(piece);
      return taken >= goal;
    }));
  }
  void FillReceiveBuffer() {
    channel->SetPaused(true);
    while (far.Offer(piece) != 0) Settle(loop);
  }

  const std::string piece = std::string(size_t{64} << 10, 'x');
  const int64_t charged_before = charged_bytes;
  MemoryPool pool;
  EventLoop loop;
  FarEnd far;
  int near = -1;
  size_t taken = 0;
  std::optional<Channel> channel;
};

TEST_CASE_METHOD(MeteredRig, "a new socket is small, and its window can still grow") {
  CHECK(InKernel(SK_MEMINFO_RCVBUF) == static_cast<int64_t>(FirstReceiveBuffer()));
  tcp_info info{};
  socklen_t size = sizeof info;
  REQUIRE(getsockopt(near, IPPROTO_TCP, TCP_INFO, &info, &size) == 0);
  CHECK(info.tcpi_rcv_wscale >= 7);
  // The kernel's own tuning depends on timing. A low-water mark also grows it only if it may.
  for (const int mark : {1 << 20, 1}) {
    REQUIRE(setsockopt(near, SOL_SOCKET, SO_RCVLOWAT, &mark, sizeof mark) == 0);
  }
  Receive(size_t{4} << 20);
  FillReceiveBuffer();
  CHECK(TurnUntil(loop, [&] { return InKernel(SK_MEMINFO_RMEM_ALLOC) > 256 << 10; }));
}

TEST_CASE_METHOD(MeteredRig, "what a peer does not read is charged until it does") {
  const size_t written = FillSendBuffer();
  REQUIRE(TurnUntil(loop, [&] { return Charged() >= InKernel(SK_MEMINFO_WMEM_QUEUED); }));
  CHECK(Charged() > 256 << 10);
  REQUIRE(TurnUntil(loop, [&] { return far.Read().size() == written; }));
  CHECK(TurnUntil(loop, [&] { return Charged() == int64_t{Channel::kOwnBytes}; }));
}

TEST_CASE_METHOD(MeteredRig, "a tight budget keeps the kernel's buffers small") {
  pool.limit = kSmallBudget;
  FillSendBuffer();
  CHECK(InKernel(SK_MEMINFO_WMEM_QUEUED) <= 160 << 10);
  Receive(size_t{16} << 20);
  FillReceiveBuffer();
  CHECK(InKernel(SK_MEMINFO_RCVBUF) <= 128 << 10);
  CHECK(TurnUntil(loop, [&] {
    return Charged() >= InKernel(SK_MEMINFO_RMEM_ALLOC) + InKernel(SK_MEMINFO_WMEM_QUEUED);
  }));
}

TEST_CASE_METHOD(MeteredRig, "a receive buffer shrinks with the budget, and grows with it again") {
  // As on a long path. How far the kernel grows it on loopback depends on timing.
  UnlockReceiveBuffer(near, size_t{4} << 20);
  Receive(size_t{1} << 20);
  REQUIRE(InKernel(SK_MEMINFO_RCVBUF) > 1 << 20);
  pool.limit = kSmallBudget;
  // Never below the window that the peer may still fill.
  CHECK(TurnUntil(loop, [&] {
    Receive(piece.size());
    REQUIRE(static_cast<int64_t>(OfferedWindow(near)) <= InKernel(SK_MEMINFO_RCVBUF));
    return InKernel(SK_MEMINFO_RCVBUF) <= 128 << 10;
  }));
  pool.limit = MemoryPool::kUnlimited;
  Receive(size_t{8} << 20);
  CHECK(InKernel(SK_MEMINFO_RCVBUF) > 256 << 10);
}

TEST_CASE_METHOD(MeteredRig, "a closed socket stays charged for what it has yet to send") {
  constexpr size_t kBytes = size_t{512} << 10;
  channel->Write(std::string(kBytes, 'x'));
  REQUIRE(TurnUntil(loop, [&] { return channel->unsent() == 0; }));
  channel->Close();
  channel.reset();
  REQUIRE(Charged() > 256 << 10);

  SECTION("and sends all of it") {
    CHECK(far.ReadToEnd(loop).size() == kBytes);
    CHECK(!far.reset);
  }
  SECTION("unless the memory runs out") {
    pool.limit = 1;
    REQUIRE(TurnUntil(loop, [&] { return Charged() == 0; }));
    CHECK(far.ReadToEnd(loop).size() < kBytes);
    CHECK(far.reset);
  }
  SECTION("or is about to") {
    REQUIRE(TurnUntil(loop, [&] {
      pool.limit = loop.memory.used() / 16 * 17;
      return Charged() == 0;
    }));
    CHECK(far.ReadToEnd(loop).size() < kBytes);
    CHECK(far.reset);
  }
  CHECK(TurnUntil(loop, [&] { return Charged() == 0; }));
}

TEST_CASE_METHOD(MeteredRig, "a socket that is closed over the budget is freed at once") {
  channel->Write(std::string(size_t{512} << 10, 'x'));
  REQUIRE(TurnUntil(loop, [&] { return channel->unsent() == 0; }));
  pool.limit = 1;
  channel->Close();
  channel.reset();
  CHECK(Charged() == 0);
  far.ReadToEnd(loop);
  CHECK(far.reset);
}

TEST_CASE("any worker may use the whole pool, and the others see it") {
  MemoryPool pool{int64_t{64} << 20};
  MemoryBudget budget;
  budget.Join(pool, 32);
  Charge charge(size_t{48} << 20);
  budget.Publish();
  CHECK(!budget.exceeded());
  CHECK(pool.used == charged_bytes);
  pool.used += 17 << 20;
  CHECK(budget.exceeded());
}

}  // namespace
}  // namespace kedahttp::io
