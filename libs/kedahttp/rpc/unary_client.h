// Calls one unary gRPC method. That is one POST on HTTP/2, so a program need not link gRPC for it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "kedahttp/base/status.h"
#include "kedahttp/base/time.h"
#include "kedahttp/net/client.h"
#include "kedahttp/net/loop.h"

namespace kedahttp::rpc {

struct Method {
  net::ClientOptions client;
  /// "/package.Service/Method".
  std::string path;
  net::Headers headers;
  Duration timeout{};
};

struct Reply {
  /// gRPC's status, which is 0 for success, and its text.
  int64_t code = 0;
  std::string text;
  /// Serialised, and cut at kMaxReplyBytes.
  std::string message;
};

/// The connection is kept between calls, and dropped at any failure.
class UnaryClient {
 public:
  static constexpr size_t kMaxReplyBytes = 4096;

  /// Any gRPC status is a reply. Errors name the server, and are kUnavailable or kDeadlineExceeded.
  using Done = std::function<void(const absl::StatusOr<Reply>&)>;

  UnaryClient(net::Loop& loop, Method method);
  UnaryClient(const UnaryClient&) = delete;
  UnaryClient& operator=(const UnaryClient&) = delete;
  ~UnaryClient();

  /// Cancels a call that is under way.
  void Call(const std::string& message, Done on_done);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace kedahttp::rpc
