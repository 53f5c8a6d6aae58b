// The limits that tickets are admitted under: those of the process, and one worker's part of them.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "interceptor/admission/connection_shares.h"
#include "interceptor/admission/fair_shares.h"
#include "interceptor/admission/pod_limiter.h"
#include "interceptor/admission/transfers.h"
#include "interceptor/io/event_loop.h"
#include "interceptor/io/list.h"
#include "interceptor/model/policy.h"

namespace kedahttp::proxy {

/// The little that all workers have in common.
struct Shared {
  Policy policy;
  size_t workers = 1;
  /// Called on a worker's thread, when a request waits or an idle route gets one. It is not called
  /// again for that route until `announced` is cleared.
  std::function<void(std::shared_ptr<RouteLoad>)> on_activity;
  alignas(64) std::atomic<int64_t> held = 0;
  FairShares waiting_room;
  /// Connections, without those that are being refused.
  std::atomic<int64_t> clients = 0;
  /// Set by a connection to a reserved port.
  std::atomic<bool> port_called = false;
  ConnectionShares::Totals connection_totals;
  PodLimiter pod_limiter;
  io::MemoryPool memory{policy.max_buffered_bytes};
  /// When the container's memory is next to be looked at.
  std::atomic<MonoTime> headroom_due{};
};

/// A call that is counted, and so keeps its route awake.
class OpenCall : public io::Link<OpenCall> {
 public:
  virtual ~OpenCall() = default;
  virtual void OnStillOpen() = 0;
};

struct Admission {
  io::EventLoop& loop;
  Shared& shared;
  ConnectionShares shares{loop, shared.policy, shared.workers, shared.clients,
                          shared.connection_totals};
  FairShares::Inbox waiting_room_inbox{loop};
  Transfers transfers{loop};
  io::List<OpenCall> open_calls;
};

}  // namespace kedahttp::proxy
