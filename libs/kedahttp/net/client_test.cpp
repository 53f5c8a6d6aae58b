#include "kedahttp/net/client.h"

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "kedahttp/net/test_rig.h"
#include "kedahttp/testing/catch.h"
#include "kedahttp/testing/certificate.h"
#include "kedahttp/testing/temporary_folder.h"

namespace kedahttp::net {
namespace {

using namespace std::chrono_literals;

// The test plays the server, byte by byte.
struct ScriptRig : TestRig {
  ScriptRig() {
    REQUIRE(listener.Open({"127.0.0.1", 0}).ok());
    client.emplace(loop, ClientOptions{.server = {"127.0.0.1", listener.port()}});
  }

  void Begin(ClientRequest request) {
    result.reset();
    call = client->Fetch(std::move(request), [this](auto answer) { result = answer; });
  }
  void Accept() {
    peer.reset();
    listener.Accept([this](auto socket) { peer = *std::move(socket); });
    REQUIRE(loop.RunUntil([&] { return peer != nullptr; }));
  }
  std::string Request() { return Read(*peer, "\r\n\r\n"); }
  void AnswerWith(const std::string& body) {
    Request();
    Write(*peer,
          "HTTP/1.1 200 OK\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body);
  }
  const absl::StatusOr<Response>& Result() {
    REQUIRE(loop.RunUntil([&] { return result.has_value(); }));
    return *result;
  }

  Listener listener{loop};
  std::unique_ptr<Socket> peer;
  std::optional<Client> client;
  std::optional<absl::StatusOr<Response>> result;
  Call call;
};

TEST_CASE_METHOD(ScriptRig, "a client takes whole responses only") {
  struct Row {
    std::string wire;
    absl::StatusCode code;
  };
  using Code = absl::StatusCode;
  const Row row = GENERATE(values<Row>({
      {"HTTP/1.0 200 OK\r\n\r\nbody", Code::kOk},
      {"HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nbody", Code::kOk},
      {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nbody\r\n0\r\n\r\n", Code::kOk},
      {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nbody\r\n", Code::kUnavailable},
      {"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nbody", Code::kUnavailable},
      {"SSH-2.0-OpenSSH\r\n\r\n", Code::kUnavailable},
      {"", Code::kUnavailable},
      {"HTTP/1.1 200 OK\r\n\r\n123456789", Code::kResourceExhausted},
  }));
  CAPTURE(row.wire);
  Begin({.max_bytes = 8});
  Accept();
  Request();
  Write(*peer, row.wire);
  peer.reset();
  REQUIRE(Result().status().code() == row.code);
  CHECK((Result().ok() ? Result()->body == "body" : Mentions(Result().status(), "127.0.0.1:")));
}

TEST_CASE_METHOD(ScriptRig, "a connection is reused, and only a GET is repeated when it breaks") {
  Begin({});
  Accept();
  AnswerWith("one");
  CHECK(Result()->body == "one");

  SECTION("GET") {
    Begin({});
    Request();
    Accept();
    AnswerWith("two");
    CHECK(Result()->body == "two");
  }
  SECTION("POST") {
    Begin({.method = "POST"});
    CHECK(Request().starts_with("POST / "));
    peer.reset();
    CHECK(absl::IsUnavailable(Result().status()));
  }
}

TEST_CASE_METHOD(ScriptRig, "a call ends at its deadline, with its handle, or with its client") {
  SECTION("deadline") {
    Begin({.timeout = 10ms});
    CHECK(absl::IsDeadlineExceeded(Result().status()));
  }
  SECTION("handle or client") {
    Begin({});
    Accept();
    Request();
    GENERATE(true, false) ? call.Cancel() : client.reset();
    CHECK(Read(*peer).empty());
    CHECK(!result);
    CHECK(!call.active());
  }
}

TEST_CASE_METHOD(ScriptRig, "a callback may destroy its client") {
  int lines = 0;
  call = client->Stream({}, {.on_line = [&](std::string_view) {
                          ++lines;
                          client.reset();
                        }});
  Accept();
  AnswerWith("a\nb\n");
  CHECK(Read(*peer).empty());
  CHECK(lines == 1);
}

TEST_CASE_METHOD(ScriptRig, "a stream limits a line, not the sum of them") {
  std::string lines;
  call = client->Stream({.max_bytes = 3}, {.on_line = [&](std::string_view line) { lines += line; },
                                           .on_end = [&](auto end) { result = end; }});
  Accept();
  AnswerWith("abc\ndef\nlong\nx\n");
  CHECK(absl::IsResourceExhausted(Result().status()));
  CHECK(lines == "abcdef");
}

TEST_CASE_METHOD(ScriptRig, "text cannot add to a request") {
  Begin(GENERATE(ClientRequest{.target = "/ HTTP/1.1\r\nA: b"},
                 ClientRequest{.headers = {{"A", "1\r\nB: 2"}}}));
  CHECK(!result);
  CHECK(absl::IsInvalidArgument(Result().status()));
}

TEST_CASE_METHOD(ScriptRig, "a client tunnels through its proxy") {
  client.emplace(loop, ClientOptions{.server = {"api.test", 80},
                                     .proxy = HostPort{"127.0.0.1", listener.port()}});
  Begin({});
  Accept();
  CHECK(Request().starts_with("CONNECT api.test:80 "));
  SECTION("which agrees") {
    Write(*peer, "HTTP/1.1 200 OK\r\n\r\n");
    AnswerWith("through");
    CHECK(Result()->body == "through");
  }
  SECTION("which refuses") {
    Write(*peer, "HTTP/1.1 407 No\r\n\r\n");
    CHECK(Mentions(Result().status(), "407"));
  }
}

TEST_CASE_METHOD(TestRig, "a TLS client checks the issuer and the name") {
  const testing::TemporaryFolder folder;
  const auto pair = testing::SelfSigned("DNS:api.test");
  const std::string other = testing::SelfSigned("DNS:api.test").certificate;
  const std::string large(1 << 20, 'x');
  server.HandleOthers([](const ServerRequest& request, const Responder& responder) {
    responder.Send({.body = request.body});
  });
  Listen({.certificate_file = folder.Write("tls.crt", pair.certificate),
          .key_file = folder.Write("tls.key", pair.key)});
  const auto fetch = [&](const TlsOptions& options) {
    Client client(loop, {address(), *TlsContext::ForClient(options)});
    return Fetch(client, {.method = "POST", .body = large});
  };

  CHECK((fetch({.roots = pair.certificate, .server_name = "api.test"})->body == large));
  CHECK(fetch({.skip_verify = true}).ok());
  CHECK(Mentions(fetch({.roots = pair.certificate}).status(), "IP address mismatch"));
  CHECK(Mentions(fetch({.roots = pair.certificate, .server_name = "b.test"}).status(), "mismatch"));
  CHECK(Mentions(fetch({.roots = other, .server_name = "api.test"}).status(), "TLS certificate"));
  CHECK(Mentions(TlsContext::ForClient({.roots = "text"}).status(), "no PEM certificate"));
  CHECK(Mentions(TlsContext::ForServer({.certificate = other, .key = pair.key}).status(), "fit"));
}

}  // namespace
}  // namespace kedahttp::net
