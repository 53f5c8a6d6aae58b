// Where the Events about a workload go.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "kedahttp/kube/event_recorder.h"
#include "operator/model/workloads.h"

namespace kedahttp::controller {

inline void TellRoute(kube::EventRecorder& events, const api::Route& route, kube::EventType type,
                      std::string_view reason, std::string_view message,
                      const Json& annotations = {}) {
  events.Record({std::string(api::ApiVersion(route.kind)), std::string(api::KindName(route.kind)),
                 route.ns, route.name, route.uid},
                type, reason, message, annotations);
}

/// Records it on the oldest of the routes that speak for the workload.
inline void TellRoutes(kube::EventRecorder& events, const Workload& workload,
                       std::string_view reason, std::string_view message, const Json& annotations) {
  constexpr size_t kMostRoutesTold = 8;
  size_t told = 0;
  for (const auto& speaker : SpeakersOf(workload)) {
    if (++told > kMostRoutesTold) break;
    TellRoute(events, *speaker.second, kube::EventType::kNormal, reason, message, annotations);
  }
}

}  // namespace kedahttp::controller
