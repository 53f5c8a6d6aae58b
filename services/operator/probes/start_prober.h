// Finds the starting pods behind the Services that routes name, and gives each a PodProber, within
// limits. Only the leader does. A pod that has none starts as Kubernetes alone would have it.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "kedahttp/api/route_set.h"
#include "kedahttp/base/text.h"
#include "operator/model/key_index.h"
#include "operator/observe/context.h"
#include "operator/probes/mark_keeper.h"
#include "operator/probes/pod_prober.h"

namespace kedahttp::controller {

class StartProber {
 public:
  /// At one time. Others wait for a place.
  static constexpr size_t kMostPods = 256;
  static constexpr size_t kMostPodsOfNamespace = 32;

  StartProber(const Context& context, WriteGroup& writes, const kube::Client& client,
              GrpcProber grpc);

  void OnRoute(const api::RouteChange& change);
  void OnEndpoints(const std::string& service);
  /// Leadership may have changed.
  void Refresh();

 private:
  /// What a Service's routes say of its pods.
  struct Wishes {
    std::optional<api::FastStart> mode;
    bool is_rolling_out = false;
  };

  struct Pod {
    PodId id;
    /// The Services that list it as starting.
    std::set<std::string> services;
    std::unique_ptr<PodProber> prober;
    /// It gets no other prober for as long as it is listed so.
    bool has_ended = false;
  };

  [[nodiscard]] Wishes WishesFor(const std::string& service) const;
  [[nodiscard]] std::optional<PodInterest> InterestIn(const Pod& pod) const;
  void Update(const std::string& key);
  [[nodiscard]] bool HasPlace(const std::string& ns, bool is_awaited) const;
  void Start(const std::string& key, Pod& pod, PodInterest interest);
  void Stop(Pod& pod);
  void FillPlacesSoon();

  const Context& context_;
  MarkKeeper marks_;
  ProberTools tools_;
  bool leading_ = false;
  /// From a Service to the routes that name it, and to its starting pods.
  std::map<std::string, std::set<std::string>> routes_;
  KeyIndex starting_;
  /// Of each Service that has one.
  StringMap<Wishes> wishes_;
  /// By "ns/uid".
  StringMap<Pod> pods_;
  std::set<std::string> waiting_;
  std::set<std::string> ended_;
  size_t probers_ = 0;
  StringMap<size_t> probers_by_namespace_;
  net::Timer fill_timer_;
};

}  // namespace kedahttp::controller
