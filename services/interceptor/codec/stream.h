// Where protocols meet. A codec turns bytes into the events of a stream, and takes the same back.
//
// A stream never raises an event from inside one of its own methods, so its user need not fear
// re-entry. Views are valid only during the call that has them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "interceptor/codec/failure.h"
#include "interceptor/codec/head.h"
#include "interceptor/io/channel.h"
#include "interceptor/io/event_loop.h"

namespace kedahttp::codec {

enum class Loss : uint8_t {
  /// The server cannot have acted on the request.
  kUnprocessed,
  /// It may have, but no byte of a response came.
  kUnanswered,
  /// In the middle of a message, or by the peer's choice.
  kCutShort,
  /// The peer broke the protocol. A client can still be answered.
  kMalformed,
};

class StreamEvents {
 public:
  virtual ~StreamEvents() = default;
  /// A response's head, 1xx too, which may be changed. After a 101 both sides have bodies again,
  /// and their ends are half-closes.
  virtual void OnHead(Head& /*head*/) {}
  virtual void OnBody(std::string_view bytes) = 0;
  /// Whether the rest of a large body may come through OnPiped(), unseen.
  [[nodiscard]] virtual bool TakesPiped() const { return false; }
  virtual void OnPiped(io::Pipe& /*pipe*/) {}
  virtual void OnEnd(Fields trailers) = 0;
  /// No longer congested.
  virtual void OnDrained() = 0;
  /// The last event. The stream must be closed now.
  virtual void OnLost(Loss loss) = 0;
  /// In its place, when a client's stream is ended for its memory. It can still be answered.
  virtual void OnShed() { OnLost(Loss::kCutShort); }
  /// The memory that would be freed with the stream, beside its own.
  [[nodiscard]] virtual size_t footprint() const { return 0; }
};

/// One request and its response, on one side of the proxy.
class Stream {
 public:
  virtual ~Stream() = default;

  void Listen(StreamEvents& events) { events_ = &events; }

  virtual void SendHead(const Head& head) = 0;
  /// Always takes the bytes. False: pause their source until OnDrained().
  [[nodiscard]] virtual bool SendBody(std::string_view bytes) = 0;
  /// Whether the body's bytes go to a socket just as they are, which SendPiped() needs.
  [[nodiscard]] virtual bool SendsPiped() const { return false; }
  /// As SendBody().
  [[nodiscard]] virtual bool SendPiped(io::Pipe& /*pipe*/) { return true; }
  virtual void SendEnd(Fields trailers) = 0;
  /// Holds back the body, and in time the peer. The end may still follow the last bytes at once.
  virtual void SetPaused(bool paused) = 0;
  /// The last call, and no event follows. A message that is not whole is seen to be cut short.
  virtual void Close() = 0;
  /// The client has hung up behind a body that is not yet read. It may cost a system call.
  [[nodiscard]] virtual bool HasLeft() const { return false; }
  /// The memory that it holds.
  [[nodiscard]] virtual size_t footprint() const { return 0; }
  /// How much of a body can pile up while it is paused.
  [[nodiscard]] virtual size_t paused_capacity() const { return 0; }

 protected:
  StreamEvents* events_ = nullptr;
};

/// A client's connection or stream, as something to end when memory is short.
struct MemoryHolder {
  size_t bytes = 0;
  /// No request would be lost with it, and it is worth ending.
  bool unused = false;
  /// May be called until the end of the turn, also if it has ended by then.
  std::function<void()> shed;
};

class Connection;
struct UnusedTag;
using UnusedConnections =
    boost::intrusive::list<Connection, boost::intrusive::base_hook<io::Link<UnusedTag>>,
                           boost::intrusive::constant_time_size<false>>;

/// Owns itself: it is made with `new`, and disposed of in the turn in which it ends.
class Connection : public io::Disposable, public io::Link<Connection>, public io::Link<UnusedTag> {
 public:
  /// Takes no new requests, and ends after those that it has.
  virtual void Drain() = 0;
  /// Ends now. Its streams are lost.
  virtual void Abort() = 0;

