#include "operator/release/release.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "kedahttp/kube/config.h"
#include "kedahttp/watch/endpoint_watcher.h"
#include "kedahttp/watch/route_watcher.h"
#include "operator/observe/hpa_watcher.h"
#include "operator/observe/replica_watcher.h"
#include "operator/observe/scale.h"
#include "operator/records/replica_record.h"
#include "operator/release/leftovers.h"
#include "operator/release/release_plan.h"
#include "operator/release/running_operator.h"
#include "operator/release/service_releaser.h"

namespace kedahttp::controller {
namespace {

constexpr size_t kMostReleaseCalls = 32;
constexpr Duration kReleaseRound = std::chrono::milliseconds(100);
constexpr Duration kReleaseRetryPause = std::chrono::seconds(1);
// A KEDA that is down never removes its finalizers, and scales nothing either.
constexpr Duration kKedaMayStallFor = std::chrono::seconds(10);
// Beyond --timeout, which may all have gone into waiting for a pod.
constexpr Duration kServicesMayTake = std::chrono::minutes(1);

bool MayPass(const absl::Status& failure) {
  return absl::IsUnavailable(failure) || absl::IsDeadlineExceeded(failure) ||
         absl::IsResourceExhausted(failure) || absl::IsAborted(failure);
}

/// Each method runs the loop until its work is done, or the time is up.
class Releaser {
 public:
  Releaser(const kube::Client& client, const std::string& in_namespace, Duration timeout,
           const InterceptOptions& interception)
      : client_(client),
        in_namespace_(in_namespace),
        deadline_(MonoClock::now() + timeout),
        signals_(client.loop(), [this] { interrupted_ = true; }),
        routes_(client, in_namespace,
                {.on_object =
                     [this](const api::RouteChange& change) {
                       index_.Apply(change, routes_.routes(), MonoClock::now());
                     }}),
        endpoints_(client, {in_namespace}, {}),
        replicas_(client, in_namespace, Ignore, [] {}),
        hpas_(client, in_namespace, Ignore, [] {}),
        records_(client, ReplicaRecordsIn(in_namespace)),
        scaled_objects_(client, {{ScaledObjectResource(), in_namespace}, ScaledObject::Parse}),
        services_(client, in_namespace, interception),
        raiser_(client) {}

  absl::Status AwaitLists() {
    return WithContext("cannot list the routes and their autoscalers", Await([this] {
                         return routes_.synced() && hpas_.started() && records_.started() &&
                                (endpoints_.synced() || endpoints_.forbidden()) &&
                                scaled_objects_.started() && services_.started();
                       }));
  }

  /// `notice` is how long the operator may still write. `installed`: the interceptors hold calls.
  absl::Status Run(Duration notice, bool installed) {
    const MonoTime alone_at = MonoClock::now() + notice;
    KEDAHTTP_RETURN_IF_ERROR(Await([alone_at] { return MonoClock::now() >= alone_at; }));
    index_.TakeChanged();
    plan_ = PlanRelease(index_, records_.all(), scaled_objects_.all(), services_.Sizes());
    KEDAHTTP_RETURN_IF_ERROR(TakeFromKeda());
    // Our slices may be all that knows the counts, so they stay until those are given back. They
    // go before the wait for pods, which may need a Service that leads nowhere.
    absl::Status result = RaiseAll();
    // After a failure an operator resumes. With none, one workload must not keep all else broken.
    if (installed) KEDAHTTP_RETURN_IF_ERROR(result);
    services_.Start(installed);
    if (result.ok()) result = AwaitPods();
    if (installed) KEDAHTTP_RETURN_IF_ERROR(result);
    result.Update(AwaitServices());
    if (!interrupted_) result.Update(ReleaseJobs(client_, in_namespace_));
    UnmarkAll();
    return result;
  }

  /// One that stays only raises its workload once more, under a later operator.
  void RemoveRecords() {
    deadline_ = MonoClock::now() + std::chrono::seconds(30);
    std::vector<kube::Request> requests;
    for (const auto& record : records_.all()) requests.push_back({"DELETE", record.second.Path()});
    const absl::Status removed = SendAll(requests);
    if (!removed.ok()) LogWarning("some ReplicaRecords are left: {}", Message(removed));
  }

