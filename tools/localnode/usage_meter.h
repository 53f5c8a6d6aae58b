// What containers use, from /proc. A container is the session that its first process leads.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>

#include "kedahttp/base/time.h"

namespace kedahttp::localnode {

struct Usage {
  WallTime taken;
  /// `cores` is the mean over this, up to `taken`.
  Duration window{};
  double cores = 0;
  int64_t bytes = 0;
};

/// Does nothing between calls, so a window begins at the container's last sample, or at its start.
class UsageMeter {
 public:
  /// Reads /proc, and forgets the containers that have ended.
  void Scan();
  /// As of the last scan. Nothing if it does not run, or has only just started.
  std::optional<Usage> Of(pid_t leader);

 private:
  struct Session {
    /// Since boot.
    std::optional<Duration> started;
    Duration cpu{};
    int64_t bytes = 0;
  };
  struct History {
    Duration started{};
    Duration sampled{};
    Duration cpu{};
    std::optional<Usage> usage;
  };

  Duration scanned_{};
  std::map<pid_t, Session> sessions_;
  std::map<pid_t, History> histories_;
};

}  // namespace kedahttp::localnode
