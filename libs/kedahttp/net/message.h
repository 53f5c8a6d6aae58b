// Internal: HTTP/1.1 messages from bytes and to bytes, with no I/O.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "kedahttp/base/status.h"
#include "kedahttp/net/http.h"

namespace kedahttp::net {

struct MessageHead {
  std::string method;
  std::string target;
  int status = 0;
  Headers headers;
  bool is_http_1_0 = false;
  bool keep_alive = false;
  bool chunked = false;
  std::optional<uint64_t> length;
};

/// These take a whole head off the front of `input`, or give nothing if it has not all come. A head
/// above `max_bytes` is kResourceExhausted.
absl::StatusOr<std::optional<MessageHead>> TakeRequestHead(std::string& input, size_t max_bytes);
absl::StatusOr<std::optional<MessageHead>> TakeResponseHead(std::string& input, size_t max_bytes);

/// Beast's own decoder puts no limit on chunk lines and trailers.
class BodyDecoder {
 public:
  /// With neither chunks nor a length, the body lasts until the connection closes.
  BodyDecoder(bool chunked, std::optional<uint64_t> length);

  /// Moves what belongs to the body from `input` to `body`. Trailers are dropped.
  absl::Status Decode(std::string& input, std::string& body);
  [[nodiscard]] bool done() const { return step_ == Step::kDone; }
  [[nodiscard]] bool ends_with_connection() const { return step_ == Step::kUntilClose; }

 private:
  enum class Step { kUntilClose, kData, kChunkSize, kChunkEnd, kTrailers, kDone };

  absl::Status OnLine(std::string_view line);

  bool chunked_;
  Step step_ = Step::kUntilClose;
  uint64_t left_;
  size_t trailer_bytes_ = 0;
};

/// One line a header. An error if one could pass for more than that.
absl::Status AppendHeaders(std::string& out, const Headers& headers);
/// Not empty, and with no space or control character.
bool IsVisibleWord(std::string_view text);
std::string_view ReasonPhrase(int status);

}  // namespace kedahttp::net