 private:
  struct Progress {
    bool raised = false;
    /// How many ready pods are waited for.
    int32_t awaited = 0;
    MonoTime retry_at;
  };

  static void Ignore(const std::string& /*workload*/) {}

  absl::Status Await(const std::function<bool()>& done) {
    while (!interrupted_) {
      if (done()) return absl::OkStatus();
      if (MonoClock::now() >= deadline_) return absl::DeadlineExceededError("--timeout has passed");
      // A call that has ended makes room for the next.
      const size_t before = calls_;
      client_.loop().RunUntil([&] { return calls_ < before && calls_ <= kMostReleaseCalls / 2; },
                              kReleaseRound);
    }
    return absl::CancelledError("interrupted");
  }

  /// An object that has gone is no failure.
  absl::Status SendAll(const std::vector<kube::Request>& requests) {
    net::CallGroup group;
    absl::Status failure;
    size_t next = 0;
    const auto on_done = [this, &failure](const absl::StatusOr<Json>& result) {
      --calls_;
      if (!absl::IsNotFound(result.status())) failure.Update(result.status());
    };
    KEDAHTTP_RETURN_IF_ERROR(Await([&] {
      for (; next < requests.size() && calls_ < kMostReleaseCalls; ++calls_) {
        group.Add(client_.Send(requests[next++], on_done));
      }
      return calls_ == 0;
    }));
    return failure;
  }

  absl::Status TakeFromKeda() {
    std::vector<kube::Request> patches;
    std::vector<kube::Request> deletions;
    const auto patch = [&patches](const ScaledObject& object, const Json& spec) {
      Json body;
      body.At("spec") = spec;
      patches.push_back({"PATCH", ScaledObjectResource().Path(object.ns, object.name),
                         "application/merge-patch+json", body.Dump()});
    };
    for (const ScaledObject& object : plan_.to_hold_awake) {
      Json spec;
      spec.At("minReplicaCount") = std::max(ReplicaCount(object.spec["minReplicaCount"]), 1);
      spec.At(ScaledObject::kIdleCount) = nullptr;
      patch(object, spec);
      LogWarning("ScaledObject {}/{} uses our scaler, so it is kept above 0: change its triggers",
                 object.ns, object.name);
    }
    for (const ScaledObject& object : plan_.to_delete) {
      Json spec;
      spec.At("advanced").At("restoreToOriginalReplicaCount") = false;
      patch(object, spec);
      deletions.push_back({.method = "DELETE",
                           .path = patches.back().path,
                           .body = R"({"propagationPolicy": "Foreground"})"});
    }
    KEDAHTTP_RETURN_IF_ERROR(WithContext("cannot patch a ScaledObject", SendAll(patches)));
    KEDAHTTP_RETURN_IF_ERROR(WithContext("cannot delete a ScaledObject", SendAll(deletions)));

    MonoTime moved_at = MonoClock::now();
    return Await([this, &moved_at] {
      const size_t gone = std::erase_if(plan_.to_delete, [this](const ScaledObject& object) {
        return !scaled_objects_.all().contains(api::ObjectKey(object.ns, object.name));
      });
      if (gone > 0) moved_at = MonoClock::now();
      return plan_.to_delete.empty() || MonoClock::now() >= moved_at + kKedaMayStallFor;
    });
  }

  absl::Status RaiseAll() {
    // A dependency that never gets ready must not keep its dependents at zero.
    const MonoTime impatient_at = MonoClock::now() + (deadline_ - MonoClock::now()) / 2;
    const auto is_ready = [this](const std::string& key) { return IsReady(key); };
    KEDAHTTP_RETURN_IF_ERROR(Await([&] {
      const MonoTime now = MonoClock::now();
      bool all = true;
      for (const auto& entry : plan_.workloads) {
        const Progress& progress = progress_[entry.first];
        if (progress.raised) continue;
        all = false;
        if (calls_ >= kMostReleaseCalls) break;
        if (raiser_.IsRaising(entry.first) || now < progress.retry_at) continue;
        if (now >= impatient_at || std::ranges::all_of(entry.second.after, is_ready)) {
          Raise(entry.first, entry.second);
        }
      }
      return all;
    }));
    if (refused_ == 0) return absl::OkStatus();
    return Invalid("{} of {} workloads could not be scaled: mend that, or delete their routes",
                   refused_, plan_.workloads.size());
  }

