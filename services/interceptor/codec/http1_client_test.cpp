#include "interceptor/codec/http1_client.h"

#include "interceptor/codec/test_rig.h"

namespace kedahttp::codec {
namespace {

struct ClientRig : ClientConnection::Host, io::Channel::Owner {
  explicit ClientRig(io::SocketPair pair = io::SocketPair::Local())
      : far{std::move(pair.far)},
        connection(new Http1Client(
            context, *this,
            std::make_unique<io::Channel>(loop, std::move(pair.near), io::Channel::Start::kAccepted,
                                          nullptr, *this))) {
    request.method = "GET";
    request.target = "/p?q";
    request.authority = "h";
    user.on_end = [this] { user.Close(); };
  }
  ~ClientRig() override {
    if (connection != nullptr) connection->Abort();
  }

  void OnIdle(ClientConnection& /*idle*/) override {
    ++idles;
    if (on_idle) on_idle();
  }
  void OnClosed(ClientConnection& /*closed*/) override { connection = nullptr; }
  size_t OnInput(std::string_view /*bytes*/) override { return 0; }
  void OnInputEnd(int /*error*/) override {}

  void Open(StreamUser& by) {
    Stream* stream = connection->TryOpen();
    REQUIRE(stream != nullptr);
    by.Use(*stream);
    stream->SendHead(request);
  }

  /// Returns what the server got.
  std::string Ask() {
    Open(user);
    return far.Take(loop);
  }

  void OpenTunnel() {
    user.on_end = nullptr;
    request.upgrade = "websocket";
    Ask();
    far.Send(loop, "HTTP/1.1 101 X\r\nConnection: upgrade\r\nUpgrade: WebSocket\r\n\r\nearly");
    REQUIRE(TurnUntil(loop, [this] { return user.log == "[101]early"; }));
  }

