#include "interceptor/codec/http2_client.h"

#include "interceptor/codec/http2_test_rig.h"
#include "interceptor/codec/test_rig.h"

namespace kedahttp::codec {
namespace {

struct Http2ClientRig : ClientConnection::Host, io::Channel::Owner {
  Http2ClientRig() { context.limits.max_head_bytes = 1000; }
  ~Http2ClientRig() override {
    if (connection != nullptr) connection->Abort();
    first.Close();
    second.Close();
  }

  void OnIdle(ClientConnection& /*idle*/) override {}
  void OnClosed(ClientConnection& /*closed*/) override { connection = nullptr; }
  size_t OnInput(std::string_view /*bytes*/) override { return 0; }
  void OnInputEnd(int /*error*/) override {}

  /// With a request each on the streams 1 and 3, which have not left yet.
  void Start() {
    io::SocketPair pair = io::SocketPair::Local();
    far.Begin(std::move(pair.far), false);
    auto channel = std::make_unique<io::Channel>(loop, std::move(pair.near),
                                                 io::Channel::Start::kAccepted, nullptr, *this);
    connection = new Http2Client(context, *this, std::move(channel), stream_limit);
    Head request;
    request.method = "GET";
    request.target = "/";
    request.authority = "h";
    for (StreamUser* user : {&first, &second}) {
      user->Use(*connection->TryOpen());
      user->stream->SendHead(request);
    }
  }

  void Ask() {
    Start();
    far.Await(loop, 3);
  }

  io::EventLoop loop;
  Context context{loop};
  Http2End far;
  uint32_t stream_limit = Http2Client::kUsualStreams;
  ClientConnection* connection = nullptr;
  StreamUser first, second;
};

TEST_CASE_METHOD(Http2ClientRig, "a lost stream says whether the server can have acted on it") {
  const Http2End::Pairs many(20, {"x-a", std::string(100, 'a')});
  Ask();
  Loss expected = Loss::kMalformed;
  SECTION("refused") {
    far.Reset(3, NGHTTP2_REFUSED_STREAM);
    expected = Loss::kUnprocessed;
  }
  SECTION("above a GOAWAY's last stream") {
    far.GoAway(1);
    expected = Loss::kUnprocessed;
  }
  SECTION("reset") {
    far.Reset(3, NGHTTP2_INTERNAL_ERROR);
    expected = Loss::kUnanswered;
  }
  SECTION("refused after a head") {
    far.Respond(3, false);
    far.Reset(3, NGHTTP2_REFUSED_STREAM);
    expected = Loss::kCutShort;
  }
  SECTION("a body below its length") {
    far.Headers(3, {{":status", "200"}, {"content-length", "5"}}, false);
    far.Data(3, "four", true);
  }
  SECTION("a head above the limit") {
    Http2End::Pairs head = many;
    head.insert(head.begin(), {":status", "200"});
    far.Headers(3, head, true);
  }
  SECTION("trailers above the limit") {
    far.Respond(3, false);
    far.Headers(3, many, true);
  }
  SECTION("1xx without end") {
    for (int i = 0; i < 20; ++i) far.Headers(3, {{":status", "103"}, many[0]}, false);
  }
  far.Respond(1, true);
  far.Until(loop, [this] { return second.loss && !first.log.empty(); });
  CHECK(second.loss == expected);
  CHECK(second.log.find("[end") == std::string::npos);
  CHECK(first.log == "[200]");
  CHECK(!first.loss);
}

TEST_CASE_METHOD(Http2ClientRig, "requests that never left a lost connection were not processed") {
  const bool left = GENERATE(false, true);
  left ? Ask() : Start();
  far.socket.Reset();
  REQUIRE(TurnUntil(loop, [this] { return connection == nullptr; }));
  CHECK(first.loss == (left ? Loss::kUnanswered : Loss::kUnprocessed));
  CHECK(second.loss == first.loss);
}

TEST_CASE_METHOD(Http2ClientRig, "a request above the server's limit does not wait for another") {
  Start();
  far.Setting(NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, 1);
  far.Until(loop, [this] { return second.loss && far.streams[1].ended; });
  CHECK(second.loss == Loss::kUnprocessed);
  CHECK(stream_limit == 1);
  CHECK(connection->TryOpen() == nullptr);
  far.Respond(1, true);
  far.Sync(loop);
  far.Sync(loop);
  CHECK(!far.streams.contains(3));
  Stream* next = connection->TryOpen();
  REQUIRE(next != nullptr);
  next->Close();
}

TEST_CASE_METHOD(Http2ClientRig, "a paused response that is whole outlives its connection") {
  Ask();
  second.pauses = true;
  far.Respond(3, false);
  far.Data(3, "one ", false);
  far.Data(3, "two", false);
  far.Headers(3, {{"x-sum", "2"}}, true);
  far.Sync(loop);
  far.socket.Reset();
  REQUIRE(TurnUntil(loop, [this] { return connection == nullptr; }));
  CHECK(first.loss == Loss::kUnanswered);
  CHECK(second.log == "[200]one ");

  second.stream->SetPaused(false);
  io::Settle(loop);
  CHECK(second.log == "[200]one two[endx-sum=2;]");
  CHECK(!second.loss);
}

TEST_CASE_METHOD(Http2ClientRig, "a connection that is idle or drained ends after its streams") {
  const bool drained = GENERATE(false, true);
  if (!drained) context.limits.idle_upstream_timeout = std::chrono::milliseconds(1);
  Ask();
  if (drained) {
    connection->Drain();
    CHECK(connection->TryOpen() == nullptr);
  }
  first.Close();
  second.on_end = [this] { second.Close(); };
  far.Until(loop, [this] { return far.streams[1].reset == NGHTTP2_CANCEL; });
  far.Respond(3, true);
  far.Until(loop, [this] { return far.ended; });
  CHECK(second.log == "[200]");
  CHECK(far.goaways == decltype(far.goaways){{0, NGHTTP2_NO_ERROR}});
  CHECK(connection == nullptr);
}

TEST_CASE_METHOD(Http2ClientRig, "a head that is cancelled halfway leaves no timeout behind") {
  Ask();
  far.Sync(loop);
  context.limits.head_timeout = std::chrono::milliseconds(20);
  far.Respond(1, true);
  far.unsent.erase(0, far.Offer(far.unsent.substr(0, 10)));
  loop.Turn(Duration::zero());
  first.Close();
  const MonoTime later = loop.now() + 3 * context.limits.head_timeout;
  far.Until(loop, [&] { return loop.now() > later; });
  CHECK(far.goaways.empty());
  CHECK(!second.loss);
}

}  // namespace
}  // namespace kedahttp::codec
