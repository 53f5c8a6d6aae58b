// What one worker has seen of one route's requests, for metrics.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "interceptor/codec/failure.h"
#include "kedahttp/base/metrics.h"

namespace kedahttp::proxy {

struct Tally {
  struct Series {
    int status;
    /// A literal: a standard method, or "_OTHER".
    std::string_view method;
    Histogram seconds;
  };

  void Observe(int status, std::string_view method, double seconds);
  void Count(codec::Failure failure, uint64_t count = 1);
  void Merge(const Tally& other);

  std::vector<Series> series;
  std::vector<std::pair<codec::Failure, uint64_t>> failures;
};

/// By "ns/name"; an empty key is for requests without a route.
using Tallies = std::vector<std::pair<std::string, Tally>>;

/// A literal. Clients make methods up, and each would be a new series.
std::string_view MethodLabel(std::string_view method);

}  // namespace kedahttp::proxy
