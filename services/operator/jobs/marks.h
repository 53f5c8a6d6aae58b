// What the operator leaves on tenants' pods and CronJobs, and the writes that take it away. Each is
// found by a selector and undone from the object alone, so that `release` needs nothing else of
// ours.
#pragma once

#include <optional>
#include <string_view>

#include "kedahttp/base/json.h"
#include "operator/writes/write.h"

namespace kedahttp::controller {

inline constexpr std::string_view kGateName = "http.keda.sh/environment";
/// The field selector of the pods that can have a gate. Unlike a label, no edit takes one out of
/// it.
inline constexpr std::string_view kUnscheduledPods = "spec.nodeName=,status.phase=Pending";
/// On a CronJob from our suspending it until nothing of that is left.
inline constexpr std::string_view kSuspendedLabel = "http.keda.sh/suspended";

/// A JSON patch for a pod that is being created. Null if it has the gate.
Json GatePatch(const Json& pod);
/// Nothing for a pod without it.
std::optional<Write> LiftGate(const Json& pod);

// These need `metadata.managedFields`, and take two writes: ask again with the answer to the first.
// The second gives up our ownership of `spec.suspend`, on which a server-side apply would fail.
/// Nothing for one that its owner suspended.
std::optional<Write> SuspendCronJob(const Json& cron_job);
/// It stays suspended if its owner has applied that meanwhile.
std::optional<Write> ResumeCronJob(const Json& cron_job);

}  // namespace kedahttp::controller