  /// Ends now, as politely as that allows.
  virtual void Evict(Failure /*why*/) { Abort(); }
  virtual void ListMemoryHolders(std::vector<MemoryHolder>& /*holders*/) {}

  void Unlist() { io::Link<Connection>::unlink(); }

  /// Closing it would make room for no other, so it never counts as unused.
  void TakeNoPlace() {
    takes_place_ = false;
    MarkUsed();
  }
  [[nodiscard]] bool long_unused(MonoTime now) const {
    return io::Link<UnusedTag>::is_linked() && now - unused_since_ >= std::chrono::seconds(1);
  }

 protected:
  /// A client's connection is unused while it has no whole request and no response to send.
  void MarkUnused(UnusedConnections& unused, MonoTime now) {
    if (!takes_place_ || io::Link<UnusedTag>::is_linked()) return;
    unused_since_ = now;
    unused.push_back(*this);
  }
  void MarkUsed() { io::Link<UnusedTag>::unlink(); }

 private:
  MonoTime unused_since_;
  bool takes_place_ = true;
};

struct Limits {
  size_t max_head_bytes = size_t{64} << 10;
  Duration head_timeout = std::chrono::minutes(1);
  /// Longer than any usual ingress keeps its own, so that it is the one to close.
  Duration idle_client_timeout = std::chrono::minutes(75);
  Duration idle_upstream_timeout = std::chrono::seconds(90);
  /// For a client to take the end of its last response.
  Duration closing_timeout = std::chrono::minutes(5);
  /// For it to stop sending after that, so that a reset does not destroy the response.
  Duration linger_timeout = std::chrono::seconds(5);
  /// For a request that is already on its way when the drain begins.
  Duration drain_grace = std::chrono::seconds(1);
};

/// What the connections of one worker share.
struct Context {
  io::EventLoop& loop;
  Limits limits;
  /// For the message that is being read.
  Head head;
  /// Responses ask clients to go elsewhere.
  bool shutting_down = false;
  /// Null without a TLS listener, until a route asks for TLS.
  std::shared_ptr<const io::TlsSource> tls;
  /// Oldest first.
  UnusedConnections unused;
};

/// One use of a reserved port, for one Service. The listener and each connection hold it, and its
/// slot is given to no other for as long as any does.
struct PortLease {
  uint32_t slot = 0;
};
using PortLeasePtr = std::shared_ptr<const PortLease>;

struct ClientInfo {
  std::string address;
  bool tls = false;
  /// "HTTP/1.1", for logs.
  std::string_view protocol;
  /// Null on the proxy ports.
  PortLeasePtr port;
};

/// What connections from clients belong to.
class ServerHost {
 public:
  virtual ~ServerHost() = default;
  /// Listens to `stream` or closes it. With a `failure`, little of `head` may be set.
  virtual void OnRequest(Stream& stream, const ClientInfo& client, const Head& head,
                         Failure failure) = 0;
  virtual void OnOpened(Connection& connection) = 0;
  /// `reason` is one of a few fixed texts.
  virtual void OnHandshakeFailed(const ClientInfo& /*client*/, std::string_view /*reason*/) {}
  virtual void OnClosed(Connection& connection) = 0;
};

/// A connection to an upstream.
class ClientConnection : public Connection, public io::Link<ClientConnection> {
 public:
  class Host {
   public:
    virtual ~Host() = default;
    /// A stream has closed, and it can take another.
    virtual void OnIdle(ClientConnection& connection) = 0;
    /// Between answers, and without having said so. OnClosed() follows.
    virtual void OnClosedByServer(ClientConnection& /*connection*/) {}
    virtual void OnClosed(ClientConnection& connection) = 0;
  };

  /// Null if it can take no more now.
  virtual Stream* TryOpen() = 0;

  [[nodiscard]] virtual bool multiplexes() const { return false; }
  virtual io::Channel& channel() = 0;

  /// For its host: since when it has had no stream.
  MonoTime idle_since = io::kNever;
  /// How often it has been kept after a response, up to 2. Only HTTP/1.1 counts.
  uint32_t answers = 0;
};

}  // namespace kedahttp::codec
