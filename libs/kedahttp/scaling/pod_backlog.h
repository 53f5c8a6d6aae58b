// Requests that look as if they ran, but queue inside their pods: those that waited for a start and
// were all given to the first pod, and those that came while further pods were starting. No new pod
// can take a share of them, so they must not ask for any. Sizes are in replicas.
#pragma once

#include <cstdint>
#include <optional>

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
  };

  void Observe(const Reading& reading);
  /// So many requests have ended at all `ready` pods together.
  void Serve(double ended, int32_t ready);

  /// As of the last reading.
  [[nodiscard]] double size() const { return size_; }

 private:
  double size_ = 0;
  double served_ = 0;
  /// Those that were ready when it began.
  int32_t pods_ = 1;
};

}  // namespace kedahttp::scaling
