// What one of KEDA's triggers measures, and the metrics that it gets.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "kedahttp/base/status.h"
#include "kedahttp/scaling/demand_board.h"
#include "kedahttp/scaling/workload_id.h"

namespace kedahttp::scaler {

struct KedaMetric {
  std::string name;
  double value = 0;
  double target = 1;
  /// It goes into the protocol's integer fields, and is already whole.
  bool integer = false;

  bool operator==(const KedaMetric&) const = default;
};

/// The limit is far above any real value, and keeps the conversion defined.
inline int64_t ToProtocolInteger(double whole) {
  return static_cast<int64_t>(std::min(whole, 1e18));
}

class KedaTrigger {
 public:
  enum class Type { kInterceptorRoute, kHttpScaledObject, kAllRoutes, kWorkload };

  /// `ns` and `name` are the ScaledObject's.
  static absl::StatusOr<KedaTrigger> Parse(std::string_view ns, std::string_view name,
                                           const std::map<std::string, std::string>& metadata);
  static std::string TopicOf(const scaling::WorkloadId& workload);

  [[nodiscard]] Type type() const { return type_; }
  /// A route's key, or `TopicOf` a workload: the name under which its changes are announced.
  [[nodiscard]] const std::string& topic() const { return topic_; }
  /// Only for a route.
  [[nodiscard]] api::RouteKind route_kind() const;
  [[nodiscard]] const scaling::WorkloadId& workload() const { return workload_; }
  /// For messages.
  [[nodiscard]] std::string Describe() const;

  /// Null while the board does not know it.
  [[nodiscard]] const scaling::Demand* FindDemand(const scaling::DemandBoard& board) const;
  /// Only an InterceptorRoute heeds `requested`; empty asks for all.
  [[nodiscard]] std::vector<KedaMetric> Metrics(const scaling::DemandBoard& board,
                                                std::string_view requested = {}) const;

 private:
  KedaTrigger(Type type, std::string_view ns, std::string_view name);

  Type type_;
  std::string ns_;
  std::string name_;
  std::string topic_;
  scaling::WorkloadId workload_;
  int64_t target_ = 1;
  bool leaves_out_backlog_ = false;
};

}  // namespace kedahttp::scaler
