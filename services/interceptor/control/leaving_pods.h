// The pods that the operator is about to remove. Routes see them as terminating already.
#pragma once

#include <string>
#include <vector>

#include "kedahttp/api/drain.h"
#include "kedahttp/api/service.h"

namespace kedahttp::interceptor {

class LeavingPods {
 public:
  /// Returns the Services for which Apply() may have another answer.
  std::vector<std::string> Replace(api::DrainOrder order);
  /// Changes nothing if that would leave no pod ready.
  [[nodiscard]] api::EndpointsPtr Apply(const std::string& service, api::EndpointsPtr pods) const;

 private:
  /// Without empty lists.
  api::DrainOrder order_;
};

}  // namespace kedahttp::interceptor
