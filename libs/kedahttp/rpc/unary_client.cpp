#include "kedahttp/rpc/unary_client.h"

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <nghttp2/nghttp2.h>

#include "kedahttp/base/text.h"
#include "kedahttp/net/dialer.h"
#include "kedahttp/net/socket.h"

namespace kedahttp::rpc {

class UnaryClient::State {
 public:
  State(net::Loop& loop, Method method) : loop_(loop), to_(std::move(method)), deadline_(loop) {}

  void Send(const std::string& message, Done on_done) {
    if (on_done_) Disconnect();
    on_done_ = std::move(on_done);
    body_.assign(1, '\0');
    for (int shift = 24; shift >= 0; shift -= 8)
      body_ += static_cast<char>(message.size() >> shift);
    body_ += message;
    unsent_ = body_;
    answer_ = {};
    deadline_.After(to_.timeout, [this] {
      Finish(Error(absl::StatusCode::kDeadlineExceeded, "no answer in {}",
                   FormatDuration(to_.timeout)));
    });
    if (session_ && Submit()) return Write();
    Disconnect();
    dialer_.emplace(loop_, to_.client, [this](absl::StatusOr<std::unique_ptr<net::Socket>> socket) {
      dialer_.reset();
      if (!socket.ok()) return Finish(socket.status());
      socket_ = *std::move(socket);
      if (!OpenSession() || !Submit()) return Finish(Unavailable("cannot begin HTTP/2"));
      Read();
      Write();
    });
  }

 private:
  static constexpr size_t kPrefixBytes = 5;

  struct Answer {
    bool closed = false;
    std::string http_status;
    std::optional<int64_t> grpc_status;
    std::string message;
    std::string data;
  };

