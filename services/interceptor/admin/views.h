// What the admin and metrics ports show. They have no authentication, so nothing here shows the
// value of a header match.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "interceptor/control/catalog.h"
#include "interceptor/control/no_wake_file.h"
#include "interceptor/model/tally.h"
#include "kedahttp/base/json.h"
#include "kedahttp/base/metrics.h"
#include "kedahttp/net/server.h"
#include "kedahttp/status/stored.h"

namespace kedahttp::interceptor {

/// The control thread's part of the metrics. It is quick to copy, and any thread can do the rest.
struct CatalogMetrics {
  struct Route {
    std::shared_ptr<const proxy::RouteLoad> load;
    std::optional<Histogram> cold_starts;
    Duration asleep{};
  };

  std::vector<Route> routes;
  std::vector<MetricFamily> others;
};
CatalogMetrics CopyMetrics(const Catalog& catalog, const NoWakeFile& no_wake);
std::vector<MetricFamily> Metrics(const CatalogMetrics& catalog, const proxy::Tallies& tallies);

/// The files in page/, as one document.
net::Response StatusPage();

/// One page of the routes, and sums over all of them, with the state and history that the operator
/// has stored. It lacks the traffic.
struct StatusDraft {
  static constexpr size_t kMaxKeys = 400;

  Json status;
  /// Of the routes whose traffic it needs.
  std::vector<std::string> keys;
  bool with_callers = false;
};
absl::StatusOr<StatusDraft> DraftStatus(const Catalog& catalog, const NoWakeFile& no_wake,
                                        const net::ServerRequest& request);
/// `traffic` is as from ReportTraffic().
net::Response FinishStatus(StatusDraft draft, const Json& traffic);

net::Response ShowRoutingTable(const Catalog& catalog, const net::ServerRequest& request);
net::Response ExplainRequest(const Catalog& catalog, const net::ServerRequest& request);

inline net::Response NoRoutesYet() { return net::TextResponse(503, "no routes are known yet\n"); }
/// Sets the keys that /status and /explain take from the stored status, and returns that.
status::Stored DescribeStored(const api::Route& route, WallTime now, Json& described);

}  // namespace kedahttp::interceptor
