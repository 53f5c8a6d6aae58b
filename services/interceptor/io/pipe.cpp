#include "interceptor/io/pipe.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <utility>

namespace kedahttp::io {

bool Pipe::Open() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_NONBLOCK | O_CLOEXEC) != 0) return false;
  out_.Reset(ends[0]);
  in_.Reset(ends[1]);
  // splice has no MSG_NOSIGNAL.
  (void)std::signal(SIGPIPE, SIG_IGN);
  return true;
}

bool Pipe::Fill(int socket, size_t most) {
  if (!in_.valid() && !Open()) return false;
  const ssize_t count =
      splice(socket, nullptr, in_.get(), nullptr, std::min(most, kCapacity), SPLICE_F_NONBLOCK);
  if (count == 0) errno = 0;
  size_ = std::max<ssize_t>(count, 0);
  return count > 0;
}

bool Pipe::Pour(int socket) {
  const ssize_t count = splice(out_.get(), nullptr, socket, nullptr, size_, SPLICE_F_NONBLOCK);
  if (count > 0) size_ -= count;
  return count > 0;
}

std::string_view Pipe::Empty(std::span<char> space) {
  if (size_ == 0) return {};
  // A pipe that holds the bytes gives them all in one call.
  const ssize_t count = read(out_.get(), space.data(), std::exchange(size_, 0));
  return {space.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))};
}

}  // namespace kedahttp::io
