#include "kedahttp/scaling/pod_backlog.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace kedahttp::scaling {
namespace {

/// Times the target. Less is the noise of a steady load.
constexpr double kOverload = 2;
/// A pod with a backlog is taken to serve this many times its share. Too much only counts some of
/// the backlog as load.
constexpr double kShareOfFullPod = 2;
/// The pods that it asks for take one, and those that correct their count another.
constexpr int kStartsToGrow = 2;
/// Of what it is thus taken to serve, this much must show in the count of running requests.
constexpr double kLeastProgress = 0.25;
constexpr Duration kTimeToShowProgress = std::chrono::seconds(30);

}  // namespace

void PodBacklog::Observe(const Reading& reading, MonoTime now) {
  const int32_t ready = std::max(reading.ready, 1);
  const bool is_overloaded = reading.running >= kOverload * ready;
  refuted_ = is_overloaded && (refuted_ || Stands(now));
  const double served = std::exchange(served_, 0);
  running_ = reading.running;
  if (refuted_ || (size_ == 0 && !is_overloaded)) {
    size_ = 0;
    return;
  }
  if (size_ == 0) {
    pods_ = ready;
    began_ = grew_at_ = now;
    ceiling_ = running_;
  }
  if (reading.usual && now - began_ < kStartsToGrow * reading.start_time) {
    grew_at_ = now;
    ceiling_ = std::max(ceiling_ - served, running_);
  } else {
    ceiling_ -= kLeastProgress * served;
  }

  double size = size_ - served + reading.handed_over;
  if (reading.usual) size = std::max(size, running_ - *reading.usual);
  size_ = std::max(std::min(size, running_ - ready), 0.0);
}

void PodBacklog::Serve(double ended, int32_t ready) {
  served_ += ended * std::min(kShareOfFullPod * pods_ / std::max(ready, 1), 1.0);
}

bool PodBacklog::Stands(MonoTime now) const {
  return size_ > 0 && now >= grew_at_ + kTimeToShowProgress &&
         running_ >= ceiling_ - kLeastProgress * served_;
}

}  // namespace kedahttp::scaling
