#include "interceptor/io/socket.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>

#include "kedahttp/base/text.h"

namespace kedahttp::io {
namespace {

/// SOCK_RCVBUF_LOCK, which only the kernel's own headers have.
constexpr int kReceiveLock = 2;
/// Half the system's usual one. Its window is still twice what a new connection may send at once.
constexpr size_t kSmallReceiveBuffer = size_t{64} << 10;

std::atomic<bool> shares_outgoing_ports = false;

UniqueFd OpenSocket(int family, Tuning tuning = Tuning::kFull) {
  UniqueFd opened(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!opened.valid()) return opened;
  SetOption(opened.get(), IPPROTO_TCP, TCP_NODELAY, 1);
  if (tuning == Tuning::kLeast) return opened;
  KeepAlive(opened);
  if (FirstReceiveBuffer() == kSmallReceiveBuffer) {
    SetReceiveBuffer(opened.get(), kSmallReceiveBuffer);
    // A lock or a clamp at the handshake would rule out a larger window for good.
    SetOption(opened.get(), SOL_SOCKET, SO_BUF_LOCK, 0);
    SetOption(opened.get(), IPPROTO_TCP, TCP_WINDOW_CLAMP, 0);
  }
  return opened;
}

}  // namespace

std::set<std::string> InterfaceAddresses() {
  std::set<std::string> addresses;
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return addresses;
  for (const ifaddrs* one = first; one != nullptr; one = one->ifa_next) {
    if (one->ifa_addr == nullptr) continue;
    const socklen_t size =
        one->ifa_addr->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
    std::array<char, NI_MAXHOST> ip{};
    if (getnameinfo(one->ifa_addr, size, ip.data(), ip.size(), nullptr, 0, NI_NUMERICHOST) == 0) {
      addresses.emplace(ip.data());
    }
  }
  freeifaddrs(first);
  return addresses;
}

std::optional<Address> Address::Parse(const std::string& ip, uint16_t port) {
  Address address;
  address.storage_.sin6_port = htons(port);
  auto* v4 = reinterpret_cast<sockaddr_in*>(&address.storage_);
  if (inet_pton(AF_INET, ip.c_str(), &v4->sin_addr) == 1) {
    address.storage_.sin6_family = AF_INET;
  } else if (inet_pton(AF_INET6, ip.c_str(), &address.storage_.sin6_addr) == 1) {
    address.storage_.sin6_family = AF_INET6;
  } else {
    return std::nullopt;
  }
  return address;
}

std::string Address::Ip() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (storage_.sin6_family == AF_INET) {
    inet_ntop(AF_INET, &reinterpret_cast<const sockaddr_in*>(&storage_)->sin_addr, text.data(),
              text.size());
  } else if (IN6_IS_ADDR_V4MAPPED(&storage_.sin6_addr)) {
    inet_ntop(AF_INET, &storage_.sin6_addr.s6_addr[12], text.data(), text.size());
  } else {
    inet_ntop(AF_INET6, &storage_.sin6_addr, text.data(), text.size());
  }
  return text.data();
}

std::string Address::ToString() const {
  const std::string ip = Ip();
  return ip.find(':') == std::string::npos ? fmt::format("{}:{}", ip, port())
                                           : fmt::format("[{}]:{}", ip, port());
}

