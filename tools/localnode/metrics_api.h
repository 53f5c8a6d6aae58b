// The local cluster's stand-in for metrics-server: PodMetrics, behind the API server's aggregator.
#pragma once

#include <string>

#include "kedahttp/base/json.h"
#include "kedahttp/base/status.h"
#include "kedahttp/kube/client.h"
#include "kedahttp/net/call.h"
#include "kedahttp/net/server.h"
#include "localnode/usage_meter.h"

namespace kedahttp::localnode {

class MetricsApi {
 public:
  explicit MetricsApi(kube::Client client);

  absl::Status Listen(const net::ServerOptions& options) { return server_.Listen(options); }

 private:
  void Answer(const net::ServerRequest& request, const net::Responder& responder);
  net::Response AnswerForOne(const Json& pod);
  net::Response AnswerForList(const Json& pods);
  /// Null unless each of its running containers has a sample.
  Json MetricsOf(const Json& pod);

  kube::Client client_;
  UsageMeter meter_;
  net::CallGroup calls_;
  net::Server server_;
};

}  // namespace kedahttp::localnode
