// The settings of triggers and calculators.
#pragma once

#include <string>
#include <vector>

namespace kedahttp::scaler {

struct SourceOptions {
  /// Has a folder for each namespace.
  std::string credentials_dir;
  /// Empty: any that the guard lets through.
  std::vector<std::string> allowed_hosts;
};

}  // namespace kedahttp::scaler
