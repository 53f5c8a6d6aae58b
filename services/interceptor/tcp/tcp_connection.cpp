#include "interceptor/tcp/tcp_connection.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "interceptor/io/socket.h"

namespace kedahttp::proxy {
namespace {

/// As long as keep-alives take, which the kernel sends only while nothing else is on its way.
constexpr Duration kVanishedAfter = std::chrono::minutes(1);
constexpr std::string_view kTooManyCause = "connections are running out";

}  // namespace

TcpConnection::TcpConnection(TcpContext& context, UniqueFd socket, std::string address,
                             codec::PortLeasePtr port)
    : context_(context),
      address_(std::move(address)),
      port_(std::move(port)),
      ticket_(context.admission, *this),
      timer_(loop(), [this] { OnTimer(); }),
      client_(loop(), std::move(socket), io::Channel::Start::kAccepted, nullptr, *this) {}

void TcpConnection::Serve(TcpContext& context, UniqueFd socket, std::string address,
                          codec::PortLeasePtr port) {
  auto* connection =
      new TcpConnection(context, std::move(socket), std::move(address), std::move(port));
  context.host.OnOpened(*connection);
  connection->ticket_.Begin(connection->address_);
  connection->Route();
  ++connection->ticket_.route()->tally.tcp.connections;
}

void TcpConnection::Refuse(TcpContext& context, UniqueFd socket, std::string_view address,
                           const codec::PortLease& port) {
  WorkerRoute& route = context.routes.AtPort(port.slot, address, false);
  ++route.tally.tcp.connections;
  route.tally.Count(codec::Failure::kTooManyConnections);
  route.Warn(context.throttle, codec::Failure::kTooManyConnections, kTooManyCause,
             context.admission.loop.now());
  io::CloseWithReset(std::move(socket));
}

void TcpConnection::Route() {
  WorkerRoute& route = context_.routes.AtPort(port_->slot, address_, false);
  if (!ticket_.Enter(route, 2 * io::Channel::kOwnBytes)) {
    return OnRefused(Refusal::kTooManyConnections);
  }
  const RouteConfig& config = ticket_.config();
  if (config.closed_until && !config.primary.available()) return Fail(codec::Failure::kClosed, {});
  if (!config.pause.empty()) return Fail(codec::Failure::kPaused, config.pause);
  if (!ticket_.counts()) return Admit();

  codec::Head call;
  call.method = "TCP";
  call.target = config.port->label;
  NoteCaller(config, route.sampler, call, now());
  const bool was_idle = ticket_.Count();
  Admit();
  if (was_idle) ticket_.Announce();
}

void TcpConnection::NoteOpen() {
  const RouteConfig& config = ticket_.config();
  if (!config.port) return;
  codec::Head call;
  call.target = config.port->label;
  config.load->callers.Note(call, 0, now());
}

void TcpConnection::Proceed() {
  if (!ticket_.outdated()) return Admit();
  ticket_.Withdraw();
  Route();
}

void TcpConnection::Admit() {
  ticket_.ChooseBackend();
  const Backend& backend = ticket_.backend();
  if (backend.failure != codec::Failure::kNone) return Fail(backend.failure, backend.cause);
  if (!backend.available()) {
    ticket_.SetTransferring(false);
    Hold();
    return ticket_.NoteColdStart();
  }
  // Nothing tells how much it will carry.
  if (loop().memory.mostly_used() && !ticket_.HasMemory()) {
    ticket_.QueueForMemory();
    return Hold();
  }
  ticket_.SetTransferring(false);
  ticket_.EndHold();
  Connect();
}

void TcpConnection::Hold() {
  if (client_.input_ended()) return Finish();
  if (!ticket_.Hold(io::Channel::kOwnBytes + client_.paused_capacity())) {
    return OnRefused(Refusal::kWaitingRoomFull);
  }
  phase_ = Phase::kHeld;
  timer_.At(ticket_.hold_deadline());
}

void TcpConnection::OnRefused(Refusal refusal) {
  refusal == Refusal::kTooManyConnections
      ? Fail(codec::Failure::kTooManyConnections, kTooManyCause)
      : Fail(codec::Failure::kWaitingRoomFull, "too many calls wait");
}

// It is read up to its first bytes, which the channel keeps, so that a close with none shows.
size_t TcpConnection::OnInput(std::string_view /*bytes*/) {
  client_.SetPaused(true);
  return 0;
}

// Only a client that has sent nothing gets here. If it is not held, it may await a greeting.
void TcpConnection::OnInputEnd(int error) {
  if (error != 0 || phase_ == Phase::kHeld) Finish();
}

void TcpConnection::OnHangUp(bool broken) {
  if (broken) Finish();
}

ConnectionPool& TcpConnection::Pick() {
  Balancer& balancer = ticket_.balancer();
  balancer.Prepare({}, ticket_.backend(), context_.pools);
  return balancer.Pick({}, 0, now(), context_.random);
}

void TcpConnection::Connect() {
  context_.connecting.push_back(*this);
  const MonoTime deadline = ticket_.ConnectDeadline();
  if (!ticket_.EnterUpstream()) {
    return now() < deadline ? Pause() : OnRefused(Refusal::kTooManyConnections);
  }
  phase_ = Phase::kDialing;
  timer_.Cancel();
  pool_ = &Pick();
  ++pool_->load;
  const Duration timeout = policy().connect_timeout > Duration::zero() ? policy().connect_timeout
                                                                       : policy().redial_timeout;
  owes_ack_ = ticket_.route()->client_spoke_first && !ticket_.route()->pod_spoke_first;
  const Destination destination{
      .address = pool_->address(),
      .tuning = io::Tuning::kLeast,
      .last_ack = owes_ack_ ? io::LastAck::kWithData : io::LastAck::kAtOnce};
  dial_ = &Dial::Start(loop(), nullptr, destination, timeout, *this);
}

void TcpConnection::Pause() {
  phase_ = Phase::kPausing;
  timer_.After(policy().redial_delay);
}

void TcpConnection::OnDialFailed(const DialError& error) {
  dial_ = nullptr;
  pool_->Avoid(now());
  if (!ticket_.HasTimeToRedial(context_.routes.endpoints_current_since())) {
    return Fail(codec::Failure::kConnectTimeout,
                fmt::format("{}: {}", pool_->address().ToString(), error.cause));
  }
  LeavePod();
  const bool stays = !ticket_.route()->removed && ticket_.backend().available();
  if (stays && Pick().avoided(now())) return Pause();
  Proceed();
}

void TcpConnection::LeavePod() {
  if (dial_ != nullptr) std::exchange(dial_, nullptr)->Cancel();
  if (pool_) --pool_->load;
  pool_.reset();
  ticket_.LeaveUpstream();
}

void TcpConnection::OnDialed(std::unique_ptr<io::Channel> channel, bool /*http2*/) {
  dial_ = nullptr;
  Pending::Unlist();
  phase_ = Phase::kRelaying;
  pod_ = std::move(channel);
  TcpRelay::Owner& owner = *this;
  relay_.emplace(client_, *pod_, owner);
  counts_while_speaking_ = ticket_.counted() && ticket_.route()->ignores_silent_streams;
  last_bytes_ = now();
  owes_ack_ ? timer_.At(now()) : ArmCheck();
}

void TcpConnection::NoteFirstBytes(bool to_pod) {
  WorkerRoute& route = *ticket_.route();
  (to_pod ? route.client_spoke_first : route.pod_spoke_first) = true;
  if (std::exchange(owes_ack_, false)) ArmCheck();
}

// The client has been silent until the next tick, and may await a greeting after all.
void TcpConnection::EndHandshake() {
  owes_ack_ = false;
  pod_->Acknowledge();
  ArmCheck();
}

void TcpConnection::OnRelayed(size_t bytes, bool to_pod) {
  last_bytes_ = now();
  if (bytes_to_pod_ + bytes_to_client_ == 0) NoteFirstBytes(to_pod);
  Tally::Tcp& tally = ticket_.route()->tally.tcp;
  (to_pod ? tally.bytes_to_pods : tally.bytes_to_clients) += bytes;
  (to_pod ? bytes_to_pod_ : bytes_to_client_) += bytes;
  if (!counts_while_speaking_ || ticket_.counted()) return;
  ticket_.Recount();
  if (ticket_.counted()) ArmCheck();
}

void TcpConnection::OnTimer() {
  switch (phase_) {
    case Phase::kHeld:
      return Fail(ticket_.TimeoutFailure(), ticket_.WhyTimedOut());
    case Phase::kPausing:
      return Proceed();
    case Phase::kRelaying:
      return owes_ack_ ? EndHandshake() : CheckPeers();
    case Phase::kDialing:
    case Phase::kFinished:
      return;
  }
}

void TcpConnection::ArmCheck() {
  MonoTime due = now() + policy().unreachable_timeout / 2;
  const auto& limit = ticket_.config().route->spec.ignore_silent_streams_after;
  if (counts_while_speaking_ && ticket_.counted() && limit) {
    const MonoTime silent_at = io::Later(last_bytes_, *limit);
    if (silent_at <= now()) ticket_.Uncount();
    if (ticket_.counted()) due = std::min(due, silent_at);
  }
  timer_.At(due);
}

// Most connections have ended before the first check, and so never pay for keep-alives.
void TcpConnection::CheckPeers() {
  if (probing_ == Probing::kNo) {
    io::KeepAlive(pod_->socket());
    probing_ = Probing::kSeldom;
  }
  const bool listed = pool_->listed();
  if (!listed && std::exchange(probing_, Probing::kOften) != Probing::kOften) {
    io::ProbeOften(pod_->socket());
  }
  const bool may_be_sending = now() - last_bytes_ < 2 * kVanishedAfter;
  if ((may_be_sending || !listed) &&
      io::IsUnreachable(pod_->socket(), listed ? kVanishedAfter : policy().unreachable_timeout)) {
    return Fail(codec::Failure::kUpstreamLost, pool_->address().ToString() + " has vanished");
  }
  if (may_be_sending && io::IsUnreachable(client_.socket(), kVanishedAfter)) return Finish();
  ArmCheck();
}

void TcpConnection::ListMemoryHolders(std::vector<codec::MemoryHolder>& holders) {
  holders.push_back({client_.footprint() + (pod_ ? pod_->footprint() : 0), false,
                     [this] { Fail(codec::Failure::kOutOfMemory, {}); }});
}

void TcpConnection::Fail(codec::Failure failure, std::string_view cause) {
  if (phase_ == Phase::kFinished) return;
  failure_ = failure;
  ticket_.route()->tally.Count(failure);
  if (!cause.empty()) ticket_.route()->Warn(context_.throttle, failure, cause, now());
  Finish();
}

void TcpConnection::Finish() {
  if (std::exchange(phase_, Phase::kFinished) == Phase::kFinished) return;
  // The relay has closed what ended well.
  client_.Abort();
  if (pod_) pod_->Abort();
  timer_.Cancel();
  ticket_.End(/*failed=*/failure_ != codec::Failure::kNone);
  if (policy().log_requests) LogAccess();
  LeavePod();
  context_.host.OnClosed(*this);
  loop().DisposeLater(*this);
}

void TcpConnection::LogAccess() const {
  const WaitTimes& times = ticket_.times();
  Log(LogLevel::kInfo,
      fmt::format("{} TCP {} to {}: {} bytes up, {} down", address_, ticket_.config().port->label,
                  pool_ ? pool_->address().ToString() : "no pod", bytes_to_pod_, bytes_to_client_),
      {{"route", ticket_.route()->key},
       {"duration", FormatDuration(now() - times.began)},
       {"held", FormatDuration(times.held_until - times.held_from)},
       {"error", FactsOf(failure_).word}});
}

}  // namespace kedahttp::proxy
