#include "interceptor/proxy/tally.h"

#include <array>

namespace kedahttp::proxy {
namespace {

Histogram& SeriesOf(std::vector<Tally::Series>& all, int status, std::string_view label) {
  for (Tally::Series& series : all) {
    if (series.status == status && series.method.data() == label.data()) return series.seconds;
  }
  all.push_back({status, label, Histogram(kDurationBounds)});
  return all.back().seconds;
}

}  // namespace

std::string_view MethodLabel(std::string_view method) {
  static constexpr auto kLabels = std::to_array<std::string_view>(
      {"GET", "POST", "PUT", "HEAD", "DELETE", "PATCH", "OPTIONS", "CONNECT", "TRACE", "_OTHER"});
  for (const std::string_view label : kLabels) {
    if (label == method) return label;
  }
  return kLabels.back();
}

void Tally::Observe(int status, std::string_view method, double seconds) {
  SeriesOf(series, status, MethodLabel(method)).Observe(seconds);
}

void Tally::Count(codec::Failure failure, uint64_t count) {
  for (auto& [known, total] : failures) {
    if (known != failure) continue;
    total += count;
    return;
  }
  failures.emplace_back(failure, count);
}

void Tally::Merge(const Tally& other) {
  for (const Series& one : other.series)
    SeriesOf(series, one.status, one.method).Merge(one.seconds);
  for (const auto& [failure, count] : other.failures) Count(failure, count);
}

}  // namespace kedahttp::proxy
