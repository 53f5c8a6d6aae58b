#include "interceptor/http/attempt.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "interceptor/http/kept_seat.h"

namespace kedahttp::proxy {
namespace {

/// A shorter body has arrived whole, and so has what follows it.
constexpr uint64_t kLeastHiddenBytes = uint64_t{32} << 10;
/// What a client has written before it left needs only a few round trips.
constexpr Duration kLongestReadAhead = std::chrono::seconds(1);
/// How long the seat of a pod that took no connection stays taken, so that others are tried first.
constexpr Duration kUnreachableRest = std::chrono::milliseconds(250);
/// For a route with no limit on the time to a response.
constexpr Duration kLongestAbandoned = std::chrono::hours(1);

/// A service mesh hears of a new pod later than we do, and refuses requests for it until then.
/// For this long after a wake, such a refusal is tried again.
constexpr Duration kSidecarGrace = std::chrono::seconds(15);

/// Envoy times every response that it passes on, and Linkerd marks those that it makes.
bool IsSidecarRefusal(const codec::Head& response) {
  if (response.status != 503) return false;
  if (response.Find("l5d-proxy-error") != nullptr) return true;
  const codec::Field* server = response.Find("server");
  return server != nullptr && server->value.ends_with("envoy") &&
         response.Find("x-envoy-upstream-service-time") == nullptr;
}

}  // namespace

void Attempt::Reset() {
  at_ = {};
  reuse = ctx_.request.surely_repeatable() ? Reuse::kAny : Reuse::kRecent;
}

ConnectionPool& Attempt::Pick() {
  Balancer& balancer = ctx_.ticket.balancer();
  balancer.Prepare(kind(), ctx_.ticket.backend(), ctx_.worker.pools);
  return balancer.Pick(kind(), ctx_.ticket.session_pod(), ctx_.now(), ctx_.worker.random,
                       at_.shunned_pod);
}

void Attempt::StartAt(const PodLimiter::Seat& seat) {
  // The balancer keeps the pods' connections between requests.
  ctx_.ticket.balancer().Prepare(kind(), ctx_.config().primary, ctx_.worker.pools);
  Start(ctx_.worker.pools.Find(seat.config->primary, *seat.target, kind()));
}

bool Attempt::StartAt(const PeerInterceptor& owner) {
  const RouteConfig& config = ctx_.config();
  PoolPtr pool =
      ctx_.worker.peer_pools.Find(owner, config.primary.http2 && !kind().upgrade, config.route->ns);
  at_.peer.Use(owner);
  if (pool->avoided(ctx_.now())) {
    at_.peer.GiveUp();
    at_.peer.Leave();
    return false;
  }
  Start(std::move(pool));
  return true;
}

void Attempt::Start(PoolPtr pool) {
  ctx_.ticket.EndHold();
  pool_ = std::move(pool);
  ++pool_->load;
  if (ctx_.ticket.times().held_from == MonoTime() || !StartReadingAhead()) Open();
}

// A client's close travels behind its body. While a request is held that body stands still, so a
// client that has left with more than a socket takes looks like one that waits.
bool Attempt::StartReadingAhead() {
  const Request& request = ctx_.request;
  const uint64_t length = request.head().length.value_or(0);
  const bool fits = length > kLeastHiddenBytes && length <= io::MemoryBudget::kTransferBytes &&
                    !ctx_.worker.loop.memory.tight();
  // These send no body until they are told to.
  const bool waits =
      ctx_.ticket.passed() || at_.peer.in_use() || request.head().Find("expect") != nullptr;
  // An HTTP/2 connection is always read, so nothing hides a reset.
  const bool hides = ctx_.client_info->protocol.starts_with("HTTP/1") && !request.ended();
  if (!fits || waits || !hides || !request.replayable() ||
      std::exchange(at_.has_read_ahead, true)) {
    return false;
  }
  ctx_.phase = Phase::kReadingAhead;
  ctx_.ArmTimer(ctx_.now() + kLongestReadAhead);
  ctx_.client->SetPaused(false);
  return true;
}

// Before each piece of the body is passed on, so that the app never has all of it.
bool Attempt::EndIfClientLeft() {
  const bool waited = ctx_.ticket.times().held_from != MonoTime() || at_.peer.in_use();
  const bool unanswered =
      ctx_.phase == Phase::kReadingAhead || ctx_.phase == Phase::kAwaitingResponse;
  if (!waited || !unanswered || !ctx_.client->HasLeft()) return false;
  ctx_.Finish();
  return true;
}

void Attempt::OnRequestBody(std::string_view bytes) {
  if (EndIfClientLeft()) return;
  if (ctx_.phase != Phase::kReadingAhead) return relay_.OnRequestBody(bytes);
  ctx_.request.KeepBody(bytes);
  if (ctx_.worker.loop.memory.tight()) Open();
}

void Attempt::OnRequestPiped(io::Pipe& pipe) {
  if (EndIfClientLeft()) return (void)pipe.Empty(ctx_.worker.loop.scratch());
  relay_.OnRequestPiped(pipe);
}

void Attempt::OnRequestEnd(codec::Fields trailers) {
  if (!ctx_.request.head().length && EndIfClientLeft()) return;
  relay_.OnRequestEnd(trailers);
  if (ctx_.phase == Phase::kReadingAhead) Open();
}

void Attempt::Open() {
  Ticket& ticket = ctx_.ticket;
  // A stream of an open HTTP/2 connection needs no file.
  const bool multiplexes = ticket.backend().http2 && !kind().upgrade;
  codec::Stream* stream = multiplexes ? pool_->TryOpen(reuse) : nullptr;
  if (stream == nullptr && !ticket.EnterUpstream()) {
    if (ctx_.now() >= ticket.ConnectDeadline()) return ctx_.OnRefused(Refusal::kTooManyConnections);
    return RepeatAfter(ctx_.worker.policy.redial_delay);
  }
  if (!multiplexes) stream = pool_->TryOpen(reuse);
  reused = stream != nullptr;
  if (reused) return OnStream(*stream);
  ctx_.phase = Phase::kConnecting;
  ctx_.ArmTimer(ticket.ConnectDeadline());
  ctx_.client->SetPaused(true);
  ctx_.worker.connecting.push_back(ctx_);
  pool_->Wait(*this);
}

void Attempt::OnDialFailed(const DialError& error) {
  WorkerState& worker = ctx_.worker;
  Ticket& ticket = ctx_.ticket;
  if (at_.peer.in_use()) {
    worker.peer_pools.WarnUnreachable(pool_->address(), error, ctx_.now());
    at_.peer.GiveUp();
    return Repeat();
  }
  const auto cause = [&] { return fmt::format("{}: {}", server(), error.cause); };
  // Only a few times, since some servers that speak no TLS also just close.
  const bool in_handshake =
      error.in_handshake && !(error.cut && ++at_.cut_handshakes <= kMaxCutHandshakes);
  if (in_handshake && !error.timed_out) {
    return ctx_.Fail(
        Failure::kUpstreamTls,
        fmt::format("{} (the app needs a certificate for {} from the system's roots or "
                    "KEDA_HTTP_TLS_CA_DIRS; if it speaks no TLS, give its Service's port "
                    "appProtocol: http, or the route upstream.tls: false)",
                    cause(), ticket.backend().server_name));
  }
  if (in_handshake || !HasTimeToRedial()) return ctx_.Fail(Failure::kConnectTimeout, cause());
  at_.dial_error = error.number;
  if (ticket.claim()) {
    worker.reporter.Warn(*ticket.route(), Failure::kConnectTimeout, cause(), ctx_.now());
    KeptSeat::Keep(worker.loop, std::move(ticket.claim()), ctx_.now() + kUnreachableRest);
    return RepeatAfter(worker.policy.redial_delay);
  }
  RepeatAfter(worker.policy.redial_delay);
  const bool stays = !ticket.route()->removed && ticket.backend().available();
  if (!stays || !Pick().avoided(ctx_.now())) ctx_.Proceed();
}

void Attempt::OnStream(codec::Stream& stream) {
  Ticket& ticket = ctx_.ticket;
  Request& request = ctx_.request;
  ctx_.Unlist();
  ctx_.phase = Phase::kAwaitingResponse;
  ticket.ResetConnectDeadline();
  stream.Listen(*this);
  if (ctx_.call_deadline != io::kNever && ctx_.now() != ticket.times().began) {
    request.SetCallTimeout(ctx_.call_deadline - ctx_.now());
  }
  if (ticket.passed()) {
    if (!std::exchange(at_.taken, true)) ctx_.client->SendHead(TakenHead());
  } else if (const otlp::Tracer* tracer = ctx_.worker.policy.tracer) {
    request.JoinTrace(*tracer, ctx_.outcome.trace);
  }
  const Backend& backend = ticket.backend();
  const std::string_view asked = request.head().authority;
  const std::string_view host = asked.empty() ? backend.server_name : asked;
  if (at_.peer.in_use()) return SendToPeer(stream, host);
  relay_.Start(stream, backend.host.empty() ? host : backend.host);
  relay_.Resume();
}

void Attempt::SendToPeer(codec::Stream& stream, std::string_view host) {
  const MonoTime began = ctx_.ticket.times().began;
  ctx_.phase = Phase::kPassing;
  ctx_.worker.connecting.push_back(ctx_);
  ctx_.ticket.SetWaitingAtPeer(true);
  const std::string header =
      PeerHeader{ctx_.config().route->key, ctx_.client_info->tls, ctx_.now() - began}.ToField();
  const codec::Field field{kPeerField, header};
  relay_.Start(stream, host, &field);
  ctx_.client->SetPaused(true);
  ctx_.ArmTimer(io::Later(io::Deadline(began, ctx_.config().hold_timeout), PeerUpstream::kGrace));
}

void Attempt::OnHead(codec::Head& head) {
  if (at_.peer.in_use() && HeedPeer(head)) return;
  if (head.status == 503 && RepeatAfterSidecar(head)) return;
  if (relay_.Postpones(head)) return RepeatAfter(io::EventLoop::kTick);
  if (ctx_.ticket.passed()) head.Remove(kPeerField);
  relay_.OnResponseHead(head, pool_->pod_id());
}

bool Attempt::HeedPeer(const codec::Head& head) {
  if (ctx_.phase == Phase::kPassing) {
    ctx_.Unlist();
    ctx_.ticket.SetWaitingAtPeer(false);
    ctx_.phase = Phase::kAwaitingResponse;
  }
  const codec::Field* field = head.Find(kPeerField);
  if (field == nullptr) return false;
  const Failure failure = head.informational() ? Failure::kNone : FailureNamed(field->value);
  const bool replayable = ctx_.request.replayable();
  if (failure == Failure::kNone) {
    relay_.Resume();
  } else if (failure == Failure::kShuttingDown && replayable) {
    at_.peer.NoteRefusal();
    RepeatAfter(PeerUpstream::kPauseAfterRefusal);
  } else if (failure == Failure::kQueueTimeout && replayable &&
             !ctx_.config().primary.available()) {
    Drop();
    ctx_.OnHoldTimeout();
  } else {
    ctx_.Fail(failure, {});
  }
  return true;
}

// An owner that is no longer ready may be too stuck to give its requests back.
void Attempt::OnPeersChanged() {
  if (!at_.peer.IsAmong(ctx_.worker.peer_pools.peers()) && CanTakeBack()) Repeat();
}

bool Attempt::CanTakeBack() const {
  if (ctx_.phase == Phase::kConnecting) return true;
  // Without its body a request is not whole. One that has none may have reached a pod just now.
  return ctx_.phase == Phase::kPassing && ctx_.request.replayable() &&
         (ctx_.request.idempotent() || !ctx_.request.ended());
}

bool Attempt::RepeatAfterSidecar(const codec::Head& head) {
  const MonoTime woke = ctx_.config().awake_since;
  const Duration awake = ctx_.now() - woke;
  if (woke == MonoTime() || awake >= kSidecarGrace || at_.peer.in_use() ||
      !ctx_.request.idempotent() || !ctx_.request.replayable() || !IsSidecarRefusal(head)) {
    return false;
  }
  // Ever more slowly, since the whole backlog is asking.
  RepeatAfter(
      std::clamp<Duration>(awake / 2, std::chrono::milliseconds(50), std::chrono::seconds(1)));
  return true;
}

void Attempt::OnLost(codec::Loss loss) {
  const Backend& backend = ctx_.ticket.backend();
  at_.upstream_lost = true;
  // Many end a tunnel with a reset, on either side. Passing it on would destroy their last bytes.
  if (ctx_.phase == Phase::kTunnel) {
    if (!relay_.response_ended()) ctx_.client->SendEnd({});
    return ctx_.Finish();
  }
  // A gRPC server resets a call at its deadline, which may be a tick before our timer fires.
  if (ctx_.now() >= ctx_.call_deadline) return ctx_.Fail(Failure::kCallDeadline, {});
  if (loss == codec::Loss::kMalformed) {
    return ctx_.Fail(
        Failure::kUpstreamMalformed,
        fmt::format("{} broke the protocol (the appProtocol of its Service's port asks for {})",
                    server(), backend.http2 ? "HTTP/2" : "no HTTP/2"));
  }
  const bool may_repeat = ctx_.request.idempotent() && !at_.dropped;
  const bool harmless = loss == codec::Loss::kUnprocessed || CanTakeBack() ||
                        (loss == codec::Loss::kUnanswered && may_repeat);
  if (!harmless || !ctx_.request.replayable() || ++at_.repeats > kMaxRepeats) {
    const char* what =
        ctx_.phase == Phase::kResponding ? " cut its response short" : " dropped the request";
    return ctx_.Fail(Failure::kUpstreamLost, server() + what);
  }
  at_.upstream_lost = false;
  if (loss != codec::Loss::kUnanswered) return Repeat();

  // The first loss of a reused connection may be an idle close, which says nothing of the request.
  at_.dropped = !reused || reuse == Reuse::kNone;
  // A killed process closes its sockets one by one, and meanwhile still accepts connections. The
  // repeat must not be spent on it: it goes to another pod, or waits a moment.
  reuse = Reuse::kNone;
  at_.shunned_pod = pool_->pod_id();
  const bool has_choice = at_.shunned_pod != 0 && backend.available() &&
                          backend.targets.size() > 1 && ctx_.ticket.session_pod() == 0 &&
                          ctx_.config().pod_limit == 0;
  has_choice || at_.peer.in_use() ? Repeat() : RepeatAfter(ctx_.worker.policy.redial_delay);
}

void Attempt::Repeat() {
  ctx_.Unlist();
  Drop();
  ctx_.phase = Phase::kAdmitting;
  ctx_.ticket.ResetConnectDeadline();
  ctx_.Proceed();
}

void Attempt::RepeatAfter(Duration pause) {
  Drop();
  ctx_.client->SetPaused(true);
  ctx_.phase = Phase::kPausing;
  ctx_.ArmTimer(io::Deadline(ctx_.now(), pause));
}

void Attempt::OnTimer() {
  switch (ctx_.phase) {
    case Phase::kReadingAhead:
      return Open();
    case Phase::kConnecting:
      if (at_.peer.in_use() || !HasTimeToRedial()) {
        return ctx_.Fail(Failure::kConnectTimeout, server() + " took no connection");
      }
      return ctx_.ArmTimer(ctx_.ticket.ConnectDeadline());
    case Phase::kPausing:
      return ctx_.Proceed();
    case Phase::kPassing:
      return ctx_.Fail(Failure::kQueueTimeout,
                       "the interceptor at " + server() + " did not answer");
    case Phase::kAwaitingResponse:
    case Phase::kResponding:
    case Phase::kTunnel:
      return relay_.OnSilence(pool_->address());
    case Phase::kAdmitting:
    case Phase::kFinished:
      return;
  }
}

std::string Attempt::WhyUnfinished() const {
  const Phase phase = ctx_.phase;
  if (phase == Phase::kAdmitting || phase == Phase::kReadingAhead) return "it was still held";
  if (phase == Phase::kAwaitingResponse) return "the app had not answered";
  if (phase != Phase::kConnecting && phase != Phase::kPausing) return "the response had not ended";
  if (at_.dial_error == 0) return "the app took no connection";
  return "the app took no connection: " + std::generic_category().message(at_.dial_error);
}

void Attempt::End() {
  if (ctx_.ticket.claim()) KeepSeatWhilePodWorks();
  Drop();
}

void Attempt::KeepSeatWhilePodWorks() {
  const bool pod_is_done = relay_.response_ended() || at_.upstream_lost;
  if (relay_.upstream() == nullptr || pod_is_done || ctx_.phase == Phase::kTunnel) return;
  io::EventLoop& loop = ctx_.worker.loop;
  PodLimiter::Claim seat = std::move(ctx_.ticket.claim());
  const MonoTime soon = loop.now() + KeptSeat::kGrace;
  // A pod that waits for the rest of a body would wait in vain.
  if (!ctx_.request.ended()) return KeptSeat::Keep(loop, std::move(seat), soon);
  const Duration limit = ctx_.config().response_header_timeout;
  const MonoTime late =
      io::Later(relay_.last_progress(), limit > Duration::zero() ? limit : kLongestAbandoned);
  const MonoTime deadline = ctx_.phase == Phase::kResponding ? soon : std::max(late, loop.now());
  KeptSeat::Keep(loop, std::move(seat), deadline, pool_, relay_.TakeUpstream());
}

void Attempt::Drop() {
  if (!pool_) return;
  if (codec::Stream* stream = relay_.TakeUpstream()) stream->Close();
  pool_->Leave(*this);
  --pool_->load;
  pool_.reset();
  at_.peer.Leave();
  ctx_.ticket.LeaveUpstream();
}

}  // namespace kedahttp::proxy
