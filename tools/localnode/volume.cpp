#include "localnode/volume.h"

#include <cerrno>
#include <fstream>
#include <set>
#include <system_error>

#include "kedahttp/base/time.h"

namespace kedahttp::localnode {

namespace fs = std::filesystem;

absl::Status WriteFile(const fs::path& path, std::string_view content) {
  std::error_code ignored;  // The write fails too.
  fs::create_directories(path.parent_path(), ignored);
  std::ofstream file(path, std::ios::binary);
  file << content << std::flush;
  return file ? absl::OkStatus() : SystemError(path.string(), errno);
}

absl::Status WriteVolume(const fs::path& folder, const Files& files) try {
  const fs::path version = fmt::format("..{}", MonoClock::now().time_since_epoch().count());
  const fs::path current = "..data";
  fs::create_directories(folder / version);
  std::set<fs::path> names;
  for (const auto& [path, content] : files) {
    KEDAHTTP_RETURN_IF_ERROR(WriteFile(folder / version / path, content));
    names.insert(*fs::path(path).begin());
  }

  fs::path previous;
  if (fs::is_symlink(folder / current)) previous = folder / fs::read_symlink(folder / current);
  fs::create_symlink(version, folder / "..data_tmp");
  fs::rename(folder / "..data_tmp", folder / current);
  for (const fs::path& name : names) {
    if (!fs::is_symlink(folder / name)) fs::create_symlink(current / name, folder / name);
  }
  if (previous.empty()) return absl::OkStatus();
  for (const fs::directory_entry& entry : fs::directory_iterator(previous)) {
    if (!names.contains(entry.path().filename())) fs::remove(folder / entry.path().filename());
  }
  fs::remove_all(previous);
  return absl::OkStatus();
} catch (const fs::filesystem_error& error) {
  return Unavailable("{}", error.what());
}

}  // namespace kedahttp::localnode
