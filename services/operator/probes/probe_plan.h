// For one starting pod: which probe to run next, when to nudge the kubelet, and whether the pod has
// passed all of its probes. Pure.
//
// Any change of a pod makes the kubelet run the readiness probe of each container that has started
// and is not ready. It runs no startup or liveness probe for that, so a nudge restarts nothing.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "kedahttp/api/spec.h"
#include "kedahttp/base/time.h"
#include "operator/probes/starting_pod.h"

namespace kedahttp::controller {

/// kUnknown says nothing of what the kubelet would find, as when a network policy shuts us out.
enum class ProbeOutcome : uint8_t { kPassed, kRefused, kFailed, kUnknown };

class ProbePlan {
 public:
  /// For one probe: while it is known to pass, and while it only may. And for the pod in all.
  static constexpr int kMostSureNudges = 3;
  static constexpr int kMostBlindNudges = 16;
  static constexpr int kMostNudges = 32;
  /// A mesh's proxy takes connections on any port. One to this port, where no app listens, tells.
  static constexpr uint16_t kClosedPort = 9;

  struct Turn {
    PodProbe probe;
    WallTime at;
  };

  /// True if a probe that is under way must be dropped, since its container may be another.
  bool Observe(StartingPod pod, api::FastStart mode, WallTime now);
  /// Nothing if there is none to run before the pod changes. `probe` is never opaque.
  [[nodiscard]] std::optional<Turn> NextProbe() const;
  /// `probe` came from NextProbe().
  void Record(const PodProbe& probe, ProbeOutcome outcome, WallTime now);

  [[nodiscard]] std::optional<WallTime> NextNudge() const;
  /// No probe has become able to pass since the last nudge.
  [[nodiscard]] bool IsRepeat(WallTime now) const;
  void NoteNudge(WallTime now);

  /// Requests may go to it. Once that has ended, only a restart brings it back.
  [[nodiscard]] bool passed() const { return passed_; }
  /// The kubelet has had its own turn at each probe since they passed, so its word stands.
  [[nodiscard]] std::optional<WallTime> ends_at() const { return ends_at_; }
  [[nodiscard]] const StartingPod& pod() const { return pod_; }

 private:
  struct Check {
    PodProbe probe;
    /// Of its first run, and of its next.
    WallTime began_at;
    WallTime due_at;
    std::optional<ProbeOutcome> outcome;
    /// In a row, and a period apart.
    int64_t passes = 0;
    WallTime counted_at;
    /// Since `outcome` last changed.
    int nudges = 0;
    WallTime changed_at;
    WallTime nudged_at;
  };

  [[nodiscard]] bool MayPass() const;
  [[nodiscard]] bool NeedsRunning(size_t index) const;
  [[nodiscard]] bool IsSure(const Check& check) const;
  [[nodiscard]] std::optional<WallTime> NudgeFor(const Check& check) const;
  void Judge(WallTime now);

  StartingPod pod_;
  api::FastStart mode_ = api::FastStart::kDisabled;
  std::vector<Check> checks_;
  /// It has refused a connection, so one that it takes means that something of it listens.
  bool can_refuse_ = false;
  bool tried_closed_port_ = false;
  bool passed_ = false;
  bool withdrawn_ = false;
  std::optional<WallTime> ends_at_;
  int nudges_ = 0;
};

}  // namespace kedahttp::controller
