// /status, with the traffic of all interceptors, and /traffic, at which they ask each other for it.
// Nothing is asked while nobody reads /status.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "interceptor/admin/admin_port.h"
#include "interceptor/admin/views.h"
#include "interceptor/control/catalog.h"
#include "interceptor/control/no_wake_file.h"
#include "interceptor/control/peer_group.h"
#include "kedahttp/net/client.h"
#include "kedahttp/net/request_privacy.h"
#include "kedahttp/net/server.h"

namespace kedahttp::interceptor {

class StatusFeed {
 public:
  static constexpr std::string_view kTrafficPath = "/traffic";
  /// Readers that wait for other interceptors. Any more get 503.
  static constexpr size_t kMaxReaders = 16;
  /// One that takes longer is left out, and named.
  static constexpr Duration kLongestWait = std::chrono::seconds(2);

  /// The others have the same `admin_port`.
  StatusFeed(net::Loop& loop, const Catalog& catalog, const NoWakeFile& no_wake,
             const std::optional<PeerGroup>& peers, uint16_t admin_port,
             std::string internal_token_file);

  void ServeStatus(const net::ServerRequest& request, const AdminPort::Reply& reply);
  /// The body is an array of routes' keys.
  net::Response ServeTraffic(const net::ServerRequest& request);

 private:
  struct Reader {
    AdminPort::Reply reply;
    StatusDraft draft;
    Json traffic;
    size_t awaited = 0;
    std::deque<net::Client> clients;
    net::CallGroup calls;
  };

  void Ask(const api::Endpoint& peer, Reader& reader);
  void Answer(Reader& reader);

  net::Loop& loop_;
  const Catalog& catalog_;
  const NoWakeFile& no_wake_;
  const std::optional<PeerGroup>& peers_;
  const uint16_t admin_port_;
  net::InternalToken token_;
  std::list<Reader> readers_;
  net::Timer sweep_;
};

}  // namespace kedahttp::interceptor
