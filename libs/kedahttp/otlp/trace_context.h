// W3C Trace Context, and the decision whether a trace is recorded.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "kedahttp/base/status.h"

namespace kedahttp::otlp {

struct SpanContext {
  uint64_t trace_high = 0;
  uint64_t trace_low = 0;
  /// Never zero in a real context.
  uint64_t span_id = 0;
  /// Zero in a root.
  uint64_t parent_id = 0;
  bool sampled = false;

  /// The caller's context in a `traceparent` header. Nothing if it is malformed.
  static std::optional<SpanContext> Parse(std::string_view traceparent);
  [[nodiscard]] std::string Traceparent() const;
  [[nodiscard]] std::string TraceId() const;
  [[nodiscard]] SpanContext Child() const;
};

class Sampler {
 public:
  /// Takes OTEL_TRACES_SAMPLER and OTEL_TRACES_SAMPLER_ARG.
  static absl::StatusOr<Sampler> Parse(std::string_view name, std::string_view argument);

  /// A child of `traceparent`, or a new trace if that is empty or malformed. From any thread.
  [[nodiscard]] SpanContext Begin(std::string_view traceparent) const;

 private:
  bool follows_parent_ = true;
  double ratio_ = 1;
};

}  // namespace kedahttp::otlp
