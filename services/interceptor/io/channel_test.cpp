#include "interceptor/io/channel.h"

#include <netinet/tcp.h>

#include <array>
#include <cstdint>
#include <optional>

#include <openssl/ssl.h>

#include "interceptor/io/test_rig.h"
#include "kedahttp/testing/certificate.h"

namespace kedahttp::io {
namespace {

struct ChannelUser : Channel::Owner {
  void OnOpen() override { ++opens; }
  size_t OnInput(std::string_view bytes) override {
    // With no line end npos + 1 is zero.
    if (whole_lines) bytes = bytes.substr(0, bytes.rfind('\n') + 1);
    input += bytes;
    return bytes.size();
  }
  void OnInputEnd(int error) override {
    CHECK(!end);
    end = error;
  }
  void OnHangUp(bool broken) override { hang_up = broken; }
  void OnFlush() override { ++flushes; }
  void OnDrained() override { ++drains; }

  bool whole_lines = false;
  std::string input;
  std::optional<int> end;
  std::optional<bool> hang_up;
  int opens = 0, flushes = 0, drains = 0;
};

struct PlainRig {
  explicit PlainRig(SocketPair pair = SocketPair::Local())
      : far{std::move(pair.far)},
        channel(loop, std::move(pair.near), Channel::Start::kAccepted, nullptr, user) {}

  EventLoop loop;
  ChannelUser user;
  FarEnd far;
  Channel channel;
};

std::unique_ptr<TlsSession> MakeSession(Channel::Start start, int version, bool verifies = false) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_method()),
                                                                  SSL_CTX_free);
  SSL_CTX_set_max_proto_version(context.get(), version);
  SSL* ssl = SSL_new(context.get());
  if (start == Channel::Start::kConnecting) {
    if (verifies) SSL_set_verify(ssl, SSL_VERIFY_PEER, nullptr);
    SSL_set_connect_state(ssl);
    return std::make_unique<TlsSession>(ssl);
  }
  const testing::KeyPair pair = testing::SelfSigned("DNS:localhost");
  const std::string pem = pair.certificate + pair.key;
  BIO* bio = BIO_new_mem_buf(pem.c_str(), -1);
  X509* certificate = PEM_read_bio_X509(bio, nullptr, nullptr, nullptr);
  EVP_PKEY* key = PEM_read_bio_PrivateKey(bio, nullptr, nullptr, nullptr);
  CHECK(SSL_use_cert_and_key(ssl, certificate, key, nullptr, 1) == 1);
  EVP_PKEY_free(key);
  X509_free(certificate);
  BIO_free(bio);
  SSL_set_accept_state(ssl);
  return std::make_unique<TlsSession>(ssl);
}

struct TlsRig {
  explicit TlsRig(int version, bool verifies = false, SocketPair pair = SocketPair::Local())
      : server(loop, std::move(pair.near), Channel::Start::kAccepted,
               MakeSession(Channel::Start::kAccepted, version), at_server),
        client(loop, std::move(pair.far), Channel::Start::kConnecting,
               MakeSession(Channel::Start::kConnecting, version, verifies), at_client) {}

  EventLoop loop;
  ChannelUser at_server, at_client;
  Channel server, client;
};

}  // namespace

TEST_CASE_METHOD(PlainRig, "writes leave together at the end of the turn") {
  channel.Write("a", "b");
  channel.WriteBulk("c");
  CHECK(far.Read().empty());
  loop.Turn(Duration::zero());
  CHECK(far.Read() == "abc");
  CHECK(channel.sent() == 3);
}

