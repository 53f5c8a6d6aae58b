// For tests: a stream's user that writes down its events.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "interceptor/codec/stream.h"
#include "interceptor/io/test_rig.h"

namespace kedahttp::codec {

/// "a=1;b=2;".
inline std::string Listed(Fields fields) {
  std::string text;
  for (const Field& field : fields) text += fmt::format("{}={};", field.name, field.value);
  return text;
}

inline std::string Repeated(std::string_view piece, size_t times) {
  std::string text;
  while (times-- > 0) text += piece;
  return text;
}

struct StreamUser : StreamEvents {
  void OnHead(Head& head) override {
    log += fmt::format("[{}{}]", head.status, head.close ? " close" : "");
    if (!head.informational() && !head.has_body && head.status != 101 && on_end) on_end();
  }
  void OnBody(std::string_view bytes) override {
    log += bytes;
    if (pauses) stream->SetPaused(true);
  }
  void OnEnd(Fields trailers) override {
    log += "[end" + Listed(trailers) + "]";
    if (on_end) on_end();
  }
  void OnDrained() override { ++drains; }
  void OnLost(Loss why) override {
    CHECK(!loss);
    loss = why;
    if (on_lost) on_lost();
    Close();
  }

  void Use(Stream& opened) {
    stream = &opened;
    opened.Listen(*this);
  }
  void Close() {
    if (stream != nullptr) std::exchange(stream, nullptr)->Close();
  }

  Stream* stream = nullptr;
  /// After every piece of a body.
  bool pauses = false;
  std::function<void()> on_end, on_lost;
  std::string log;
  int drains = 0;
  std::optional<Loss> loss;
};

}  // namespace kedahttp::codec
