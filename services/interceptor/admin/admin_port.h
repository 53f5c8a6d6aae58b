// The admin port, on a thread of its own. That thread serves only /queue, and passes every other
// path to the control loop, so that no list and no large view delays the news of a wake.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "interceptor/admin/counts_feed.h"
#include "interceptor/admin/loop_thread.h"
#include "interceptor/model/route_config.h"
#include "kedahttp/base/status.h"
#include "kedahttp/net/loop.h"
#include "kedahttp/net/server.h"

namespace kedahttp::interceptor {

class AdminPort {
 public:
  /// Requests for one path that wait for the control loop. Any more get 503.
  static constexpr int64_t kMaxQueued = 256;

  /// From any thread.
  using Reply = std::function<void(net::Response)>;
  using Handler = std::function<void(const net::ServerRequest&, const Reply&)>;

  /// `control` must not run once this is destroyed.
  AdminPort(net::Loop& control, std::string internal_token_file);
  AdminPort(const AdminPort&) = delete;
  AdminPort& operator=(const AdminPort&) = delete;
  ~AdminPort() { thread_.Stop(); }

  /// As net::Server's, before Listen(). The handlers run on the control loop.
  void Get(std::string path, std::function<net::Response(const net::ServerRequest&)> handler);
  void Handle(std::string path, Handler handler);
  absl::Status Listen(uint16_t port);
  [[nodiscard]] uint16_t port() const { return server_.port(); }

  /// Before the workers get it, so that whatever they announce is known.
  void Publish(const proxy::Update& update);
  /// From any thread.
  void Announce(std::shared_ptr<proxy::RouteLoad> load);

 private:
  net::Loop& control_;
  LoopThread thread_;
  CountsFeed counts_;
  net::Server server_{thread_.loop()};
};

}  // namespace kedahttp::interceptor