TEST_CASE("the last bytes and the end of the output leave in one packet") {
  PlainRig rig(SocketPair::Tcp());
  const auto packets_sent = [&rig] {
    std::array<uint32_t, 35> info{};  // Up to tcpi_segs_out, which glibc's tcp_info lacks.
    socklen_t size = sizeof info;
    REQUIRE(getsockopt(rig.channel.socket().get(), IPPROTO_TCP, TCP_INFO, info.data(), &size) == 0);
    return info.back();
  };
  const auto before = packets_sent();
  rig.channel.Write("last");
  rig.channel.EndOutput();
  rig.loop.Turn(Duration::zero());
  CHECK(packets_sent() == before + 1);
  CHECK(rig.far.ReadToEnd(rig.loop) == "last");
}

TEST_CASE_METHOD(PlainRig, "bytes not taken come again with more, or to the next owner") {
  user.whole_lines = true;
  far.Send(loop, "one\ntw");
  CHECK(user.input == "one\n");
  far.Send(loop, "o\nthr");
  CHECK(user.input == "one\ntwo\n");
  ChannelUser next;
  channel.HandTo(next);
  CHECK(next.input.empty());
  Settle(loop);
  CHECK(next.input == "thr");
}

TEST_CASE_METHOD(PlainRig, "one edge brings all the bytes, and then the end") {
  const size_t size = GENERATE(size_t{1}, size_t{1024}, size_t{4096}, size_t{50000});
  const bool ends = GENERATE(false, true);
  channel.set_read_size(1024);
  const std::string sent = Numbered(size);
  REQUIRE(far.Offer(sent) == size);
  if (ends) far.HalfClose();
  REQUIRE(TurnUntil(loop, [&] { return user.input == sent && user.end.has_value() == ends; }));
  CHECK(user.end.value_or(0) == 0);
}

TEST_CASE_METHOD(PlainRig, "a paused channel reads nothing, sees a hang-up, and rests") {
  channel.SetPaused(true);
  far.Send(loop, "held");
  CHECK(!user.hang_up);
  far.HalfClose();
  Settle(loop);
  CHECK(user.hang_up == false);
  const int flushes = user.flushes;
  Settle(loop);
  CHECK(user.flushes == flushes);

  channel.SetPaused(false);
  CHECK(user.input.empty());
  Settle(loop);
  CHECK(user.input == "held");
  CHECK(user.end == 0);
}

TEST_CASE_METHOD(PlainRig, "congestion lasts until the peer reads, and the end comes last") {
  const std::string sent = Numbered(1 << 20);
  channel.Write("<");
  channel.WriteBulk(sent);
  channel.Write(">");
  CHECK(channel.congested());
  channel.EndOutput();
  Settle(loop);
  CHECK(user.drains == 0);
  CHECK((far.ReadToEnd(loop) == "<" + sent + ">"));
  CHECK(user.drains == 1);
  CHECK(!channel.congested());

  far.Send(loop, "the other way");
  CHECK(user.input == "the other way");
  channel.EndOutput();
  Settle(loop);
  CHECK(user.drains == 2);
}

TEST_CASE_METHOD(PlainRig, "an answer is still read after a write has failed") {
  far.Offer("413");
  far.socket.Reset();
  channel.WriteBulk(Numbered(1 << 20));
  CHECK(channel.unsent() == 0);
  Settle(loop);
  CHECK(user.input == "413");
  CHECK(user.end == ECONNRESET);
}

TEST_CASE("a reset after a half-close is reported") {
  PlainRig rig(SocketPair::Tcp());
  rig.far.HalfClose();
  REQUIRE(TurnUntil(rig.loop, [&] { return rig.user.end == 0; }));
  rig.far.CloseWithReset();
  CHECK(TurnUntil(rig.loop, [&] { return rig.user.hang_up == true; }));
}

TEST_CASE("a close looks clean only if nothing was dropped") {
  const auto [size, aborts, reset] = GENERATE(
      table<size_t, bool, bool>({{10, false, false}, {10, true, true}, {4 << 20, false, true}}));
  PlainRig rig(SocketPair::Tcp());
  rig.channel.Write(std::string(size, 'x'));
  aborts ? rig.channel.Abort() : rig.channel.Close();
  CHECK((rig.far.ReadToEnd(rig.loop).size() == size) == !reset);
  CHECK(rig.far.reset == reset);
  CHECK(rig.user.flushes == 0);
  CHECK(!rig.user.end);
}

