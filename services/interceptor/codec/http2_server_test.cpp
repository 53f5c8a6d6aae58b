#include "interceptor/codec/http2_server.h"

#include <deque>

#include "interceptor/codec/http1_server.h"
#include "interceptor/codec/http2_test_rig.h"
#include "interceptor/codec/test_rig.h"
#include "interceptor/codec/websocket.h"

namespace kedahttp::codec {
namespace {

struct Http2ServerRig : ServerHost {
  static constexpr Duration kAtOnce = std::chrono::milliseconds(1);

  Http2ServerRig() {
    io::SocketPair pair = io::SocketPair::Local();
    far.Begin(std::move(pair.far), true);
    Http1Server::Serve(context, *this, std::move(pair.near), nullptr, "peer");
  }
  ~Http2ServerRig() override {
    if (connection != nullptr) connection->Abort();
  }

  void OnRequest(Stream& stream, const ClientInfo& /*client*/, const Head& /*head*/,
                 Failure failure) override {
    users.emplace_back().Use(stream);
    users.back().log = FactsOf(failure).word;
  }
  void OnOpened(Connection& opened) override { connection = &opened; }
  void OnClosed(Connection& /*closed*/) override { connection = nullptr; }

  static void Answer(StreamUser& user, std::string_view body) {
    Head head;
    head.status = 200;
    head.has_body = true;
    user.stream->SendHead(head);
    std::ignore = user.stream->SendBody(body);
    user.stream->SendEnd({});
    user.Close();
  }

  /// The code of its last GOAWAY.
  size_t AwaitEnd() {
    far.Until(loop, [this] { return far.ended; });
    REQUIRE(!far.goaways.empty());
    return far.goaways.back().second;
  }

