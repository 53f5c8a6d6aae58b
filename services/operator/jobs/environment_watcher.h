// Keeps an Environment for each namespace that has a lead route. It only reads caches.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "kedahttp/net/loop.h"
#include "kedahttp/watch/service_watcher.h"
#include "operator/jobs/environment.h"
#include "operator/model/key_index.h"
#include "operator/observe/context.h"

namespace kedahttp::controller {

class EnvironmentWatcher {
 public:
  /// `on_change` comes from the loop, once for a run of events, and also when one has gone.
  EnvironmentWatcher(const Context& context, const watch::ServiceWatcher& services, net::Loop& loop,
                     std::function<void(const std::string& ns)> on_change);

  void OnWorkload(const Workload& workload);
  void OnReplicas(const std::string& workload);
  /// A workload counts as asleep from the moment that it may sleep: the watch shows that later.
  void SetLeaving(const std::string& workload, bool leaving);
  void Touch(const std::string& ns);
  void TouchAll();

  /// Current, also before `on_change`. Null if the namespace is none.
  const Environment* Find(const std::string& ns);
  /// Perhaps a few events behind, and so cheap enough to ask for each of its parts in turn.
  const Environment* FindRecent(const std::string& ns);

 private:
  void Rebuild(const std::string& ns);
  [[nodiscard]] Environment::Part PartOf(const Workload& workload) const;

  const Context& context_;
  const watch::ServiceWatcher& services_;
  std::function<void(const std::string& ns)> on_change_;
  /// By namespace. It has two while another route takes the lead.
  KeyIndex leads_;
  StringMap<Environment> environments_;
  std::set<std::string> leaving_;
  std::set<std::string> stale_;
  std::set<std::string> untold_;
  net::Timer timer_;
};

}  // namespace kedahttp::controller
