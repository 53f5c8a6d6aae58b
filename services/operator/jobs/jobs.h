// Jobs and deploys in labelled namespaces: joins the parts of this folder, and turns running tasks
// into reasons to stay awake.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "operator/jobs/cron_job_keeper.h"
#include "operator/jobs/environment_watcher.h"
#include "operator/jobs/gate_keeper.h"
#include "operator/jobs/own_pods_keeper.h"
#include "operator/jobs/pod_watcher.h"
#include "operator/jobs/rollout_watcher.h"
#include "operator/jobs/worker_check.h"
#include "operator/model/keys.h"

namespace kedahttp::controller {

class Jobs {
 public:
  Jobs(const Context& context, const watch::ServiceWatcher& services, WriteGroup& writes,
       const kube::Client& client);

  /// Call these before the autoscaler hears of the same.
  void OnWorkload(const Workload& workload);
  void OnReplicas(const std::string& workload);
  void OnEndpoints(const std::string& service) { environments_.Touch(NamespaceInKey(service)); }
  void Refresh();

  bool ShouldGate(const std::string& ns) { return gates_.ShouldGate(ns); }

 private:
  /// What one environment's tasks keep awake.
  struct Hold {
    explicit Hold(net::Loop& loop) : timer(loop) {}

    std::string lead;
    std::vector<AwakeReason> reasons;
    /// Nothing while a task runs.
    std::optional<WallTime> ends_at;
    net::Timer timer;
  };

  void OnEnvironment(const std::string& ns);
  void OnGatedPods(const std::string& ns);
  void HoldForTasks(const std::string& ns, const Environment& environment);
  bool MaySleep(const std::string& workload);

  const Context& context_;
  net::Loop& loop_;
  EnvironmentWatcher environments_;
  PodWatcher pods_;
  GateKeeper gates_;
  CronJobKeeper cron_jobs_;
  OwnPodsKeeper own_pods_;
  RolloutWatcher rollouts_;
  WorkerCheck workers_;
  StringMap<Hold> holds_;
  /// By namespace, the workloads whose sleep we have put off.
  StringMap<std::set<std::string>> put_off_;
};

}  // namespace kedahttp::controller
