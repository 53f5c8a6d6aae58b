#include "interceptor/worker/worker.h"

#include <fcntl.h>

#include <utility>

#include "interceptor/codec/http1_server.h"
#include "interceptor/http/exchange.h"
#include "interceptor/io/buffer.h"
#include "interceptor/io/socket.h"

namespace kedahttp::proxy {

Worker::Worker(Shared& shared, size_t index, const Team& team, Listeners listeners)
    : team_(team),
      index_(index),
      state_(std::make_unique<WorkerState>(loop_, shared, index)),
      plain_acceptor_(loop_, std::move(listeners.plain), state_->reporter.throttle, Placing(false)),
      tls_acceptor_(loop_, std::move(listeners.tls), state_->reporter.throttle, Placing(true)),
      peer_acceptor_(loop_, std::move(listeners.peer), state_->reporter.throttle,
                     [this](UniqueFd socket, std::string address) {
                       ServePeer(std::move(socket), std::move(address));
                     }),
      tcp_{state_->admission, state_->routes,     state_->pools, state_->reporter.throttle,
           state_->random,    state_->connecting, *this},
      warnings_timer_(loop_,
                      [this] {
                        FlushWarnings();
                        FollowHeadroom(*state_);
                        if (io::ReleaseIdleMemory() != 0) state_->spare_exchanges.clear();
                      }),
      memory_timer_(loop_, [this] { CheckMemory(); }) {
  loop_.memory.Join(shared.memory, shared.workers);
  // By a timer, so that all connections are looked at no more than once a tick.
  loop_.on_memory_in_use = [this] {
    const MonoTime due = loop_.now() + (loop_.memory.exceeded() ? Duration() : kHeadroomPeriod);
    if (due < memory_check_due_) memory_timer_.At(memory_check_due_ = due);
  };
}

Worker::~Worker() = default;

void Worker::Run() {
  io::LimitIdleMemory(state_->policy.max_buffered_bytes / 16 / state_->shared.workers);
  FlushWarnings();
  NoteOpenCalls();
  loop_.Run();
  // Here, because buffers go back to the cache of the thread that frees them.
  io::VisitEach(clients_, [](codec::Connection& connection) { connection.Abort(); });
  refused_.AbortAll();
  state_->pools.AbortAll();
  loop_.DisposeNow();
  state_->routes.Clear();
  state_->peer_pools.Clear();
  loop_.DisposeNow();
}

void Worker::FlushWarnings() {
  state_->reporter.throttle.Flush(loop_.now());
  warnings_timer_.After(LogThrottle::kPeriod / 2);
}

// In turns, so that any number of them takes little time.
void Worker::NoteOpenCalls() {
  constexpr int kMostAtOnce = 1000;
  io::List<OpenCall>& calls = state_->admission.open_calls;
  io::List<OpenCall> noted;
  for (int i = 0; i < kMostAtOnce && !calls.empty(); ++i) {
    noted.splice(noted.end(), calls, calls.begin());
    noted.back().OnStillOpen();
  }
  calls.splice(calls.end(), noted);
  open_calls_timer_.After(Callers::kOpenPeriod);
}

// The worker that holds the most gives way, and not the one that happens to be busy.
void Worker::CheckMemory() {
  memory_check_due_ = io::kNever;
  FollowHeadroom(*state_);
  if (!loop_.memory.exceeded()) return;
  Worker* largest = this;
  for (const auto& worker : team_) {
    if (worker->loop_.memory.published() > largest->loop_.memory.published()) {
      largest = worker.get();
    }
  }
  if (largest == this) return ShedMemory(*state_, clients_);
  largest->loop_.Post([] {});  // Its turn ends with a look at the budget.
}

void Worker::StartAccepting() {
  plain_acceptor_.Start();
  tls_acceptor_.Start();
  peer_acceptor_.Start();
}

void Worker::Listen(uint16_t port, UniqueFd listener, codec::PortLeasePtr lease) {
  if (state_->draining) return;
  StopListening(port);
  auto& acceptor = port_acceptors_[port] = std::make_unique<Acceptor>(
      loop_, std::move(listener), state_->reporter.throttle, Placing(false, std::move(lease)));
  acceptor->Start();
  ++state_->shared.connection_totals.listeners;
}

void Worker::StopListening(uint16_t port) {
  auto entry = port_acceptors_.extract(port);
  if (!entry) return;
  entry.mapped()->Close();
  // This turn may still have an event for it.
  loop_.DisposeLater(*entry.mapped().release());
  --state_->shared.connection_totals.listeners;
}

Acceptor::Callback Worker::Placing(bool tls, codec::PortLeasePtr port) {
  return [this, tls, port = std::move(port)](UniqueFd socket, std::string address) {
    if (port) state_->shared.port_called.store(true, std::memory_order_relaxed);
    Place({std::move(socket), std::move(address), tls, port});
  };
}

// An ingress opens few connections and keeps them, so chance alone would leave workers idle.
void Worker::Place(Arrival client) {
  const int64_t others = state_->shared.clients.fetch_add(1, std::memory_order_relaxed);
  if (others >= state_->policy.max_connections || io::IsReserved(client.socket)) {
    connections_.fetch_add(1, std::memory_order_relaxed);
    return MakeRoom(std::move(client), 0);
  }
  Worker* chosen = this;
  int64_t fewest = connections() - connections() / 8;
  for (const auto& worker : team_) {
    if (const int64_t count = worker->connections(); count < fewest) {
      chosen = worker.get();
      fewest = count;
    }
  }
  chosen->connections_.fetch_add(1, std::memory_order_relaxed);
  if (chosen == this) return Serve(std::move(client));
  chosen->loop_.Post([chosen, client = std::make_shared<Arrival>(std::move(client))] {
    chosen->Serve(std::move(*client));
  });
}

void Worker::MakeRoom(Arrival client, size_t asked) {
  if (CloseUnusedClient(state_->context)) {
    if (io::IsReserved(client.socket)) {
      UniqueFd lower(fcntl(client.socket.get(), F_DUPFD_CLOEXEC, 0));
      if (lower.valid()) client.socket = std::move(lower);
    }
    return Serve(std::move(client));
  }
  if (asked + 1 < team_.size()) {
    Worker* next = team_[(index_ + 1) % team_.size()].get();
    next->connections_.fetch_add(1, std::memory_order_relaxed);
    next->loop_.Post([next, asked, client = std::make_shared<Arrival>(std::move(client))] {
      next->MakeRoom(std::move(*client), asked + 1);
    });
  } else {
    state_->shared.clients.fetch_sub(1, std::memory_order_relaxed);
    if (IsPlainTcp(client)) {
      TcpConnection::Refuse(tcp_, std::move(client.socket), client.address, *client.port);
    } else {
      refused_.Take(std::move(client.socket), std::move(client.address), client.tls);
    }
  }
  connections_.fetch_sub(1, std::memory_order_relaxed);
}

bool Worker::IsPlainTcp(const Arrival& client) const {
  return client.port && state_->routes.IsPlainTcp(client.port->slot);
}

void Worker::Serve(Arrival client) {
  if (IsPlainTcp(client)) {
    return TcpConnection::Serve(tcp_, std::move(client.socket), std::move(client.address),
                                std::move(client.port));
  }
  codec::Http1Server::Serve(state_->context, *this, std::move(client.socket),
                            client.tls ? state_->context.tls->Accept() : nullptr,
                            std::move(client.address), std::move(client.port));
}

void Worker::ServePeer(UniqueFd socket, std::string address) {
  const auto& tls = state_->peer_pools.peers().tls;
  if (!tls) return;
  // The other interceptor then does without this one.
  std::atomic<int64_t>& clients = state_->shared.clients;
  const bool full = clients.load(std::memory_order_relaxed) >= state_->policy.max_connections ||
                    io::IsReserved(socket);
  if (full && !CloseUnusedClient(state_->context)) return;
  clients.fetch_add(1, std::memory_order_relaxed);
  connections_.fetch_add(1, std::memory_order_relaxed);
  codec::Http1Server::Serve(state_->context, peer_host_, std::move(socket), tls->Accept(),
                            std::move(address));
}

void Worker::PeerHost::OnRequest(codec::Stream& stream, const codec::ClientInfo& client,
                                 const codec::Head& head, codec::Failure failure) {
  Exchange::ServePassed(*worker.state_, stream, client, head, failure);
}

void Worker::OnRequest(codec::Stream& stream, const codec::ClientInfo& client,
                       const codec::Head& head, codec::Failure failure) {
  Exchange::Serve(*state_, stream, client, head, failure);
}

void Worker::OnOpened(codec::Connection& connection) {
  clients_.push_back(connection);
  if (state_->draining) connection.Drain();
}

void Worker::OnHandshakeFailed(const codec::ClientInfo& client, std::string_view reason) {
  state_->reporter.throttle.Warn(
      reason,
      fmt::format("the TLS handshake with the client {} failed: {}", client.address, reason),
      loop_.now());
}

void Worker::OnClosed(codec::Connection& connection) {
  connection.Unlist();
  state_->shared.clients.fetch_sub(1, std::memory_order_relaxed);
  connections_.fetch_sub(1, std::memory_order_relaxed);
}

void Worker::UsePeers(std::shared_ptr<const PeerInterceptors> peers) {
  state_->peer_pools.SetPeers(std::move(peers));
  state_->routes.OnPeersChanged();
  io::VisitEach(state_->connecting, [](Pending& request) { request.OnPeersChanged(); });
}

void Worker::Drain() {
  if (std::exchange(state_->draining, true)) return;
  io::VisitEach(state_->streams, [](Pending& stream) { stream.OnDrain(); });
  io::VisitEach(clients_, [](codec::Connection& connection) { connection.Drain(); });
  plain_acceptor_.Close();
  tls_acceptor_.Close();
  peer_acceptor_.Close();
  while (!port_acceptors_.empty()) StopListening(port_acceptors_.begin()->first);
  connections_.fetch_sub(1, std::memory_order_relaxed);
}

void Worker::RefusePending() {
  state_->routes.Shutdown();
  io::TakeEach(state_->connecting, [](Pending& request) { request.OnShutdown(); });
  io::TakeEach(state_->streams, [](Pending& stream) { stream.OnShutdown(); });
}

}  // namespace kedahttp::proxy
