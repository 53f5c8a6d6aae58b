// Internal: the kubeconfig file format.
#pragma once

#include <string>

#include "kedahttp/base/status.h"
#include "kedahttp/kube/config.h"

namespace kedahttp::kube {

/// `paths` is a colon-separated list. Missing files are skipped, unless all are.
absl::StatusOr<Config> LoadKubeconfig(const std::string& paths);

}  // namespace kedahttp::kube
