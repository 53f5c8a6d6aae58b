#include "interceptor/codec/http1_server.h"

#include "interceptor/codec/test_rig.h"

namespace kedahttp::codec {
namespace {

constexpr std::string_view kPlainGet = "GET / HTTP/1.1\r\nHost: h\r\n\r\n";
constexpr std::string_view kEmptyOk = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";
constexpr Duration kSoon = std::chrono::milliseconds(1);

bool SaysClose(std::string_view response) {
  return response.find("\r\nConnection: close\r\n") != std::string_view::npos;
}

struct ServerRig : ServerHost {
  ~ServerRig() override {
    user.on_lost = nullptr;
    if (connection != nullptr) connection->Abort();
  }

  void Start(io::SocketPair pair = io::SocketPair::Local()) {
    far.socket = std::move(pair.far);
    Http1Server::Serve(context, *this, std::move(pair.near), nullptr, "peer");
  }

  void Ask(std::string_view bytes) {
    if (!far.socket.valid()) Start();
    far.Send(loop, bytes);
  }

  void OnRequest(Stream& stream, const ClientInfo& /*client*/, const Head& head,
                 Failure failure) override {
    ++requests;
    user.Use(stream);
    if (failure != Failure::kNone) return Answer(FactsOf(failure).status);
    user.log += fmt::format("[{} {}]", head.method, head.target);
    if (on_request) on_request();
  }
  void OnOpened(Connection& opened) override { connection = &opened; }
  void OnClosed(Connection& /*closed*/) override { connection = nullptr; }

  void Begin(int status, bool has_body, std::optional<uint64_t> length = {}) const {
    Head head;
    head.status = status;
    head.has_body = has_body;
    head.length = length;
    if (status == 101) head.upgrade = "websocket";
    user.stream->SendHead(head);
  }

  void Finish(std::string_view body, Fields trailers = {}) {
    std::ignore = user.stream->SendBody(body);
    user.stream->SendEnd(trailers);
    user.Close();
  }

  void Answer(int status) {
    Begin(status, false);
    user.Close();
  }

  bool Ends() {
    return TurnUntil(loop, [this] { return connection == nullptr; });
  }

