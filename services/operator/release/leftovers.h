// The part of `release` that undoes what we left on other objects than Services and workloads.
// Each is found by a label, in a list that a role without the component for it is refused.
#pragma once

#include <string>

#include "kedahttp/kube/client.h"

namespace kedahttp::controller {

// Each runs the loop until its calls have ended, goes on after a failure, and returns the first.

/// Lifts our scheduling gates, and resumes the CronJobs that we suspended.
absl::Status ReleaseJobs(const kube::Client& client, const std::string& in_namespace);
/// Takes back the marks of scale-ins that were under way.
absl::Status UnmarkPods(const kube::Client& client, const std::string& ns);
/// The routes made from labels, and the slices that list an environment's own pods.
absl::Status DeleteGenerated(const kube::Client& client, const std::string& in_namespace);

}  // namespace kedahttp::controller
