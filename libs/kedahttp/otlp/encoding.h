// OTLP's two export requests in protobuf's wire format. They are only ever written, which takes
// less code than generated classes would add to the interceptor.
#pragma once

#include <string>
#include <vector>

#include "kedahttp/base/metrics.h"
#include "kedahttp/base/time.h"
#include "kedahttp/otlp/tracer.h"

namespace kedahttp::otlp {

std::string EncodeSpans(const Labels& resource, const std::vector<Span>& spans);

/// Cumulative since `start`. Families without samples are left out.
std::string EncodeMetrics(const Labels& resource, const std::vector<MetricFamily>& families,
                          WallTime start, WallTime now);

}  // namespace kedahttp::otlp
