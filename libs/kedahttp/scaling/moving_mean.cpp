#include "kedahttp/scaling/moving_mean.h"

#include <algorithm>
#include <iterator>

namespace kedahttp::scaling {

void MovingMean::Set(double value, MonoTime now, Duration keep) {
  if (!points_.empty() && value == value_) return;
  const Point point{now, points_.empty() ? 0 : IntegralAt(now)};
  value_ = value;

  const size_t count = points_.size();
  if (count >= 2 && now - points_[count - 2].time < kResolution) points_.pop_back();
  points_.push_back(point);

  // The last point before the kept span stays, since the span begins in its stretch.
  auto first = points_.begin();
  while (std::next(first) != points_.end() && now - std::next(first)->time >= keep) ++first;
  points_.erase(points_.begin(), first);
}

double MovingMean::Over(Duration span, MonoTime now) const {
  if (points_.empty()) return 0;
  const MonoTime from = now - std::min(span, now - points_.front().time);
  if (from >= points_.back().time) return value_;
  return (IntegralAt(now) - IntegralAt(from)) / ToSeconds(now - from);
}

bool MovingMean::IsSettled(Duration span, MonoTime now) const {
  return points_.size() < 2 || now - points_.back().time >= span;
}

double MovingMean::Before(Duration span, MonoTime now) const {
  return points_.empty() ? 0 : ValueUntil(PointAfter(now - span));
}

std::vector<MovingMean::Point>::const_iterator MovingMean::PointAfter(MonoTime time) const {
  return std::upper_bound(points_.begin() + 1, points_.end(), time,
                          [](MonoTime wanted, const Point& point) { return wanted < point.time; });
}

double MovingMean::ValueUntil(std::vector<Point>::const_iterator point) const {
  if (point == points_.end()) return value_;
  const Point& before = *std::prev(point);
  if (point->time == before.time) return 0;
  return (point->integral - before.integral) / ToSeconds(point->time - before.time);
}

double MovingMean::IntegralAt(MonoTime time) const {
  const auto after = PointAfter(time);
  const Point& before = *std::prev(after);
  return before.integral + ValueUntil(after) * ToSeconds(time - before.time);
}

}  // namespace kedahttp::scaling
