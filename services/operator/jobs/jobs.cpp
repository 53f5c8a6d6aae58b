#include "operator/jobs/jobs.h"

#include <functional>
#include <utility>

#include "operator/model/keys.h"

namespace kedahttp::controller {
namespace {

constexpr const char* kTaskSource = "tasks";

}  // namespace

Jobs::Jobs(const Context& context, const watch::ServiceWatcher& services, WriteGroup& writes,
           const kube::Client& client)
    : context_(context),
      loop_(client.loop()),
      environments_(context, services, loop_, std::bind_front(&Jobs::OnEnvironment, this)),
      pods_(context.options.lists.On(client), context.options.watch_namespace,
            [this](const std::string& ns) { environments_.Touch(ns); }),
      gates_(context, environments_, writes, client, std::bind_front(&Jobs::OnGatedPods, this)),
      cron_jobs_(context, environments_, writes, client),
      own_pods_(context, environments_, pods_, writes, client),
      rollouts_(context, loop_),
      workers_(context, environments_, pods_, client) {
  context.awake.AddCheck({.may_sleep = std::bind_front(&Jobs::MaySleep, this),
                          .on_end = [this](const std::string& workload, bool slept) {
                            if (!slept) environments_.SetLeaving(workload, false);
                          }});
}

void Jobs::OnWorkload(const Workload& workload) {
  environments_.OnWorkload(workload);
  rollouts_.OnWorkload(workload.key);
}

void Jobs::OnReplicas(const std::string& workload) {
  environments_.OnReplicas(workload);
  rollouts_.OnWorkload(workload);
}

void Jobs::Refresh() {
  environments_.TouchAll();
  rollouts_.Refresh();
}

void Jobs::OnEnvironment(const std::string& ns) {
  if (const Environment* environment = environments_.Find(ns)) {
    pods_.Follow(ns);
    HoldForTasks(ns, *environment);
  } else {
    pods_.Forget(ns);
    workers_.Forget(ns);
    if (const auto old = holds_.extract(ns)) context_.awake.Set(old.mapped().lead, kTaskSource, {});
  }
  if (const auto put_off = put_off_.extract(ns)) {
    for (const std::string& workload : put_off.mapped()) context_.awake.AskAgain(workload);
  }
  gates_.OnEnvironment(ns);
  cron_jobs_.OnEnvironment(ns);
  own_pods_.OnEnvironment(ns);
}

// An awake environment's gate is lifted at once, so no sleep may begin while Touch() waits.
void Jobs::OnGatedPods(const std::string& ns) {
  environments_.Touch(ns);
  const auto hold = holds_.find(ns);
  if (hold == holds_.end() || !hold->second.reasons.empty()) return;
  if (const Environment* environment = environments_.Find(ns)) HoldForTasks(ns, *environment);
}

void Jobs::HoldForTasks(const std::string& ns, const Environment& environment) {
  const WallTime now = context_.clock.wall();
  // Either watch may be the first to tell of a pod.
  std::vector<const TenantPod*> pods = gates_.GatedIn(ns);
  if (const TenantPods* known = pods_.Find(ns)) {
    for (const auto& pod : *known) pods.push_back(&pod.second);
  }
  RunningTasks tasks = FindTasks(pods, now);
  if (pods_.forbidden()) tasks.reasons.push_back({kMissingRightKind, "to list and watch pods"});

  Hold& hold = holds_.try_emplace(ns, loop_).first->second;
  if (!tasks.reasons.empty()) {
    hold.reasons = std::move(tasks.reasons);
    hold.ends_at.reset();
  } else if (!hold.reasons.empty()) {
    if (!hold.ends_at) hold.ends_at = now + LingerTime(environment.idle_period);
    for (AwakeReason& reason : hold.reasons) reason.wakes = false;
    tasks.next_change = *hold.ends_at;
    if (now >= *hold.ends_at) hold.reasons.clear();
  }
  if (const std::string before = std::exchange(hold.lead, environment.lead);
      !before.empty() && before != hold.lead) {
    context_.awake.Set(before, kTaskSource, {});
  }
  context_.awake.Set(hold.lead, kTaskSource, hold.reasons);
  if (hold.reasons.empty() || tasks.next_change == WallTime::max()) return hold.timer.Cancel();
  hold.timer.After(tasks.next_change - now, [this, ns] { environments_.Touch(ns); });
}

bool Jobs::MaySleep(const std::string& workload) {
  const std::string ns = NamespaceInKey(workload);
  const Environment* environment = environments_.FindRecent(ns);
  if (environment == nullptr || !environment->parts.contains(workload)) return true;
  // The lead's reason may not have reached this workload yet.
  const auto hold = holds_.find(ns);
  const bool may_sleep = hold != holds_.end() && hold->second.reasons.empty() &&
                         pods_.Find(ns) != nullptr && workers_.MaySleep(ns);
  if (!may_sleep) put_off_[ns].insert(workload);
  environments_.SetLeaving(workload, may_sleep);
  return may_sleep;
}

}  // namespace kedahttp::controller
