// Volumes whose files change all at once, laid out as the kubelet's.
#pragma once

#include <filesystem>
#include <string_view>

#include "kedahttp/base/status.h"
#include "localnode/pod_spec.h"

namespace kedahttp::localnode {

/// Makes the folders above it too.
absl::Status WriteFile(const std::filesystem::path& path, std::string_view content);

/// Writes a new hidden folder and swaps the link "..data" to it. Each name in `folder` is a link
/// through that one.
absl::Status WriteVolume(const std::filesystem::path& folder, const Files& files);

}  // namespace kedahttp::localnode
