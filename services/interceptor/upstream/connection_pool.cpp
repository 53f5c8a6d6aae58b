#include "interceptor/upstream/connection_pool.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "interceptor/codec/http1_client.h"
#include "interceptor/codec/http2_client.h"
#include "interceptor/io/socket.h"

namespace kedahttp::proxy {
namespace {

codec::ClientConnection& AsClient(codec::Connection& connection) {
  return static_cast<codec::ClientConnection&>(connection);
}

size_t ShareOf(int64_t total, size_t workers) { return (total + workers - 1) / workers; }

}  // namespace

ConnectionPool::ConnectionPool(ConnectionPools& pools, std::string key, Destination destination,
                               uint64_t pod_id, ReuseBan ban)
    : pools_(pools),
      key_(std::move(key)),
      destination_(std::move(destination)),
      pod_id_(pod_id),
      liveness_timer_(pools.context_.loop, [this] { CloseUnreachable(); }),
      reuse_rule_(std::move(ban)),
      streams_per_connection_(
          destination_.protocols == io::Protocols::kHttp1 ? 1 : codec::Http2Client::kUsualStreams) {
}

codec::Stream* ConnectionPool::TryOpen(Reuse reuse) {
  // A server that closes one of these says which requests it has not processed.
  for (codec::Connection& connection : multiplexed_) {
    if (codec::Stream* stream = AsClient(connection).TryOpen()) return stream;
  }
  if (idle_.empty() || reuse == Reuse::kNone) return nullptr;
  codec::ClientConnection& newest = AsClient(idle_.back());
  if (reuse == Reuse::kRecent && !IsSafeToReuse(newest)) return nullptr;
  MarkBusy(newest);
  return newest.TryOpen();
}

bool ConnectionPool::IsSafeToReuse(codec::ClientConnection& connection) {
  if (!reuse_rule_.IsRecent(pools_.context_.loop.now() - connection.idle_since)) return false;
  if (reuse_rule_.MayTake(&connection, connection.answers)) return true;
  // Or each request would leave one behind. The last stays, to show what the server does with it.
  if (idle_count_ > 1) connection.Drain();
  return false;
}

void ConnectionPool::MarkBusy(codec::ClientConnection& connection) {
  if (std::exchange(connection.idle_since, io::kNever) != io::kNever) {
    --idle_count_;
    --pools_.idle_count_;
    connection.io::Link<codec::ClientConnection>::unlink();
  }
  connection.Unlist();
  busy_.push_back(connection);
}

void ConnectionPool::Wait(Waiter& waiter) {
  waiters_.push_back(waiter);
  ++waiter_count_;
  StartDials();
}

void ConnectionPool::Leave(Waiter& waiter) {
  if (!waiter.is_linked()) return;
  waiter.unlink();
  --waiter_count_;
}

void ConnectionPool::StartDials() {
  const size_t each = destination_.single_use ? 1 : streams_per_connection_;
  const size_t wanted = (waiter_count_ + each - 1) / each;
  for (; dial_count_ < std::min(wanted, kMaxDials); ++dial_count_) {
    dials_.push_back(Dial::Start(pools_.context_.loop, pools_.context_.tls.get(), destination_,
                                 pools_.policy_.connect_timeout, *this));
  }
}

void ConnectionPool::OnDialed(std::unique_ptr<io::Channel> channel, bool http2) {
  --dial_count_;
  avoided_until_ = {};
  if (listings_ == 0) {
    io::ProbeOften(channel->socket());
    liveness_timer_.After(pools_.policy_.unreachable_timeout);
  }
  if (http2) {
    auto* connection =
        new codec::Http2Client(pools_.context_, *this, std::move(channel), streams_per_connection_);
    if (destination_.single_use) return UseOnce(*connection);
    multiplexed_.push_back(*connection);
    return Run();
  }
  streams_per_connection_ = 1;
  auto* connection = new codec::Http1Client(pools_.context_, *this, std::move(channel));
  if (destination_.single_use) return UseOnce(*connection);
  busy_.push_back(*connection);
  if (waiters_.empty()) return OnIdle(*connection);
  Waiter& first = waiters_.front();
  Leave(first);
  first.OnStream(*connection->TryOpen());
  StartDials();
}

void ConnectionPool::UseOnce(codec::ClientConnection& connection) {
  busy_.push_back(connection);
  if (codec::Stream* stream = waiters_.empty() ? nullptr : connection.TryOpen()) {
    Waiter& first = waiters_.front();
    Leave(first);
    first.OnStream(*stream);
  }
  connection.Drain();
  StartDials();
}

// The other dials are likely to fare no better, so every request gets the chance to go elsewhere.
void ConnectionPool::OnDialFailed(const DialError& error) {
  --dial_count_;
  Avoid(pools_.context_.loop.now());
  io::TakeEach(waiters_, [&](Waiter& waiter) {
    --waiter_count_;
    waiter.OnDialFailed(error);
  });
}

void ConnectionPool::OnIdle(codec::ClientConnection& connection) {
  if (users_ == 0) return connection.Drain();
  reuse_rule_.NoteIdle(connection.answers);
  // Not from here: the connection may still be reading the bytes that came after its last response.
  if (!waiters_.empty()) pools_.context_.loop.Defer(*this);
  if (connection.multiplexes()) return;
  connection.Unlist();
  idle_.push_back(connection);
  pools_.idle_.push_back(connection);
  connection.idle_since = pools_.context_.loop.now();
  ++idle_count_;
  ++pools_.idle_count_;
  if (idle_count_ > pools_.max_idle_per_pool_) idle_.front().Drain();
  // Of any pool, or quiet ones would fill the pool and make a busy one dial for every request.
  if (pools_.idle_count_ > pools_.max_idle_) pools_.idle_.front().Drain();
}

void ConnectionPool::Run() {
  while (!waiters_.empty()) {
    Waiter& first = waiters_.front();
    codec::Stream* stream = TryOpen(first.reuse);
    if (stream == nullptr) return StartDials();
    Leave(first);
    first.reused = true;
    first.OnStream(*stream);
  }
}

void ConnectionPool::OnClosedByServer(codec::ClientConnection& connection) {
  const MonoTime now = pools_.context_.loop.now();
  reuse_rule_.NoteClosedByServer(connection.answers, now - std::min(connection.idle_since, now));
}

void ConnectionPool::OnClosed(codec::ClientConnection& connection) {
  reuse_rule_.NoteClosed(&connection);
  MarkBusy(connection);
  connection.Unlist();
  DisposeIfDone();
}

std::vector<codec::ClientConnection*> ConnectionPool::Connections() {
  std::vector<codec::ClientConnection*> all;
  for (io::List<codec::Connection>* list : {&idle_, &busy_, &multiplexed_}) {
    for (codec::Connection& connection : *list) all.push_back(&AsClient(connection));
  }
  return all;
}

void ConnectionPool::OnUnlisted() {
  for (codec::ClientConnection* one : Connections()) io::ProbeOften(one->channel().socket());
  liveness_timer_.After(pools_.policy_.unreachable_timeout);
}

void ConnectionPool::CloseUnreachable() {
  if (listings_ != 0) return;
  const Duration timeout = pools_.policy_.unreachable_timeout;
  liveness_timer_.After(timeout / 5);
  for (codec::ClientConnection* connection : Connections()) {
    if (!io::IsUnreachable(connection->channel().socket(), timeout)) continue;
    // Or the kernel would go on trying to deliver a request that has failed.
    connection->channel().Abort();
    connection->Abort();
  }
}

void ConnectionPool::Retire() {
  pools_.by_key_.erase(key_);
  io::TakeEach(dials_, [](Dial& dial) { dial.Cancel(); });
  for (io::List<codec::Connection>* list : {&idle_, &multiplexed_}) {
    io::VisitEach(*list, [](codec::Connection& connection) { connection.Drain(); });
  }
  DisposeIfDone();
}

void ConnectionPool::DisposeIfDone() {
  if (users_ == 0 && idle_.empty() && busy_.empty() && multiplexed_.empty()) {
    pools_.context_.loop.DisposeLater(*this);
  }
}

void ConnectionPool::AbortAll() {
  for (io::List<codec::Connection>* list : {&idle_, &busy_, &multiplexed_}) {
    io::VisitEach(*list, [](codec::Connection& connection) { connection.Abort(); });
  }
}

ConnectionPools::ConnectionPools(codec::Context& context, const Policy& policy, size_t workers)
    : context_(context),
      policy_(policy),
      max_idle_(ShareOf(policy.max_idle_connections, workers)),
      max_idle_per_pool_(ShareOf(policy.max_idle_per_pool, workers)) {}

PoolPtr ConnectionPools::Find(const Backend& backend, const Target& target, ConnectionKind kind) {
  Destination destination{.address = target.address, .single_use = !backend.reuse_connections};
  const bool tls = backend.tls.value_or(kind.tls);
  if (tls) destination.tls_name = backend.server_name;
  if (tls && !kind.upgrade) destination.protocols = io::Protocols::kEither;
  if (backend.http2 && !kind.upgrade) destination.protocols = io::Protocols::kHttp2;
  const std::string key =
      fmt::format("{} {} {} {}", target.key, static_cast<int>(destination.protocols),
                  destination.tls_name, destination.single_use);
  return Find(key, std::move(destination), target.pod_id, backend.reuse_ban);
}

PoolPtr ConnectionPools::Find(const std::string& key, Destination destination, uint64_t pod_id,
                              const ReuseBan& ban) {
  ConnectionPool*& pool = by_key_[key];
  if (pool == nullptr) {
    pool = new ConnectionPool(*this, key, std::move(destination), pod_id, ban);
    all_.push_back(*pool);
  }
  return pool;
}

void ConnectionPools::AddLoads(PodLoads& loads) const {
  for (const ConnectionPool& pool : all_) {
    if (pool.load == 0) continue;
    if (const auto pod = loads.find(pool.pod_id()); pod != loads.end()) pod->second += pool.load;
  }
}

void ConnectionPools::AbortAll() {
  for (ConnectionPool& pool : all_) pool.AbortAll();
}

}  // namespace kedahttp::proxy