TEST_CASE("an outgoing connection opens, or ends with the cause") {
  const bool listens = GENERATE(true, false);
  // Bound all along, so that no other program can have the port.
  const UniqueFd bound(socket(AF_INET, SOCK_STREAM, 0));
  REQUIRE(bind(bound.get(), Address::Parse("127.0.0.1", 0)->native(), Address::kNativeSize) == 0);
  if (listens) REQUIRE(listen(bound.get(), 1) == 0);
  EventLoop loop;
  ChannelUser user;
  Channel channel(loop, Connect(LocalAddress(bound.get())), Channel::Start::kConnecting, nullptr,
                  user);
  REQUIRE(TurnUntil(loop, [&] { return user.opens != 0 || user.end; }));
  CHECK(user.opens == (listens ? 1 : 0));
  CHECK(user.end.value_or(0) == (listens ? 0 : ECONNREFUSED));
}

TEST_CASE("TLS carries early writes, bulk under a pause, and each half-close") {
  TlsRig rig(GENERATE(TLS1_2_VERSION, TLS1_3_VERSION));
  rig.server.set_read_size(GENERATE(size_t{7}, Channel::kLargeRead));
  rig.client.set_read_size(Channel::kLargeRead);
  rig.client.Write("before the handshake");
  rig.client.EndOutput();
  REQUIRE(TurnUntil(rig.loop, [&] { return rig.at_server.end.has_value(); }));
  CHECK(rig.at_server.input == "before the handshake");
  CHECK(rig.at_server.end == 0);

  const std::string sent = Numbered(1 << 20);
  rig.client.SetPaused(true);
  rig.server.Write("<");
  rig.server.WriteBulk(sent);
  rig.server.EndOutput();
  Settle(rig.loop);
  CHECK(rig.server.congested());
  CHECK(rig.at_client.input.empty());
  rig.client.SetPaused(false);
  REQUIRE(TurnUntil(rig.loop, [&] { return rig.at_client.end.has_value(); }));
  CHECK((rig.at_client.input == "<" + sent));
  CHECK(rig.at_client.end == 0);
  CHECK(rig.at_client.opens == 1);
  CHECK(rig.at_server.opens == 1);
}

TEST_CASE("a certificate that is not trusted fails its own connection only") {
  TlsRig good(TLS1_3_VERSION);
  REQUIRE(TurnUntil(good.loop, [&] { return good.at_server.opens == 1; }));
  TlsRig bad(TLS1_3_VERSION, true);
  bad.client.Write("secret");
  REQUIRE(TurnUntil(bad.loop, [&] { return bad.at_client.end && bad.at_server.end; }));
  CHECK(bad.at_client.end == EPROTO);
  CHECK(bad.client.tls()->error() == "self-signed certificate");
  CHECK(bad.at_client.opens == 0);
  CHECK(bad.at_server.input.empty());

  good.client.Write("last words");
  good.client.Close();
  REQUIRE(TurnUntil(good.loop, [&] { return good.at_server.end.has_value(); }));
  CHECK(good.at_server.input == "last words");
  CHECK(good.at_server.end == 0);
}

TEST_CASE("plain text on a TLS connection ends it") {
  SocketPair pair = SocketPair::Local();
  EventLoop loop;
  ChannelUser user;
  Channel channel(loop, std::move(pair.near), Channel::Start::kAccepted,
                  MakeSession(Channel::Start::kAccepted, TLS1_3_VERSION), user);
  const FarEnd far{std::move(pair.far)};
  far.Send(loop, "GET / HTTP/1.1\r\n\r\n");
  CHECK(user.end == EPROTO);
  CHECK(user.input.empty());
}

}  // namespace kedahttp::io
