// The ports of the interceptors that slices with our label lead to. A tenant who may write
// EndpointSlices can forge those, so each namespace is counted apart. Pure.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

namespace kedahttp::controller {

class NamedPorts {
 public:
  /// `change` is 1 for a slice that has come, and -1 for one that has gone.
  void Count(const std::string& ns, uint16_t listener, int change) {
    const auto [place, is_new] = slices_.try_emplace({listener, ns});
    if (is_new) ++ports_of_[ns];
    if ((place->second += change) != 0) return;
    slices_.erase(place);
    if (--ports_of_[ns] == 0) ports_of_.erase(ns);
  }

  [[nodiscard]] bool IsNamedIn(const std::string& ns, uint16_t listener) const {
    return slices_.contains({listener, ns});
  }

  /// We never write slices with more than `share` ports in one namespace, so those do not count.
  [[nodiscard]] bool IsNamedWithin(int64_t share, uint16_t listener) const {
    for (auto it = slices_.lower_bound({listener, ""});
         it != slices_.end() && it->first.first == listener; ++it) {
      if (ports_of_.at(it->first.second) <= share) return true;
    }
    return false;
  }

 private:
  /// By port and namespace.
  std::map<std::pair<uint16_t, std::string>, int> slices_;
  std::map<std::string, int64_t> ports_of_;
};

}  // namespace kedahttp::controller
