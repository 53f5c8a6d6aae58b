// Metrics as plain values. Each service keeps its own numbers where they are cheapest, and turns
// them into families when a scrape or an exporter asks.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace kedahttp {

/// Upper bounds in seconds, as the Go add-on's.
inline constexpr std::array<double, 14> kDurationBounds = {
    0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10};

class Histogram {
 public:
  /// `bounds` ascend, and outlive the histogram.
  explicit Histogram(std::span<const double> bounds)
      : bounds_(bounds), counts_(bounds.size() + 1) {}

  void Observe(double value) {
    size_t bucket = 0;
    while (bucket < bounds_.size() && value > bounds_[bucket]) ++bucket;
    ++counts_[bucket];
    sum_ += value;
  }
  /// `other` has the same bounds.
  void Merge(const Histogram& other);

  [[nodiscard]] std::span<const double> bounds() const { return bounds_; }
  /// Not cumulative; the last is above every bound.
  [[nodiscard]] const std::vector<uint64_t>& counts() const { return counts_; }
  [[nodiscard]] double sum() const { return sum_; }
  [[nodiscard]] uint64_t Count() const;

 private:
  std::span<const double> bounds_;
  std::vector<uint64_t> counts_;
  double sum_ = 0;
};

using Labels = std::vector<std::pair<std::string, std::string>>;

struct MetricSample {
  Labels labels;
  std::variant<double, Histogram> value;
};

struct MetricFamily {
  enum class Type { kCounter, kGauge, kHistogram };

  /// OpenTelemetry's spelling, "interceptor.request.duration".
  std::string name;
  Type type = Type::kGauge;
  std::string help;
  bool in_seconds = false;
  std::vector<MetricSample> samples;

  /// Underscores for dots, then "_seconds" and a counter's "_total".
  [[nodiscard]] std::string PrometheusName() const;
};

inline constexpr std::string_view kPrometheusContentType =
    "text/plain; version=0.0.4; charset=utf-8";

std::string RenderPrometheus(const std::vector<MetricFamily>& families);

}  // namespace kedahttp
