#include "interceptor/tls/folder.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <system_error>

namespace kedahttp::tls {

absl::StatusOr<std::vector<std::string>> FindFiles(const std::string& folder) {
  namespace fs = std::filesystem;
  std::vector<std::string> files;
  std::vector<fs::path> pending = {folder};
  std::set<fs::path> visited;
  size_t entries = 0;
  while (!pending.empty()) {
    const fs::path current = pending.back();
    pending.pop_back();
    std::error_code error;
    const fs::path real = fs::canonical(current, error);
    if (!error && !visited.insert(real).second) continue;
    for (fs::directory_iterator entry(current, error), end; !error && entry != end;
         entry.increment(error)) {
      if (++entries > kMaxFolderEntries) {
        return Invalid("{} holds over {} files", folder, kMaxFolderEntries);
      }
      if (entry->path().filename().native().starts_with("..")) continue;
      std::error_code dangling;
      if (entry->is_directory(dangling)) {
        pending.push_back(entry->path());
      } else {
        files.push_back(entry->path());
      }
    }
    if (error) return SystemError("cannot list " + current.native(), error.value());
  }
  std::sort(files.begin(), files.end());
  return files;
}

}  // namespace kedahttp::tls
