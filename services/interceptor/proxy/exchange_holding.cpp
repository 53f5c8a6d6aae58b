#include <atomic>

#include <fmt/format.h>

#include "interceptor/proxy/exchange.h"

namespace kedahttp::proxy {
namespace {

/// Zero means no limit.
bool TakeSeat(std::atomic<int64_t>& taken, int64_t limit) {
  if (taken.fetch_add(1, std::memory_order_relaxed) < limit || limit == 0) return true;
  taken.fetch_sub(1, std::memory_order_relaxed);
  return false;
}

}  // namespace

void Exchange::Hold() {
  if (at_.phase != Phase::kWaiting && !EnterWaitingRoom()) {
    if (!config().placeholder) return Fail(Failure::kWaitingRoomFull, "too many requests wait");
    at_.outcome.failure = Failure::kWaitingRoomFull;
    return AnswerPage(*config().placeholder, true);
  }
  route_->waiting_room.push_back(*this);
  const Duration timeout = config().hold_timeout;
  ArmTimer(timeout > Duration::zero() ? io::Later(at_.outcome.held_from, timeout) : io::kNever);
}

bool Exchange::EnterWaitingRoom() {
  io::Link<Pending>::unlink();
  RouteLoad& load = *config().load;
  if (!TakeSeat(load.held, config().max_held)) return false;
  if (!TakeSeat(worker_.shared.held, worker_.policy.max_held_requests)) {
    load.held.fetch_sub(1, std::memory_order_relaxed);
    return false;
  }
  at_.phase = Phase::kWaiting;
  at_.redial_deadline = io::kNever;
  if (at_.outcome.held_from == MonoTime()) at_.outcome.held_from = now();
  client_->SetPaused(true);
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

void Exchange::LeaveWaitingRoom() {
  io::Link<Pending>::unlink();
  if (at_.phase != Phase::kWaiting) return;
  at_.phase = Phase::kRouting;
  at_.outcome.held_until = now();
  route_->counter->StopWaiting();
  config().load->held.fetch_sub(1, std::memory_order_relaxed);
  worker_.shared.held.fetch_sub(1, std::memory_order_relaxed);
}

void Exchange::OnHoldTimeout() {
  if (!config().fallback) {
    return Fail(
        Failure::kReadinessTimeout,
        fmt::format("Service {} had no ready endpoint within {}",
                    Quote(config().route->ServiceKey()), FormatDuration(config().hold_timeout)));
  }
  LeaveWaitingRoom();
  at_.to_fallback = true;
  Proceed();
}

void Exchange::Announce() {
  if (!config().load->announced.exchange(true)) worker_.shared.on_activity(config().load);
}

}  // namespace kedahttp::proxy
