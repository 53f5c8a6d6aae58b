// The sources at addresses that tenants choose.
#pragma once

#include <memory>
#include <string>

#include "kedahttp/api/route.h"
#include "kedahttp/kube/client.h"
#include "scaler/sources/options.h"
#include "scaler/sources/source.h"

namespace kedahttp::scaler {

/// Asks for nothing until a source is read. It outlives its sources, which copy what they need.
class RemoteSources {
 public:
  RemoteSources(const kube::Client& client, std::string own_namespace,
                const SourceOptions& options);
  ~RemoteSources();

  /// For prometheus, metrics-api, external and external-push.
  std::unique_ptr<Source> Make(const api::Route& route, const api::Trigger& trigger);
  std::unique_ptr<Calculator> MakeCalculator(const api::Route& route, const api::Calculator& spec);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kedahttp::scaler
