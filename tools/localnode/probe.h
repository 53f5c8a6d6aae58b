// One of a container's probes.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "kedahttp/base/json.h"
#include "kedahttp/base/status.h"
#include "kedahttp/net/call.h"
#include "kedahttp/net/client.h"
#include "kedahttp/net/loop.h"
#include "localnode/process.h"

namespace kedahttp::localnode {

class Probe {
 public:
  enum class Kind { kStartup, kReadiness, kLiveness };

  /// One run of a container.
  struct Target {
    std::string address;
    /// Initial delays run from here.
    MonoTime started;
    /// If set, the probe keeps the kubelet's times: its periods run from here.
    std::optional<MonoTime> ticks_from;
    /// Starts an `exec` probe's command.
    std::function<absl::StatusOr<pid_t>(const Json& command)> run;
  };

  /// Null if `container` has no probe of that kind. `on_verdict` runs whenever a threshold is
  /// reached that changes the verdict, and may not destroy the probe.
  static std::unique_ptr<Probe> Start(net::Loop& loop, const Json& container, Kind kind,
                                      const Target& target,
                                      std::function<void(bool healthy)> on_verdict);

  Probe(net::Loop& loop, Json spec, Kind kind, uint16_t port, Target target,
        std::function<void(bool)> on_verdict);

  /// With the kubelet's times: tries at once, unless the initial delay lasts, and begins a period.
  void Trigger();

 private:
  void AwaitTick();
  void Try();
  void TryCommand();
  void TryHttp();
  void Count(bool passed);
  [[nodiscard]] Duration Seconds(const char* field) const;

  net::Loop& loop_;
  Json spec_;
  Target target_;
  net::HostPort server_;
  std::function<void(bool)> on_verdict_;
  MonoTime first_try_;
  /// Until its first pass, a startup or readiness probe does not wait for its period.
  bool eager_;
  std::optional<bool> verdict_;
  bool trying_ = false;
  /// Trigger() came during a try.
  bool triggered_ = false;
  bool last_passed_ = false;
  int64_t streak_ = 0;
  net::Timer timer_;
  std::unique_ptr<net::Client> http_;
  net::Call attempt_;
  std::unique_ptr<Process> command_;
};

}  // namespace kedahttp::localnode
