// From what is observed of one Service to its next write. It has no client and no clock.
//
//   To take over:  reservation, twin, listeners, network policy, slice, and the selector last.
//   To sleep:      an inner Service's slice, twin and key, then kube-proxy's time. The key and the
//                  twin go again once its pods are terminating.
//   To let go:     wait for a ready pod, restore the selector, wait for Kubernetes' own slices and
//                  for kube-proxy, then delete our slices and the twin.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "kedahttp/api/interception.h"
#include "kedahttp/api/route.h"
#include "operator/intercept/fleet.h"
#include "operator/intercept/objects.h"
#include "operator/model/options.h"
#include "operator/writes/write.h"

namespace kedahttp::controller {

/// Any pointer may be null.
struct InterceptFacts {
  const ServiceObject* service = nullptr;
  /// Whatever has its twin's name.
  const ServiceObject* twin = nullptr;
  std::vector<const SliceObject*> slices;
  /// The route that wants it intercepted.
  const api::Route* route = nullptr;
  /// Needed with a route. Without it our slices do not follow the interceptors.
  const Fleet* fleet = nullptr;

  /// The ports that are served for its name, and why it gets no more.
  std::vector<api::ReservedPort> reserved;
  std::optional<Problem> no_ports;
  /// Whether NetworkPolicies let us into its path.
  Verdict policy;
  /// The backends of Ingresses that name it.
  std::vector<api::ServiceRef> ingresses;

  /// The value of kSizesAnnotation.
  std::string sizes;
  /// A workload behind it waits to sleep.
  bool asks_to_sleep = false;
  /// Its workload has no replicas, although it may still have pods.
  bool scaled_to_zero = false;
  /// Its workload has replicas, or will get some.
  bool expects_pods = false;
  bool on_host_network = false;
};

/// What one plan leaves to the next. Losing it only makes a wait begin again.
struct InterceptState {
  /// When a workload behind it was last scaled to zero.
  std::optional<MonoTime> slept_at;
  /// Why it is left alone until `retry_at`. It stays the verdict until an attempt succeeds.
  std::optional<Problem> setback;
  MonoTime retry_at;

  std::optional<MonoTime> covered_since;
  std::optional<MonoTime> unneeded_since;
  std::optional<MonoTime> letting_go_since;
  std::vector<std::string> selector_owners;
  bool had_key = false;
  /// When someone else took the key out, of late.
  std::vector<MonoTime> key_lost_at;
  /// The same for an inner Service, during this wait for a sleep.
  bool had_key_for_sleep = false;
  int keys_lost_for_sleep = 0;
};

struct InterceptPlan {
  enum class Phase { kUntouched, kTakingOver, kInPlace, kLettingGo };

  Phase phase = Phase::kUntouched;
  std::optional<Write> write;
  /// Why its route cannot have it intercepted.
  std::optional<Problem> problem;
  /// For kTakingOver, such as "a port of the interceptors".
  std::string waits_for;
  /// What to reserve. Nothing: whatever it has.
  std::optional<std::vector<api::ReservedPort>> ports;
  /// How long a port that it gives up is served after its last slice, if not as long as usual.
  std::optional<Duration> linger;
  /// The interceptors are to be asked for their listeners.
  bool awaits_listeners = false;
  /// A slice has not yet got `sizes`.
  bool sizes_behind = false;
  /// On every node its calls would reach an interceptor, if it lost its pods now.
  bool may_sleep = false;
  /// When time alone may change the plan.
  std::optional<MonoTime> recheck_at;
};

/// For so long after a scale to zero, a pod that still looks ready is taken to be about to go.
inline constexpr Duration kPodsMayOutliveSleep = std::chrono::seconds(6);
/// How long letting go waits for pods, and as long again for Kubernetes to list them.
inline constexpr Duration kLongestWaitToLetGo = std::chrono::minutes(5);

InterceptPlan PlanIntercept(const InterceptFacts& facts, const InterceptOptions& options,
                            InterceptState& state, MonoTime now);

}  // namespace kedahttp::controller
