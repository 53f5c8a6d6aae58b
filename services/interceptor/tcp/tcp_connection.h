// The life of one connection to a plain TCP port. Its Ticket admits it, it dials a pod, and the
// TcpRelay passes its bytes on. All that it can tell a client is a reset.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "interceptor/admission/ticket.h"
#include "interceptor/codec/stream.h"
#include "interceptor/tcp/tcp_relay.h"
#include "interceptor/upstream/connection_pool.h"
#include "interceptor/upstream/dial.h"
#include "kedahttp/base/log.h"

namespace kedahttp::proxy {

/// What the TCP connections of one worker have in common.
struct TcpContext {
  Admission& admission;
  Routes& routes;
  ConnectionPools& pools;
  LogThrottle& throttle;
  std::minstd_rand& random;
  /// Those that have a target and no connection to it.
  io::List<Pending>& connecting;
  codec::ServerHost& host;
};

class TcpConnection final : public codec::Connection,
                            private Pending,
                            private Dial::Owner,
                            private io::Channel::Owner,
                            private TcpRelay::Owner {
 public:
  static void Serve(TcpContext& context, UniqueFd socket, std::string address,
                    codec::PortLeasePtr port);
  /// For one above the limit on connections.
  static void Refuse(TcpContext& context, UniqueFd socket, std::string_view address,
                     const codec::PortLease& port);

  /// Only its two ends know where it may end.
  void Drain() override {}
  void Abort() override { Fail(codec::Failure::kShuttingDown, {}); }
  void ListMemoryHolders(std::vector<codec::MemoryHolder>& holders) override;

 private:
  enum class Phase : uint8_t { kHeld, kDialing, kPausing, kRelaying, kFinished };

  TcpConnection(TcpContext& context, UniqueFd socket, std::string address,
                codec::PortLeasePtr port);

  void Proceed() override;
  void OnRefused(Refusal refusal) override;
  void OnDrain() override {}
  void OnShutdown() override { Abort(); }
  void NoteOpen() override;
  void OnPeersChanged() override {}

  // The client, until the relay has it.
  size_t OnInput(std::string_view bytes) override;
  void OnInputEnd(int error) override;
  void OnHangUp(bool broken) override;

  void OnDialed(std::unique_ptr<io::Channel> channel, bool http2) override;
  void OnDialFailed(const DialError& error) override;

  void OnRelayed(size_t bytes, bool to_pod) override;
  void OnCongestion(bool congested) override { ticket_.SetTransferring(congested); }
  void OnRelayEnded() override { Finish(); }

  void Route();
  void Admit();
  void Hold();
  ConnectionPool& Pick();
  void Connect();
  void Pause();
  void LeavePod();
  void NoteFirstBytes(bool to_pod);
  void OnTimer();
  void EndHandshake();
  void CheckPeers();
  void ArmCheck();
  /// Resets both sides. A `cause` is logged.
  void Fail(codec::Failure failure, std::string_view cause);
  void Finish();
  void LogAccess() const;
  [[nodiscard]] const Policy& policy() const { return context_.admission.shared.policy; }
  [[nodiscard]] io::EventLoop& loop() const { return context_.admission.loop; }
  [[nodiscard]] MonoTime now() const { return loop().now(); }

  TcpContext& context_;
  const std::string address_;
  const codec::PortLeasePtr port_;
  Ticket ticket_;
  io::Timer timer_;
  io::Channel client_;
  PoolPtr pool_;
  Dial* dial_ = nullptr;
  std::unique_ptr<io::Channel> pod_;
  std::optional<TcpRelay> relay_;

  Phase phase_ = Phase::kHeld;
  codec::Failure failure_ = codec::Failure::kNone;
  /// It was counted, and its route stops counting it while it is silent.
  bool counts_while_speaking_ = false;
  /// The pod cannot accept until we send something.
  bool owes_ack_ = false;
  enum class Probing : uint8_t { kNo, kSeldom, kOften } probing_ = Probing::kNo;
  MonoTime last_bytes_;
  uint64_t bytes_to_pod_ = 0;
  uint64_t bytes_to_client_ = 0;
};

}  // namespace kedahttp::proxy
