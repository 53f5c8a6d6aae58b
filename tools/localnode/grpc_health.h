// One call of grpc.health.v1.Health/Check over cleartext HTTP/2: bytes in, bytes out.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct nghttp2_session;

namespace kedahttp::localnode {

class GrpcHealthCheck {
 public:
  GrpcHealthCheck(std::string_view authority, std::string_view service);
  GrpcHealthCheck(const GrpcHealthCheck&) = delete;
  GrpcHealthCheck& operator=(const GrpcHealthCheck&) = delete;

  std::string TakeOutput();
  /// Once the call has ended: whether the answer was SERVING.
  std::optional<bool> Receive(std::string_view bytes);

 private:
  struct Callbacks;

  std::string request_;
  std::string reply_;
  std::string grpc_status_;
  bool ended_ = false;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_;
};

}  // namespace kedahttp::localnode
