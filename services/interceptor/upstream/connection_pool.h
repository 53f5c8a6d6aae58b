// One worker's connections to one target.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <boost/smart_ptr/intrusive_ptr.hpp>

#include "interceptor/codec/stream.h"
#include "interceptor/io/list.h"
#include "interceptor/model/policy.h"
#include "interceptor/model/reuse_rule.h"
#include "interceptor/model/route_config.h"
#include "interceptor/upstream/dial.h"
#include "kedahttp/base/text.h"

namespace kedahttp::proxy {

class ConnectionPools;

/// Which connections a request may be given. A server may close an idle one just as it is used.
enum class Reuse : uint8_t { kAny, kRecent, kNone };

/// What about a request decides the kind of connection that it needs.
struct ConnectionKind {
  bool tls = false;
  /// Only HTTP/1.1 can switch protocols.
  bool upgrade = false;
};

class ConnectionPool final : public io::Link<ConnectionPool>,
                             public io::Disposable,
                             private io::Task,
                             private Dial::Owner,
                             private codec::ClientConnection::Host {
 public:
  /// More would only overflow the backlog of a pod that has just started.
  static constexpr size_t kMaxDials = 64;
  static constexpr Duration kAvoidedFor = std::chrono::seconds(1);

  /// Gets exactly one of the two calls, unless it leaves first.
  class Waiter : public io::Link<Waiter> {
   public:
    virtual ~Waiter() = default;
    virtual void OnStream(codec::Stream& stream) = 0;
    virtual void OnDialFailed(const DialError& error) = 0;

    Reuse reuse = Reuse::kAny;
    /// Its stream is on a connection that other requests may have used.
    bool reused = false;
  };

  ConnectionPool(ConnectionPools& pools, std::string key, Destination destination, uint64_t pod_id,
                 ReuseBan ban);

  /// A stream on a connection that is already open, or null.
  codec::Stream* TryOpen(Reuse reuse);
  void Wait(Waiter& waiter);
  void Leave(Waiter& waiter);

  /// It could not be reached a moment ago.
  [[nodiscard]] bool avoided(MonoTime now) const { return now < avoided_until_; }
  /// For whoever dials its address by itself.
  void Avoid(MonoTime now) { avoided_until_ = now + kAvoidedFor; }
  /// Its target is a ready endpoint.
  [[nodiscard]] bool listed() const { return listings_ != 0; }
  [[nodiscard]] const io::Address& address() const { return destination_.address; }
  [[nodiscard]] uint64_t pod_id() const { return pod_id_; }
  void AbortAll();

  /// The requests that this worker has given it and that have not ended.
  size_t load = 0;

  // NOLINTBEGIN(readability-identifier-naming): Boost's names.
  friend void intrusive_ptr_add_ref(ConnectionPool* pool) { ++pool->users_; }
  friend void intrusive_ptr_release(ConnectionPool* pool) {
    if (--pool->users_ == 0) pool->Retire();
  }
  // NOLINTEND(readability-identifier-naming)

 private:
  friend class ListedPool;

  void Run() override;
  void OnDialed(std::unique_ptr<io::Channel> channel, bool http2) override;
  void OnDialFailed(const DialError& error) override;
  void OnIdle(codec::ClientConnection& connection) override;
  void OnClosedByServer(codec::ClientConnection& connection) override;
  void OnClosed(codec::ClientConnection& connection) override;

  bool IsSafeToReuse(codec::ClientConnection& connection);
  void StartDials();
  void UseOnce(codec::ClientConnection& connection);
  void MarkBusy(codec::ClientConnection& connection);
  std::vector<codec::ClientConnection*> Connections();
  void OnUnlisted();
  void CloseUnreachable();
  void Retire();
  void DisposeIfDone();

  ConnectionPools& pools_;
  const std::string key_;
  const Destination destination_;
  const uint64_t pod_id_;
  /// Routes and requests. Without any it is retired, and ends with its last connection.
  size_t users_ = 0;
  /// Those of its users that send it new requests.
  size_t listings_ = 0;
  io::Timer liveness_timer_;
  MonoTime avoided_until_;
  ReuseRule reuse_rule_;

  /// Newest last.
  io::List<codec::Connection> idle_;
  size_t idle_count_ = 0;
  io::List<codec::Connection> busy_;
  /// HTTP/2, oldest first, with streams or without.
  io::List<codec::Connection> multiplexed_;
  /// How many requests the next connection is expected to take at once.
  uint32_t streams_per_connection_;
  io::List<Dial> dials_;
  size_t dial_count_ = 0;
  io::List<Waiter> waiters_;
  size_t waiter_count_ = 0;
};

using PoolPtr = boost::intrusive_ptr<ConnectionPool>;

/// A pool whose target is a ready endpoint. One that no longer is may be draining, or may have
/// vanished with its node, so its connections are watched.
class ListedPool {
 public:
  explicit ListedPool(PoolPtr pool) : pool_(std::move(pool)) { ++pool_->listings_; }
  ListedPool(ListedPool&&) noexcept = default;
  ListedPool& operator=(ListedPool&&) = delete;
  ~ListedPool() {
    if (pool_ && --pool_->listings_ == 0) pool_->OnUnlisted();
  }

  ConnectionPool& operator*() const { return *pool_; }
  ConnectionPool* operator->() const { return pool_.get(); }

 private:
  PoolPtr pool_;
};

class ConnectionPools {
 public:
  ConnectionPools(codec::Context& context, const Policy& policy, size_t workers);

  PoolPtr Find(const Backend& backend, const Target& target, ConnectionKind kind);
  /// `key` tells apart all that `destination` does.
  PoolPtr Find(const std::string& key, Destination destination, uint64_t pod_id,
               const ReuseBan& ban = nullptr);
  /// Adds only to the pods that `loads` has.
  void AddLoads(PodLoads& loads) const;
  /// Ends every connection, at the end of a worker.
  void AbortAll();

 private:
  friend class ConnectionPool;

  codec::Context& context_;
  const Policy& policy_;
  const size_t max_idle_;
  const size_t max_idle_per_pool_;
  /// Of all pools, oldest first.
  io::List<codec::ClientConnection> idle_;
  size_t idle_count_ = 0;
  StringMap<ConnectionPool*> by_key_;
  /// The retired ones too.
  io::List<ConnectionPool> all_;
};

}  // namespace kedahttp::proxy
