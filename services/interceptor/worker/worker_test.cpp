#include <sys/ioctl.h>

#include <cstdlib>
#include <new>

#include "interceptor/codec/http2_test_rig.h"
#include "interceptor/worker/test_rig.h"

// Sanitizers bring an allocator of their own.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define KEDAHTTP_COUNTS_ALLOCATIONS
namespace {
size_t allocations = 0;
}  // namespace

void* operator new(size_t size) {
  ++allocations;
  if (void* block = std::malloc(size)) return block;
  throw std::bad_alloc();
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*size*/) noexcept { std::free(block); }
#endif

namespace kedahttp::proxy {
namespace {

using std::chrono::milliseconds;

TEST_CASE_METHOD(WorkerRig, "held requests are counted, and leave oldest first") {
  Publish(false);
  std::vector<io::FarEnd> clients;
  for (int i = 0; i < 5; ++i) {
    clients.push_back(Ask(fmt::format("GET /{} HTTP/1.1\r\nHost: h\r\n\r\n", i)));
    Await([&] { return Reading().waiting == i + 1; });
  }
  CHECK(announcements == 1);
  Publish(false);
  Publish();
  CHECK(Reading().waiting == 0);
  CHECK(Reading().concurrency == 5);
  std::vector<io::FarEnd> servers;
  for (int i = 0; i < 5; ++i) {
    servers.push_back(Accept());
    Expect(servers[i], fmt::format("GET /{} ", i));
  }
  for (int i = 0; i < 5; ++i) {
    servers[i].Send(loop, kOk);
    Expect(clients[i], "X-KEDA-HTTP-Cold-Start: true");
  }
  CHECK(Reading().request_count == 5);
}

TEST_CASE_METHOD(WorkerRig, "a head without its body is acknowledged at once, on both sides") {
  const auto unacknowledged = [](const io::FarEnd& end) {
    int bytes = -1;
    REQUIRE(ioctl(end.socket.get(), TIOCOUTQ, &bytes) == 0);
    return bytes;
  };
  Publish();
  auto [client, server] = Forward(kGet);
  // A new connection acknowledges everything at once.
  for (int i = 0; i < 20; ++i) {
    server.Send(loop, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n");
    Expect(client, "\r\n\r\n");
    CHECK(unacknowledged(server) == 0);
    server.Send(loop, "ok");
    Expect(client, "ok");
    client.Send(loop, "PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 4\r\n\r\n");
    Expect(server, "\r\n\r\n");
    CHECK(unacknowledged(client) == 0);
    client.Send(loop, "body");
    Expect(server, "body");
  }
}

TEST_CASE_METHOD(WorkerRig, "a client that hangs up while held gives up its seat") {
  policy.max_held_requests = 1;
  Publish(false);
  io::FarEnd client = Ask(GENERATE("GET / HTTP/1.1\r\nHost: h\r\n\r\n",
                                   "PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 9\r\n\r\nhalf"));
  Await([&] { return shared.held == 1; });
  io::FarEnd refused = Ask(kGet);
  Expect(refused, "waiting-room-full");
  client.socket.Reset();
  Await([&] { return Reading().concurrency == 0; });
  CHECK(shared.held == 0);
  CHECK(Tallied().series.back().status == kClientLeftStatus);
}

TEST_CASE_METHOD(WorkerRig, "a held request whose route is deleted gets 404") {
  Publish(false);
  io::FarEnd client = Ask(kGet);
  Await([&] { return shared.held == 1; });
  worker.state().routes.Apply({std::make_shared<routing::Table>(), {{0, nullptr}}});
  Expect(client, "HTTP/1.1 404");
}

TEST_CASE_METHOD(WorkerRig, "an overflow is tallied with its placeholder's status") {
  const api::StaticResponse page{.status_code = 200, .body = "soon"};
  route.spec.cold_start.overflow = api::ColdStart::Overflow::kPlaceholder;
  config.placeholder = Page{&page};
  config.max_held = 1;
  Publish(false);
  const io::FarEnd held = Ask(kGet);
  Await([&] { return shared.held == 1; });
  io::FarEnd client = Ask(kGet);
  Expect(client, "soon");
  CHECK(Tallied().series.at(0).status == 200);
  CHECK(Tallied().failures.at(0).first == codec::Failure::kWaitingRoomFull);
}

TEST_CASE_METHOD(WorkerRig, "a pause is news only if it was long, or the app sleeps") {
  const api::StaticResponse soon;
  config.placeholder = {&soon};
  config.idle_after = std::chrono::minutes(1);
  const bool awake = GENERATE(true, false);
  Publish(awake);
  load->counters[0].Start(loop.now() - std::chrono::seconds(2));
  load->counters[0].Finish(loop.now() - std::chrono::seconds(2));
  const io::FarEnd client = Ask(kGet);
  Await([&] { return Reading().request_count == 2; });
  CHECK(announcements == (awake ? 0 : 1));
}

TEST_CASE_METHOD(WorkerRig, "a gRPC error is tallied with the status that it stands for") {
  config.hold_timeout = milliseconds(1);
  Publish(false);
  io::FarEnd client = Ask("POST / HTTP/1.1\r\nHost: h\r\nContent-Type: application/grpc\r\n\r\n");
  CHECK(Expect(client, "grpc-status: 14").starts_with("HTTP/1.1 200"));
  CHECK(Tallied().series.at(0).status == 504);
}

TEST_CASE_METHOD(WorkerRig, "a bad or an ambiguous path ends the connection") {
  route.spec.rules[0].paths = {"/open"};
  Publish();
  io::FarEnd client = Ask(
      fmt::format("GET {} HTTP/1.1\r\nHost: h\r\n\r\n{}", GENERATE("/%zz", "/open/../x"), kGet));
  CHECK(client.ReadToEnd(loop).rfind("HTTP/1.1 ") == 0);
  CHECK(Expect(client, "Connection: close").starts_with("HTTP/1.1 400"));
}

TEST_CASE_METHOD(WorkerRig, "a server that refuses connections is dialled again") {
  // Bound all along, so that nobody else gets its port.
  server_listener.Reset(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0));
  server_address = *io::Address::Parse("127.0.0.1", 0);
  REQUIRE(bind(server_listener.get(), server_address.native(), sizeof(sockaddr_in)) == 0);
  server_address = io::LocalAddress(server_listener.get());
  const bool gives_up = GENERATE(false, true);
  if (gives_up) policy.redial_timeout = milliseconds(120);
  Publish();
  io::FarEnd client = Ask("POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 4\r\n\r\nbody");
  if (gives_up) {
    Expect(client, "connect-timeout");
    return;
  }
  Pass(2 * policy.redial_delay);
  REQUIRE(listen(server_listener.get(), 1) == 0);
  io::FarEnd server = Accept();
  Expect(server, "\r\n\r\nbody");
}

TEST_CASE_METHOD(WorkerRig, "a listed pod that is gone is not given up while the list is stale") {
  policy.redial_timeout = milliseconds(120);
  const std::string_view ending = GENERATE("a new pod", "a current list", "the hold timeout");
  if (ending == "the hold timeout") config.hold_timeout = milliseconds(400);
  server_listener.Reset();
  Publish();
  Routes& routes = worker.state().routes;
  routing::TableBuilder table;
  table.Put(config.route);
  routes.Apply({.table = table.Snapshot(), .endpoints_current_since = io::kNever});
  io::FarEnd client = Ask(kGet);
  if (ending != "the hold timeout") {
    Pass(3 * policy.redial_timeout);
    CHECK(client.Read().empty());
  }
  if (ending == "a new pod") {
    server_listener = ListenOn(server_address);
    io::FarEnd server = Accept();
    Expect(server, "GET / ");
    return;
  }
  if (ending == "a current list") Publish();
  Expect(client, "connect-timeout");
}

TEST_CASE_METHOD(WorkerRig, "an idempotent request is repeated once, and a POST never") {
  Publish();
  const std::string method = GENERATE("PUT", "POST");
  auto [client, server] = Forward(method + " / HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\n\r\nhi");
  server.socket.Reset();
  if (method == "PUT") {
    io::FarEnd second = Accept();
    CHECK(Expect(second, "\r\n\r\nhi").starts_with("PUT / "));
  }
  Expect(client, "upstream-lost");
  CHECK(!UniqueFd(accept(server_listener.get(), nullptr, nullptr)).valid());
  CHECK(Reading().request_count == 1);
}

TEST_CASE_METHOD(WorkerRig, "a GET outlasts an idle close, a killed pod and then a wake") {
  Publish();
  auto [client, idle] = Forward(kGet);
  idle.Send(loop, kOk);
  Expect(client, "ok");
  client.Send(loop, kGet);
  Expect(idle, "GET / ");
  idle.CloseWithReset();

  io::FarEnd killed = Accept();
  Expect(killed, "GET / ");
  Publish(false);
  killed.CloseWithReset();
  Await([&] { return Reading().waiting == 1 || Reading().concurrency == 0; });
  REQUIRE(client.Read().empty());

  pod = "successor";
  Publish();
  io::FarEnd successor = Accept();
  Expect(successor, "GET / ");
  successor.Send(loop, kOk);
  CHECK(Expect(client, "ok").starts_with("HTTP/1.1 200"));
}

TEST_CASE_METHOD(WorkerRig, "only a request that can be repeated gets a connection long idle") {
  Publish();
  auto [client, idle] = Forward(kGet);
  idle.Send(loop, kOk);
  Expect(client, "ok");
  Pass(ReuseRule::kLongestIdle);
  std::vector<io::FarEnd> ends;
  for (const char* framing : {"Content-Length: 65537", "Transfer-Encoding: chunked"}) {
    auto [sender, fresh] = Forward(fmt::format("PUT / HTTP/1.1\r\nHost: h\r\n{}\r\n\r\n", framing));
    ends.push_back(std::move(sender));
    ends.push_back(std::move(fresh));
  }
  client.Send(loop, "PUT /small HTTP/1.1\r\nHost: h\r\nContent-Length: 65536\r\n\r\n");
  CHECK(Expect(idle, "\r\n\r\n").starts_with("PUT /small "));
}

TEST_CASE_METHOD(WorkerRig, "the one repeat is not spent on a server that is still dying") {
  policy.redial_delay = std::chrono::seconds(1);
  Publish();
  auto [client, server] = Forward(kGet);
  server.socket.Reset();
  Pass(milliseconds(10));
  server_listener.Reset();
  server_listener = ListenOn(server_address);
  io::FarEnd restarted = Accept();
  Expect(restarted, "GET / ");
}

TEST_CASE_METHOD(WorkerRig, "a late repeat has the whole time to connect") {
  policy.redial_timeout = milliseconds(50);
  Publish();
  auto [client, server] = Forward(kGet);
  Pass(policy.redial_timeout);
  policy.redial_timeout = std::chrono::minutes(1);
  server_listener.Reset();
  server.socket.Reset();
  Pass(2 * policy.redial_delay);
  CHECK(client.Read().empty());
}

TEST_CASE("a full pool gives up its oldest connection, whichever pod has it") {
  WorkerRig rig({.max_idle_connections = 1});
  const auto serve_once = [&rig] {
    rig.Publish();
    auto [client, server] = rig.Forward(WorkerRig::kGet);
    server.Send(rig.loop, WorkerRig::kOk);
    rig.Expect(client, "ok");
    return std::move(server);
  };
  io::FarEnd quiet = serve_once();
  const PoolPtr stays =
      rig.worker.state().pools.Find(rig.config.primary, rig.config.primary.targets[0], {});
  rig.pod = "another";
  io::FarEnd busy = serve_once();
  const io::FarEnd client = rig.Ask(WorkerRig::kGet);
  rig.Expect(busy, "GET / ");
  CHECK(quiet.ReadToEnd(rig.loop).empty());
}

TEST_CASE_METHOD(WorkerRig, "a drain lets requests finish, and then refuses the held ones") {
  Publish();
  auto [running, server] = Forward(kGet);
  Publish(false);
  io::FarEnd held = Ask(kGet);
  Await([&] { return shared.held == 1; });
  worker.Drain();
  server.Send(loop, kOk);
  CHECK(running.ReadToEnd(loop).ends_with("ok"));
  CHECK(Reading().waiting == 1);
  worker.RefusePending();
  CHECK(Expect(held, "Retry-After: 1").starts_with("HTTP/1.1 503"));
  running.socket.Reset();
  held.socket.Reset();
  Await([&] { return worker.connections() == 0; });
}

#ifdef KEDAHTTP_COUNTS_ALLOCATIONS
TEST_CASE_METHOD(WorkerRig, "a warm request allocates nothing") {
  Publish();
  const std::string_view request = GENERATE(
      "GET /a?b HTTP/1.1\r\nHost: h\r\nX-Forwarded-For: 2001:db8::1234:5678\r\n\r\n",
      "PUT / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n");
  const size_t at_start = allocations;
  auto [client, server] = Forward(request);
  REQUIRE(allocations > at_start);
  const auto relay = [this](const io::FarEnd& from, std::string_view bytes, io::FarEnd& to) {
    size_t made = 0;
    REQUIRE(from.Offer(bytes) == bytes.size());
    for (int turn = 0; to.Read().empty(); ++turn) {
      REQUIRE(turn < 2000);
      const size_t before = allocations;
      loop.Turn(milliseconds(10));
      made += allocations - before;
    }
    to.received.clear();
    return made;
  };
  for (int round = 0; round < 20; ++round) {
    const size_t answering = relay(server, kOk, client);
    const size_t asking = relay(client, request, server);
    if (round >= 2) REQUIRE(answering + asking == 0);
  }
}

TEST_CASE_METHOD(WorkerRig, "a warm HTTP/2 request allocates nothing") {
  // nghttp2 remembers as many closed streams as may be open.
  constexpr int kWarmUp = 400;
  // Our own Date would be a new entry in the HPACK table whenever a second ends.
  constexpr std::string_view kDated =
      "HTTP/1.1 200 OK\r\nDate: Thu, 01 Jan 1970 00:00:00 GMT\r\nContent-Length: 2\r\n\r\nok";
  Publish();
  codec::Http2End client;
  client.Begin(io::Connect(proxy_address), true);
  io::FarEnd server;
  size_t made = 0;
  const auto turn_until = [&](const std::function<bool()>& done) {
    for (int turn = 0; client.Pump(), !done(); ++turn) {
      REQUIRE(turn < 2000);
      const size_t before = allocations;
      loop.Turn(milliseconds(10));
      made += allocations - before;
    }
  };
  for (int round = 0; round < kWarmUp + 50; ++round) {
    if (round == kWarmUp) REQUIRE(std::exchange(made, 0) > 0);
    const int id = 2 * round + 1;
    client.Headers(id, codec::Http2End::Request("GET"), true);
    client.Pump();
    if (round == 0) server = Accept();
    turn_until([&] { return server.Read().ends_with("\r\n\r\n"); });
    server.received.clear();
    REQUIRE(server.Offer(kDated) == kDated.size());
    turn_until([&] { return client.streams[id].over(); });
  }
  CHECK(made == 0);
}
#endif

TEST_CASE("requests keep their turns at a pod while the owner of their limit cannot be reached") {
  struct NoHandshake final : io::TlsSource {
    using Session = std::unique_ptr<io::TlsSession>;
    [[nodiscard]] Session Accept() const override { return nullptr; }
    [[nodiscard]] Session Connect(const std::string& /*server_name*/,
                                  io::Protocols /*protocols*/) const override {
      return nullptr;
    }
  };
  WorkerRig rig;
  io::Address closed;
  WorkerRig::ListenOn(closed).Reset();
  rig.worker.UsePeers(std::make_shared<PeerInterceptors>(
      PeerInterceptors{{{.id = 1, .address = closed}}, std::make_shared<NoHandshake>()}));
  rig.config.pod_limit = 1;
  rig.Publish();
  rig.shared.pod_limiter.Apply({.changes = {{0, rig.worker.state().routes.At(0).config}}});

  // Only the first tries the owner. The others find it avoided.
  auto [first, server] = rig.Forward(WorkerRig::kGet);
  io::FarEnd second = rig.Ask("GET /second HTTP/1.1\r\nHost: h\r\n\r\n");
  rig.Await([&] { return rig.load->held == 1; });
  io::FarEnd third = rig.Ask("GET /third HTTP/1.1\r\nHost: h\r\n\r\n");
  rig.Await([&] { return rig.load->held == 2; });

  for (const std::string_view next : {"GET /second ", "GET /third "}) {
    server.Send(rig.loop, WorkerRig::kOk);
    rig.Expect(server, next);
  }
  server.Send(rig.loop, WorkerRig::kOk);
  for (io::FarEnd* client : {&first, &second, &third}) rig.Expect(*client, "200 OK");
}

}  // namespace
}  // namespace kedahttp::proxy
