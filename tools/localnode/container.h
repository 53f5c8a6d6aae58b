// One container of a Pod, through all its restarts.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "kedahttp/base/json.h"
#include "kedahttp/net/loop.h"
#include "localnode/context.h"
#include "localnode/launch.h"
#include "localnode/pod_spec.h"
#include "localnode/probe.h"
#include "localnode/process.h"

namespace kedahttp::localnode {

/// In a `containerID`, before the id of the container's first process.
inline constexpr std::string_view kContainerIdPrefix = "localnode://";

class Container {
 public:
  /// `base` has what all containers of the Pod share. The references outlive the container.
  Container(net::Loop& loop, const NodeOptions& node, const Sources& sources, const PodFacts& pod,
            Json spec, Launch base, std::function<void()> on_change);

  /// Keeps trying until the process runs.
  void Start();
  /// SIGTERM now, SIGKILL after `grace`, and no restart. A shorter `grace` may follow.
  void Stop(Duration grace);
  /// As the kubelet does whenever it looks at a Pod: probes the readiness of an unready container.
  void CheckReadiness();

  [[nodiscard]] bool ready() const { return ready_; }
  [[nodiscard]] bool ever_ran() const { return pid_ != 0; }
  /// It will not run again.
  [[nodiscard]] bool finished() const { return finished_; }
  [[nodiscard]] bool succeeded() const { return last_exit_["exitCode"] == Json(0); }
  /// An entry of `containerStatuses`.
  [[nodiscard]] Json Status() const;

 private:
  [[nodiscard]] absl::StatusOr<Launch> Describe() const;
  [[nodiscard]] Probe::Target ProbeTarget() const;
  void OnStarted();
  void OnUnhealthy();
  void OnExit(int status);
  void Terminate(Duration grace);
  void Note(std::string_view message) const;

  net::Loop& loop_;
  const NodeOptions& node_;
  const Sources& sources_;
  const PodFacts& pod_;
  Json spec_;
  Launch base_;
  std::function<void()> on_change_;

  MonoTime created_ = MonoClock::now();
  Probe::Target probe_target_;
  std::unique_ptr<Process> process_;
  std::unique_ptr<Probe> startup_, readiness_, liveness_;
  /// For the next start, or for SIGKILL.
  net::Timer timer_;
  MonoTime kill_at_ = MonoTime::max();
  pid_t pid_ = 0;
  std::string started_at_;
  Json waiting_;
  Json last_exit_;
  int64_t restarts_ = 0;
  bool started_ = false;
  bool ready_ = false;
  bool stopping_ = false;
  bool finished_ = false;
};

/// Where the node keeps the files of a Pod, and of one of its volumes.
std::string PodFolder(const NodeOptions& node, const Json& pod);
std::string VolumeFolder(const NodeOptions& node, const Json& pod, const Json& volume);

}  // namespace kedahttp::localnode
