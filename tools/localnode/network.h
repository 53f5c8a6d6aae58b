// A Pod's network namespace.
#pragma once

#include <cstdint>
#include <string>

#include "kedahttp/base/file.h"
#include "kedahttp/base/status.h"
#include "localnode/context.h"

namespace kedahttp::localnode {

/// The namespace and its link to the bridge go with the descriptor and the last process.
struct PodNetwork {
  UniqueFd net_namespace;
  std::string address;
};

/// `number` is the lower half of the address. Blocks for some milliseconds.
absl::StatusOr<PodNetwork> CreatePodNetwork(const NodeOptions& node, uint16_t number);

}  // namespace kedahttp::localnode
