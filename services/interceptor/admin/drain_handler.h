// Serves api::DrainOrder::kPath, only to a caller with the installation's token.
#pragma once

#include <string>
#include <utility>

#include "interceptor/admin/admin_port.h"
#include "interceptor/control/catalog.h"
#include "interceptor/worker/workers.h"
#include "kedahttp/net/loop.h"
#include "kedahttp/net/request_privacy.h"
#include "kedahttp/net/server.h"

namespace kedahttp::interceptor {

class DrainHandler {
 public:
  DrainHandler(net::Loop& loop, Catalog& catalog, proxy::Workers& workers,
               std::string internal_token_file)
      : catalog_(catalog),
        workers_(workers),
        token_(std::move(internal_token_file)),
        lapse_(loop) {}

  void Serve(const net::ServerRequest& request, const AdminPort::Reply& reply);

 private:
  Catalog& catalog_;
  proxy::Workers& workers_;
  net::InternalToken token_;
  net::Timer lapse_;
};

}  // namespace kedahttp::interceptor
