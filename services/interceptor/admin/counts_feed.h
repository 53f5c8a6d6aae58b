// /queue: the counts, for the scaler to poll and to watch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "interceptor/model/route_config.h"
#include "interceptor/model/route_load.h"
#include "kedahttp/net/request_privacy.h"
#include "kedahttp/net/server.h"

namespace kedahttp::interceptor {

class CountsFeed {
 public:
  static constexpr size_t kMaxWatchers = 256;

  explicit CountsFeed(std::string internal_token_file);

  /// Until the first call, no route is known.
  void Apply(const std::vector<proxy::Update::Change>& changes);
  void Serve(const net::ServerRequest& request, const net::Responder& responder);
  /// Tells the watchers of this route's counts.
  void Announce(proxy::RouteLoad& load);

 private:
  /// Judged anew for each line of a watch, since the token may come or change meanwhile.
  struct Credentials {
    bool local = false;
    std::string proof;
    std::string audience;
  };

  struct Watcher {
    net::Responder stream;
    Credentials credentials;
  };

  struct Route {
    /// Null in a free slot.
    proxy::RouteConfigPtr config;
    /// Answers from before this lack it.
    MonoTime added;
  };

  bool MaySeeWakers(const Credentials& credentials);
  [[nodiscard]] std::string Render(MonoTime changed_since, MonoTime now, bool with_wakers) const;

  bool synced_ = false;
  std::vector<Route> by_slot_;
  std::unordered_map<const proxy::RouteLoad*, uint32_t> slots_;
  /// Begins every answer's number, so that another process's number means nothing here.
  const std::string number_prefix_;
  net::InternalToken token_;
  std::vector<Watcher> watchers_;
};

}  // namespace kedahttp::interceptor
