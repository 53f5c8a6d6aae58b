// Finding files in mounted folders.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "kedahttp/base/status.h"

namespace kedahttp::tls {

constexpr size_t kMaxFolderEntries = 100'000;

/// The paths of all that is no folder under `folder`, at any depth, sorted. Follows links, and
/// leaves out the kubelet's own copies, whose names begin with two dots.
absl::StatusOr<std::vector<std::string>> FindFiles(const std::string& folder);

}  // namespace kedahttp::tls
