#include "localnode/grpc_health.h"

#include <nghttp2/nghttp2.h>

#include <array>
#include <cstdint>

namespace kedahttp::localnode {
namespace {

using namespace std::string_view_literals;

/// A message of two bytes, whose field 1 is 1.
constexpr std::string_view kServing = "\0\0\0\0\2\x08\x01"sv;

std::string_view AsText(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

nghttp2_nv Field(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

std::string HealthRequest(std::string_view service) {
  std::string message = "\x0a";
  size_t length = service.size();
  for (; length > 127; length >>= 7) message += static_cast<char>(length | 128);
  message += static_cast<char>(length);
  message += service;
  std::string framed(1, '\0');
  for (const int shift : {24, 16, 8, 0}) framed += static_cast<char>(message.size() >> shift);
  return framed + message;
}

}  // namespace

struct GrpcHealthCheck::Callbacks {
  static GrpcHealthCheck& Of(void* self) { return *static_cast<GrpcHealthCheck*>(self); }

  static ssize_t ReadRequest(nghttp2_session* /*session*/, int32_t /*stream*/, uint8_t* buffer,
                             size_t room, uint32_t* flags, nghttp2_data_source* /*source*/,
                             void* self) {
    std::string& request = Of(self).request_;
    const size_t size = request.copy(reinterpret_cast<char*>(buffer), room);
    if (request.erase(0, size).empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(size);
  }

  static int OnField(nghttp2_session* /*session*/, const nghttp2_frame* /*frame*/,
                     const uint8_t* name, size_t name_size, const uint8_t* value, size_t value_size,
                     uint8_t /*flags*/, void* self) {
    if (AsText(name, name_size) == "grpc-status") Of(self).grpc_status_ = AsText(value, value_size);
    return 0;
  }

  static int OnData(nghttp2_session* /*session*/, uint8_t /*flags*/, int32_t /*stream*/,
                    const uint8_t* data, size_t size, void* self) {
    if (Of(self).reply_.size() <= kServing.size()) Of(self).reply_ += AsText(data, size);
    return 0;
  }

  static int OnClose(nghttp2_session* /*session*/, int32_t /*stream*/, uint32_t /*error*/,
                     void* self) {
    Of(self).ended_ = true;
    return 0;
  }
};

GrpcHealthCheck::GrpcHealthCheck(std::string_view authority, std::string_view service)
    : request_(HealthRequest(service)), session_(nullptr, nghttp2_session_del) {
  nghttp2_session_callbacks* callbacks = nullptr;
  nghttp2_session_callbacks_new(&callbacks);
  nghttp2_session_callbacks_set_on_header_callback(callbacks, Callbacks::OnField);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, Callbacks::OnData);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, Callbacks::OnClose);
  nghttp2_session* session = nullptr;
  nghttp2_session_client_new(&session, callbacks, this);
  nghttp2_session_callbacks_del(callbacks);
  session_.reset(session);

  const std::array fields = {Field(":method", "POST"),
                             Field(":scheme", "http"),
                             Field(":path", "/grpc.health.v1.Health/Check"),
                             Field(":authority", authority),
                             Field("content-type", "application/grpc"),
                             Field("te", "trailers")};
  const nghttp2_data_provider body = {.source = {}, .read_callback = Callbacks::ReadRequest};
  nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, nullptr, 0);
  nghttp2_submit_request(session, nullptr, fields.data(), fields.size(), &body, nullptr);
}

std::string GrpcHealthCheck::TakeOutput() {
  std::string output;
  const uint8_t* data = nullptr;
  for (ssize_t size = 0; (size = nghttp2_session_mem_send(session_.get(), &data)) > 0;) {
    output += AsText(data, size);
  }
  return output;
}

std::optional<bool> GrpcHealthCheck::Receive(std::string_view bytes) {
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  if (nghttp2_session_mem_recv(session_.get(), data, bytes.size()) < 0) return false;
  if (!ended_) return std::nullopt;
  return grpc_status_ == "0" && reply_ == kServing;
}

}  // namespace kedahttp::localnode
