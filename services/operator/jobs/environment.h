// A labelled namespace as its Jobs see it, and how long a new one waits for it. Pure.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "kedahttp/api/route.h"
#include "kedahttp/base/time.h"

namespace kedahttp::controller {

struct Environment {
  struct Part {
    enum class State {
      kUnknown,
      /// It is missing, or its own size is 0.
      kUnused,
      kAsleep,
      kStarting,
      kReady,
    };

    /// "Deployment web".
    std::string name;
    State state = State::kUnknown;
    WallTime since;
    /// It has no Service.
    bool is_worker = false;
    /// Callers may find its pods in DNS, and then no interceptor holds their calls.
    bool is_headless = false;
  };

  /// The route that depends on all the rest, and its workload's key.
  api::RoutePtr lead_route;
  std::string lead;
  /// By api::WorkloadKey.
  std::map<std::string, Part> parts;
  Duration idle_period{};

  [[nodiscard]] bool IsAsleep() const;
};

/// How long a Job or a rollout that has ended still counts, so that the next step of a deploy finds
/// the environment awake. Helm takes seconds between two steps, however short the idle time is.
Duration LingerTime(Duration idle_period);

/// A part may itself be waiting for the Job, so each gets only so long. Calls to one with a
/// ClusterIP are held anyway. Helm gives a hook five minutes.
inline constexpr Duration kLongestGate = std::chrono::minutes(3);
inline constexpr Duration kLongestGateForHeldPart = std::chrono::seconds(30);

struct GatePlan {
  /// If nothing changes before.
  WallTime lift_at;
  /// The parts that are not ready.
  std::vector<std::string> unready;
};

/// For a pod that was made at `created`.
GatePlan PlanGate(const Environment& environment, WallTime created, Duration dns_cache_time);

}  // namespace kedahttp::controller
