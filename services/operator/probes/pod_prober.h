// Follows one starting pod by a watch of its own, and carries out its ProbePlan.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "kedahttp/base/log.h"
#include "kedahttp/kube/client.h"
#include "kedahttp/kube/informer.h"
#include "kedahttp/kube/rate_limiter.h"
#include "operator/observe/context.h"
#include "operator/probes/mark_keeper.h"
#include "operator/probes/probe_plan.h"
#include "operator/probes/probe_runner.h"

namespace kedahttp::controller {

/// What the probers of all pods share.
struct ProberTools {
  const Context& context;
  kube::Client reads;
  kube::Client nudges;
  WriteGroup::Tally& tally;
  MarkKeeper& marks;
  GrpcProber grpc;
  /// A nudge that only repeats one is left out above this, so that first ones never queue behind
  /// it.
  kube::RateLimiter repeats{20, 40};
  kube::RateLimiter probes{1000, 100};
  LogThrottle warnings;
};

/// What the routes and Services that lead to a pod say of it.
struct PodInterest {
  api::FastStart mode = api::FastStart::kProbe;
  /// One of those Services has no ready pod. Otherwise nudges are enough.
  bool is_awaited = false;
  std::vector<uint16_t> ports;
};

class PodProber {
 public:
  /// A start that takes longer is left to the kubelet.
  static constexpr Duration kLongestStart = std::chrono::minutes(10);

  /// `on_end` says that there is no more to do for it, and must not destroy this.
  PodProber(ProberTools& tools, PodId pod, PodInterest interest, std::function<void()> on_end);
  PodProber(const PodProber&) = delete;
  PodProber& operator=(const PodProber&) = delete;
  ~PodProber();

  void SetInterest(PodInterest interest);

 private:
  void Observe(StartingPod pod);
  void Step();
  void RunProbe(const PodProbe& probe);
  void Nudge(WallTime now);

  ProberTools& tools_;
  const PodId id_;
  PodInterest interest_;
  const std::function<void()> on_end_;
  WallTime gives_up_at_;
  ProbePlan plan_;
  /// The watch is not broken, so we would hear of a restart.
  bool following_ = true;
  bool marked_ = false;
  /// When the next probe may run, once it has taken its token.
  std::optional<WallTime> turn_;
  ProbeRunner runner_;
  net::Call nudge_;
  net::Timer timer_;
  kube::Informer informer_;
};

}  // namespace kedahttp::controller
