// Carries bytes from one socket to another without copying them. A loop has one, and whoever fills
// it empties it before returning to the loop.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "kedahttp/base/file.h"

namespace kedahttp::io {

class Pipe {
 public:
  /// The kernel's default, whose 16 slots always make one packet.
  static constexpr size_t kCapacity = size_t{64} << 10;

  /// False, with errno, if it moved nothing; errno is EAGAIN only if the socket had nothing.
  [[nodiscard]] bool Fill(int socket, size_t most);
  /// As much as the socket takes at once. False, with errno, if it took nothing.
  [[nodiscard]] bool Pour(int socket);
  /// Copies all that is left into `space`, which holds kCapacity.
  std::string_view Empty(std::span<char> space);

  [[nodiscard]] size_t size() const { return size_; }

 private:
  bool Open();

  UniqueFd out_, in_;
  size_t size_ = 0;
};

}  // namespace kedahttp::io
