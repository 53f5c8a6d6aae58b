// A container's httpGet, tcpSocket or grpc probe.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "kedahttp/base/json.h"
#include "kedahttp/net/call.h"
#include "kedahttp/net/client.h"
#include "kedahttp/net/loop.h"

namespace kedahttp::localnode {

class Probe {
 public:
  enum class Kind { kStartup, kReadiness, kLiveness };

  /// Null if `container` has no probe of that kind. `on_verdict` runs whenever a threshold is
  /// reached that changes the verdict, and may not destroy the probe.
  static std::unique_ptr<Probe> Start(net::Loop& loop, const Json& container, Kind kind,
                                      const std::string& address,
                                      std::function<void(bool healthy)> on_verdict);

  Probe(net::Loop& loop, Json spec, Kind kind, net::HostPort server,
        std::function<void(bool)> on_verdict);

 private:
  void Try();
  void TryHttp();
  void Count(bool passed);
  [[nodiscard]] Duration Seconds(const char* field) const;

  net::Loop& loop_;
  Json spec_;
  net::HostPort server_;
  std::function<void(bool)> on_verdict_;
  MonoTime first_try_;
  /// Until its first pass, a startup or readiness probe does not wait for its period.
  bool eager_;
  std::optional<bool> verdict_;
  bool last_passed_ = false;
  int64_t streak_ = 0;
  net::Timer timer_;
  std::unique_ptr<net::Client> http_;
  net::Call attempt_;
};

}  // namespace kedahttp::localnode
