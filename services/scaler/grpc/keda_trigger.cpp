#include "scaler/grpc/keda_trigger.h"

#include <cmath>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "kedahttp/api/route.h"
#include "kedahttp/base/text.h"
#include "kedahttp/scaling/keda_names.h"

namespace kedahttp::scaler {

KedaTrigger::KedaTrigger(Type type, std::string_view ns, std::string_view name)
    : type_(type), ns_(ns), name_(name), topic_(api::ObjectKey(ns, name)) {}

absl::StatusOr<KedaTrigger> KedaTrigger::Parse(std::string_view ns, std::string_view name,
                                               const std::map<std::string, std::string>& metadata) {
  const auto find = [&](std::string_view key) {
    const auto found = metadata.find(std::string(key));
    return found == metadata.end() ? nullptr : &found->second;
  };
  const bool is_operators = find(scaling::kSpecHashKey) != nullptr;

  for (const auto& [key, type] :
       {std::pair(scaling::kInterceptorRouteKey, Type::kInterceptorRoute),
        std::pair(scaling::kHttpScaledObjectKey, Type::kHttpScaledObject)}) {
    const std::string* route = find(key);
    if (route == nullptr) continue;
    if (route->empty()) return Invalid("trigger metadata {} is empty: expected a name", key);
    KedaTrigger trigger(type, ns, *route);
    trigger.leaves_out_backlog_ = is_operators;
    return trigger;
  }
  if (const std::string* text = find(scaling::kInterceptorTargetKey)) {
    const std::optional<int64_t> target = ParseInt(*text);
    if (!target || *target < 1) {
      return Invalid("trigger metadata {} is {}: expected a whole number above zero",
                     scaling::kInterceptorTargetKey, Quote(*text));
    }
    KedaTrigger trigger(Type::kAllRoutes, ns, name);
    trigger.target_ = *target;
    return trigger;
  }
  if (const std::string* text = find(scaling::kWorkloadKey)) {
    std::optional<scaling::WorkloadId> workload = scaling::WorkloadId::Parse(ns, *text);
    if (!workload) {
      return Invalid("trigger metadata {} is {}: expected the form Deployment.apps/name",
                     scaling::kWorkloadKey, Quote(*text));
    }
    KedaTrigger trigger(Type::kWorkload, ns, workload->Reference());
    trigger.workload_ = *std::move(workload);
    trigger.leaves_out_backlog_ = is_operators;
    return trigger;
  }
  return Invalid("the trigger's metadata needs one of {}, {}, {} and {}",
                 scaling::kInterceptorRouteKey, scaling::kHttpScaledObjectKey,
                 scaling::kInterceptorTargetKey, scaling::kWorkloadKey);
}

std::string KedaTrigger::TopicOf(const scaling::WorkloadId& workload) {
  return api::ObjectKey(workload.ns, workload.Reference());
}

api::RouteKind KedaTrigger::route_kind() const {
  return type_ == Type::kInterceptorRoute ? api::RouteKind::kInterceptorRoute
                                          : api::RouteKind::kHttpScaledObject;
}

std::string KedaTrigger::Describe() const {
  if (type_ == Type::kAllRoutes) return "the sum of all routes";
  return fmt::format(
      "{} {} in namespace {}",
      type_ == Type::kWorkload ? "a route that scales or needs" : api::KindName(route_kind()),
      Quote(name_), Quote(ns_));
}

const scaling::Demand* KedaTrigger::FindDemand(const scaling::DemandBoard& board) const {
  if (type_ == Type::kAllRoutes) return &board.total().demand();
  if (type_ == Type::kWorkload) {
    const auto found = board.workloads().find(workload_);
    return found == board.workloads().end() ? nullptr : &found->second.demand;
  }
  const scaling::RouteMeter* meter = board.FindRoute(route_kind(), topic_);
  return meter == nullptr ? nullptr : &meter->demand();
}

std::vector<KedaMetric> KedaTrigger::Metrics(const scaling::DemandBoard& board,
                                             std::string_view requested) const {
  const scaling::Demand* demand = FindDemand(board);
  if (demand == nullptr) return {};
  const auto whole = [&](double value, double target) {
    return KedaMetric{api::ScaledObjectMetricName(ns_, name_), std::ceil(value), target, true};
  };

  const auto value_of = [&](const scaling::Metric& metric) {
    if (!leaves_out_backlog_ || metric.source != scaling::kConcurrencySource) return metric.value;
    // To three decimals, or 4.0000001 would be rounded up.
    return std::round((metric.value - demand->backlog * metric.target) * 1000) / 1000;
  };

  std::vector<KedaMetric> metrics;
  switch (type_) {
    case Type::kWorkload:
      metrics.push_back({std::string(scaling::kWorkloadMetric),
                         leaves_out_backlog_ ? demand->WithoutBacklog() : demand->replicas()});
      break;
    case Type::kAllRoutes:
      metrics.push_back(whole(demand->replicas(), static_cast<double>(target_)));
      break;
    case Type::kHttpScaledObject:
      for (const scaling::Metric& metric : board.FindRoute(route_kind(), topic_)->metrics()) {
        metrics.push_back(whole(value_of(metric), metric.target));
      }
      break;
    case Type::kInterceptorRoute:
      for (const scaling::Metric& metric : board.FindRoute(route_kind(), topic_)->metrics()) {
        std::string name = metric.source == scaling::kRateSource
                               ? api::RateMetricName(name_)
                               : api::ConcurrencyMetricName(name_);
        if (!requested.empty() && requested != name) continue;
        metrics.push_back({std::move(name), value_of(metric), metric.target});
      }
      break;
  }
  return metrics;
}

}  // namespace kedahttp::scaler
