// The worker threads, as the control thread sees them. Every method returns at once.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "interceptor/io/tls_session.h"
#include "interceptor/model/policy.h"
#include "interceptor/model/route_config.h"
#include "interceptor/model/tally.h"
#include "interceptor/worker/acceptor.h"
#include "kedahttp/base/file.h"

namespace kedahttp::proxy {

class Worker;
struct PeerInterceptors;
struct Shared;

class Workers {
 public:
  using OnActivity = std::function<void(std::shared_ptr<RouteLoad>)>;

  /// See Shared for `on_activity`. Throws std::system_error without threads or descriptors.
  Workers(const Policy& policy, size_t count, const Listeners& listeners, OnActivity on_activity);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  /// Ends every connection, and waits for the threads.
  ~Workers();

  [[nodiscard]] size_t size() const { return team_.size(); }

  void Publish(Update update);
  /// For new connections. With a TLS listener, the first comes before StartAccepting().
  void UseTls(const std::shared_ptr<const io::TlsSource>& source);
  void UsePeers(const std::shared_ptr<const PeerInterceptors>& peers);
  /// The cluster's list. May be null.
  void UseNoWake(const std::shared_ptr<const NoWakeList>& list);
  /// Until then clients wait in the listener's backlog.
  void StartAccepting();
  /// For a reserved port whose config has been published. One worker accepts for all, so that an
  /// idle port costs the same for any number of them.
  void Listen(uint16_t port, UniqueFd listener, codec::PortLeasePtr lease);
  void StopListening(uint16_t port);
  /// Whether a reserved port has had a connection since this was last asked.
  bool TakePortCalled();

  /// `on_done` runs on a worker's thread, with every worker's tallies.
  void CollectTallies(std::function<void(Tallies)> on_done);
  /// Likewise, with what the pods in `loads` have from all workers.
  void CountLoads(PodLoads loads, std::function<void(const PodLoads&)> on_done);

  /// The steps of a shutdown, in order. See Worker for the last two.
  void AskClientsToLeave();
  void Drain();
  void RefusePending();
  /// No listener and no connection is left.
  [[nodiscard]] bool drained() const;

 private:
  void Stop();
  void PostToAll(const std::function<void(Worker&)>& task);

  std::unique_ptr<Shared> shared_;
  std::vector<std::unique_ptr<Worker>> team_;
  std::vector<std::thread> threads_;
};

}  // namespace kedahttp::proxy