absl::StatusOr<UniqueFd> Listen(uint16_t port, const std::string& ip) {
  const auto address = Address::Parse(ip.empty() ? "::" : ip, port);
  if (!address) return Invalid("{} is not an IP address", ip);
  UniqueFd listener = OpenSocket(address->native()->sa_family);
  if (!listener.valid() && ip.empty()) return Listen(port, "0.0.0.0");
  if (ip.empty()) SetOption(listener.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
  SetOption(listener.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  constexpr int kBacklog = 65535;  // The kernel cuts it to somaxconn.
  if (bind(listener.get(), address->native(), Address::kNativeSize) != 0 ||
      listen(listener.get(), kBacklog) != 0) {
    const int error = errno;
    return SystemError(fmt::format("cannot listen on port {}", port), error);
  }
  return listener;
}

int64_t UnreservedFiles() {
  static const int64_t count = [] {
    constexpr rlim_t kMostReserved = 1024;
    rlimit files{};
    const rlim_t most = getrlimit(RLIMIT_NOFILE, &files) == 0 ? files.rlim_cur : RLIM_INFINITY;
    return static_cast<int64_t>(
        std::min<rlim_t>(most - std::min(most / 8, kMostReserved), INT64_MAX));
  }();
  return count;
}

bool SetOption(int socket, int level, int name, int value) {
  return setsockopt(socket, level, name, &value, sizeof value) == 0;
}

bool IsReserved(const UniqueFd& socket) {
  return socket.valid() && socket.get() >= UnreservedFiles();
}

void KeepAlive(const UniqueFd& socket) {
  SetOption(socket.get(), SOL_SOCKET, SO_KEEPALIVE, 1);
  SetOption(socket.get(), IPPROTO_TCP, TCP_KEEPIDLE, 30);
  SetOption(socket.get(), IPPROTO_TCP, TCP_KEEPINTVL, 10);
  SetOption(socket.get(), IPPROTO_TCP, TCP_KEEPCNT, 3);
}

void KeepFreeForListening(uint16_t port) {
  static const int64_t lowest_outgoing = [] {
    const std::string range = ReadFile("/proc/sys/net/ipv4/ip_local_port_range").value_or("");
    return ParseInt(range.substr(0, range.find_first_of(" \t"))).value_or(0);
  }();
  if (port >= lowest_outgoing) shares_outgoing_ports = true;
}

UniqueFd Connect(const Address& address, Tuning tuning, LastAck last_ack) {
  UniqueFd connecting = OpenSocket(address.native()->sa_family, tuning);
  // Turning TCP_QUICKACK off would do too, but would also stall a server that uses Nagle's rule.
  if (last_ack == LastAck::kWithData) SetOption(connecting.get(), IPPROTO_TCP, TCP_DEFER_ACCEPT, 1);
  if (shares_outgoing_ports) SetOption(connecting.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  if (IsReserved(connecting)) {
    connecting.Reset();
    errno = EMFILE;
  }
  if (connecting.valid() &&
      connect(connecting.get(), address.native(), Address::kNativeSize) != 0 &&
      errno != EINPROGRESS) {
    const int error = errno;
    connecting.Reset();
    errno = error;
  }
  return connecting;
}

void CloseWithReset(UniqueFd socket) {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

size_t FirstReceiveBuffer() {
  static const bool can_unlock = [] {
    const UniqueFd trial(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    return SetOption(trial.get(), SOL_SOCKET, SO_BUF_LOCK, 0);
  }();
  return can_unlock ? kSmallReceiveBuffer : 2 * kSmallReceiveBuffer;
}

void SetReceiveBuffer(int socket, size_t bytes) {
  SetOption(socket, SOL_SOCKET, SO_RCVBUF, static_cast<int>(bytes / 2));  // The kernel doubles it.
}

size_t OfferedWindow(int socket) {
  std::array<uint32_t, 59> info{};  // Up to tcpi_rcv_wnd, which glibc's tcp_info lacks.
  socklen_t size = sizeof info;
  return getsockopt(socket, IPPROTO_TCP, TCP_INFO, info.data(), &size) == 0 ? info.back() : 0;
}

void ClampWindow(int socket, size_t bytes) {
  SetOption(socket, IPPROTO_TCP, TCP_WINDOW_CLAMP, static_cast<int>(bytes));
}

void LockReceiveBuffer(int socket, size_t bytes) {
  if (!SetOption(socket, SOL_SOCKET, SO_BUF_LOCK, kReceiveLock)) SetReceiveBuffer(socket, bytes);
}

void UnlockReceiveBuffer(int socket, size_t least) {
  SetOption(socket, SOL_SOCKET, SO_BUF_LOCK, 0);
  if (least == 0) return;
  // By itself the kernel grows it only for a rate that the socket has never had. It also makes room
  // for a low-water mark, and that beyond rmem_max.
  SetOption(socket, SOL_SOCKET, SO_RCVLOWAT, static_cast<int>(least / 2));
  SetOption(socket, SOL_SOCKET, SO_RCVLOWAT, 1);
}

void ProbeOften(const UniqueFd& socket) {
  // The kernel still gives up by itself only after a minute.
  SetOption(socket.get(), IPPROTO_TCP, TCP_KEEPCNT, 28);
  SetOption(socket.get(), IPPROTO_TCP, TCP_KEEPINTVL, 2);
  SetOption(socket.get(), IPPROTO_TCP, TCP_KEEPIDLE, 4);
}

bool IsUnreachable(const UniqueFd& socket, Duration time) {
  tcp_info info{};
  socklen_t size = sizeof info;
  if (getsockopt(socket.get(), IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return false;
  // A single one may be on its way, or lost.
  return std::max(info.tcpi_probes, info.tcpi_retransmits) >= 2 &&
         std::chrono::milliseconds(info.tcpi_last_ack_recv) >= time;
}

}  // namespace kedahttp::io
