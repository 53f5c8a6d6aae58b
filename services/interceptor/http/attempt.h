// A request's attempt at one upstream: a pod, a Service or another interceptor. It gets a stream
// for the relay, and decides whether a failure ends the request or has it admitted again.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "interceptor/http/relay.h"
#include "interceptor/http/request_context.h"
#include "interceptor/sharing/peer_upstream.h"
#include "interceptor/upstream/connection_pool.h"

namespace kedahttp::proxy {

class Attempt final : private ConnectionPool::Waiter, private codec::StreamEvents {
 public:
  /// Of a request that servers keep turning away unprocessed.
  static constexpr int kMaxRepeats = 8;
  static constexpr int kMaxCutHandshakes = 4;

  Attempt(RequestContext& context, Relay& relay) : ctx_(context), relay_(relay) {}

  /// For a new request.
  void Reset();
  void StartAtAnyTarget() { Start(&Pick()); }
  void StartAt(const PodLimiter::Seat& seat);
  /// False if that could not be reached a moment ago.
  bool StartAt(const PeerInterceptor& owner);
  /// At the end of the request.
  void End();

  void OnRequestBody(std::string_view bytes);
  void OnRequestPiped(io::Pipe& pipe);
  void OnRequestEnd(codec::Fields trailers);
  void OnTimer();
  void OnPeersChanged();

  [[nodiscard]] const PeerUpstream& peer() const { return at_.peer; }
  [[nodiscard]] std::string WhyUnfinished() const;

 private:
  /// Of all attempts of one request.
  struct State {
    bool has_read_ahead = false;
    bool upstream_lost = false;
    /// The interceptor that passed it here has been told to send the body.
    bool taken = false;
    int repeats = 0;
    /// A server has dropped it, and it has had its one repeat: it may be what kills pods.
    bool dropped = false;
    int cut_handshakes = 0;
    /// The errno of the last dial that failed.
    int dial_error = 0;
    /// The pod that dropped the request.
    uint64_t shunned_pod = 0;
    PeerUpstream peer;
  };

  void OnStream(codec::Stream& stream) override;
  void OnDialFailed(const DialError& error) override;
  void OnHead(codec::Head& head) override;
  void OnBody(std::string_view bytes) override { relay_.OnResponseBody(bytes); }
  [[nodiscard]] bool TakesPiped() const override { return ctx_.client->SendsPiped(); }
  void OnPiped(io::Pipe& pipe) override { relay_.OnResponsePiped(pipe); }
  void OnEnd(codec::Fields trailers) override { relay_.OnResponseEnd(trailers); }
  void OnDrained() override { relay_.OnUpstreamDrained(); }
  void OnLost(codec::Loss loss) override;

  ConnectionPool& Pick();
  void Start(PoolPtr pool);
  bool StartReadingAhead();
  bool EndIfClientLeft();
  void Open();
  void SendToPeer(codec::Stream& stream, std::string_view host);
  /// True if the head was meant for us, and has been dealt with.
  bool HeedPeer(const codec::Head& head);
  /// False if the response is to be passed on.
  bool RepeatAfterSidecar(const codec::Head& head);
  void Repeat();
  void RepeatAfter(Duration pause);
  void Drop();
  void KeepSeatWhilePodWorks();
  [[nodiscard]] bool CanTakeBack() const;
  [[nodiscard]] bool HasTimeToRedial() {
    return ctx_.ticket.HasTimeToRedial(ctx_.worker.routes.endpoints_current_since());
  }
  [[nodiscard]] ConnectionKind kind() const {
    return {.tls = ctx_.client_info->tls, .upgrade = !ctx_.request.head().upgrade.empty()};
  }
  [[nodiscard]] std::string server() const { return pool_->address().ToString(); }

  RequestContext& ctx_;
  Relay& relay_;
  PoolPtr pool_;
  State at_;
};

}  // namespace kedahttp::proxy
