// For tests: the far end of an HTTP/2 connection, which sends any frame and obeys no rule.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nghttp2/nghttp2.h>

#include "interceptor/io/test_rig.h"

namespace kedahttp::codec {

struct Http2End : io::FarEnd {
  using Pairs = std::vector<std::pair<std::string, std::string>>;
  static constexpr size_t kFrameBytes = 16384;
  static constexpr uint32_t kWide = 1 << 30;

  /// What has come on one stream.
  struct Seen {
    /// "a=1;b=2;", trailers too.
    std::string fields;
    std::string body;
    bool ended = false;
    int reset = -1;

    [[nodiscard]] bool Has(std::string_view field) const {
      return fields.find(field) != std::string::npos;
    }
    [[nodiscard]] bool over() const { return ended || reset >= 0; }
  };

  static Pairs Request(std::string_view method = "GET", const Pairs& more = {}) {
    Pairs pairs = {
        {":method", std::string(method)}, {":scheme", "http"}, {":authority", "h"}, {":path", "/"}};
    pairs.insert(pairs.end(), more.begin(), more.end());
    return pairs;
  }

  static std::string Number(size_t value, int bytes = 4) {
    std::string text;
    while (bytes-- > 0) text += static_cast<char>(value >> (8 * bytes));
    return text;
  }

  /// Queues the opening. Nothing leaves before Pump().
  void Begin(UniqueFd own, bool is_client) {
    socket = std::move(own);
    if (is_client) unsent = NGHTTP2_CLIENT_MAGIC;
    to_skip_ = is_client ? 0 : NGHTTP2_CLIENT_MAGIC_LEN;
    nghttp2_hd_inflater* made = nullptr;
    REQUIRE(nghttp2_hd_inflate_new(&made) == 0);
    inflater_.reset(made, nghttp2_hd_inflate_del);
    Frame(NGHTTP2_SETTINGS, 0, 0, "");
    Window(0, kWide);
  }

  void Frame(int type, int flags, int id, std::string_view payload) {
    unsent += Number(payload.size(), 3) + Number(type, 1) + Number(flags, 1) + Number(id);
    unsent += payload;
  }
  void Setting(int name, uint32_t value) {
    Frame(NGHTTP2_SETTINGS, 0, 0, Number(name, 2) + Number(value));
  }
  void Window(int id, uint32_t more) { Frame(NGHTTP2_WINDOW_UPDATE, 0, id, Number(more)); }
  void Reset(int id, uint32_t code) { Frame(NGHTTP2_RST_STREAM, 0, id, Number(code)); }
  void GoAway(int last) { Frame(NGHTTP2_GOAWAY, 0, 0, Number(last) + Number(0)); }

  void Data(int id, std::string_view bytes, bool ends) {
    for (; bytes.size() > kFrameBytes; bytes.remove_prefix(kFrameBytes)) {
      Frame(NGHTTP2_DATA, 0, id, bytes.substr(0, kFrameBytes));
    }
    Frame(NGHTTP2_DATA, ends ? NGHTTP2_FLAG_END_STREAM : 0, id, bytes);
  }

  /// Names and values must be under 127 bytes.
  void Headers(int id, const Pairs& pairs, bool ends) {
    std::string block;
    for (const auto& [name, value] : pairs) {
      block.append(1, '\0').append(Number(name.size(), 1)).append(name);
      block.append(Number(value.size(), 1)).append(value);
    }
    Frame(NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS | (ends ? NGHTTP2_FLAG_END_STREAM : 0), id,
          block);
  }
  void Respond(int id, bool ends) { Headers(id, {{":status", "200"}}, ends); }

  /// Sends what the kernel takes, and notes what has come.
  void Pump() {
    unsent.erase(0, Offer(unsent));
    std::string_view rest = Read();
    const size_t skipped = std::min(to_skip_, rest.size());
    to_skip_ -= skipped;
    rest.remove_prefix(skipped);
    while (rest.size() >= 9 && rest.size() >= 9 + ValueOf(rest.substr(0, 3))) {
      const std::string_view payload = rest.substr(9, ValueOf(rest.substr(0, 3)));
      Note(rest[3], rest[4], static_cast<int>(ValueOf(rest.substr(5, 4))), payload);
      rest.remove_prefix(9 + payload.size());
    }
    received.erase(0, received.size() - rest.size());
  }

  void Until(io::EventLoop& loop, const std::function<bool()>& done) {
    REQUIRE(TurnUntil(loop, [&] {
      Pump();
      return done();
    }));
  }

  /// Until the other side has read all that was sent.
  void Sync(io::EventLoop& loop) {
    Frame(NGHTTP2_PING, 0, 0, "12345678");
    Until(loop, [this, before = pongs] { return pongs > before; });
  }

  const Seen& Await(io::EventLoop& loop, int id) {
    Until(loop, [&] { return streams[id].over(); });
    return streams[id];
  }

  std::map<int, Seen> streams;
  /// The last stream and the code of each.
  std::vector<std::pair<size_t, size_t>> goaways;
  int pongs = 0;
  std::string unsent;

 private:
  static size_t ValueOf(std::string_view bytes) {
    size_t value = 0;
    for (const char byte : bytes) value = value << 8 | static_cast<uint8_t>(byte);
    return value;
  }

  void Note(int type, int flags, int id, std::string_view payload) {
    if (type == NGHTTP2_PING && (flags & NGHTTP2_FLAG_ACK) != 0) ++pongs;
    if (type == NGHTTP2_GOAWAY) {
      goaways.emplace_back(ValueOf(payload.substr(0, 4)), ValueOf(payload.substr(4, 4)));
    }
    if (type == NGHTTP2_RST_STREAM) streams[id].reset = static_cast<int>(ValueOf(payload));
    if (type != NGHTTP2_DATA && type != NGHTTP2_HEADERS) return;
    Seen& seen = streams[id];
    seen.ended = (flags & NGHTTP2_FLAG_END_STREAM) != 0;
    type == NGHTTP2_DATA ? seen.body += payload : seen.fields += Inflate(payload);
  }

  [[nodiscard]] std::string Inflate(std::string_view block) const {
    std::string text;
    for (int flags = 0; (flags & NGHTTP2_HD_INFLATE_FINAL) == 0;) {
      nghttp2_nv pair{};
      const ssize_t taken =
          nghttp2_hd_inflate_hd2(inflater_.get(), &pair, &flags,
                                 reinterpret_cast<const uint8_t*>(block.data()), block.size(), 1);
      if (taken < 0) FAIL("a block of fields cannot be read");
      block.remove_prefix(taken);
      if ((flags & NGHTTP2_HD_INFLATE_EMIT) == 0) continue;
      text.append(pair.name, pair.name + pair.namelen).append("=");
      text.append(pair.value, pair.value + pair.valuelen).append(";");
    }
    nghttp2_hd_inflate_end_headers(inflater_.get());
    return text;
  }

  size_t to_skip_ = 0;
  std::shared_ptr<nghttp2_hd_inflater> inflater_;
};

}  // namespace kedahttp::codec
