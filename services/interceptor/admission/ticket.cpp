#include "interceptor/admission/ticket.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include <fmt/format.h>

namespace kedahttp::proxy {
namespace {

/// Held requests must leave connections and memory for routes that are awake.
FairShares::Amount WaitingRoomLimit(const Shared& shared, const io::MemoryBudget& memory) {
  const Policy& policy = shared.policy;
  const int64_t free = std::max<int64_t>(memory.limit() / 8 * 7 - memory.committed(), 0);
  return {
      std::min(policy.max_held_requests, policy.max_connections - (policy.max_connections + 7) / 8),
      std::clamp(shared.waiting_room.taken().bytes + free, policy.max_buffered_bytes / 16,
                 policy.max_buffered_bytes / 2)};
}

}  // namespace

void Ticket::TakeOver(Duration age) {
  at_.passed = true;
  at_.times.held_from = at_.times.began -= age;
}

bool Ticket::Enter(WorkerRoute& route, size_t bytes) {
  if (route_ == &route) return true;
  if (route_) LeaveLimits();
  route_ = &route;
  return admission_.shares.Enter(*this, route.key, static_cast<int64_t>(bytes));
}

void Ticket::End(bool failed) {
  EndColdWait(failed ? WaitOutcome::kTimeout : WaitOutcome::kCancelled);
  LeaveWaitingRoom();
  SetWaitingAtPeer(false);
  LeaveLimits();
  Uncount();
}

void Ticket::LeaveRoute() {
  LeaveLimits();
  route_.reset();
}

void Ticket::LeaveLimits() {
  claim_.Leave();
  admission_.transfers.Leave(*this);
  admission_.shares.Leave(*this);
}

bool Ticket::counts() const {
  const RouteConfig& route = config();
  if (route.closed_until) return false;
  if (!route.port) return true;
  const bool asleep = !route.primary.available() && !route.has_unready_pod;
  return !route.port->from_own_pod && (!route.port->inner || asleep);
}

bool Ticket::Count() {
  queue::Counter& counter = *route_->counter;
  const Duration idle_after =
      config().primary.available() ? config().idle_after : RouteConfig::kLeastIdle;
  const bool was_idle = counter.concurrency() == 0 && now() - counter.last_activity() >= idle_after;
  counter.Start(now());
  at_.counted = true;
  admission_.open_calls.push_back(*this);
  if (route_->environment) route_->environment->calls.push_back(*this);
  return was_idle;
}

void Ticket::Uncount() {
  io::Link<CountedCall>::unlink();
  io::Link<OpenCall>::unlink();
  if (std::exchange(at_.counted, false)) route_->counter->Finish(now());
}

void Ticket::Recount() {
  // The farewell of an app that is going to sleep must not wake it.
  if (at_.counted || route_->removed || !config().primary.available()) return;
  const bool own_pod = route_->environment && route_->environment->own_pods->contains(at_.caller);
  if (own_pod || config().closed_until) return;
  Count();
  Announce();
}

void Ticket::OnOwnPodsChanged(const AddressSet& own_pods) {
  if (!own_pods.contains(at_.caller)) return;
  at_.own_pod = true;
  if (at_.held) return owner_.Proceed();
  SetWaitingAtPeer(false);
  Uncount();
}

void Ticket::Announce() {
  if (!config().load->announced.exchange(true)) admission_.shared.on_activity(config().load);
}

void Ticket::Withdraw() {
  EndColdWait(WaitOutcome::kCancelled);
  LeaveWaitingRoom();
  Uncount();
  at_.to_fallback = at_.own_pod = false;
}

void Ticket::ChooseBackend() {
  const Backend& primary = config().primary;
  if (primary.available()) EndColdWait(WaitOutcome::kReady);
  if (primary.available() || !config().fallback) {
    at_.to_fallback = false;
  } else if (primary.missing() && !at_.passed) {
    at_.to_fallback = true;
  }
}

void Ticket::FallBack() {
  EndColdWait(WaitOutcome::kTimeout);
  LeaveWaitingRoom();
  claim_.Leave();
  at_.to_fallback = true;
}

bool Ticket::Hold(size_t bytes) {
  owner_.Unlist();
  if (!at_.held && !EnterWaitingRoom(bytes)) return false;
  route_->held.push_back(owner_);
  return true;
}

bool Ticket::EnterWaitingRoom(size_t bytes) {
  Shared& shared = admission_.shared;
  RouteLoad& load = *config().load;
  const int64_t others = load.held.fetch_add(1, std::memory_order_relaxed);
  if ((config().max_held != 0 && others >= config().max_held) ||
      !shared.waiting_room.Enter(*this, admission_.waiting_room_inbox, load.key,
                                 static_cast<int64_t>(bytes),
                                 WaitingRoomLimit(shared, admission_.loop.memory))) {
    load.held.fetch_sub(1, std::memory_order_relaxed);
    return false;
  }
  shared.held.fetch_add(1, std::memory_order_relaxed);
  at_.held = true;
  ResetConnectDeadline();
  if (at_.times.held_from == MonoTime()) at_.times.held_from = now();
  if (!at_.counted) return true;
  route_->counter->StartWaiting();
  if (route_->counter->waiting() > 1) return true;

  // An earlier start that never came to anything must not count towards this one.
  const MonoTime since = load.waking_since.load(std::memory_order_relaxed);
  if (since == MonoTime() || now() - since > config().route->spec.startup_deadline) {
    load.waking_since.store(now(), std::memory_order_relaxed);
  }
  Announce();
  return true;
}

void Ticket::EndHold() {
  io::Link<Slot>::unlink();
  LeaveWaitingRoom();
}

void Ticket::LeaveWaitingRoom() {
  owner_.Unlist();
  if (!std::exchange(at_.held, false)) return;
  at_.times.held_until = now();
  if (at_.counted) route_->counter->StopWaiting();
  config().load->held.fetch_sub(1, std::memory_order_relaxed);
  admission_.shared.held.fetch_sub(1, std::memory_order_relaxed);
  admission_.shared.waiting_room.Leave(*this);
}

void Ticket::NoteColdStart() {
  if (!at_.held || !at_.counted || at_.cold_since != MonoTime()) return;
  at_.times.cold_start = true;
  at_.cold_since = now();
}

void Ticket::EndColdWait(WaitOutcome outcome) {
  if (at_.cold_since == MonoTime()) return;
  route_->tally.ObserveWait(outcome, ToSeconds(now() - std::exchange(at_.cold_since, {})));
}

void Ticket::SetWaitingAtPeer(bool waiting) {
  if (!at_.counted || std::exchange(at_.waits_at_peer, waiting) == waiting) return;
  waiting ? route_->counter->StartWaiting() : route_->counter->StopWaiting();
}

MonoTime Ticket::hold_deadline() const {
  const MonoTime deadline = io::Deadline(at_.times.held_from, config().hold_timeout);
  return waits_in_vain() ? std::min(deadline, at_.times.held_from + kHoldDespiteFailure) : deadline;
}

Ticket::Need Ticket::waits_for() const {
  if (io::Link<Slot>::is_linked()) return Need::kMemory;
  return config().primary.available() || at_.passed ? Need::kSeat : Need::kPod;
}

codec::Failure Ticket::TimeoutFailure() const {
  if (waits_for() == Need::kMemory) return codec::Failure::kOutOfMemory;
  if (waits_for() == Need::kSeat) return codec::Failure::kQueueTimeout;
  return waits_in_vain() ? config().start_failure : codec::Failure::kReadinessTimeout;
}

std::string Ticket::WhyTimedOut() const {
  if (waits_in_vain()) return "the app cannot start, and the route's status says why";
  const std::string time = FormatDuration(config().hold_timeout);
  if (waits_for() == Need::kMemory) {
    return "its other transfers left no memory for a large body within " + time;
  }
  if (waits_for() == Need::kSeat) {
    return fmt::format("no pod had room within {} (upstream.maxConcurrencyPerPod is {})", time,
                       config().pod_limit);
  }
  const auto part = std::ranges::find(config().parts, true, &Part::awaited);
  const api::Route& own = *config().route;
  const std::string service =
      part != config().parts.end() ? api::ObjectKey(own.ns, part->service) : own.ServiceKey();
  return fmt::format("Service {} had no ready endpoint within {}", Quote(service), time);
}

std::optional<PodLimiter::Seat> Ticket::TakeSeat() {
  if (!claim_) {
    claim_ = admission_.shared.pod_limiter.Join(*config().load, at_.times.began, at_.session_pod,
                                                admission_.loop, [this] { owner_.Proceed(); });
  }
  return claim_.TakeSeat();
}

bool Ticket::HasMemory() const {
  return admitted() || admission_.transfers.HasRoom(*config().load);
}

void Ticket::QueueForMemory() {
  claim_.Leave();
  admission_.transfers.Wait(*this, *config().load);
}

void Ticket::SetTransferring(bool transferring) {
  Transfers& transfers = admission_.transfers;
  transferring ? transfers.Count(*this, *config().load) : transfers.Leave(*this);
}

void Ticket::LeaveUpstream() {
  admission_.shares.LeaveUpstream(*this);
  SetWaitingAtPeer(false);
  claim_.Leave();
}

MonoTime Ticket::ConnectDeadline() {
  if (at_.connect_deadline == io::kNever) {
    at_.connect_deadline = now() + admission_.shared.policy.redial_timeout;
  }
  return at_.connect_deadline;
}

// While the API server is away a pod that is gone stays listed. So the time to connect counts from
// the server's return, for as long as the request could have waited for an endpoint.
bool Ticket::HasTimeToRedial(MonoTime endpoints_current_since) {
  constexpr Duration kLookAgainAfter = std::chrono::seconds(1);
  const Policy& policy = admission_.shared.policy;
  const MonoTime until =
      std::min({now() + kLookAgainAfter, io::Later(endpoints_current_since, policy.redial_timeout),
                io::Deadline(at_.times.began, config().hold_timeout)});
  at_.connect_deadline = std::max(ConnectDeadline(), until);
  return now() + 2 * policy.redial_delay < at_.connect_deadline;
}

}  // namespace kedahttp::proxy