  void Raise(const std::string& key, const ReleasedWorkload& workload) {
    ++calls_;
    raiser_.Raise(
        workload.ns, workload.target,
        [this, key, &workload](std::optional<int32_t> current) {
          return workload.CountFor(current.value_or(0), hpas_.Find(key));
        },
        [this, key, &workload](const absl::StatusOr<std::optional<int32_t>>& written) {
          --calls_;
          Progress& progress = progress_[key];
          progress.raised = !MayPass(written.status());
          progress.retry_at = MonoClock::now() + kReleaseRetryPause;
          if (written.ok()) {
            progress.awaited = written->value_or(1);
            if (*written) LogInfo("scaled {} to {}", workload.Describe(), progress.awaited);
          } else if (!absl::IsNotFound(written.status())) {
            LogWarning("cannot scale {}: {}", workload.Describe(), Message(written.status()));
            if (progress.raised) ++refused_;
          }
        });
  }

  bool IsReady(const std::string& key) {
    using State = ObservedReplicas::State;
    const auto workload = plan_.workloads.find(key);
    if (workload == plan_.workloads.end()) return true;
    const Progress& progress = progress_[key];
    if (!progress.raised || progress.awaited == 0) return progress.raised;
    replicas_.Watch(workload->second.target);
    const ObservedReplicas observed = replicas_.Find(workload->second.target, key);
    if (observed.state == State::kFound) return observed.counts.ready >= progress.awaited;
    if (observed.state != State::kUnwatched) return observed.state == State::kMissing;
    return endpoints_.forbidden() ||
           std::ranges::all_of(workload->second.services, [this](const std::string& service) {
             return endpoints_.Find(service)->ready > 0;
           });
  }

  absl::Status AwaitPods() {
    const auto is_ready = [this](const auto& entry) { return IsReady(entry.first); };
    LogInfo("waiting for the pods of {} workloads", plan_.workloads.size());
    absl::Status waited = Await([&] { return std::ranges::all_of(plan_.workloads, is_ready); });
    if (!absl::IsDeadlineExceeded(waited)) return waited;
    size_t undone = 0;
    for (const auto& entry : plan_.workloads) {
      if (is_ready(entry)) continue;
      // As by a KEDA that was only slow, or by a GitOps tool.
      const ObservedReplicas observed = replicas_.Find(entry.second.target, entry.first);
      if (observed.state == ObservedReplicas::State::kFound && observed.counts.replicas == 0) {
        LogWarning("{} was put back to 0 replicas", entry.second.Describe());
        ++undone;
      } else {
        LogWarning("{} has its replicas, but is not ready", entry.second.Describe());
      }
    }
    if (undone == 0) return absl::OkStatus();
    return Invalid("{} of {} workloads are at 0 again: stop what scales them, and run this again",
                   undone, plan_.workloads.size());
  }

  /// A mark that stays only makes its pod the first to go.
  void UnmarkAll() {
    std::set<std::string> namespaces;
    for (const auto& [key, workload] : plan_.workloads) {
      if (replicas_.Find(workload.target, key).counts.replicas > 1) namespaces.insert(workload.ns);
    }
    for (const std::string& ns : namespaces) {
      if (interrupted_ || MonoClock::now() >= deadline_) return;
      const absl::Status unmarked = UnmarkPods(client_, ns);
      if (!unmarked.ok()) LogWarning("pods in {} keep a deletion cost: {}", ns, Message(unmarked));
    }
  }

  absl::Status AwaitServices() {
    services_.StopHolding();
    deadline_ = std::max(deadline_, MonoClock::now() + kServicesMayTake);
    const absl::Status waited =
        Await([this] { return services_.left().empty() || !services_.refusal().ok(); });
    if (waited.ok()) return services_.refusal();
    return WithContext(fmt::format("{} Services are not given back yet", services_.left().size()),
                       waited);
  }

