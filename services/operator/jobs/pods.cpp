#include "operator/jobs/pods.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "kedahttp/api/sleep_label.h"
#include "kedahttp/base/json_time.h"
#include "kedahttp/base/quantity.h"

namespace kedahttp::controller {
namespace {

constexpr size_t kMostTasksNamed = 8;
constexpr size_t kMostInASlice = 1000;

std::optional<TenantPod> PodWithOwner(const Json& metadata) {
  for (const Json& owner : metadata["ownerReferences"].Items()) {
    if (owner["controller"].AsBool() != true) continue;
    const std::string kind(owner["kind"].StringOr(""));
    const std::string name(owner["name"].StringOr(""));
    const std::string_view version = owner["apiVersion"].StringOr("");
    if ((version == "batch/v1" && kind == "Job") ||
        (version == "apps/v1" && kind == "StatefulSet")) {
      return TenantPod{kind, name};
    }
    const std::string hash =
        fmt::format("-{}", metadata["labels"]["pod-template-hash"].StringOr(""));
    if (kind != "ReplicaSet" || !name.ends_with(hash)) return std::nullopt;
    return TenantPod{"Deployment", name.substr(0, name.size() - hash.size())};
  }
  return TenantPod{"Pod", std::string(metadata["name"].StringOr(""))};
}

WallTime CountsUntil(const Json& pod) {
  const Json& metadata = pod["metadata"];
  // It is the end of the grace period. On a lost node the pod stays far longer.
  WallTime until = AsTime(metadata["deletionTimestamp"]).value_or(WallTime::max());
  if (pod["status"]["phase"].StringOr("") == "Running") return until;
  const bool initializes =
      std::ranges::any_of(pod["status"]["initContainerStatuses"].Items(),
                          [](const Json& init) { return !init["state"]["running"].IsNull(); });
  const WallTime created = AsTime(metadata["creationTimestamp"]).value_or(WallTime());
  return std::min(until, created + (initializes ? kLongestInit : kLongestPending));
}

const Environment::Part* PartOf(const Environment& environment, const TenantPod& pod) {
  const auto part = environment.parts.find(
      api::WorkloadKey(environment.lead_route->ns, {"apps/v1", pod.owner_kind, pod.owner_name}));
  return part != environment.parts.end() ? &part->second : nullptr;
}

}  // namespace

std::optional<TenantPod> TenantPod::Parse(const Json& pod) {
  const std::string_view phase = pod["status"]["phase"].StringOr("");
  if (phase == "Succeeded" || phase == "Failed") return std::nullopt;
  std::optional<TenantPod> parsed = PodWithOwner(pod["metadata"]);
  if (!parsed) return std::nullopt;
  if (parsed->IsTask()) {
    if (pod["metadata"]["labels"][api::kSleepLabel].StringOr("") == "false") return std::nullopt;
    parsed->counts_until = CountsUntil(pod);
  }
  if (pod["spec"]["hostNetwork"].AsBool() == true) return parsed;
  for (const Json& item : pod["status"]["podIPs"].Items()) {
    if (const auto address = item["ip"].AsString()) parsed->addresses.emplace_back(*address);
  }
  return parsed;
}

const Environment::Part* WorkerOf(const Environment& environment, const TenantPod& pod) {
  const Environment::Part* part = PartOf(environment, pod);
  return part != nullptr && part->is_worker ? part : nullptr;
}

RunningTasks FindTasks(const std::vector<const TenantPod*>& pods, WallTime now) {
  RunningTasks tasks;
  std::set<std::pair<std::string, std::string>> owners;
  for (const TenantPod* pod : pods) {
    if (!pod->IsTask() || pod->counts_until <= now) continue;
    owners.emplace(pod->owner_kind, pod->owner_name);
    tasks.next_change = std::min(tasks.next_change, pod->counts_until);
  }
  for (const auto& [kind, name] : owners) {
    if (tasks.reasons.size() == kMostTasksNamed) break;
    tasks.reasons.push_back({kind, name, true});
  }
  return tasks;
}

std::vector<std::string> OwnAddresses(const Environment& environment, const TenantPods& pods,
                                      bool ipv6, WallTime now) {
  std::set<std::string> addresses;
  for (const auto& item : pods) {
    const TenantPod& pod = item.second;
    if (pod.IsTask() ? pod.counts_until <= now : PartOf(environment, pod) == nullptr) continue;
    for (const std::string& address : pod.addresses) {
      const bool is_ipv6 = address.find(':') != std::string::npos;
      if (is_ipv6 == ipv6 && addresses.size() < kMostInASlice) addresses.insert(address);
    }
  }
  return {addresses.begin(), addresses.end()};
}

std::string FindBusyWorker(const Environment& environment, const TenantPods& pods,
                           const Json& metrics) {
  std::set<std::string> busy;
  for (const Json& item : metrics["items"].Items()) {
    const auto pod = pods.find(std::string(item["metadata"]["name"].StringOr("")));
    if (pod == pods.end() || WorkerOf(environment, pod->second) == nullptr) continue;
    double cores = 0;
    for (const Json& container : item["containers"].Items()) {
      cores += ParseQuantity(container["usage"]["cpu"].StringOr("")).value_or(0);
    }
    if (cores >= kBusyCores) busy.insert(pod->second.owner_name);
  }
  return busy.empty() ? "" : *busy.begin();
}

}  // namespace kedahttp::controller
