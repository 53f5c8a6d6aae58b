#include "kedahttp/otlp/sender.h"

#include <array>
#include <utility>

#include <openssl/ssl.h>

#include "kedahttp/base/file.h"
#include "kedahttp/base/text.h"
#include "kedahttp/net/message.h"

namespace kedahttp::otlp {
namespace {

absl::StatusOr<net::TlsContext> LoadTls(const SignalOptions& signal, bool grpc) {
  const auto read = [&](std::string_view suffix, const std::string& path, std::string& text) {
    if (path.empty()) return absl::OkStatus();
    const absl::StatusOr<std::string> file = ReadFile(path);
    text = file.value_or("");
    return WithContext(signal.Variable(suffix), file.status());
  };
  net::TlsOptions pem;
  KEDAHTTP_RETURN_IF_ERROR(read("CERTIFICATE", signal.certificate, pem.roots));
  KEDAHTTP_RETURN_IF_ERROR(read("CLIENT_CERTIFICATE", signal.client_certificate, pem.certificate));
  KEDAHTTP_RETURN_IF_ERROR(read("CLIENT_KEY", signal.client_key, pem.key));
  absl::StatusOr<net::TlsContext> context = net::TlsContext::ForClient(pem);
  KEDAHTTP_RETURN_IF_ERROR(WithContext(signal.Variable("*CERTIFICATE"), context.status()));
  constexpr std::array<unsigned char, 3> kH2 = {2, 'h', '2'};
  if (grpc) SSL_CTX_set_alpn_protos(context->native(), kH2.data(), kH2.size());
  return context;
}

class HttpSender final : public Sender {
 public:
  HttpSender(net::Loop& loop, Destination destination)
      : to_(std::move(destination)), client_(loop, to_.client) {
    to_.headers.emplace_back("Content-Type", "application/x-protobuf");
  }

  void Send(std::string message, Done on_done) override {
    net::ClientRequest request{.method = "POST",
                               .target = to_.path,
                               .headers = to_.headers,
                               .body = std::move(message),
                               .timeout = to_.timeout,
                               .max_bytes = size_t{64} << 10};
    call_ = client_.Fetch(std::move(request), [this, on_done = std::move(on_done)](
                                                  const absl::StatusOr<net::Response>& response) {
      on_done(response.ok() ? Verdict(response->status) : response.status());
    });
  }

 private:
  [[nodiscard]] absl::Status Verdict(int status) const {
    if (status / 100 == 2) return absl::OkStatus();
    const bool passing = status == 429 || (status >= 502 && status <= 504);
    return Error(passing ? absl::StatusCode::kUnavailable : absl::StatusCode::kUnknown,
                 "{} answered {} for {}", to_.client.server.ToString(), status, Quote(to_.path));
  }

  Destination to_;
  net::Client client_;
  net::Call call_;
};

}  // namespace

absl::StatusOr<Destination> Destination::Resolve(const SignalOptions& signal,
                                                 const std::string& common_endpoint) {
  Destination to{.grpc = EqualsIgnoreCase(signal.protocol, "grpc"),
                 .timeout = std::chrono::milliseconds(signal.timeout_ms)};
  if (to.timeout == Duration::zero()) to.timeout = std::chrono::hours(1);
  if (!to.grpc && !EqualsIgnoreCase(signal.protocol, "http/protobuf")) {
    return Invalid("{} is {}: expected console, http/protobuf or grpc", signal.Variable("PROTOCOL"),
                   Quote(signal.protocol));
  }

  const bool common = signal.endpoint.empty();
  std::string text = common ? common_endpoint : signal.endpoint;
  if (text.empty()) text = to.grpc ? "http://localhost:4317" : "http://localhost:4318";
  if (text.find("://") == std::string::npos)
    text.insert(0, signal.insecure ? "http://" : "https://");
  const absl::StatusOr<net::Url> url = net::Url::Parse(text);
  KEDAHTTP_RETURN_IF_ERROR(WithContext(
      common ? "OTEL_EXPORTER_OTLP_ENDPOINT" : signal.Variable("ENDPOINT"), url.status()));
  to.client.server = url->server;
  to.path = url->target;
  if (to.grpc) {
    to.path = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";
  } else if (common) {
    const size_t end = std::min(to.path.find('?'), to.path.size());
    to.path.insert(end, (end > 0 && to.path[end - 1] == '/' ? "v1/" : "/v1/") + signal.name);
  }
  if (!to.path.starts_with('/')) to.path.insert(0, "/");

  absl::StatusOr<Labels> headers = ParsePairs(signal.headers);
  KEDAHTTP_RETURN_IF_ERROR(WithContext(signal.Variable("HEADERS"), headers.status()));
  if (std::string lines; !net::AppendHeaders(lines, *headers).ok()) {
    return Invalid("{} has a character that HTTP forbids", signal.Variable("HEADERS"));
  }
  to.headers = *std::move(headers);
  if (!net::FindHeader(to.headers, "User-Agent")) {
    to.headers.emplace_back("User-Agent", fmt::format("kedahttp/{}", Version()));
  }
  if (url->tls) {
    KEDAHTTP_ASSIGN_OR_RETURN(to.client.tls, LoadTls(signal, to.grpc));
  }
  return to;
}

std::unique_ptr<Sender> NewHttpSender(net::Loop& loop, Destination destination) {
  return std::make_unique<HttpSender>(loop, std::move(destination));
}

}  // namespace kedahttp::otlp
