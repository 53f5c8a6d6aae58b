// Follows every Service and EndpointSlice, for the operator and for `release`.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "operator/intercept/named_ports.h"
#include "operator/intercept/objects.h"
#include "operator/intercept/steps.h"

namespace kedahttp::controller {

class ServiceObjects {
 public:
  /// `on_change` gets the key of a Service whose FactsOf() may have changed. With `has_traces`,
  /// something of ours is or was on it.
  using OnChange = std::function<void(const std::string& service, bool has_traces)>;

  ServiceObjects(const kube::Client& client, const std::string& in_namespace, OnChange on_change,
                 const std::function<void()>& on_state);

  [[nodiscard]] bool started() const { return services_.started() && slices_.started(); }
  [[nodiscard]] bool synced() const { return services_.synced() && slices_.synced(); }

  /// Only the Service, its twin and its slices.
  [[nodiscard]] InterceptFacts FactsOf(const std::string& service) const;
  /// The keys of the Services that have anything of ours.
  [[nodiscard]] std::set<std::string> WithTraces() const;
  [[nodiscard]] const NamedPorts& named_ports() const { return named_ports_; }

 private:
  void OnService(const std::string& key, const ServiceObject* before, const ServiceObject* after);
  void OnSlice(const SliceObject* slice, int change);

  OnChange on_change_;
  NamedPorts named_ports_;
  ObjectCache<ServiceObject> services_;
  ObjectCache<SliceObject> slices_;
};

/// What the slices in `facts` have recorded.
std::vector<WorkloadSize> RecordedSizes(const InterceptFacts& facts);

}  // namespace kedahttp::controller
