#include "kedahttp/scaling/pod_backlog.h"

#include <algorithm>
#include <utility>

namespace kedahttp::scaling {
namespace {

/// Times the target. Less is the noise of a steady load.
constexpr double kOverload = 2;
/// A pod with a backlog is taken to serve this many times its share. Too much only counts some of
/// the backlog as load.
constexpr double kShareOfFullPod = 2;

}  // namespace

void PodBacklog::Observe(const Reading& reading) {
  const int32_t ready = std::max(reading.ready, 1);
  double size = size_ - std::exchange(served_, 0) + reading.handed_over;
  if (size_ == 0) {
    if (reading.running < kOverload * ready) return;
    pods_ = ready;
  }
  if (reading.usual) size = std::max(size, reading.running - *reading.usual);
  size_ = std::max(std::min(size, reading.running - ready), 0.0);
}

void PodBacklog::Serve(double ended, int32_t ready) {
  served_ += ended * std::min(kShareOfFullPod * pods_ / std::max(ready, 1), 1.0);
}

}  // namespace kedahttp::scaling