  io::EventLoop loop;
  Context context{loop};
  io::FarEnd far;
  StreamUser user;
  Connection* connection = nullptr;
  std::function<void()> on_request;
  size_t requests = 0;
};

}  // namespace

TEST_CASE_METHOD(ServerRig, "a response is framed for the client that asked") {
  struct Row {
    std::string request;
    int status;
    std::optional<uint64_t> length;
    std::string response;
  };
  const Row row = GENERATE(values<Row>({
      {"GET / HTTP/1.1", 200, 2, "200 OK\r\nContent-Length: 2\r\n\r\nhi"},
      {"GET / HTTP/1.1",
       200,
       {},
       "200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\nT: 1\r\n\r\n"},
      {"HEAD / HTTP/1.1", 200, 2, "200 OK\r\nContent-Length: 2\r\n\r\n"},
      {"GET / HTTP/1.1", 304, 2, "304 Not Modified\r\nContent-Length: 2\r\n\r\n"},
      {"GET / HTTP/1.1", 204, 2, "204 No Content\r\n\r\n"},
      {"GET / HTTP/1.1\r\nConnection: close", 200, 2,
       "200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nhi"},
      {"GET / HTTP/1.0", 200, 2, "200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nhi"},
      {"GET / HTTP/1.0\r\nConnection: keep-alive", 200, 2,
       "200 OK\r\nConnection: keep-alive\r\nContent-Length: 2\r\n\r\nhi"},
      {"GET / HTTP/1.0\r\nConnection: keep-alive",
       200,
       {},
       "200 OK\r\nConnection: close\r\n\r\nhi"},
  }));
  CAPTURE(row.request);
  Ask(row.request + "\r\nHost: h\r\n\r\n");
  Begin(100, false);
  CHECK(far.Take(loop) ==
        (row.request.find("1.0") == std::string::npos ? "HTTP/1.1 100 Continue\r\n\r\n" : ""));
  Begin(row.status, true, row.length);
  Finish("hi", std::array{Field{"T", "1"}});
  CHECK(far.Take(loop) == "HTTP/1.1 " + row.response);
  CHECK(far.ended == (row.response.find("close") != std::string::npos));
}

TEST_CASE_METHOD(ServerRig, "pipelined requests come one at a time, however split and paused") {
  const size_t piece = GENERATE(1, 2, 7, 1000);
  user.pauses = GENERATE(false, true);
  CAPTURE(piece, user.pauses);
  const std::string bytes =
      "PUT /1 HTTP/1.1\r\nHost: h\r\nContent-Length: 3\r\n\r\nabc\r\n"
      "PUT /2 HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n"
      "1\r\nd\r\n2\r\nef\r\n0\r\nT: 1\r\n\r\n"
      "PUT /3 HTTP/1.1\r\nHost: h\r\nContent-Length: 1\r\n\r\ng";
  for (size_t at = 0; at < bytes.size(); at += piece) Ask(bytes.substr(at, piece));
  for (const std::string expected :
       {"[PUT /1]abc[end]", "[PUT /2]def[endT=1;]", "[PUT /3]g[end]"}) {
    REQUIRE(user.stream != nullptr);
    REQUIRE(TurnUntil(loop, [&] {
      user.stream->SetPaused(false);
      return user.log.size() >= expected.size();
    }));
    CHECK(std::exchange(user.log, {}) == expected);
    Answer(200);
    CHECK(far.Take(loop) == kEmptyOk);
  }
}

TEST_CASE_METHOD(ServerRig, "a client that reads no answers is not served further") {
  on_request = [this] {
    Begin(200, true, 10000);
    Finish(std::string(10000, 'x'));
  };
  Ask(Repeated(kPlainGet, 200));
  CHECK(requests < 50);
  CHECK(TurnUntil(loop, [this] { return !far.Read().empty() && requests == 200; }));
}

TEST_CASE_METHOD(ServerRig, "a refused request is the connection's last") {
  const auto [bytes, status] = GENERATE(table<std::string, std::string>({
      {"PUT / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: gzip\r\n\r\n", "400"},
      {"GET /" + std::string(70000, 'a'), "414"},
      {"GET / HTTP/1.1\r\nA: " + std::string(70000, 'a'), "431"},
  }));
  Ask(bytes + std::string(kPlainGet));
  CHECK(far.ReadToEnd(loop).starts_with("HTTP/1.1 " + status));
  CHECK(user.log.empty());
  CHECK(requests == 1);
}

TEST_CASE_METHOD(ServerRig, "a bad chunk can still be answered") {
  user.on_lost = [this] { Answer(400); };
  Ask("PUT / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\nx\r\n");
  CHECK(user.loss == Loss::kMalformed);
  CHECK(far.ReadToEnd(loop).starts_with("HTTP/1.1 400 "));
  CHECK(SaysClose(far.received));
}

TEST_CASE_METHOD(ServerRig, "after an early answer the upload is discarded, not reset") {
  on_request = [this] { Answer(404); };
  Start(io::SocketPair::Tcp());
  Ask("PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 9999999\r\n\r\n" + Repeated(kPlainGet, 20000));
  CHECK(far.ReadToEnd(loop).starts_with("HTTP/1.1 404 "));
  CHECK(SaysClose(far.received));
  CHECK(!far.reset);
  CHECK(requests == 1);
  far.HalfClose();
  CHECK(Ends());
}

TEST_CASE_METHOD(ServerRig, "a held request's client is seen to leave") {
  on_request = [this] { user.stream->SetPaused(true); };
  Ask(GENERATE(as<std::string>{}, kPlainGet,
               "PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 9\r\n\r\nabc"));
  CHECK(user.log.ends_with(" /]"));
  far.HalfClose();
  CHECK(Ends());
  CHECK(user.loss == Loss::kCutShort);
}

TEST_CASE_METHOD(ServerRig, "a response cut short looks cut short") {
  const bool chunked = GENERATE(true, false);
  Start(io::SocketPair::Tcp());
  Ask(chunked ? kPlainGet : "GET / HTTP/1.0\r\n\r\n");
  REQUIRE(TurnUntil(loop, [this] { return requests == 1; }));
  Begin(200, true);
  CHECK(user.stream->SendBody("hi"));
  user.Close();
  far.ReadToEnd(loop);
  CHECK((chunked ? far.received.ends_with("\r\n2\r\nhi\r\n") : far.reset));
}

TEST_CASE_METHOD(ServerRig, "a tunnel keeps early bytes and passes each half-close") {
  Ask("GET / HTTP/1.1\r\nHost: h\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\nearly");
  CHECK(user.log == "[GET /]");
  Begin(101, false);
  far.HalfClose();
  Settle(loop);
  CHECK(user.log == "[GET /]early[end]");
  Finish("late");
  CHECK(
      far.ReadToEnd(loop) ==
      "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\nlate");
  CHECK(Ends());
}

TEST_CASE_METHOD(ServerRig, "every wait for a client ends") {
  on_request = [this] { Answer(200); };
  SECTION("for a first byte") {
    context.limits.head_timeout = kSoon;
    Start();
    CHECK(far.ReadToEnd(loop).empty());
  }
  SECTION("for the rest of a head, and then for its close") {
    Ask(kPlainGet);
    CHECK(far.Take(loop) == kEmptyOk);
    context.limits.head_timeout = context.limits.linger_timeout = kSoon;
    Ask("GET / HT");
    CHECK(far.ReadToEnd(loop).starts_with("HTTP/1.1 408 "));
  }
  SECTION("for another request, which an empty line does not begin") {
    context.limits.idle_client_timeout = kSoon;
    Ask(std::string(kPlainGet) + "\r\n");
    CHECK(far.ReadToEnd(loop) == kEmptyOk);
  }
  SECTION("for it to read its response") {
    context.limits.idle_client_timeout = context.limits.closing_timeout = kSoon;
    on_request = [this] {
      Begin(200, true);
      Finish(std::string(1 << 20, 'x'));
    };
    Ask(kPlainGet);
  }
  CHECK(Ends());
}

TEST_CASE_METHOD(ServerRig, "a drain closes the connection after its response") {
  context.limits.drain_grace = kSoon;
  Ask(kPlainGet);
  SECTION("which says so") {
    connection->Drain();
    Answer(200);
    CHECK(far.ReadToEnd(loop).starts_with("HTTP/1.1 200 "));
    CHECK(SaysClose(far.received));
  }
  SECTION("which a slow client gets whole") {
    const bool during = GENERATE(true, false);
    const std::string body = io::Numbered(1 << 20);
    Begin(200, true, body.size());
    if (during) connection->Drain();
    Finish(body);
    if (!during) connection->Drain();
    const MonoTime past_grace = loop.now() + 4 * io::EventLoop::kTick;
    REQUIRE(TurnUntil(loop, [&] { return loop.now() > past_grace; }));
    CHECK(far.ReadToEnd(loop).ends_with(body));
  }
}

}  // namespace kedahttp::codec