  io::EventLoop loop;
  Context context{loop};
  Http2End far;
  Connection* connection = nullptr;
  std::deque<StreamUser> users;
};

TEST_CASE_METHOD(Http2ServerRig, "the preface and a request may come byte by byte") {
  far.Headers(1, Http2End::Request("POST"), false);
  far.Data(1, "body", false);
  far.Headers(1, {{"x-sum", "4"}}, true);
  for (const char& byte : std::exchange(far.unsent, {})) far.Send(loop, {&byte, 1});
  REQUIRE(users.size() == 1);
  CHECK(users[0].log == "body[endx-sum=4;]");
}

TEST_CASE_METHOD(Http2ServerRig, "a head or trailers above a limit cost only their stream") {
  context.limits.max_head_bytes = 8000;
  const auto many = GENERATE(Http2End::Pairs(Head::kMaxFields + 1, {"a", "b"}),
                             Http2End::Pairs(80, {"cookie", std::string(100, 'c')}));
  far.Headers(1, Http2End::Request("GET", many), true);
  far.Headers(3, Http2End::Request("POST"), false);
  far.Headers(3, many, true);
  far.Headers(5, Http2End::Request(), true);
  CHECK(far.Await(loop, 3).reset == NGHTTP2_ENHANCE_YOUR_CALM);
  REQUIRE(users.size() == 3);
  CHECK(users[0].log == "head-too-large");
  CHECK(users[1].log.empty());
  CHECK(users[1].loss == Loss::kCutShort);
  Answer(users[2], "ok");
  CHECK(far.Await(loop, 5).body == "ok");
}

TEST_CASE_METHOD(Http2ServerRig, "a paused request gets no more than its first window") {
  far.Sync(loop);
  far.Frame(NGHTTP2_SETTINGS, NGHTTP2_FLAG_ACK, 0, "");
  far.Headers(1, Http2End::Request("POST"), false);
  far.Sync(loop);
  users.at(0).stream->SetPaused(true);
  far.Data(1, std::string(Http2Stream::kFirstWindow, 'x'), false);
  far.Sync(loop);
  CHECK(!users[0].loss);
  far.Data(1, "x", false);
  far.Until(loop, [this] { return users[0].loss.has_value(); });
  CHECK(users[0].log.empty());
}

TEST_CASE_METHOD(Http2ServerRig, "streams above the limit are refused") {
  constexpr int kOneTooMany = 2 * Http2Server::kMaxStreams + 1;
  for (int id = 1; id <= kOneTooMany; id += 2) far.Headers(id, Http2End::Request(), true);
  CHECK(far.Await(loop, kOneTooMany).reset == NGHTTP2_REFUSED_STREAM);
  CHECK(users.size() == Http2Server::kMaxStreams);
}

TEST_CASE_METHOD(Http2ServerRig, "a head that never ends times out, also behind a refused one") {
  far.Sync(loop);
  context.limits.head_timeout = kAtOnce;
  if (GENERATE(false, true)) far.Headers(1, Http2End::Request("GET", {{"Upper", "a"}}), true);
  far.Headers(3, Http2End::Request(), true);
  far.unsent.pop_back();
  CHECK(AwaitEnd() == NGHTTP2_ENHANCE_YOUR_CALM);
  CHECK(users.empty());
}

TEST_CASE_METHOD(Http2ServerRig, "an idle client gets GOAWAY, and is not waited for") {
  far.Headers(1, Http2End::Request(), true);
  far.Sync(loop);
  context.limits.idle_client_timeout = kAtOnce;
  context.limits.linger_timeout = std::chrono::milliseconds(50);
  Answer(users.at(0), "ok");
  CHECK(AwaitEnd() == NGHTTP2_NO_ERROR);
  CHECK(far.streams[1].ended);
  REQUIRE(TurnUntil(loop, [this] { return connection == nullptr; }));
}

TEST_CASE_METHOD(Http2ServerRig, "a response's end that is not taken is reset in time") {
  context.limits.closing_timeout = kAtOnce;
  far.Setting(NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, 0);
  far.Headers(1, Http2End::Request(), true);
  far.Headers(3, Http2End::Request(), true);
  far.Sync(loop);
  Answer(users.at(0), "unread");
  CHECK(far.Await(loop, 1).reset == NGHTTP2_CANCEL);
  CHECK(!users.at(1).loss);
}

TEST_CASE_METHOD(Http2ServerRig, "a drain serves exactly the streams up to its last GOAWAY") {
  const bool answers_ping = GENERATE(true, false);
  context.limits.drain_grace = answers_ping ? Duration(std::chrono::hours(1)) : kAtOnce;
  far.Headers(1, Http2End::Request(), true);
  far.Sync(loop);
  connection->Drain();
  far.Until(loop, [this] { return !far.goaways.empty(); });
  if (answers_ping) {
    far.Headers(3, Http2End::Request(), true);
    far.Frame(NGHTTP2_PING, NGHTTP2_FLAG_ACK, 0, std::string(8, '\0'));
    far.Headers(5, Http2End::Request(), true);
  }
  far.Until(loop, [this] { return far.goaways.size() == 2; });
  CHECK(far.goaways[0].first == INT32_MAX);
  CHECK(far.goaways[1].first == (answers_ping ? 3 : 1));
  CHECK(users.size() == (answers_ping ? 2 : 1));
  for (StreamUser& user : users) {
    REQUIRE(!user.loss);
    Answer(user, "ok");
  }
  CHECK(AwaitEnd() == NGHTTP2_NO_ERROR);
  CHECK(far.streams[answers_ping ? 3 : 1].body == "ok");
}

TEST_CASE_METHOD(Http2ServerRig, "a stream whose number was left out ends the connection") {
  for (const int id : {5, 3, 7}) far.Headers(id, Http2End::Request(), true);
  CHECK(AwaitEnd() == NGHTTP2_PROTOCOL_ERROR);
  REQUIRE(users.size() == 1);
  CHECK(users[0].loss == Loss::kCutShort);
}

TEST_CASE("a WebSocket key has the accept value of RFC 6455") {
  CHECK(WebSocketAccept("dGhlIHNhbXBsZSBub25jZQ==") == "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=");
  CHECK(NewWebSocketKey().size() == 24);
  CHECK(NewWebSocketKey() != NewWebSocketKey());
}

}  // namespace
}  // namespace kedahttp::codec
