// The settings of triggers and calculators.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kedahttp::scaler {

struct SourceOptions {
  /// For reads of /scale, pods and pod metrics. Zero means no limit.
  int64_t kube_qps = 100;
  int64_t kube_burst = 200;
  /// Has a folder for each namespace.
  std::string credentials_dir;
  /// Empty: any that the guard lets through.
  std::vector<std::string> allowed_hosts;
};

}  // namespace kedahttp::scaler
