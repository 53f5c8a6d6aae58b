// The recent mean of a value that holds until it is set again, so a steady value needs no samples.
#pragma once

#include <vector>

#include "kedahttp/base/time.h"

namespace kedahttp::scaling {

class MovingMean {
 public:
  /// Changes closer together than this are merged, without loss to the total. It bounds the memory.
  static constexpr Duration kResolution = std::chrono::milliseconds(500);

  /// Forgets what lies more than `keep` before `now`.
  void Set(double value, MonoTime now, Duration keep);
  void Clear() { points_.clear(); }

  /// Weighted by time, over the last `span` or the part of it that was seen. Zero with no value.
  [[nodiscard]] double Over(Duration span, MonoTime now) const;
  /// The value of `span` ago, or the first if that was not seen.
  [[nodiscard]] double Before(Duration span, MonoTime now) const;
  /// Whether the mean over `span` will stay as it is until the next change.
  [[nodiscard]] bool IsSettled(Duration span, MonoTime now) const;

 private:
  struct Point {
    MonoTime time;
    double integral;
  };
  /// The first that is later than `time`, but never the very first.
  [[nodiscard]] std::vector<Point>::const_iterator PointAfter(MonoTime time) const;
  [[nodiscard]] double ValueUntil(std::vector<Point>::const_iterator point) const;
  [[nodiscard]] double IntegralAt(MonoTime time) const;

  std::vector<Point> points_;
  double value_ = 0;
};

}  // namespace kedahttp::scaling
