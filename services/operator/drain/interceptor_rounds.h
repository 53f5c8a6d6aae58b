// Sends one api::DrainOrder to every interceptor, and adds up their answers.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>

#include "kedahttp/api/drain.h"
#include "kedahttp/base/status.h"
#include "kedahttp/kube/client.h"
#include "kedahttp/net/client.h"
#include "kedahttp/net/request_privacy.h"
#include "kedahttp/watch/endpoint_watcher.h"
#include "operator/model/options.h"

namespace kedahttp::controller {

class InterceptorRounds {
 public:
  /// By a pod's UID. An error unless every ready interceptor has answered.
  using Requests = absl::StatusOr<std::map<std::string, int64_t>>;

  InterceptorRounds(const kube::Client& client, const Options& options);

  /// One at a time. `on_done` comes from the loop.
  void Ask(const api::DrainOrder& order, std::function<void(const Requests&)> on_done);

 private:
  struct Interceptor {
    Interceptor(net::Loop& loop, net::HostPort server) : client(loop, {std::move(server)}) {}

    net::Client client;
    net::Call call;
    api::DrainAnswer last;
  };

  void OnAnswer(const api::Endpoint& pod, const absl::StatusOr<net::Response>& response);
  void EndIfAnswered();

  net::Loop& loop_;
  const std::string service_;
  net::InternalToken token_;
  /// By address.
  std::map<std::string, Interceptor> interceptors_;
  Requests sum_;
  std::function<void(const Requests&)> on_done_;
  net::Timer end_;
  watch::EndpointWatcher pods_;
};

}  // namespace kedahttp::controller
