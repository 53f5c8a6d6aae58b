#include "kedahttp/base/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace kedahttp {

absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes) {
  const std::string failure = "cannot read " + path;
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return SystemError(failure, errno);
  std::string content;
  std::array<char, 16384> block{};
  while (true) {
    const ssize_t size = read(file.get(), block.data(), block.size());
    if (size == 0) return content;
    if (size < 0 && errno == EINTR) continue;
    if (size < 0) return SystemError(failure, errno);
    content.append(block.data(), size);
    if (content.size() > max_bytes) return Invalid("{}: it is over {} bytes", failure, max_bytes);
  }
}

void UniqueFd::Reset(int fd) {
  if (fd_ >= 0) close(fd_);
  fd_ = fd;
}

}  // namespace kedahttp
