// EndpointSlices by name, and their union by Service.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kedahttp/api/probed_mark.h"
#include "kedahttp/api/service.h"
#include "kedahttp/base/text.h"

namespace kedahttp::api {

/// Edits show at the next Commit, so that a pod which moves between two slices is never missed.
class EndpointSet {
 public:
  void Put(const std::string& slice_key, EndpointSlice slice);
  /// For a slice that is a ProbedMark.
  void PutMark(const std::string& slice_key, const ProbedMark& mark, MonoTime now, WallTime wall);
  void Remove(const std::string& slice_key);
  /// Removes the marks whose time is over. Returns when the next one's is.
  std::optional<MonoTime> ExpireMarks(MonoTime now);
  /// The keys of the Services whose endpoints are now different.
  std::vector<std::string> Commit();

  /// Never null: a Service without slices has no endpoints.
  [[nodiscard]] EndpointsPtr Find(std::string_view service_key) const;
  /// A slice of ours leads to the interceptor with this address or pod name. It needs no Commit.
  [[nodiscard]] bool LeadsTo(std::string_view interceptor) const {
    return listings_.contains(interceptor);
  }

 private:
  struct Group {
    std::map<std::string, EndpointSlice> slices;
    EndpointsPtr united;
  };

  struct Mark {
    /// "ns/uid".
    std::string pod;
    MonoTime until;
  };

  void CountListings(const EndpointSlice& slice, int change);
  void EditServicesOf(const std::string& pod);
  void ApplyMarks(const std::string& service, const Endpoints& before, Endpoints& united);

  /// By the slice's key, which follows from the pod.
  StringMap<Mark> marks_;
  std::set<std::string> marked_pods_;
  /// Each starting pod as "ns/uid", with each Service that lists it.
  std::set<std::pair<std::string, std::string>> starting_;
  StringMap<int> listings_;
  StringMap<Group> by_service_;
  StringMap<std::string> service_of_slice_;
  std::set<std::string> edited_;
  EndpointsPtr none_ = std::make_shared<const Endpoints>();
};

}  // namespace kedahttp::api
