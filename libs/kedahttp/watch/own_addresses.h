// Keeps a net::AddressGuard that knows kedahttp's own addresses: those of every Service in its
// namespace, and of the pods behind them. Names and labels would differ from one chart to the next.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kedahttp/base/status.h"
#include "kedahttp/base/text.h"
#include "kedahttp/kube/client.h"
#include "kedahttp/kube/informer.h"
#include "kedahttp/net/address_guard.h"

namespace kedahttp::watch {

class OwnAddresses {
 public:
  /// `on_change` says that Check may now answer otherwise.
  OwnAddresses(const kube::Client& client, std::string own_namespace,
               std::function<void()> on_change);

  /// The first lists have not been answered yet.
  [[nodiscard]] bool starting() const;
  /// As the guard's, but nothing passes without the lists.
  [[nodiscard]] absl::Status Check(const std::string& address) const;

 private:
  using Addresses = std::vector<std::string>;

  kube::InformerCallbacks CallbacksFor(const std::string& kind, Addresses (*read)(const Json&));
  void Settle();

  const std::string namespace_;
  const std::function<void()> on_change_;
  StringMap<Addresses> by_object_;
  net::AddressGuard guard_;
  kube::Informer services_;
  kube::Informer slices_;
};

}  // namespace kedahttp::watch
