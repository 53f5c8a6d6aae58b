// One worker's view of the routes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

#include "interceptor/io/list.h"
#include "interceptor/model/route_config.h"
#include "interceptor/model/tally.h"
#include "interceptor/upstream/balancer.h"
#include "kedahttp/base/log.h"
#include "kedahttp/queue/counter.h"
#include "kedahttp/routing/table.h"

namespace kedahttp::proxy {

enum class Refusal : uint8_t { kWaitingRoomFull, kTooManyConnections };

/// The owner of a Ticket. It is in a list while no server has it, or if it may never end.
class Pending : public io::Link<Pending> {
 public:
  virtual ~Pending() = default;
  /// Its route has changed, or what it waits for has come. It goes on, or is held again.
  virtual void Proceed() = 0;
  /// It must end.
  virtual void OnRefused(Refusal refusal) = 0;
  /// The listeners have closed. Only streams are told.
  virtual void OnDrain() = 0;
  virtual void OnShutdown() = 0;
  /// It is still in its list.
  virtual void OnPeersChanged() = 0;
  /// It is counted, and has lasted for a while.
  virtual void NoteOpen() {}

  void Unlist() { unlink(); }
};

/// A call that counts until its caller turns out to be one of the environment's own pods.
class CountedCall : public io::Link<CountedCall> {
 public:
  virtual ~CountedCall() = default;
  virtual void OnOwnPodsChanged(const AddressSet& own_pods) = 0;
};

struct WorkerEnvironment {
  std::shared_ptr<const AddressSet> own_pods;
  io::List<CountedCall> calls;
};

/// Requests hold this and not its config, whose count of references all workers would share.
struct WorkerRoute : boost::intrusive_ref_counter<WorkerRoute, boost::thread_unsafe_counter> {
  void Use(RouteConfigPtr next, size_t worker);
  /// A flood of one failure of one route makes a line every few seconds.
  void Warn(LogThrottle& throttle, codec::Failure failure, std::string_view cause,
            MonoTime now) const;

  RouteConfigPtr config;
  // From the config, and side by side: among thousands of routes each pointer is a cache miss.
  queue::Counter* counter = nullptr;
  SeriesLimit* series = nullptr;
  /// "ns/name".
  std::string_view key;
  bool has_sessions = false;
  bool has_waiting_page = false;
  bool ignores_silent_streams = false;

  bool removed = false;
  /// Who has been seen to send the first bytes of a plain TCP connection.
  bool client_spoke_first = false;
  bool pod_spoke_first = false;
  /// Null unless it is for a reserved port whose route exists.
  std::shared_ptr<WorkerEnvironment> environment;
  Tally tally;
  CallerSampler sampler;
  Balancer primary;
  Balancer fallback;
  /// Oldest first.
  io::List<Pending> held;
};

using WorkerRoutePtr = boost::intrusive_ptr<WorkerRoute>;

class Routes {
 public:
  /// Gets the namespace of a route that has gone.
  using OnRemoved = std::function<void(const std::string&)>;

  Routes(size_t worker, ConnectionPools& pools, OnRemoved on_removed)
      : worker_(worker), pools_(pools), on_removed_(std::move(on_removed)) {}

  void Apply(const Update& update);
  /// Tells every held request.
  void Shutdown();
  /// Lets go of every route, and so of its pools.
  void Clear();
  /// Tells the held requests of routes with a limit a pod.
  void OnPeersChanged();

  /// Null unless the route of that key has a limit a pod.
  [[nodiscard]] WorkerRoute* FindLimited(std::string_view key) const;

  [[nodiscard]] const routing::Table& table() const { return *table_; }
  [[nodiscard]] WorkerRoute& At(uint32_t slot) const { return *by_slot_[slot]; }
  /// For a call on a reserved port, by the slot of a lease that the caller holds.
  [[nodiscard]] WorkerRoute& AtPort(uint32_t slot, std::string_view address, bool http2);
  [[nodiscard]] bool IsPlainTcp(uint32_t slot) const {
    return ports_[slot].config->port->plain_tcp;
  }
  [[nodiscard]] MonoTime endpoints_current_since() const { return endpoints_current_since_; }
  [[nodiscard]] Tallies CopyTallies() const;

  Tally unrouted;

 private:
  struct Port {
    RouteConfigPtr config;
    std::shared_ptr<WorkerEnvironment> environment;
    /// Bit 1 of the index: for an own pod. Bit 0: for HTTP/2. Each is made for its first call.
    std::array<WorkerRoutePtr, 4> by_caller;
  };

  void ApplyEnvironment(const Update::Environment& change);
  void ApplyPort(const Update::Change& change, io::List<Pending>& affected);
  void ConfigureFor(Port& port, size_t caller);
  template <typename Visit>
  void VisitAll(const Visit& visit) const;

  const size_t worker_;
  ConnectionPools& pools_;
  const OnRemoved on_removed_;
  routing::TablePtr table_ = std::make_shared<const routing::Table>();
  MonoTime endpoints_current_since_;
  std::vector<WorkerRoutePtr> by_slot_;
  StringMap<WorkerRoutePtr> limited_;
  std::vector<Port> ports_;
  StringMap<std::shared_ptr<WorkerEnvironment>> environments_;
};

}  // namespace kedahttp::proxy
