// Addresses, and non-blocking TCP sockets that listen or connect.
#pragma once

#include <netinet/in.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "kedahttp/base/file.h"
#include "kedahttp/base/status.h"
#include "kedahttp/base/time.h"

namespace kedahttp::io {

class Address {
 public:
  /// `ip` is IPv4, or IPv6 without brackets.
  static std::optional<Address> Parse(const std::string& ip, uint16_t port);

  /// An IPv4 client of a dual-stack listener reads as IPv4.
  [[nodiscard]] std::string Ip() const;
  [[nodiscard]] uint16_t port() const { return ntohs(storage_.sin6_port); }
  [[nodiscard]] std::string ToString() const;

  [[nodiscard]] const sockaddr* native() const {
    return reinterpret_cast<const sockaddr*>(&storage_);
  }
  sockaddr* native() { return reinterpret_cast<sockaddr*>(&storage_); }
  static constexpr socklen_t kNativeSize = sizeof(sockaddr_in6);

 private:
  sockaddr_in6 storage_{};
};

/// Those of this host, as Address::Ip() writes them. Empty if they cannot be read.
std::set<std::string> InterfaceAddresses();

/// With no `ip`, on every address of both families. Port 0 is any free one.
absl::StatusOr<UniqueFd> Listen(uint16_t port, const std::string& ip = "");

bool SetOption(int socket, int level, int name, int value);

/// Whether it is one of the last descriptors below the file limit, which are kept for the admin
/// port and the API server. The kernel hands those out only when all others are in use.
bool IsReserved(const UniqueFd& socket);
/// How many descriptors are not.
int64_t UnreservedFiles();

/// kLeast saves seven system calls: the socket has no keep-alives, and the system's buffers.
enum class Tuning : uint8_t { kFull, kLeast };
/// When the handshake's last packet leaves. kWithData saves that packet, and the server cannot
/// accept until the first write, Channel::Acknowledge(), or 200 ms.
enum class LastAck : uint8_t { kAtOnce, kWithData };
/// Starts connecting. On failure the descriptor is not valid, and errno says why.
UniqueFd Connect(const Address& address, Tuning tuning = Tuning::kFull,
                 LastAck last_ack = LastAck::kAtOnce);
/// Keep-alives notice a peer that has vanished within a minute, even on a silent stream.
void KeepAlive(const UniqueFd& socket);
/// If the kernel may choose that port for an outgoing connection, those that are made from now on
/// keep nobody from listening on theirs. It never chooses one that is listened on.
void KeepFreeForListening(uint16_t port);

/// The peer cannot take it for a clean end, and what is not yet sent is dropped.
void CloseWithReset(UniqueFd socket);

// Receive buffers, in bytes of the kernel's memory. Linux before 5.14 cannot unlock one: there a
// socket begins with the system's size, and one that was locked stays so.

/// What a peer can make a new socket hold before we have read from it.
size_t FirstReceiveBuffer();
/// Also locks it. The kernel cuts it to twice net.core.rmem_max.
void SetReceiveBuffer(int socket, size_t bytes);
/// What the peer has been told that it may send. Zero before Linux 6.2, which does not say.
size_t OfferedWindow(int socket);
/// No larger one is offered from now on.
void ClampWindow(int socket, size_t bytes);
/// It has `bytes` now, and the kernel is not to grow it.
void LockReceiveBuffer(int socket, size_t bytes);
/// The kernel grows it again as needed, from `least` if it is smaller.
void UnlockReceiveBuffer(int socket, size_t least);

// Whether the host at the other end is still there. Its kernel answers, however busy its program
// is.

/// From now on a silent connection is probed every few seconds.
void ProbeOften(const UniqueFd& socket);

/// Nothing has been acknowledged for `time`, although data or a probe was sent again and again.
/// TCP_USER_TIMEOUT would also end a connection whose reader only keeps its window closed.
bool IsUnreachable(const UniqueFd& socket, Duration time);

}  // namespace kedahttp::io
