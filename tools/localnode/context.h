// What every Pod of the node needs to know.
#pragma once

#include <string>

#include "kedahttp/base/text.h"

namespace kedahttp::localnode {

struct NodeOptions {
  std::string name = "local";
  std::string bridge = "pods";
  /// Of the bridge, in a /16 that the Pods share. It is their gateway and name server.
  std::string address = "10.244.0.1";
  std::string api_address = "10.96.0.1";
  std::string binaries;
  std::string pods_dir;
  std::string logs_dir;
};

/// The decoded data of ConfigMaps and Secrets, by "namespace/name".
struct Sources {
  using Data = StringMap<std::string>;
  StringMap<Data> config_maps;
  StringMap<Data> secrets;
};

}  // namespace kedahttp::localnode