  io::EventLoop loop;
  Context context{loop};
  io::FarEnd far;
  ClientConnection* connection;
  Head request;
  StreamUser user, next_user;
  std::function<void()> on_idle;
  int idles = 0;
};

}  // namespace

TEST_CASE_METHOD(ClientRig, "a request is written with framing of our own") {
  std::string rest;
  SECTION("no body") {
    request.Add("A", "1");
    request.Add("Content-Length", "7");
    request.accepts_trailers = true;
    rest = "TE: trailers\r\nA: 1\r\n\r\n";
  }
  SECTION("an empty POST") {
    request.method = "POST";
    rest = "Content-Length: 0\r\n\r\n";
  }
  SECTION("a known length") {
    request.has_body = true;
    request.length = 2;
    rest = "Content-Length: 2\r\n\r\nhi";
  }
  SECTION("an unknown length") {
    request.has_body = true;
    rest = "Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\nT: 1\r\n\r\n";
  }
  SECTION("an upgrade") {
    request.upgrade = "websocket";
    rest = "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n";
  }
  Open(user);
  CHECK(connection->TryOpen() == nullptr);
  if (request.has_body) {
    CHECK(user.stream->SendBody(""));
    CHECK(user.stream->SendBody("hi"));
    user.stream->SendEnd(std::array{Field{"T", "1"}});
  }
  CHECK(far.Take(loop) == std::string(request.method) + " /p?q HTTP/1.1\r\nHost: h\r\n" + rest);
}

TEST_CASE_METHOD(ClientRig, "a response raises the same events however split and paused") {
  const auto [bytes, events, reusable] = GENERATE(table<std::string, std::string, bool>({
      {"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi", "[200]hi[end]", true},
      {"HTTP/1.1 100 X\r\n\r\nHTTP/1.1 103 X\r\n\r\nHTTP/1.1 204 X\r\n\r\n", "[100][103][204]",
       true},
      {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nh\r\n1\r\ni\r\n0\r\nT: 1\r\n\r\n",
       "[200]hi[endT=1;]", true},
      {"HTTP/1.1 204 X\r\nConnection: close\r\n\r\n", "[204]", false},
      {"HTTP/1.1 200 OK\r\n\r\nhi", "[200]hi[end]", false},
  }));
  const size_t piece = GENERATE(1, 5, 1000);
  user.pauses = GENERATE(false, true);
  CAPTURE(Quote(bytes), piece, user.pauses);
  Ask();
  for (size_t at = 0; at < bytes.size(); at += piece) far.Send(loop, bytes.substr(at, piece));
  if (!reusable) far.HalfClose();
  REQUIRE(TurnUntil(loop, [this] {
    if (user.stream != nullptr) user.stream->SetPaused(false);
    return user.stream == nullptr;
  }));
  CHECK(user.log == events);
  CHECK(!user.loss);
  REQUIRE(idles == (reusable ? 1 : 0));
  if (reusable) CHECK(Ask().starts_with("GET "));
}

TEST_CASE_METHOD(ClientRig, "a loss says how far the request got") {
  const auto [bytes, loss] = GENERATE(table<std::string, Loss>({
      {"", Loss::kUnanswered},
      {"HTTP/1.1 2", Loss::kCutShort},
      {"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nhi", Loss::kCutShort},
      {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n", Loss::kCutShort},
      {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nx\r\n", Loss::kMalformed},
      {"SSH-2.0\r\n", Loss::kMalformed},
      {"HTTP/1.1 101 X\r\nUpgrade: h2c\r\n\r\n", Loss::kMalformed},
      {Repeated("HTTP/1.1 102 Processing\r\n\r\n", 2500), Loss::kMalformed},
  }));
  CAPTURE(Quote(bytes));
  Ask();
  far.Send(loop, bytes);
  far.HalfClose();
  REQUIRE(TurnUntil(loop, [this] { return connection == nullptr; }));
  CHECK(user.loss == loss);
  CHECK(idles == 0);
}

TEST_CASE_METHOD(ClientRig, "a request is not sent to a server that has already closed or spoken") {
  if (GENERATE(true, false)) {
    far.HalfClose();
  } else {
    far.Offer("HTTP/1.1 408 X\r\nContent-Length: 0\r\n\r\n");
  }
  CHECK(Ask().empty());
  CHECK(user.log.empty());
  CHECK(user.loss == Loss::kUnprocessed);
}

TEST_CASE_METHOD(ClientRig, "bytes after a response never answer the next request") {
  const std::string first =
      GENERATE("HTTP/1.1 204 X\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi",
               "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n");
  on_idle = [this] { Open(next_user); };
  Ask();
  far.Send(loop, first + "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nstray");
  CHECK(!user.loss);
  CHECK(next_user.log.empty());
  CHECK(idles == 0);
  CHECK(connection == nullptr);
}

TEST_CASE_METHOD(ClientRig, "a pooled connection is dropped") {
  const std::string cause = GENERATE("a byte", "an end", "a drain", "its time");
  if (cause == "its time") context.limits.idle_upstream_timeout = std::chrono::milliseconds(1);
  Ask();
  far.Send(loop, "HTTP/1.1 204 X\r\n\r\n");
  REQUIRE(idles == 1);
  if (cause == "a byte") far.Offer("x");
  if (cause == "an end") far.HalfClose();
  if (cause == "a drain") connection->Drain();
  CAPTURE(cause);
  CHECK(TurnUntil(loop, [this] { return connection == nullptr; }));
}

TEST_CASE_METHOD(ClientRig, "an upload is congested until the server reads, or answers early") {
  request.has_body = true;
  Ask();
  CHECK(!user.stream->SendBody(std::string(1 << 20, 'x')));
  Settle(loop);
  CHECK(user.drains == 0);
  REQUIRE(TurnUntil(loop, [this] { return !far.Read().empty() && user.drains == 1; }));

  far.Offer("HTTP/1.1 413 X\r\nContent-Length: 0\r\n\r\n");
  far.socket.Reset();
  std::ignore = user.stream->SendBody(std::string(1 << 20, 'x'));
  Settle(loop);
  CHECK(user.log == "[413]");
  CHECK(idles == 0);
}

TEST_CASE_METHOD(ClientRig, "a closed tunnel sends its last bytes, and takes no request") {
  OpenTunnel();
  far.HalfClose();
  Settle(loop);
  CHECK(user.log == "[101]early[end]");
  const std::string last = io::Numbered(1 << 20);
  CHECK(!user.stream->SendBody(last));
  user.stream->SendEnd({});
  user.Close();
  CHECK(connection->TryOpen() == nullptr);
  connection->Drain();
  CHECK((far.ReadToEnd(loop) == last));
  CHECK(connection == nullptr);
}

TEST_CASE("a tunnel cut short is reset") {
  ClientRig rig(io::SocketPair::Tcp());
  rig.OpenTunnel();
  GENERATE(true, false) ? rig.connection->Abort() : rig.user.Close();
  rig.far.ReadToEnd(rig.loop);
  CHECK(rig.far.reset);
}

}  // namespace kedahttp::codec
