// /queue: the counts, for the scaler to poll and to watch.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "interceptor/catalog.h"
#include "interceptor/proxy/route_load.h"
#include "kedahttp/net/server.h"

namespace kedahttp::interceptor {

class QueueFeed {
 public:
  static constexpr size_t kMaxWatchers = 256;

  explicit QueueFeed(const Catalog& catalog);

  void Serve(const net::ServerRequest& request, const net::Responder& responder);
  /// Tells the watchers of this route's counts.
  void Announce(proxy::RouteLoad& load);

 private:
  [[nodiscard]] std::string Render(MonoTime changed_since, MonoTime now) const;

  const Catalog& catalog_;
  /// Begins every answer's number, so that another process's number means nothing here.
  const std::string number_prefix_;
  std::vector<net::ResponseStream> watchers_;
};

}  // namespace kedahttp::interceptor
