#include "kedahttp/net/socket.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <absl/strings/cord.h>
#include <openssl/ssl.h>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/ssl/error.hpp>
#include <boost/asio/ssl/stream.hpp>

#include "kedahttp/base/text.h"

namespace kedahttp::net {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

namespace {

constexpr const char* kRefusedPayload = "kedahttp/refused";

absl::Status ToStatus(error_code error) {
  if (!error) return absl::OkStatus();
  absl::Status status = Unavailable("{}", error.message());
  if (error == asio::error::connection_refused) status.SetPayload(kRefusedPayload, absl::Cord());
  return status;
}

void SetIntOption(int fd, int level, int name, int value) {
  setsockopt(fd, level, name, &value, sizeof value);
}

// Silence is normal on a watch, so only probes can tell a dead peer from a quiet one.
void TuneSocket(int fd, Duration keep_alive) {
  const int idle = static_cast<int>(std::clamp(ToSeconds(keep_alive), 1.0, 7200.0));
  fcntl(fd, F_SETFD, FD_CLOEXEC);
  SetIntOption(fd, IPPROTO_TCP, TCP_NODELAY, 1);
  SetIntOption(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
#ifdef __APPLE__
  SetIntOption(fd, IPPROTO_TCP, TCP_KEEPALIVE, idle);
#else
  SetIntOption(fd, IPPROTO_TCP, TCP_KEEPIDLE, idle);
#endif
  SetIntOption(fd, IPPROTO_TCP, TCP_KEEPINTVL, 1);
  SetIntOption(fd, IPPROTO_TCP, TCP_KEEPCNT, std::min(idle, 127));
}

std::optional<asio::ip::address> NumericAddress(const std::string& host) {
  error_code error;
  const asio::ip::address address = asio::ip::make_address(host, error);
  return error ? std::nullopt : std::optional(address);
}

std::string AddressText(const asio::ip::address& address) {
  if (!address.is_v6() || !address.to_v6().is_v4_mapped()) return address.to_string();
  return asio::ip::make_address_v4(asio::ip::v4_mapped, address.to_v6()).to_string();
}

}  // namespace

bool IsRefused(const absl::Status& failure) {
  return failure.GetPayload(kRefusedPayload).has_value();
}

// Asio's handlers own this, since they use its buffers. Users' callbacks are members, which
// ~Socket drops: that is what cancels them.
struct Socket::State : std::enable_shared_from_this<State> {
  explicit State(Loop& owner) : loop(owner), socket(owner.context()) {}

  void Finish(const absl::Status& status) {
    if (on_done) std::exchange(on_done, nullptr)(status);
  }

  void FailLater(absl::Status status) {
    loop.Post([self = shared_from_this(), status = std::move(status)] { self->Finish(status); });
  }

  void Handshake(SSL* session, asio::ssl::stream_base::handshake_type role) {
    if (session == nullptr) return FailLater(Unavailable("no memory for TLS"));
    tls.emplace(socket, session);
    tls->async_handshake(role, [self = shared_from_this(), session](error_code error) {
      const auto verdict = SSL_get_verify_result(session);
      const bool refused = verdict != X509_V_OK && SSL_get_verify_mode(session) != SSL_VERIFY_NONE;
      self->Finish(error && refused
                       ? Unavailable("TLS certificate: {}", X509_verify_cert_error_string(verdict))
                       : WithContext("TLS handshake", ToStatus(error)));
    });
  }

  void OnBytes(error_code error, size_t size) {
    if (!on_read) return;
    const OnRead callback = std::exchange(on_read, nullptr);
    if (error && error != asio::error::eof && error != asio::ssl::error::stream_truncated) {
      return callback(ToStatus(error));
    }
    callback(std::string_view(input.data(), error ? 0 : size));
  }

  void WriteRest() {
    const auto rest = asio::buffer(output.data() + written, output.size() - written);
    auto next = [self = shared_from_this()](error_code error, size_t size) {
      self->written += size;
      if (!error && self->on_done && self->written < self->output.size()) return self->WriteRest();
      std::string().swap(self->output);
      self->Finish(ToStatus(error));
    };
    tls ? tls->async_write_some(rest, std::move(next))
        : socket.async_write_some(rest, std::move(next));
  }

