#include "operator/jobs/gate_keeper.h"

#include <algorithm>
#include <utility>

#include "kedahttp/api/sleep_label.h"
#include "kedahttp/base/json_time.h"
#include "operator/jobs/marks.h"
#include "operator/model/keys.h"

namespace kedahttp::controller {
namespace {

constexpr size_t kMostPartsNamed = 8;

}  // namespace

GateKeeper::GateKeeper(const Context& context, EnvironmentWatcher& environments, WriteGroup& writes,
                       const kube::Client& client,
                       std::function<void(const std::string& ns)> on_change)
    : context_(context),
      environments_(environments),
      events_(context.options.events.On(client), "keda-http-operator"),
      pods_(writes, "pod", context.options.wakes.On(client),
            {{.resource = {"v1", "pods"},
              .in_namespace = context.options.watch_namespace,
              .field_selector = std::string(kUnscheduledPods)},
             Parse,
             [](const Gated& gated) { return NamespaceInKey(gated.key); }},
            {.plan = std::bind_front(&GateKeeper::Plan, this),
             .on_start = [] {},
             .on_change = [on_change = std::move(on_change)](
                              const std::string& key,
                              auto... /*change*/) { on_change(NamespaceInKey(key)); },
             .on_state = [] {},
             .on_result = [this](const std::string& key, const Write& /*write*/,
                                 const absl::StatusOr<Json>& result) { OnResult(key, result); }}) {}

std::optional<GateKeeper::Gated> GateKeeper::Parse(const Json& pod) {
  std::optional<Write> lift = LiftGate(pod);
  if (!lift) return std::nullopt;
  const Json& metadata = pod["metadata"];
  // The API server's clock may be ahead of ours.
  const WallTime created =
      std::min(AsTime(metadata["creationTimestamp"]).value_or(WallTime()), WallClock::now());
  return Gated{kube::KeyOf(pod), std::string(metadata["uid"].StringOr("")), created,
               TenantPod::Parse(pod), *std::move(lift)};
}

void GateKeeper::OnEnvironment(const std::string& ns) {
  for (const Gated* gated : pods_.FindAll(ns)) pods_.Add(gated->key);
}

const Environment* GateKeeper::FindOpen(const std::string& ns) {
  const Environment* environment = environments_.Find(ns);
  if (environment == nullptr) return nullptr;
  return api::AsleepUntil(*environment->lead_route, context_.clock.wall()) ? nullptr : environment;
}

bool GateKeeper::ShouldGate(const std::string& ns) {
  if (!pods_.synced() || FindOpen(ns) == nullptr) return false;
  // Something stops our lifting it, such as a missing right or another's admission policy.
  const WallTime overdue = context_.clock.wall() - kLongestGate - std::chrono::seconds(30);
  return std::ranges::none_of(pods_.FindAll(ns),
                              [overdue](const Gated* gated) { return gated->created < overdue; });
}

std::vector<const TenantPod*> GateKeeper::GatedIn(const std::string& ns) const {
  std::vector<const TenantPod*> found;
  for (const Gated* gated : pods_.FindAll(ns)) {
    if (gated->pod) found.push_back(&*gated->pod);
  }
  return found;
}

std::optional<Write> GateKeeper::Plan(const std::string& key, const Gated* gated) {
  if (gated == nullptr) return std::nullopt;
  Duration wait = context_.workloads.settled() ? Duration() : WorkloadIndex::kSettlingTime;
  if (const Environment* environment = FindOpen(NamespaceInKey(key))) {
    const GatePlan plan = PlanGate(*environment, gated->created, context_.options.dns_cache_time);
    wait = std::max<Duration>(wait, plan.lift_at - context_.clock.wall());
  }
  if (wait == Duration::zero()) return gated->lift;
  pods_.AddAfter(key, wait);
  return std::nullopt;
}

void GateKeeper::OnResult(const std::string& key, const absl::StatusOr<Json>& result) {
  const std::string ns = NamespaceInKey(key);
  const auto warn = [&](std::string_view uid, std::string_view reason, const std::string& message) {
    events_.Record({"v1", "Pod", ns, key.substr(ns.size() + 1), std::string(uid)},
                   kube::EventType::kWarning, reason, message);
  };
  if (!result.ok()) {
    const Gated* gated = pods_.Find(key);
    if (gated == nullptr) return;
    // Reason GateNotLifted (Event): The operator cannot remove its scheduling gate from a pod, and
    // keeps trying. The message has the API server's answer.
    return warn(gated->uid, "GateNotLifted",
                fmt::format("cannot remove the scheduling gate {}: {}", kGateName,
                            Message(result.status())));
  }
  const Environment* environment = FindOpen(ns);
  if (environment == nullptr) return;
  std::vector<std::string> unready = PlanGate(*environment, {}, {}).unready;
  if (unready.empty()) return;
  unready.resize(std::min(unready.size(), kMostPartsNamed));
  // Reason EnvironmentNotReady (Event): A Job's pod or a bare Pod was started although a workload
  // of its labelled namespace is not ready. A StatefulSet or a headless Service is waited for for 3
  // minutes, any other for 30 s.
  warn((*result)["metadata"]["uid"].StringOr(""), "EnvironmentNotReady",
       "it starts without waiting any longer for " + Join(unready, ", "));
}

}  // namespace kedahttp::controller
