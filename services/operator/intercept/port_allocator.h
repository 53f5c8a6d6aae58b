// Chooses the interceptors' port for each port of an intercepted Service. Pure: it is told what the
// PortReservations hold, and says what one should hold.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kedahttp/api/interception.h"
#include "kedahttp/base/time.h"
#include "operator/intercept/named_ports.h"
#include "operator/model/options.h"
#include "operator/model/verdict.h"

namespace kedahttp::controller {

class PortAllocator {
 public:
  /// How long a port is still served when no slice names it. Load balancers follow slowly.
  static constexpr Duration kLinger = std::chrono::seconds(30);

  struct Plan {
    std::vector<api::ReservedPort> ports;
    /// By the name of each Service that gets none of the ports that it lacks.
    std::map<std::string, Problem> refusals;
    std::optional<WallTime> recheck_at;
  };

  /// `is_busy` holds for a port that the interceptors need for themselves, and for all while
  /// `named` is incomplete.
  PortAllocator(PortRange range, const NamedPorts& named, std::function<bool(uint16_t)> is_busy)
      : range_(range), named_(named), is_busy_(std::move(is_busy)) {}

  /// Returns the keys of the Services that have lost or gained a port that is served.
  std::vector<std::string> Store(const std::string& ns, std::vector<api::ReservedPort> ports,
                                 WallTime now);
  /// Their `listener` is ignored. Until this is called, a Service keeps what it has. False if
  /// nothing has changed. `linger` is for those that it gives up.
  bool Want(const std::string& ns, const std::string& service, std::vector<api::ReservedPort> ports,
            Duration linger = kLinger);
  /// For when another operator may have decided meanwhile.
  void ForgetWants();

  /// A port that it newly chooses is given to no other for a rest, since the write may land late.
  Plan PlanFor(const std::string& ns, WallTime now);

  [[nodiscard]] const api::PortTable& table() const { return table_; }

 private:
  /// The Service's UID and the port's name.
  using Identity = std::pair<std::string, std::string>;
  struct Wanted {
    std::vector<api::ReservedPort> ports;
    Duration linger{};

    bool operator==(const Wanted&) const = default;
  };
  /// By Service.
  using Wants = std::map<std::string, Wanted>;
  struct Hold {
    Identity identity;
    WallTime until;
  };

  static Identity IdentityOf(const api::ReservedPort& port) {
    return {port.service_uid, port.port_name};
  }
  void ReviewStored(const std::string& ns, std::map<Identity, api::ReservedPort>& lacking,
                    Plan& plan, WallTime now);
  std::optional<Problem> Allocate(std::vector<api::ReservedPort> ports, Plan& plan, WallTime now);
  [[nodiscard]] std::optional<uint16_t> FindFree(const Identity& identity, WallTime now) const;

  PortRange range_;
  const NamedPorts& named_;
  std::function<bool(uint16_t)> is_busy_;
  api::PortTable table_;
  /// By namespace.
  std::map<std::string, Wants> wants_;
  /// Ports that are in no record: on their way there, or taken out before they had rested.
  std::map<uint16_t, Hold> holds_;
  std::map<uint16_t, WallTime> unused_since_;
  /// By namespace. A rest begins when we see the release: `releasedAt` is when it was planned, and
  /// the port was served until the write landed.
  std::map<std::string, std::map<uint16_t, WallTime>> rests_until_;
};

}  // namespace kedahttp::controller
