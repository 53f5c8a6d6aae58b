#include "kedahttp/routing/path.h"

#include <array>
#include <cstdint>
#include <string>

#include "kedahttp/base/text.h"

namespace kedahttp::routing {
namespace {

constexpr uint8_t kSlashByte = 1;
/// After a slash it starts an empty or a dot segment.
constexpr uint8_t kOddAfterSlash = 2;
constexpr uint8_t kOddAnywhere = 4;
constexpr uint8_t kQueryByte = 8;

constexpr std::array<uint8_t, 256> kByteClasses = [] {
  std::array<uint8_t, 256> classes{};
  classes['/'] = kSlashByte | kOddAfterSlash;
  classes['.'] = kOddAfterSlash;
  classes['%'] = classes['\\'] = classes['#'] = classes[0] = kOddAnywhere;
  classes['?'] = kQueryByte;
  return classes;
}();

}  // namespace

std::optional<RequestPath> RequestPath::Parse(std::string_view target) {
  if (!target.starts_with('/')) return std::nullopt;
  unsigned odd = 0;
  unsigned previous = 0;
  size_t end = 0;
  for (; end < target.size(); ++end) {
    const unsigned current = kByteClasses[static_cast<unsigned char>(target[end])];
    if (current == kQueryByte) break;
    odd |= current & (kOddAnywhere | (previous & kSlashByte) * kOddAfterSlash);
    previous = current;
  }
  if (target.find('#', end) != std::string_view::npos) return std::nullopt;
  if (odd == 0) return RequestPath(target.substr(0, end), 0);
  return Decode(target.substr(0, end));
}

std::optional<RequestPath> RequestPath::Decode(std::string_view path) {
  thread_local std::string decoded;
  decoded.clear();
  unsigned liberties = 0;
  bool after_separator = false;
  for (size_t at = 0; at < path.size(); ++at) {
    char c = path[at];
    if (c == '#' || c == '\0') return std::nullopt;
    if (c == '%') {
      if (path.size() - at < 3) return std::nullopt;
      const int high = HexDigit(path[++at]);
      const int low = HexDigit(path[++at]);
      if (high < 0 || low < 0 || high + low == 0) return std::nullopt;
      c = static_cast<char>(high * 16 + low);
      if (c == '/') c = '\0';
    }
    const bool separator = c == '/' || c == '\\' || c == '\0';
    if (c == '\0') liberties |= kEncodedSlashSplits;
    if (c == '\\') liberties |= kBackslashSplits;
    if (after_separator && separator) liberties |= kMergeSlashes;
    if (after_separator && c == '.') liberties |= kResolveDots;
    after_separator = separator;
    decoded += c;
  }
  return RequestPath(decoded, liberties);
}

std::string_view RequestPath::Read(unsigned liberties) const {
  const auto may = [liberties](Liberty liberty) { return (liberties & liberty) != 0; };
  const auto splits = [&](char c) {
    return c == '/' || (c == '\0' && may(kEncodedSlashSplits)) ||
           (c == '\\' && may(kBackslashSplits));
  };
  thread_local std::string reading;
  reading.clear();
  for (size_t start = 1, end = 1; start <= decoded_.size(); start = ++end) {
    while (end < decoded_.size() && !splits(decoded_[end])) ++end;
    const std::string_view segment = decoded_.substr(start, end - start);
    if ((segment.empty() && may(kMergeSlashes)) || (segment == "." && may(kResolveDots))) continue;
    if (segment == ".." && may(kResolveDots)) {
      if (!reading.empty()) reading.resize(reading.rfind('/'));
    } else {
      reading += '/';
      reading += segment;
    }
  }
  return reading.empty() ? "/" : OneLeadingSlash(reading);
}

}  // namespace kedahttp::routing
