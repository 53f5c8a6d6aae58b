// Keys that begin with a namespace, such as "ns/name".
#pragma once

#include <string>
#include <string_view>

namespace kedahttp::controller {

inline std::string NamespaceInKey(std::string_view key) {
  return std::string(key.substr(0, key.find('/')));
}

}  // namespace kedahttp::controller