  Loop& loop;
  tcp::socket socket;
  std::optional<asio::ssl::stream<tcp::socket&>> tls;
  OnRead on_read;
  Done on_done;
  std::array<char, 16384> input{};
  std::string output;
  size_t written = 0;
};

Socket::Socket(Loop& loop) : state_(std::make_shared<State>(loop)) {}

Socket::~Socket() {
  error_code ignored;
  state_->socket.close(ignored);
  state_->on_read = nullptr;
  state_->on_done = nullptr;
}

void Socket::Connect(const HostPort& address, Duration keep_alive, Done on_done) {
  state_->on_done = std::move(on_done);
  const auto numeric = NumericAddress(address.host);
  if (!numeric) return state_->FailLater(Unavailable("{} is no address", Quote(address.host)));
  const tcp::endpoint endpoint(*numeric, address.port);
  error_code error;
  state_->socket.open(endpoint.protocol(), error);
  if (error) return state_->FailLater(ToStatus(error));
  TuneSocket(state_->socket.native_handle(), keep_alive);
  // So that its port can still be listened on, if that is reserved for an intercepted Service.
  state_->socket.set_option(tcp::socket::reuse_address(true), error);
  state_->socket.async_connect(
      endpoint, [state = state_](error_code result) { state->Finish(ToStatus(result)); });
}

void Socket::StartTlsAsClient(const TlsContext& context, const std::string& host, Done on_done) {
  state_->on_done = std::move(on_done);
  SSL* session = SSL_new(context.native());
  if (session != nullptr) {
    const bool named =
        NumericAddress(host)
            ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host.c_str()) == 1
            : SSL_set_tlsext_host_name(session, host.c_str()) == 1 &&
                  SSL_set1_host(session, host.c_str()) == 1;
    if (!named) {
      SSL_free(session);
      return state_->FailLater(Unavailable("{} is no TLS server name", Quote(host)));
    }
  }
  state_->Handshake(session, asio::ssl::stream_base::client);
}

void Socket::StartTlsAsServer(const TlsContext& context, Done on_done) {
  state_->on_done = std::move(on_done);
  state_->Handshake(SSL_new(context.native()), asio::ssl::stream_base::server);
}

void Socket::Read(OnRead on_read) {
  if (std::exchange(state_->on_read, std::move(on_read))) return;
  const auto buffer = asio::buffer(state_->input);
  auto next = [state = state_](error_code error, size_t size) { state->OnBytes(error, size); };
  state_->tls ? state_->tls->async_read_some(buffer, std::move(next))
              : state_->socket.async_read_some(buffer, std::move(next));
}

void Socket::Write(std::string bytes, Done on_done) {
  state_->on_done = std::move(on_done);
  state_->output = std::move(bytes);
  state_->written = 0;
  state_->WriteRest();
}

void Socket::ShutDownWriting() { shutdown(state_->socket.native_handle(), SHUT_WR); }

std::string Socket::local_address() const {
  error_code error;
  const tcp::endpoint endpoint = state_->socket.local_endpoint(error);
  return error ? "" : AddressText(endpoint.address());
}

std::string Socket::remote_address() const {
  error_code error;
  const tcp::endpoint endpoint = state_->socket.remote_endpoint(error);
  return error ? "" : AddressText(endpoint.address());
}

UniqueFd Socket::Release() {
  error_code error;
  state_->socket.native_non_blocking(true, error);
  return error ? UniqueFd() : UniqueFd(state_->socket.release(error));
}

struct Listener::State {
  explicit State(Loop& owner) : loop(owner), acceptor(owner.context()), pause(owner) {}

  error_code Open(const tcp::endpoint& endpoint) {
    error_code error;
    acceptor.close(error);
    acceptor.open(endpoint.protocol(), error);
    if (!error) acceptor.set_option(tcp::acceptor::reuse_address(true), error);
    if (!error && endpoint.address().is_v6()) acceptor.set_option(asio::ip::v6_only(false), error);
    if (!error) acceptor.bind(endpoint, error);
    if (!error) acceptor.listen(tcp::acceptor::max_listen_connections, error);
    if (!error) fcntl(acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
    return error;
  }

  Loop& loop;
  tcp::acceptor acceptor;
  std::unique_ptr<Socket> next;
  Timer pause;
};

Listener::Listener(Loop& loop) : state_(std::make_shared<State>(loop)) {}
Listener::~Listener() = default;

absl::Status Listener::Open(const HostPort& address) {
  if (address.host.empty()) {
    const error_code error = state_->Open({tcp::v6(), address.port});
    if (!error || error == asio::error::address_in_use) return ToStatus(error);
    return ToStatus(state_->Open({tcp::v4(), address.port}));  // The machine has no IPv6.
  }
  const auto numeric = NumericAddress(address.host == "localhost" ? "127.0.0.1" : address.host);
  if (!numeric) return Invalid("the host must be an IP address");
  return ToStatus(state_->Open({*numeric, address.port}));
}

uint16_t Listener::port() const {
  error_code ignored;
  return state_->acceptor.local_endpoint(ignored).port();
}

void Listener::Accept(OnAccept on_accept) {
  state_->next = std::make_unique<Socket>(state_->loop);
  const auto accepted = state_->next->state_;
  state_->acceptor.async_accept(
      accepted->socket,
      [weak = std::weak_ptr(state_), accepted, on_accept = std::move(on_accept)](error_code error) {
        const auto state = weak.lock();
        if (!state) return;
        if (error) return on_accept(ToStatus(error));
        TuneSocket(accepted->socket.native_handle(), std::chrono::seconds(15));
        on_accept(std::move(state->next));
      });
}

void Listener::AcceptAll(OnAccept on_accept) {
  Accept([this, on_accept = std::move(on_accept)](absl::StatusOr<std::unique_ptr<Socket>> socket) {
    const bool accepted = socket.ok();
    on_accept(std::move(socket));
    if (accepted) return AcceptAll(on_accept);
    state_->pause.After(std::chrono::milliseconds(50), [this, on_accept] { AcceptAll(on_accept); });
  });
}

}  // namespace kedahttp::net
