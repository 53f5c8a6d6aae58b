// What one request or connection takes of its route and of the interceptor, in any protocol: its
// count, its share of connections and memory, its place in the waiting room, and its seat at a pod.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "interceptor/admission/admission.h"
#include "interceptor/admission/routes.h"

namespace kedahttp::proxy {

/// It calls its owner only from the loop, never from one of these methods. After End() it can
/// Begin() again.
class Ticket final : private Transfers::Slot,
                     private ConnectionShares::Holder,
                     private FairShares::Member,
                     private CountedCall,
                     private OpenCall {
 public:
  enum class Need : uint8_t { kPod, kSeat, kMemory };
  /// For an app that cannot start. The operator hears of the wait and looks at the pods again, so
  /// one that has recovered meanwhile loses no call.
  static constexpr Duration kHoldDespiteFailure = std::chrono::seconds(5);

  Ticket(Admission& admission, Pending& owner) : admission_(admission), owner_(owner) {}

  /// `caller` is an address, and lasts until End().
  void Begin(std::string_view caller = {}) { at_ = {.caller = caller, .times = {.began = now()}}; }
  /// Another interceptor got it `age` ago, and counts it.
  void TakeOver(Duration age);
  /// False if connections are short and `route` has the most. `bytes` is the memory that it will
  /// hold at the least. Not while it is counted or held.
  [[nodiscard]] bool Enter(WorkerRoute& route, size_t bytes);
  /// Gives back all but the route, which is still to be reported.
  void End(bool failed);
  void LeaveRoute();

  /// Whether a call that comes now keeps its route awake.
  [[nodiscard]] bool counts() const;
  /// True if the route was idle, and so is to be announced.
  bool Count();
  void Uncount();
  /// For a stream that was uncounted for its silence, and has spoken.
  void Recount();
  /// Has the route's counts pushed to the scalers.
  void Announce();

  /// An edit may have changed what it is to be, so it must Withdraw() and be routed again.
  [[nodiscard]] bool outdated() const {
    return route_->removed || (!at_.passed && (!at_.counted || at_.own_pod ||
                                               !config().pause.empty() || config().closed_until));
  }
  void Withdraw();
  /// The primary, unless that is missing or has been waited for in vain.
  void ChooseBackend();
  void FallBack();

  /// Takes or keeps a place in the waiting room, for so many `bytes`. False if there is none.
  [[nodiscard]] bool Hold(size_t bytes);
  /// This hold is for a wake, and is measured as one.
  void NoteColdStart();
  void EndHold();
  /// In another interceptor's queue, which takes no place here.
  void SetWaitingAtPeer(bool waiting);
  [[nodiscard]] MonoTime hold_deadline() const;
  [[nodiscard]] Need waits_for() const;
  /// For a wait that has reached its deadline.
  [[nodiscard]] codec::Failure TimeoutFailure() const;
  [[nodiscard]] std::string WhyTimedOut() const;

  [[nodiscard]] bool needs_seat() const { return config().pod_limit != 0 && !at_.to_fallback; }
  /// Without one it is queued, by its age.
  std::optional<PodLimiter::Seat> TakeSeat();
  void LeaveSeat() { claim_.Leave(); }
  /// To be taken by whatever keeps the seat for longer than the ticket lasts.
  PodLimiter::Claim& claim() { return claim_; }

  /// For a large transfer.
  [[nodiscard]] bool HasMemory() const;
  void QueueForMemory();
  void SetTransferring(bool transferring);

  /// For a file of its own to the upstream. False if it is to wait.
  [[nodiscard]] bool EnterUpstream() { return admission_.shares.EnterUpstream(*this, route_->key); }
  void LeaveUpstream();
  /// For all attempts to connect, from the first call since a hold or a reset.
  MonoTime ConnectDeadline();
  void ResetConnectDeadline() { at_.connect_deadline = io::kNever; }
  /// May move that deadline.
  bool HasTimeToRedial(MonoTime endpoints_current_since);

  /// Null before Enter().
  [[nodiscard]] WorkerRoute* route() const { return route_.get(); }
  [[nodiscard]] const RouteConfig& config() const { return *route_->config; }
  [[nodiscard]] const Backend& backend() const {
    return at_.to_fallback && config().fallback ? *config().fallback : config().primary;
  }
  Balancer& balancer() { return at_.to_fallback ? route_->fallback : route_->primary; }
  [[nodiscard]] const WaitTimes& times() const { return at_.times; }
  [[nodiscard]] bool counted() const { return at_.counted; }
  [[nodiscard]] bool held() const { return at_.held; }
  [[nodiscard]] bool passed() const { return at_.passed; }
  [[nodiscard]] bool to_fallback() const { return at_.to_fallback; }
  /// The pod that it must go to while that is ready, or zero.
  [[nodiscard]] uint64_t session_pod() const { return at_.session_pod; }
  void SetSessionPod(uint64_t pod) { at_.session_pod = pod; }

 private:
  struct State {
    bool counted = false;
    bool held = false;
    bool passed = false;
    bool to_fallback = false;
    bool waits_at_peer = false;
    /// It was counted before its caller was known as that.
    bool own_pod = false;
    std::string_view caller;
    uint64_t session_pod = 0;
    /// Zero unless it waits with no pod ready.
    MonoTime cold_since;
    MonoTime connect_deadline = io::kNever;
    WaitTimes times;
  };

  void OnAdmitted() override { owner_.Proceed(); }
  void OnDisplaced() override { owner_.OnRefused(Refusal::kTooManyConnections); }
  void OnPushedOut() override { owner_.OnRefused(Refusal::kWaitingRoomFull); }

  void OnStillOpen() override {
    if (now() - at_.times.began >= std::chrono::seconds(1)) owner_.NoteOpen();
  }
  void OnOwnPodsChanged(const AddressSet& own_pods) override;

  [[nodiscard]] bool waits_in_vain() const {
    return config().start_failure != codec::Failure::kNone && waits_for() == Need::kPod;
  }
  bool EnterWaitingRoom(size_t bytes);
  void LeaveWaitingRoom();
  void EndColdWait(WaitOutcome outcome);
  void LeaveLimits();
  [[nodiscard]] MonoTime now() const { return admission_.loop.now(); }

  Admission& admission_;
  Pending& owner_;
  WorkerRoutePtr route_;
  PodLimiter::Claim claim_;
  State at_;
};

}  // namespace kedahttp::proxy
