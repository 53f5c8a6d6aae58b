// The bounds, periods and pause annotations of a workload, from the routes that scale it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kedahttp/api/route.h"
#include "kedahttp/base/time.h"
#include "kedahttp/scaling/replicas.h"

namespace kedahttp::scaling {

inline constexpr const char* kPausedReplicasAnnotation = "autoscaling.keda.sh/paused-replicas";
inline constexpr const char* kForceActivationAnnotation = "autoscaling.keda.sh/force-activation";

/// The routes that scale one workload, oldest first.
using Members = std::vector<const api::Route*>;

/// What routes say of their workload, beside their demand.
class RouteTerms {
 public:
  static RouteTerms Of(const Members& members);
  /// Of each setting the largest that is written, so a default never beats a written value. The
  /// maximum is raised to the minimum. An annotation on any route counts. A written period beats a
  /// learned one.
  RouteTerms& operator+=(const RouteTerms& other);

  /// Without its target.
  [[nodiscard]] const api::Autoscaling& scaling() const { return scaling_; }
  [[nodiscard]] ReplicaOverrides overrides() const;
  [[nodiscard]] Duration StartupDeadline() const {
    return startup_deadline_.value_or(ReplicaPolicy().startup_deadline);
  }
  /// Whether a pause or a bound leaves it with no replica, whatever asks for one.
  [[nodiscard]] bool KeepAtZero(bool has_replicas) const;

  bool operator==(const RouteTerms&) const = default;

 private:
  api::Autoscaling scaling_;
  ReplicaOverrides overrides_;
  bool names_paused_count_ = false;
  std::optional<Duration> startup_deadline_;
};

/// The scaledown periods of some workloads. Empty for one without a route.
struct ScaledownPeriods {
  /// Defaults count.
  Duration longest{};
  std::optional<Duration> longest_written;

  static ScaledownPeriods Of(const api::Autoscaling& scaling);
  ScaledownPeriods& operator+=(const ScaledownPeriods& other);
  /// The period of a dependency in mode builtin, where a default never beats its written value.
  [[nodiscard]] Duration Under(const ScaledownPeriods& dependents) const;
  bool operator==(const ScaledownPeriods&) const = default;
};

/// Whether demand can take it from zero.
bool AllowsWake(const ReplicaOverrides& overrides, int32_t max_replicas);
/// With the target of the first member, which must exist.
api::Autoscaling JoinAutoscaling(const Members& members);
/// The oldest member with a `horizontalPodAutoscalerConfig`, or null. Its config is the workload's.
const api::Route* HpaConfigOwner(const Members& members);
ReplicaPolicy PolicyFor(const Members& members, WallTime wall_now, MonoTime now);

inline ReplicaOverrides OverridesOf(const Members& members) {
  return RouteTerms::Of(members).overrides();
}
/// The annotations that order just this.
std::map<std::string, std::string> AnnotationsFor(const ReplicaOverrides& overrides);
/// Why the route's `paused-replicas` is ignored, if it is.
std::optional<std::string> OverrideProblem(const api::Route& route);

}  // namespace kedahttp::scaling
