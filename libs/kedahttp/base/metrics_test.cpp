#include "kedahttp/base/metrics.h"

#include "kedahttp/testing/catch.h"

namespace kedahttp {

TEST_CASE("families are rendered in Prometheus's text format") {
  static constexpr std::array<double, 2> kBounds = {0.5, 1};
  Histogram histogram(kBounds);
  histogram.Observe(0.5);
  histogram.Observe(2);
  const MetricSample count{{{"route", "a\"b\n"}}, 3.0};
  const MetricSample wait{{}, histogram};
  CHECK(RenderPrometheus({{"x.count", MetricFamily::Type::kCounter, "Count.", false, {count}},
                          {"x.wait", MetricFamily::Type::kHistogram, "Wait.", true, {wait}}}) ==
        R"(# HELP x_count_total Count.
# TYPE x_count_total counter
x_count_total{route="a\"b\n"} 3
# HELP x_wait_seconds Wait.
# TYPE x_wait_seconds histogram
x_wait_seconds_bucket{le="0.5"} 1
x_wait_seconds_bucket{le="1"} 1
x_wait_seconds_bucket{le="+Inf"} 2
x_wait_seconds_sum 2.5
x_wait_seconds_count 2
)");
}

}  // namespace kedahttp
