#include "operator/writes/explanation.h"

#include <algorithm>
#include <chrono>
#include <vector>

#include "kedahttp/base/text.h"
#include "kedahttp/scaling/keda_names.h"
#include "kedahttp/scaling/workload_policy.h"
#include "kedahttp/status/stored.h"

namespace kedahttp::controller {
namespace {

std::string DescribeCall(const queue::Waker& request) {
  const bool is_tcp = request.method == "TCP" && request.path.starts_with(':') &&
                      request.path.find_first_not_of("0123456789", 1) == std::string::npos;
  if (is_tcp) return "a TCP connection to port " + request.path.substr(1);
  return fmt::format("method {}, path {}, User-Agent {}", Quote(request.method),
                     Quote(request.path), Quote(request.user_agent));
}

std::string ExplainFallback(const Demand& demand) {
  std::vector<std::string> failing;
  for (const auto& route : demand.health) {
    for (const scaling::SourceHealth& source : route.second) {
      if (source.failing && std::ranges::count(failing, source.name) == 0) {
        failing.push_back(source.name);
      }
    }
  }
  return fmt::format("the fallback holds {}{}{}", demand.fallback_replicas,
                     failing.empty() ? "" : " after failures of ", Join(failing, ", "));
}

std::string ExplainWake(const scaling::ReplicaDecision& decision, const Demand& demand) {
  if (demand.fallback_replicas > 0) return ExplainFallback(demand);
  if (!demand.from_trigger || (demand.waiting && decision.replicas == 1)) {
    return ExplainWaker(demand);
  }
  return fmt::format("{} asks for {:.2f}", demand.source, decision.mean);
}

std::string ExplainEstimate(const scaling::LoadEstimate& estimate) {
  using Basis = scaling::LoadEstimate::Basis;
  const auto time = [](Duration span) {
    return FormatDuration(std::chrono::round<std::chrono::seconds>(span));
  };
  switch (estimate.basis) {
    case Basis::kStandingQueue:
      return fmt::format("the queue did not shrink, so all requests count, and ask for {:.2f}",
                         estimate.replicas);
    case Basis::kBursts:
      return fmt::format(
          "the load of the last {} came in bursts, and room for the next takes {:.2f}",
          time(estimate.span), estimate.replicas);
    case Basis::kArrivals:
      break;
  }
  std::string load = fmt::format("the load of the last {} asks for {:.2f}", time(estimate.span),
                                 estimate.replicas - estimate.for_queue);
  if (estimate.guessed_seconds) {
    load += fmt::format(" if a request takes {:.1f}s, a guess until one has ended",
                        *estimate.guessed_seconds);
  }
  if (estimate.left_out > 0) {
    return load + ", without the requests that queue inside pods, which new pods could not take";
  }
  if (estimate.for_queue < 0.005) return load;
  return fmt::format("{}, and clearing the queue within {} for {:.2f} more", load,
                     time(estimate.drain_time), estimate.for_queue);
}

std::string CauseOf(const scaling::ReplicaDecision& decision, const scaling::ReplicaPolicy& policy,
                    bool rises, const Demand& demand) {
  using scaling::ReplicaReason;
  // A fall may be the doing of a source that no longer asks for the most.
  const std::string source =
      demand.source.empty() ? "" : fmt::format(" (now led by {})", demand.source);
  const auto load = [&](Duration window) {
    if (decision.estimate) return ExplainEstimate(*decision.estimate) + source;
    return fmt::format("the load of the last {} asks for {:.2f}{}", FormatDuration(window),
                       decision.mean, source);
  };
  switch (decision.reason) {
    case ReplicaReason::kWake:
      return ExplainWake(decision, demand);
    case ReplicaReason::kForcedWake:
      return fmt::format("the annotation {} holds it awake", scaling::kForceActivationAnnotation);
    case ReplicaReason::kPaused:
      return fmt::format("the annotation {} sets it", scaling::kPausedReplicasAnnotation);
    case ReplicaReason::kSleep:
      return "no request or active trigger for " + FormatDuration(policy.scaledown_period);
    case ReplicaReason::kStartFailed:
      return "no pod became ready within " + FormatDuration(policy.startup_deadline);
    case ReplicaReason::kBelowMinimum:
      return "it was below replicas.min";
    case ReplicaReason::kAboveMaximum:
      return "it was above replicas.max";
    case ReplicaReason::kFallback:
      return ExplainFallback(demand);
    case ReplicaReason::kStabilizedLoad:
      return fmt::format("the load asked for {:.0f} at {} throughout the stabilization window{}",
                         decision.mean, rises ? "least" : "most", source);
    case ReplicaReason::kPanicLoad:
      return load(policy.panic_window);
    case ReplicaReason::kStableLoad:
    case ReplicaReason::kNeeded:
    case ReplicaReason::kOwnSize:
    case ReplicaReason::kUnchanged:
      break;
  }
  return load(policy.stable_window);
}

}  // namespace

std::string ExplainWaker(const Demand& demand) {
  std::string need = demand.needed_by.empty() ? "" : demand.needed_by + " needs it";
  if (!demand.woken_by && !need.empty()) return need;
  if (!demand.woken_by) {
    return demand.source == scaling::kAwakeUntilSource
               ? "a new pod template or the annotation awake-until asks for it"
               : "a request came";
  }
  return fmt::format("{}{}a request came at {}: {}", need, need.empty() ? "" : ", since ",
                     FormatTime(demand.woken_by->time), DescribeCall(*demand.woken_by));
}

Json WakerAnnotations(const Demand& demand) {
  if (!demand.woken_by) return {};
  Json annotations;
  annotations.At(status::kRequestTimeAnnotation) = FormatTime(demand.woken_by->time);
  annotations.At(status::kRequestAnnotation) = DescribeCall(*demand.woken_by);
  return annotations;
}

Explanation ExplainDecision(const scaling::ReplicaDecision& decision,
                            const scaling::ReplicaPolicy& policy, int32_t current,
                            const Demand& demand, const std::string& wake_cause) {
  using scaling::ReplicaReason;
  if (decision.reason == ReplicaReason::kNeeded) return {"Woke", wake_cause};
  // Reason Restored (Event): The workload got its replicas back, because no route scales it any
  // more, or it is only a dependency now.
  if (decision.reason == ReplicaReason::kOwnSize)
    return {"Restored", "it is only a dependency now"};
  const bool rises = decision.replicas > current;
  // Reason ScaledUp (Event): The operator added replicas. The message gives the cause.
  // Reason ScaledDown (Event): The operator removed replicas. The message gives the cause.
  Explanation words{rises ? "ScaledUp" : "ScaledDown", CauseOf(decision, policy, rises, demand)};
  if (decision.reason == ReplicaReason::kWake || decision.reason == ReplicaReason::kForcedWake) {
    // Reason Woke (Event): The workload was woken. The message quotes the request that began the
    // wake, if one did.
    words.reason = "Woke";
    words.annotations = WakerAnnotations(demand);
  } else if (decision.reason == ReplicaReason::kSleep ||
             decision.reason == ReplicaReason::kStartFailed) {
    // Reason Slept (Event): The workload was put to sleep, because it was idle or its start failed.
    words.reason = "Slept";
  }
  if (decision.limited) words.cause += "; behavior allows no more for now";
  return words;
}

}  // namespace kedahttp::controller
