#include "interceptor/tcp/tcp_connection.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "interceptor/worker/test_rig.h"

namespace kedahttp::proxy {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

TEST_CASE_METHOD(PortRig, "a silent TCP client wakes a server that speaks first") {
  io::FarEnd client = Hold("");
  CHECK(Reading().waiting == 1);
  CHECK(announcements == 1);
  CHECK(load->callers.Read().woken_by->method == "TCP");

  Wake();
  io::FarEnd server = Accept();
  server.Send(loop, "220 hello");
  CHECK(Expect(client, "hello") == "220 hello");
  client.Send(loop, "QUIT");
  CHECK(Expect(server, "QUIT") == "QUIT");
  CHECK(Reading().concurrency == 1);
  CHECK(Reading().waiting == 0);
  CHECK(worker.state().routes.CopyTallies().back().second.tcp == Tally::Tcp{1, 4, 9});
}

TEST_CASE_METHOD(PortRig, "the first bytes end the handshake, until a pod has spoken first") {
  const auto packets_until_first_bytes = [this] {
    const io::FarEnd client = Ask("hi");
    io::FarEnd server = Accept();
    Expect(server, "hi");
    std::array<uint32_t, 36> info{};  // Up to tcpi_segs_in, which glibc's tcp_info lacks.
    socklen_t size = sizeof info;
    REQUIRE(getsockopt(server.socket.get(), IPPROTO_TCP, TCP_INFO, info.data(), &size) == 0);
    return info.back();
  };
  Wake();
  const uint32_t usual = packets_until_first_bytes();
  Await([&] { return packets_until_first_bytes() == usual - 1; });

  io::FarEnd silent = Ask("");
  const io::FarEnd server = Accept();
  server.Send(loop, "220 hello");
  Expect(silent, "hello");
  CHECK(packets_until_first_bytes() >= usual);
}

TEST_CASE_METHOD(PortRig, "a TCP half-close is passed on, and the other way stays open") {
  Wake();
  io::FarEnd client = Ask("");
  io::FarEnd server = Accept();
  const bool client_first = GENERATE(true, false);
  io::FarEnd& first = client_first ? client : server;
  io::FarEnd& second = client_first ? server : client;

  first.Send(loop, "all");
  first.HalfClose();
  CHECK(second.ReadToEnd(loop) == "all");
  second.Send(loop, "more");
  second.HalfClose();
  CHECK(first.ReadToEnd(loop) == "more");
  CHECK_FALSE((first.reset || second.reset));
  AwaitAllClosed();
}

TEST_CASE_METHOD(PortRig, "a held TCP client that half-closes after data is still served") {
  io::FarEnd client = Hold("question");
  client.HalfClose();
  Pass(30ms);
  CHECK(Reading().waiting == 1);

  Wake();
  io::FarEnd server = Accept();
  CHECK(server.ReadToEnd(loop) == "question");
  server.Send(loop, "answer");
  server.socket.Reset();
  CHECK(client.ReadToEnd(loop) == "answer");
  CHECK_FALSE(client.reset);
}

TEST_CASE_METHOD(PortRig, "a held TCP client that hangs up stops counting") {
  SECTION("with nothing sent") { Hold("").socket.Reset(); }
  SECTION("by a reset after data") { Hold("data").CloseWithReset(); }
  AwaitAllClosed();
  CHECK(Reading().concurrency == 0);
}

TEST_CASE_METHOD(PortRig, "a TCP reset is passed on, after the bytes before it") {
  Wake();
  io::FarEnd client = Ask("hi");
  io::FarEnd server = Accept();
  Expect(server, "hi");
  const bool by_client = GENERATE(true, false);
  io::FarEnd& first = by_client ? client : server;
  io::FarEnd& second = by_client ? server : client;

  REQUIRE(first.Offer("FATAL") == 5);
  first.CloseWithReset();
  ExpectReset(second);
  CHECK(second.received == "FATAL");
  AwaitAllClosed();
}

TEST_CASE_METHOD(PortRig, "a TCP reader that stalls holds its sender back, and loses nothing") {
  Wake();
  io::FarEnd client = Ask("");
  io::FarEnd server = Accept();
  const bool uploads = GENERATE(true, false);
  io::FarEnd& sender = uploads ? client : server;
  io::FarEnd& reader = uploads ? server : client;

  const std::string block = io::Numbered(size_t{1} << 20);
  size_t sent = 0;
  Await([&] {
    sent += sender.Offer(std::string_view(block).substr(sent % block.size()));
    return load->transfers == 1;
  });
  sender.HalfClose();
  std::string_view received = reader.ReadToEnd(loop);
  CHECK_FALSE(reader.reset);
  REQUIRE(received.size() == sent);
  for (; received.size() > block.size(); received.remove_prefix(block.size())) {
    REQUIRE(bool{received.starts_with(block)});
  }
  CHECK(bool{block.starts_with(received)});
  CHECK(load->transfers == 0);
}

TEST_CASE_METHOD(PortRig, "a TCP connection tries another pod when one refuses") {
  io::Address refusing;
  ListenOn(refusing);
  PublishPort({refusing});
  io::FarEnd client = Ask("early");
  Pass(30ms);
  PublishPort({refusing, server_address});
  io::FarEnd server = Accept();
  CHECK(Expect(server, "early") == "early");
}

TEST_CASE_METHOD(PortRig, "a TCP connection beyond a limit is reset") {
  const io::FarEnd first = Hold("");
  codec::Failure expected = codec::Failure::kWaitingRoomFull;
  SECTION("of the route") { config.max_held = 1; }
  SECTION("of the waiting room") { policy.max_held_requests = 1; }
  SECTION("of connections") {
    policy.max_connections = 1;
    expected = codec::Failure::kTooManyConnections;
  }
  SECTION("of time") {
    config.hold_timeout = 20ms;
    expected = codec::Failure::kReadinessTimeout;
  }
  SECTION("of opening hours") {
    config.closed_until = WallClock::now() + 1h;
    expected = codec::Failure::kClosed;
  }
  PublishPort({});
  io::FarEnd second = Ask("");
  ExpectReset(second);
  CHECK(worker.state().routes.CopyTallies().back().second.failures.at(0).first == expected);
}

TEST_CASE_METHOD(PortRig, "a silent TCP connection stops counting until it speaks") {
  route.spec.ignore_silent_streams_after = 20ms;
  Wake();
  io::FarEnd client = Ask("");
  io::FarEnd server = Accept();
  Await([this] { return Reading().concurrency == 0; });
  const int64_t before = Reading().request_count;
  server.Send(loop, "news");
  Expect(client, "news");
  CHECK(Reading().request_count == before + 1);
}

TEST_CASE_METHOD(PortRig, "a call to an inner Service counts only if it finds it asleep") {
  config.port->inner = true;
  PublishPort({});
  const io::FarEnd waker = Hold("");
  config.has_unready_pod = true;
  PublishPort({});
  const io::FarEnd during_start = Hold("");
  Wake();
  const io::FarEnd awake = Ask("");
  const std::array<io::FarEnd, 3> servers = {Accept(), Accept(), Accept()};
  CHECK(Reading().concurrency == 1);
}

TEST_CASE("a call whose caller turns out to be an own pod stops counting, and awaits no part") {
  PortRig rig(/*plain_tcp=*/GENERATE(true, false));
  const bool was_held = GENERATE(true, false);
  rig.config.primary.awaits_dependency = was_held;
  rig.Wake();
  const io::FarEnd client = rig.Ask(WorkerRig::kGet);
  rig.Await([&] { return rig.Reading().concurrency == 1; });
  CHECK(rig.Reading().waiting == (was_held ? 1 : 0));

  rig.SetOwnPods({"127.0.0.1"});
  io::FarEnd server = rig.Accept();
  rig.Expect(server, "GET /");
  CHECK(rig.Reading().concurrency == 0);
  CHECK(rig.Reading().waiting == 0);
}

TEST_CASE_METHOD(PortRig, "a released port refuses, and its open connections go on") {
  Wake();
  io::FarEnd client = Ask("");
  io::FarEnd server = Accept();
  worker.StopListening(proxy_address.port());
  io::FarEnd late{io::Connect(proxy_address)};
  ExpectReset(late);
  client.Send(loop, "still");
  Expect(server, "still");
}

TEST_CASE("a request on a reserved port reaches the app as it came") {
  PortRig rig(/*plain_tcp=*/false);
  rig.Wake();
  const std::string target = GENERATE("/.kedahttp/ready", "/a/..%2F;b//%zz");
  io::FarEnd client = rig.Ask("GET " + target + " HTTP/1.1\r\nHost: any\r\n" +
                              "X-Forwarded-For: 192.0.2.1\r\nForwarded: for=x\r\n\r\n");
  io::FarEnd server = rig.Accept();
  CHECK(rig.Expect(server, "\r\n\r\n") ==
        "GET " + target + " HTTP/1.1\r\nHost: any\r\n" +
            "X-Forwarded-For: 192.0.2.1\r\nForwarded: for=x\r\n\r\n");
}

TEST_CASE("in closed hours a request is told until when, and wakes nothing") {
  PortRig rig(/*plain_tcp=*/false);
  rig.config.closed_until = *ParseTime("2200-01-01T08:00:00Z");
  rig.PublishPort({});
  io::FarEnd client = rig.Ask(WorkerRig::kGet);
  const std::string answer = rig.Expect(client, "Asleep until 2200-01-01T08:00:00Z");
  CHECK(answer.starts_with("HTTP/1.1 503"));
  CHECK(answer.find("Retry-After: 1\r") == std::string::npos);
  CHECK(rig.Reading().request_count == 0);
}

}  // namespace kedahttp::proxy
