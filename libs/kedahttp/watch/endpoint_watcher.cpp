#include "kedahttp/watch/endpoint_watcher.h"

#include <utility>

#include "kedahttp/api/interception.h"

namespace kedahttp::watch {
namespace {

kube::InformerOptions SliceOptions(const EndpointWatcher::Filter& filter) {
  std::string selector(api::kServiceNameLabel);
  if (!filter.service.empty()) {
    selector += " in (" + filter.service + "," + api::TwinName(filter.service) + ")";
  }
  return {.resource = {"discovery.k8s.io/v1", "endpointslices"},
          .in_namespace = filter.in_namespace,
          .label_selector = std::move(selector)};
}

}  // namespace

EndpointWatcher::EndpointWatcher(const kube::Client& client, const Filter& filter,
                                 Callbacks callbacks)
    : callbacks_(std::move(callbacks)),
      only_service_(filter.service),
      mark_expiry_(client.loop()),
      informer_(client, SliceOptions(filter), InformerCallbacks()) {}

kube::InformerCallbacks EndpointWatcher::InformerCallbacks() {
  kube::InformerCallbacks callbacks;
  callbacks.on_update = [this](const std::string& key, const Json& object) {
    if (const auto mark = api::ProbedMark::Parse(object)) {
      return slices_.PutMark(key, *mark, MonoClock::now(), WallClock::now());
    }
    api::EndpointSlice slice = api::ParseEndpointSlice(object);
    // Another Service may have the twin's name.
    if (!only_service_.empty() && !slice.service_key.ends_with("/" + only_service_)) slice = {};
    slices_.Put(key, std::move(slice));
  };
  callbacks.on_delete = [this](const std::string& key) { slices_.Remove(key); };
  callbacks.on_settled = [this] { Settle(); };
  callbacks.on_following = callbacks_.on_following;
  callbacks.on_state = [this](kube::InformerState) {
    if (informer_.complete() && !std::exchange(synced_, true) && callbacks_.on_synced) {
      callbacks_.on_synced();
    }
    if (callbacks_.on_state) callbacks_.on_state();
  };
  return callbacks;
}

void EndpointWatcher::Settle() {
  if (const auto next = slices_.ExpireMarks(MonoClock::now())) {
    mark_expiry_.At(*next, [this] { Settle(); });
  } else {
    mark_expiry_.Cancel();
  }
  for (const std::string& key : slices_.Commit()) {
    if (callbacks_.on_change) callbacks_.on_change(key, slices_.Find(key));
  }
  if (callbacks_.on_settled) callbacks_.on_settled();
}

}  // namespace kedahttp::watch