  bool OpenSession() {
    nghttp2_session_callbacks* callbacks = nullptr;
    if (nghttp2_session_callbacks_new(&callbacks) != 0) return false;
    nghttp2_session_callbacks_set_on_header_callback(callbacks, OnHeader);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, OnData);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, OnStreamClose);
    nghttp2_session* session = nullptr;
    const int failure = nghttp2_session_client_new(&session, callbacks, this);
    nghttp2_session_callbacks_del(callbacks);
    if (failure != 0) return false;
    session_.reset(session);
    const nghttp2_settings_entry no_push{NGHTTP2_SETTINGS_ENABLE_PUSH, 0};
    return nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, &no_push, 1) == 0;
  }

  bool Submit() {
    if (nghttp2_session_check_request_allowed(session_.get()) == 0) return false;
    net::Headers headers = {{":method", "POST"},
                            {":scheme", to_.client.tls ? "https" : "http"},
                            {":authority", to_.client.server.ToString()},
                            {":path", to_.path},
                            {"content-type", "application/grpc"},
                            {"te", "trailers"}};
    for (const auto& [name, value] : to_.headers) headers.emplace_back(ToLower(name), value);
    std::vector<nghttp2_nv> fields;
    for (auto& [name, value] : headers) {
      fields.push_back({reinterpret_cast<uint8_t*>(name.data()),
                        reinterpret_cast<uint8_t*>(value.data()), name.size(), value.size(),
                        NGHTTP2_NV_FLAG_NONE});
    }
    const nghttp2_data_provider body{.read_callback = ReadBody};
    stream_ = nghttp2_submit_request(session_.get(), nullptr, fields.data(), fields.size(), &body,
                                     nullptr);
    return stream_ > 0;
  }

  static ssize_t ReadBody(nghttp2_session* /*session*/, int32_t /*stream*/, uint8_t* buffer,
                          size_t room, uint32_t* flags, nghttp2_data_source* /*source*/,
                          void* self) {
    std::string_view& unsent = static_cast<State*>(self)->unsent_;
    const size_t size = unsent.copy(reinterpret_cast<char*>(buffer), room);
    unsent.remove_prefix(size);
    if (unsent.empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(size);
  }

  static int OnHeader(nghttp2_session* /*session*/, const nghttp2_frame* /*frame*/,
                      const uint8_t* name_bytes, size_t name_size, const uint8_t* value_bytes,
                      size_t value_size, uint8_t /*flags*/, void* self) {
    Answer& answer = static_cast<State*>(self)->answer_;
    const std::string_view name(reinterpret_cast<const char*>(name_bytes), name_size);
    const std::string_view value(reinterpret_cast<const char*>(value_bytes), value_size);
    if (name == ":status") answer.http_status = value;
    if (name == "grpc-status") answer.grpc_status = ParseInt(value);
    if (name == "grpc-message") answer.message = PercentDecode(value).value_or("");
    return 0;
  }

  static int OnData(nghttp2_session* /*session*/, uint8_t /*flags*/, int32_t /*stream*/,
                    const uint8_t* bytes, size_t size, void* self) {
    std::string& data = static_cast<State*>(self)->answer_.data;
    const size_t room = kPrefixBytes + kMaxReplyBytes - data.size();
    data.append(reinterpret_cast<const char*>(bytes), std::min(size, room));
    return 0;
  }

  static int OnStreamClose(nghttp2_session* /*session*/, int32_t stream, uint32_t /*error*/,
                           void* self) {
    auto& sender = *static_cast<State*>(self);
    sender.answer_.closed |= stream == sender.stream_;
    return 0;
  }

  void Read() {
    socket_->Read([this](const absl::StatusOr<std::string_view>& bytes) {
      if (!bytes.ok()) return Finish(bytes.status());
      if (bytes->empty()) return Finish(Unavailable("it closed the connection"));
      const auto* data = reinterpret_cast<const uint8_t*>(bytes->data());
      if (nghttp2_session_mem_recv(session_.get(), data, bytes->size()) < 0) {
        return Finish(Unavailable("it does not speak HTTP/2"));
      }
      Read();
      Write();
      // A refusal may come while the message is still going out.
      if (on_done_ && (answer_.closed || answer_.grpc_status)) Finish(TakeReply());
    });
  }

  void Write() {
    if (writing_) return;
    std::string output;
    const uint8_t* data = nullptr;
    for (ssize_t size = 0; (size = nghttp2_session_mem_send(session_.get(), &data)) > 0;) {
      output.append(reinterpret_cast<const char*>(data), static_cast<size_t>(size));
    }
    if (output.empty()) return;
    writing_ = true;
    socket_->Write(std::move(output), [this](const absl::Status& status) {
      writing_ = false;
      status.ok() ? Write() : Finish(status);
    });
  }

  [[nodiscard]] absl::StatusOr<Reply> TakeReply() {
    if (!answer_.grpc_status) {
      return Unavailable("no gRPC status, and HTTP status {}", Quote(answer_.http_status));
    }
    // An uncompressed message comes after a zero and its length.
    const bool has_message = answer_.data.size() >= kPrefixBytes && answer_.data.front() == '\0';
    return Reply{*answer_.grpc_status, std::move(answer_.message),
                 has_message ? answer_.data.substr(kPrefixBytes) : ""};
  }

  void Disconnect() {
    dialer_.reset();
    socket_.reset();
    session_.reset();
    writing_ = false;
  }

  void Finish(absl::StatusOr<Reply> reply) {
    deadline_.Cancel();
    if (!reply.ok() || reply->code != 0 || !answer_.closed) Disconnect();
    if (!on_done_) return;
    if (!reply.ok()) reply = WithContext(to_.client.server.ToString(), reply.status());
    std::exchange(on_done_, nullptr)(reply);
  }

  net::Loop& loop_;
  const Method to_;
  net::Timer deadline_;
  std::optional<net::Dialer> dialer_;
  std::unique_ptr<net::Socket> socket_;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_{nullptr,
                                                                        nghttp2_session_del};
  bool writing_ = false;
  Done on_done_;
  int32_t stream_ = 0;
  std::string body_;
  std::string_view unsent_;
  Answer answer_;
};

UnaryClient::UnaryClient(net::Loop& loop, Method method)
    : state_(std::make_unique<State>(loop, std::move(method))) {}

UnaryClient::~UnaryClient() = default;

void UnaryClient::Call(const std::string& message, Done on_done) {
  state_->Send(message, std::move(on_done));
}

}  // namespace kedahttp::rpc
