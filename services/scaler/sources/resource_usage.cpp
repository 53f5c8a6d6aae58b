#include "scaler/sources/resource_usage.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <optional>
#include <set>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "kedahttp/base/json_time.h"
#include "kedahttp/base/quantity.h"
#include "kedahttp/base/text.h"

namespace kedahttp::scaler {
namespace {

// The defaults of kube-controller-manager.
constexpr Duration kCpuInitializationPeriod = std::chrono::minutes(5);
constexpr Duration kInitialReadinessDelay = std::chrono::seconds(30);
constexpr double kUsageTolerance = 0.1;

std::optional<double> AmountIn(const Json& field) {
  const absl::StatusOr<double> amount = ParseQuantity(field.StringOr(""));
  return amount.ok() && *amount >= 0 ? std::optional(*amount) : std::nullopt;
}

bool HasEnded(const Json& pod) {
  const std::string_view phase = pod["status"]["phase"].StringOr("");
  return phase == "Succeeded" || phase == "Failed";
}

bool IsLeaving(const Json& pod) {
  return HasEnded(pod) || !pod["metadata"]["deletionTimestamp"].IsNull();
}

/// Whether its cpu sample may be that of its start.
bool IsWarmingUp(const Json& pod, const Json& sample, WallTime now) {
  const Json::Array& conditions = pod["status"]["conditions"].Items();
  const auto ready = std::ranges::find_if(
      conditions, [](const Json& item) { return item["type"].StringOr("") == "Ready"; });
  const std::optional<WallTime> started = AsTime(pod["status"]["startTime"]);
  if (ready == conditions.end() || !started) return true;
  const bool unready = (*ready)["status"].StringOr("") == "False";
  const WallTime changed = AsTime((*ready)["lastTransitionTime"]).value_or(*started);
  if (now >= *started + kCpuInitializationPeriod) {
    return unready && changed < *started + kInitialReadinessDelay;
  }
  const Duration window = ParseDuration(sample["window"].StringOr("")).value_or(Duration());
  return unready || AsTime(sample["timestamp"]).value_or(now) - changed < window;
}

/// The sums over some pods.
struct PodTotals {
  double pods = 0;
  double usage = 0;
  double requests = 0;

  PodTotals operator+(const PodTotals& other) const {
    return {pods + other.pods, usage + other.usage, requests + other.requests};
  }
};

class UsageTally {
 public:
  explicit UsageTally(const api::Trigger& trigger)
      : trigger_(trigger),
        spec_(std::get<api::ResourceTrigger>(trigger.source)),
        is_cpu_(spec_.resource == api::ResourceTrigger::Resource::kCpu),
        is_percent_(trigger.metric_type == api::MetricType::kUtilization),
        resource_(is_cpu_ ? "cpu" : "memory") {}

  /// `sample` is null if there is none under the pod's name.
  absl::Status Add(const Json& pod, const Json& sample, WallTime now) {
    const std::vector<const Json*> containers = ContainersOf(pod);
    if (IsLeaving(pod) || containers.empty()) return absl::OkStatus();
    PodTotals one{.pods = 1};
    if (is_percent_) {
      KEDAHTTP_ASSIGN_OR_RETURN(one.requests, RequestOf(pod, containers));
    }
    const bool runs = IsRunningPod(pod);
    any_runs_ |= runs;
    const std::optional<double> usage = runs ? UsageOf(pod, sample) : std::nullopt;
    one.usage = usage.value_or(0);
    PodTotals* group = &counted_;
    if (pod["status"]["phase"].StringOr("") == "Pending") {
      group = &pending_;
    } else if (!usage) {
      group = &unsampled_;
    } else if (is_cpu_ && IsWarmingUp(pod, sample, now)) {
      group = &warming_up_;
    }
    *group = *group + one;
    return absl::OkStatus();
  }

  [[nodiscard]] absl::StatusOr<scaling::Sample> Finish(double current) const {
    if (!any_runs_) return Invalid("no running pod has a container {}", Quote(spec_.container));
    // Pods that are warming up say nothing of the count, but they may be in the middle of a job.
    const PodTotals& measured = counted_.pods > 0 ? counted_ : warming_up_;
    if (measured.pods == 0) return Unavailable("no running pod has a {} sample yet", resource_);
    const double value = Mean(measured);
    return scaling::Sample{.value = value,
                           .replicas = counted_.pods > 0 ? Propose(current) : current,
                           .active = trigger_.activation && value > *trigger_.activation};
  }

 private:
  [[nodiscard]] bool Concerns(const Json& container) const {
    return spec_.container.empty() || container["name"].StringOr("") == spec_.container;
  }

  [[nodiscard]] std::vector<const Json*> ContainersOf(const Json& pod) const {
    std::vector<const Json*> containers;
    for (const Json& container : pod["spec"]["containers"].Items()) {
      if (Concerns(container)) containers.push_back(&container);
    }
    for (const Json& container : pod["spec"]["initContainers"].Items()) {
      const bool is_sidecar = container["restartPolicy"].StringOr("") == "Always";
      if (is_sidecar && Concerns(container)) containers.push_back(&container);
    }
    return containers;
  }