  kube::Client client_;
  const std::string in_namespace_;
  MonoTime deadline_;
  bool interrupted_ = false;
  size_t calls_ = 0;
  size_t refused_ = 0;
  WorkloadIndex index_;
  ReleasePlan plan_;
  StringMap<Progress> progress_;

  net::StopSignals signals_;
  watch::RouteWatcher routes_;
  watch::EndpointWatcher endpoints_;
  ReplicaWatcher replicas_;
  HpaWatcher hpas_;
  ObjectCache<ReplicaRecord> records_;
  ObjectCache<ScaledObject> scaled_objects_;
  ServiceReleaser services_;
  ScaleRaiser raiser_;
};

absl::Status ReleaseBeside(RunningOperator& running, Releaser& releaser, Duration timeout) {
  // The margin is for the calls that follow the timeout.
  KEDAHTTP_ASSIGN_OR_RETURN(const Duration notice,
                            running.Suspend(timeout + std::chrono::minutes(2)));
  LogInfo("took the operator's Lease");
  absl::Status released = releaser.Run(notice, true);
  if (released.ok()) released = running.StopForGood();
  if (released.ok()) return released;
  const absl::Status resumed = running.Resume();
  if (!resumed.ok()) LogWarning("the operator resumes only in some minutes: {}", Message(resumed));
  return released;
}

}  // namespace

void ReleaseOptions::Declare(Settings& settings) {
  settings.AddNamespace("KEDA_HTTP_OPERATOR_NAMESPACE", in_namespace, "The operator's namespace.")
      .Flag("namespace")
      .DefaultText("the pod's, or the kubeconfig's");
  settings
      .AddText("KEDA_HTTP_RELEASE_DEPLOYMENT", deployment,
               "The operator's Deployment, or none if it has been removed.")
      .Flag("deployment");
  settings
      .AddNamespace("KEDA_HTTP_OPERATOR_WATCH_NAMESPACE", watch_namespace,
                    "The only namespace whose workloads are released.")
      .Flag("watch-namespace")
      .DefaultText("as in that Deployment");
  settings
      .AddDuration("KEDA_HTTP_RELEASE_TIMEOUT", timeout,
                   "How long it may take. Pods that are not ready by then are only warned of.",
                   std::chrono::seconds(1))
      .Flag("timeout");
  kube::DeclareKubeconfig(settings, kubeconfig);
  calls.Declare(settings, "KEDA_HTTP_RELEASE", "calls");
  log.Declare(settings);
}

absl::Status Release(const ReleaseOptions& options, const kube::Config& config) {
  net::Loop loop;
  const kube::ClientOptions client_options{.user_agent =
                                               "keda-http-operator/" + std::string(Version())};
  KEDAHTTP_ASSIGN_OR_RETURN(const kube::Client client,
                            kube::Client::Create(loop, config, client_options));

  std::optional<RunningOperator> running;
  std::string watched = options.watch_namespace;
  if (options.deployment != "none") {
    const std::string ns =
        options.in_namespace.empty() ? config.default_namespace : options.in_namespace;
    KEDAHTTP_ASSIGN_OR_RETURN(running, RunningOperator::Find(client, ns, options.deployment));
    if (watched.empty()) watched = running->options().watch_namespace;
  }

  Releaser releaser(options.calls.On(client), watched, options.timeout,
                    running ? running->options().interception : InterceptOptions());
  KEDAHTTP_RETURN_IF_ERROR(releaser.AwaitLists());
  KEDAHTTP_RETURN_IF_ERROR(running ? ReleaseBeside(*running, releaser, options.timeout)
                                   : releaser.Run(Duration::zero(), false));
  releaser.RemoveRecords();
  const absl::Status deleted = DeleteGenerated(options.calls.On(client), watched);
  if (!deleted.ok())
    LogWarning("some objects that were made from labels are left: {}", Message(deleted));
  LogInfo("released: nothing sleeps any more, and kedahttp can be removed");
  if (running)
    LogInfo("to go on with it instead, delete the Lease {}", running->options().election.name);
  return absl::OkStatus();
}

}  // namespace kedahttp::controller
