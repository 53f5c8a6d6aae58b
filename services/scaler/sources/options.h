// The settings of triggers and calculators.
#pragma once

#include <string>
#include <vector>

#include "kedahttp/kube/call_limit.h"

namespace kedahttp::scaler {

struct SourceOptions {
  /// For reads of /scale, pods and pod metrics.
  kube::CallLimit reads{.qps = 100, .burst = 200};
  /// Has a folder for each namespace.
  std::string credentials_dir;
  /// Empty: any that the guard lets through.
  std::vector<std::string> allowed_hosts;
};

}  // namespace kedahttp::scaler
