// `POST /drain` on an interceptor's admin port, by which the operator empties the pods that a
// scale-in will remove.
//
//   {"shop/web": ["POD-UID"]}  ->  {"POD-UID": 0, "OTHER-POD-UID": 3}
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "kedahttp/base/status.h"
#include "kedahttp/base/time.h"

namespace kedahttp::api {

struct DrainOrder {
  static constexpr std::string_view kPath = "/drain";
  /// An order replaces the one before, and lapses after this, so that none outlives its operator.
  static constexpr Duration kHoldsFor = std::chrono::seconds(10);

  /// By a Service's "ns/name", the pods that get nothing new. The answer has all its pods.
  std::map<std::string, std::set<std::string>> leaving;

  static absl::StatusOr<DrainOrder> Parse(std::string_view text);
  [[nodiscard]] std::string Dump() const;
};

struct DrainAnswer {
  /// By a pod's UID, the requests and connections that it has from this interceptor.
  std::map<std::string, int32_t> requests;

  static absl::StatusOr<DrainAnswer> Parse(std::string_view text);
  [[nodiscard]] std::string Dump() const;
};

}  // namespace kedahttp::api
