// Chooses among the targets of one backend, for one worker.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "interceptor/proxy/peer.h"
#include "interceptor/proxy/route_config.h"

namespace kedahttp::proxy {

class Balancer {
 public:
  /// A route without traffic is never given its peers, so that it costs a worker next to nothing.
  [[nodiscard]] bool filled() const { return !peers_.empty(); }
  /// Keeps the connections to the targets that stay.
  void Fill(const Backend& backend, Peers& peers);

  /// The pod of a session if it is there; otherwise the less loaded of two at random. One that is
  /// avoided only if all are. Needs filled().
  Peer& Pick(uint64_t session_pod, MonoTime now, std::minstd_rand& random) const;

 private:
  std::vector<PeerPtr> peers_;
};

}  // namespace kedahttp::proxy
