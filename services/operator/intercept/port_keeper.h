// Keeps the PortReservations as the PortAllocator wants them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "operator/intercept/port_allocator.h"
#include "operator/writes/object_keeper.h"

namespace kedahttp::controller {

class PortKeeper {
 public:
  struct Callbacks {
    std::function<bool(uint16_t)> is_busy;
    /// ServedFor() or RefusalOf() may have another answer for the Service "ns/name".
    std::function<void(const std::string& service)> on_service;
    std::function<void()> on_state;
  };

  PortKeeper(WriteGroup& writes, const kube::Client& client, std::string own_namespace,
             PortRange range, const NamedPorts& named, Callbacks callbacks);

  void Want(const std::string& ns, const std::string& service, std::vector<api::ReservedPort> ports,
            Duration linger);
  /// That namespace's slices may name other ports.
  void Review(const std::string& ns);

  [[nodiscard]] std::vector<api::ReservedPort> ServedFor(const std::string& ns,
                                                         const std::string& service) const;
  [[nodiscard]] std::optional<Problem> RefusalOf(const std::string& ns,
                                                 const std::string& service) const;
  [[nodiscard]] const api::PortTable& table() const { return allocator_.table(); }
  [[nodiscard]] kube::InformerState state() const { return reservations_.state(); }

 private:
  struct Stored {
    static Stored Parse(const Json& object);

    std::vector<api::ReservedPort> ports;
    std::string version;
  };

  std::optional<Write> Plan(const std::string& key, const Stored* stored);
  void OnStored(const std::string& key, const Stored* stored);
  void OnResult(const std::string& key, const absl::Status& result);
  void SetRefusals(const std::string& ns, std::map<std::string, Problem> refusals);

  const Clock& clock_;
  const std::string namespace_;
  const Callbacks callbacks_;
  PortAllocator allocator_;
  /// By namespace, and then by Service.
  StringMap<std::map<std::string, Problem>> refusals_;
  /// By namespace: why its reservation could not be written.
  StringMap<Problem> failures_;
  ObjectKeeper<Stored> reservations_;
};

/// Why the API server refused a write for interception. Nothing if trying again may help.
std::optional<Problem> RefusedWrite(const absl::Status& result);

}  // namespace kedahttp::controller
