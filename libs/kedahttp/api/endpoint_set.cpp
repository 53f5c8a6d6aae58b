#include "kedahttp/api/endpoint_set.h"

#include <algorithm>
#include <memory>
#include <utility>

namespace kedahttp::api {

void EndpointSet::Put(const std::string& slice_key, EndpointSlice slice) {
  Remove(slice_key);
  if (slice.service_key.empty()) return;
  service_of_slice_[slice_key] = slice.service_key;
  edited_.insert(slice.service_key);
  Group& group = by_service_[slice.service_key];
  if (!group.united) group.united = none_;
  CountListings(slice, 1);
  group.slices[slice_key] = std::move(slice);
}

void EndpointSet::PutMark(const std::string& slice_key, const ProbedMark& mark, MonoTime now,
                          WallTime wall) {
  Remove(slice_key);
  if (mark.until <= wall) return;
  const std::string pod = mark.ns + "/" + mark.pod_uid;
  marks_[slice_key] = {pod, now + std::min<Duration>(mark.until - wall, ProbedMark::kLifetime)};
  marked_pods_.insert(pod);
  EditServicesOf(pod);
}

std::optional<MonoTime> EndpointSet::ExpireMarks(MonoTime now) {
  std::optional<MonoTime> next;
  std::vector<std::string> over;
  for (const auto& [key, mark] : marks_) {
    if (mark.until <= now) over.push_back(key);
    if (mark.until > now) next = std::min(next.value_or(mark.until), mark.until);
  }
  for (const std::string& key : over) Remove(key);
  return next;
}

void EndpointSet::EditServicesOf(const std::string& pod) {
  for (auto at = starting_.lower_bound({pod, ""}); at != starting_.end() && at->first == pod;
       ++at) {
    edited_.insert(at->second);
  }
}

void EndpointSet::ApplyMarks(const std::string& service, const Endpoints& before,
                             Endpoints& united) {
  const std::string prefix = service.substr(0, service.find('/') + 1);
  for (const Endpoint& endpoint : before.all) {
    if (endpoint.IsStarting()) starting_.erase({prefix + endpoint.pod_uid, service});
  }
  for (Endpoint& endpoint : united.all) {
    if (!endpoint.IsStarting()) continue;
    const std::string pod = prefix + endpoint.pod_uid;
    starting_.emplace(pod, service);
    endpoint.probed = marked_pods_.contains(pod);
    if (endpoint.probed) ++united.probed;
  }
}

void EndpointSet::Remove(const std::string& slice_key) {
  if (const auto mark = marks_.extract(slice_key)) {
    marked_pods_.erase(mark.mapped().pod);
    EditServicesOf(mark.mapped().pod);
  }
  const auto found = service_of_slice_.find(slice_key);
  if (found == service_of_slice_.end()) return;
  CountListings(by_service_[found->second].slices.extract(slice_key).mapped(), -1);
  edited_.insert(found->second);
  service_of_slice_.erase(found);
}

void EndpointSet::CountListings(const EndpointSlice& slice, int change) {
  if (!slice.intercepts) return;
  for (const Endpoint& endpoint : slice.endpoints) {
    for (const std::string* name : {&endpoint.address, &endpoint.pod_name}) {
      if (!name->empty() && (listings_[*name] += change) == 0) listings_.erase(*name);
    }
  }
}

std::vector<std::string> EndpointSet::Commit() {
  std::vector<std::string> changed;
  for (const std::string& key : std::exchange(edited_, {})) {
    Group& group = by_service_[key];
    std::vector<const EndpointSlice*> slices;
    slices.reserve(group.slices.size());
    for (const auto& [name, slice] : group.slices) slices.push_back(&slice);
    Endpoints united = Unite(slices);
    ApplyMarks(key, *group.united, united);
    if (united != *group.united) {
      group.united = std::make_shared<const Endpoints>(std::move(united));
      changed.push_back(key);
    }
    if (slices.empty()) by_service_.erase(key);
  }
  return changed;
}

EndpointsPtr EndpointSet::Find(std::string_view service_key) const {
  const auto found = by_service_.find(service_key);
  return found == by_service_.end() ? none_ : found->second.united;
}

}  // namespace kedahttp::api