  [[nodiscard]] absl::StatusOr<double> RequestOf(const Json& pod,
                                                 const std::vector<const Json*>& containers) const {
    const std::string_view name = pod["metadata"]["name"].StringOr("");
    const double of_pod = AmountIn(pod["spec"]["resources"]["requests"][resource_]).value_or(0);
    if (spec_.container.empty() && of_pod > 0) return of_pod;
    double sum = 0;
    for (const Json* container : containers) {
      const std::optional<double> request =
          AmountIn((*container)["resources"]["requests"][resource_]);
      if (!request) {
        return Invalid("Utilization needs a {} request, and container {} of pod {} has none",
                       resource_, Quote((*container)["name"].StringOr("")), Quote(name));
      }
      sum += *request;
    }
    if (sum > 0) return sum;
    return Invalid("Utilization needs a {} request, and that of pod {} is zero", resource_,
                   Quote(name));
  }

  [[nodiscard]] std::optional<double> UsageOf(const Json& pod, const Json& sample) const {
    // A StatefulSet's new pod has the name of the old one.
    const std::optional<WallTime> taken = AsTime(sample["timestamp"]);
    if (!taken || taken <= AsTime(pod["metadata"]["creationTimestamp"])) return std::nullopt;
    std::optional<double> sum;
    for (const Json& container : sample["containers"].Items()) {
      if (!Concerns(container)) continue;
      const std::optional<double> usage = AmountIn(container["usage"][resource_]);
      if (!usage) return std::nullopt;
      sum = sum.value_or(0) + *usage;
    }
    return sum;
  }

  [[nodiscard]] double Mean(const PodTotals& totals) const {
    return is_percent_ ? 100 * totals.usage / totals.requests : totals.usage / totals.pods;
  }

  [[nodiscard]] double Ratio(const PodTotals& totals) const {
    // The nudge keeps 29% from being cut to 28.
    return (is_percent_ ? std::floor(Mean(totals) + 1e-9) : Mean(totals)) / trigger_.target;
  }

  [[nodiscard]] double Propose(double current) const {
    const double first = Ratio(counted_);
    // Pods of unknown usage are taken to speak against the move.
    PodTotals assumed = unsampled_;
    if (first > 1) {
      assumed = assumed + pending_ + warming_up_;
      assumed.usage = 0;
    } else {
      assumed.usage = is_percent_ ? assumed.requests * std::max(1.0, trigger_.target / 100)
                                  : assumed.pods * trigger_.target;
    }
    const PodTotals all = counted_ + assumed;
    const double ratio = Ratio(all);
    const double wanted = ratio * all.pods;
    // Here the replica decision sees the same ratio, and applies the route's own tolerance.
    if (assumed.pods == 0 && all.pods == current) return wanted;
    if (std::abs(ratio - 1) <= kUsageTolerance) return current;
    if (assumed.pods == 0) return wanted;
    if ((first > 1) != (ratio > 1)) return current;
    return ratio > 1 ? std::max(wanted, current) : std::min(wanted, current);
  }

  const api::Trigger& trigger_;
  const api::ResourceTrigger& spec_;
  bool is_cpu_;
  bool is_percent_;
  std::string_view resource_;
  bool any_runs_ = false;
  PodTotals counted_;
  PodTotals pending_;
  PodTotals warming_up_;
  PodTotals unsampled_;
};

}  // namespace

bool IsRunningPod(const Json& pod) {
  const Json& status = pod["status"];
  return !IsLeaving(pod) && status["phase"].StringOr("") == "Running" &&
         std::ranges::any_of(status["containerStatuses"].Items(), [](const Json& container) {
           return container["state"]["running"].IsObject();
         });
}

absl::StatusOr<scaling::Sample> MeasureUsage(const api::Trigger& trigger,
                                             const PodSnapshot& snapshot, WallTime now) {
  const Json::Array& pods = snapshot.pods["items"].Items();
  if (snapshot.replicas == 0 || std::ranges::none_of(pods, IsRunningPod)) {
    return scaling::Sample{.replicas = 0, .active = false};
  }
  std::unordered_map<std::string_view, const Json*> samples;
  for (const Json& sample : snapshot.metrics["items"].Items()) {
    samples[sample["metadata"]["name"].StringOr("")] = &sample;
  }
  const Json no_sample;
  UsageTally tally(trigger);
  for (const Json& pod : pods) {
    const auto found = samples.find(pod["metadata"]["name"].StringOr(""));
    KEDAHTTP_RETURN_IF_ERROR(
        tally.Add(pod, found == samples.end() ? no_sample : *found->second, now));
  }
  return tally.Finish(snapshot.replicas);
}

double CountLivePods(const api::WorkloadTrigger& spec, const Json& pods) {
  std::set<std::string_view> names;
  for (const Json& pod : pods["items"].Items()) {
    const Json& name = spec.group_by_node ? pod["spec"]["nodeName"] : pod["metadata"]["name"];
    if (!HasEnded(pod) && !name.StringOr("").empty()) names.insert(name.StringOr(""));
  }
  return static_cast<double>(names.size());
}

}  // namespace kedahttp::scaler
