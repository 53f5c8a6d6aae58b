// The OTEL_* settings that the interceptor and the scaler share.
//
// Texts are checked only for a signal that is on, since clusters inject these variables into pods
// that do not use them.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "kedahttp/base/metrics.h"
#include "kedahttp/base/settings.h"
#include "kedahttp/base/status.h"

namespace kedahttp::otlp {

struct SignalOptions {
  /// "metrics" or "traces".
  std::string name;
  bool enabled = false;
  std::string protocol;
  std::string endpoint;
  std::string headers;
  int64_t timeout_ms = 10'000;
  bool insecure = false;
  std::string certificate;
  std::string client_certificate;
  std::string client_key;

  /// "OTEL_EXPORTER_OTLP_TRACES_" and `suffix`.
  [[nodiscard]] std::string Variable(std::string_view suffix) const;
};

struct Options {
  explicit Options(std::string service) : default_service_name(std::move(service)) {}

  void Declare(Settings& settings);
  /// The attributes that say who sends.
  [[nodiscard]] absl::StatusOr<Labels> Resource(std::string_view host_name) const;

  std::string default_service_name;
  std::string service_name;
  std::string resource_attributes;
  std::string endpoint;
  SignalOptions metrics{.name = "metrics", .protocol = "http/protobuf"};
  SignalOptions traces{.name = "traces", .protocol = "console"};
  int64_t metric_interval_ms = 60'000;
  std::string sampler = "parentbased_always_on";
  std::string sampler_argument;
  int64_t span_delay_ms = 5000;
  int64_t span_queue_size = 2048;
  int64_t span_batch_size = 512;
};

/// "a=1,b=two%20words". The error quotes nothing, since headers hold secrets.
absl::StatusOr<Labels> ParsePairs(std::string_view text);

}  // namespace kedahttp::otlp
