// Answers whether NetworkPolicies let us into a Service's path, and keeps our own so that each
// reserved port admits whom its Service's pods admit. It follows the PortReservations, so a port
// keeps its rule for as long as an interceptor listens on it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kedahttp/api/interception.h"
#include "kedahttp/net/loop.h"
#include "operator/intercept/policies/cluster_view.h"
#include "operator/writes/object_keeper.h"

namespace kedahttp::controller::netpol {

class PolicyKeeper {
 public:
  /// `interceptors` names a Service of `own_namespace` that selects them, and owns our policies.
  /// `on_service` says that Judge() may have another answer.
  PolicyKeeper(WriteGroup& writes, const kube::Client& client, std::string own_namespace,
               const std::string& interceptors, PortSpan reserved,
               std::function<void(const std::string& service)> on_service);

  /// `ports` are those to intercept, with a listener of 0 until it is reserved. Before that, ok
  /// means that no listener would be open to too many; afterwards, also that each is open to its
  /// callers.
  Verdict Judge(const std::string& service, const std::vector<api::ReservedPort>& ports);
  /// Nobody wants it intercepted any more.
  void Forget(const std::string& service);

 private:
  struct Entry {
    std::set<std::string> asked;
    /// The name of the Service's port, by listener.
    std::map<int, std::string> listeners;
    /// The last that were known: a workload of another kind shows none while it sleeps.
    std::vector<Pod> pods;
    Access access;
  };
  struct Stored {
    static Stored Parse(const Json& object);

    Json spec;
    std::string version;
    /// Of the rules that name no peer: single ports, and ranges.
    std::set<int> open;
    std::vector<PortSpan> open_ranges;

    [[nodiscard]] bool HasRangeIn(PortSpan ports) const;
  };
  using Ports = std::vector<api::ReservedPort>;

  [[nodiscard]] std::vector<std::string> ServicesIn(const std::string& ns) const;
  void OnReservation(const std::string& ns, const Ports* ports);
  void OnNamespace(const std::string& ns, const Labels* labels);
  void OnAll();
  void OnStored(const std::string& key);
  void TellWaiting();
  void OnResult(const std::string& key, const absl::Status& result);
  void Outdate(const std::string& service);
  void Sweep();
  void Update(const std::string& service, Entry& entry);
  void Prune(const std::string& service);
  void AddPoliciesOf(const std::string& service);

  Verdict AwaitPolicies(const std::string& service, const Entry& entry,
                        const Interceptors& interceptors);
  Verdict AwaitWrite(const std::string& service, const std::string& key);
  [[nodiscard]] static std::map<int, Admitted> AdmittedOn(const Entry& entry);
  const Interceptors* FindInterceptors();
  [[nodiscard]] Json SharedSpec(const Interceptors& interceptors) const;
  [[nodiscard]] Json SpecOf(const std::string& ns, const Interceptors& interceptors) const;
  /// A spec, or null for no policy. Nothing while it is not known.
  std::optional<Json> Wanted(const std::string& key);
  std::optional<Write> Plan(const std::string& key, const Stored* stored);

  const Clock& clock_;
  const std::string namespace_;
  const std::string interceptors_;
  const std::string shared_key_;
  /// Grows to take in ports that an earlier setting allowed.
  PortSpan reserved_;
  std::function<void(const std::string& service)> on_service_;

  std::map<std::string, Entry> entries_;
  /// Keys of `entries_`. Those in `outdated_` are judged before those that are only `suspect_`.
  std::set<std::string> outdated_;
  std::set<std::string> suspect_;
  bool all_suspect_ = false;
  std::set<std::string> unjudged_;
  std::set<std::string> limited_;
  std::set<std::string> waiting_;
  /// By a policy's key: why the API server refused it, of late.
  StringMap<Problem> refusals_;
  net::Timer retry_;

  net::Timer sweep_;
  ClusterView view_;
  ObjectCache<Ports> reservations_;
  ObjectKeeper<Stored> policies_;
};

}  // namespace kedahttp::controller::netpol
