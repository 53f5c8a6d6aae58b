// Requests that look as if they ran, but queue inside their pods: those that waited for a start and
// were all given to the first pod, and those that came while further pods were starting. No new pod
// can take a share of them, so they must not ask for any. Sizes are in replicas.
//
// Streams look the same at first. Only a queue shrinks once there are pods enough.
#pragma once

#include <cstdint>
#include <optional>

#include "kedahttp/base/time.h"

namespace kedahttp::scaling {

class PodBacklog {
 public:
  struct Reading {
    /// All that are at a pod.
    double running = 0;
    /// Those of them that waited in an interceptor at the last reading.
    double handed_over = 0;
    /// While pods are starting: how many would run if they took their usual time.
    std::optional<double> usual;
    int32_t ready = 0;
    Duration start_time{};
  };

  void Observe(const Reading& reading, MonoTime now);
  /// So many requests have ended at all `ready` pods together.
  void Serve(double ended, int32_t ready);

  /// As of the last reading.
  [[nodiscard]] double size() const { return size_; }
  /// It should have shrunk by now, so it is load after all.
  [[nodiscard]] bool Stands(MonoTime now) const;

 private:
  double size_ = 0;
  double running_ = 0;
  /// Since the last reading.
  double served_ = 0;
  MonoTime began_;
  /// The last time that it was free to grow, since pods were starting.
  MonoTime grew_at_;
  /// The peak of `running_` then, less a part of what has been served since.
  double ceiling_ = 0;
  /// Those that were ready when it began.
  int32_t pods_ = 1;
  /// The present overload has proved to be none.
  bool refuted_ = false;
};

}  // namespace kedahttp::scaling
