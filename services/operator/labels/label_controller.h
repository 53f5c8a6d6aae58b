// Turns the label http.keda.sh/sleep into routes and Events, and keeps workloads awake under calls
// that no interceptor sees. It plans one namespace at a time, and only while the operator leads.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kedahttp/api/route_set.h"
#include "kedahttp/kube/event_recorder.h"
#include "kedahttp/net/loop.h"
#include "operator/labels/cluster_watcher.h"
#include "operator/labels/generated_routes.h"
#include "operator/labels/namespace_plan.h"
#include "operator/observe/context.h"
#include "operator/records/record_keeper.h"
#include "operator/writes/object_keeper.h"

namespace kedahttp::controller::labelling {

class LabelController {
 public:
  /// `has_scaled_object` says whether someone else's scales a workload.
  LabelController(const Context& context, WriteGroup& writes, const RecordKeeper& records,
                  const kube::Client& client,
                  std::function<bool(const std::string& workload)> has_scaled_object,
                  std::function<void()> on_state);

  [[nodiscard]] bool started() const { return cluster_.started() && generated_.started(); }
  void OnRoute(const api::RouteChange& change);
  /// Its ReplicaRecord or its ScaledObjects have changed.
  void OnWorkload(const std::string& workload);

 private:
  /// What remains of a namespace's last plan.
  struct Planned {
    explicit Planned(net::Loop& loop) : timer(loop) {}

    /// By name, as JSON text.
    std::map<std::string, std::string> routes;
    std::vector<Notice> notices;
    /// When its warnings are told again. Nothing while it has none.
    std::optional<MonoTime> repeat_at;
    std::map<std::string, AwakeReason> holds;
    std::map<std::string, std::string> write_failures;
    net::Timer timer;
  };

  void Touch(const std::string& ns);
  void TouchAll();
  void Start();
  void Stop();
  void PlanTouched();
  void Replan(const std::string& ns);
  [[nodiscard]] NamespaceFacts FactsOf(const std::string& ns) const;
  void Tell(const std::string& ns, const NamespacePlan& plan, Planned& planned, bool has_routes);
  void SetHolds(const std::map<std::string, AwakeReason>& before,
                const std::map<std::string, AwakeReason>& after);
  [[nodiscard]] std::optional<Write> WriteFor(const std::string& key, const StoredRoute* stored);
  void NoteResult(const std::string& key, const absl::Status& result);

  const Context& context_;
  const RecordKeeper& records_;
  std::function<bool(const std::string& workload)> has_scaled_object_;
  net::Loop& loop_;
  kube::EventRecorder events_;
  /// The ObjectIds of all routes, by namespace.
  std::map<std::string, std::set<std::string>> routes_;
  StringMap<Planned> planned_;
  std::set<std::string> touched_;
  bool leading_ = false;
  /// What is planned now was so before we led, and has been announced.
  bool catching_up_ = false;
  net::Timer timer_;
  ClusterWatcher cluster_;
  ObjectKeeper<StoredRoute> generated_;
};

}  // namespace kedahttp::controller::labelling
