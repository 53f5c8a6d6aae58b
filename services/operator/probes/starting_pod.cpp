#include "operator/probes/starting_pod.h"

#include <algorithm>
#include <chrono>
#include <string_view>
#include <utility>

#include "kedahttp/base/json_time.h"
#include "kedahttp/net/address_guard.h"
#include "operator/model/scale_fields.h"

namespace kedahttp::controller {
namespace {

/// 0 if it is none, or the name of none of the container's.
uint16_t ContainerPort(const Json& container, const Json& port) {
  int64_t number = port.AsInt().value_or(0);
  for (const Json& declared : container["ports"].Items()) {
    if (port.AsString() && declared["name"] == port) {
      number = declared["containerPort"].AsInt().value_or(0);
    }
  }
  return number > 0 && number <= UINT16_MAX ? static_cast<uint16_t>(number) : 0;
}

/// The port on which the container most likely serves.
uint16_t ServingPort(const Json& container, const std::vector<uint16_t>& service_ports) {
  std::vector<uint16_t> declared;
  for (const Json& port : container["ports"].Items()) {
    if (port["protocol"].StringOr("TCP") != "TCP") continue;
    declared.push_back(ContainerPort(container, port["containerPort"]));
  }
  const auto served = std::ranges::find_first_of(declared, service_ports);
  if (served != declared.end()) return *served;
  if (!declared.empty()) return declared.front();
  return service_ports.empty() ? 0 : service_ports.front();
}

/// Leaves `probe` opaque unless we can make the same call as the kubelet.
void ReadProbeAction(const Json& spec, const Json& container, PodProbe& probe) {
  using Kind = PodProbe::Kind;
  for (const auto& [name, kind] :
       {std::pair("httpGet", Kind::kHttp), std::pair("tcpSocket", Kind::kTcp),
        std::pair("grpc", Kind::kGrpc)}) {
    const Json& action = spec[name];
    const uint16_t port = ContainerPort(container, action["port"]);
    if (port == 0 || !action["host"].StringOr("").empty()) continue;
    probe.kind = kind;
    probe.port = port;
    probe.target = action[kind == Kind::kGrpc ? "service" : "path"].StringOr("");
    if (kind != Kind::kHttp) return;
    probe.target = probe.target.substr(0, probe.target.find('#'));
    if (!probe.target.starts_with('/')) probe.target.insert(0, 1, '/');
    probe.tls = action["scheme"].StringOr("") == "HTTPS";
    for (const Json& header : action["httpHeaders"].Items()) {
      probe.headers.emplace_back(header["name"].StringOr(""), header["value"].StringOr(""));
    }
  }
}

Duration ProbeSeconds(const Json& field, int64_t usual, int64_t least) {
  constexpr int64_t kDay = 86'400;
  return std::chrono::seconds(std::clamp(field.AsInt().value_or(usual), least, kDay));
}

PodProbe ReadPodProbe(const Json& spec, const Json& container, WallTime started_at,
                      const std::vector<uint16_t>& service_ports) {
  PodProbe probe{.container = std::string(container["name"].StringOr("")),
                 .port = ServingPort(container, service_ports),
                 .timeout = ProbeSeconds(spec["timeoutSeconds"], 1, 1),
                 .period = ProbeSeconds(spec["periodSeconds"], 10, 1),
                 .success_threshold =
                     std::clamp<int64_t>(spec["successThreshold"].AsInt().value_or(1), 1, 1000),
                 .not_before = started_at + ProbeSeconds(spec["initialDelaySeconds"], 0, 0)};
  ReadProbeAction(spec, container, probe);
  return probe;
}

/// Each container that must be ready for the pod to be, and its status, which may be null.
std::vector<std::pair<const Json*, const Json*>> LastingContainers(const Json& pod) {
  std::vector<std::pair<const Json*, const Json*>> found;
  for (const bool is_init : {true, false}) {
    const Json::Array& statuses =
        pod["status"][is_init ? "initContainerStatuses" : "containerStatuses"].Items();
    for (const Json& container : pod["spec"][is_init ? "initContainers" : "containers"].Items()) {
      if (is_init && container["restartPolicy"].StringOr("") != "Always") continue;
      const auto status = std::ranges::find_if(
          statuses, [&container](const Json& one) { return one["name"] == container["name"]; });
      found.emplace_back(&container, status != statuses.end() ? &*status : nullptr);
    }
  }
  return found;
}

bool AreReadinessGatesOpen(const Json& pod) {
  return std::ranges::all_of(pod["spec"]["readinessGates"].Items(), [&pod](const Json& gate) {
    return ConditionIn(pod, gate["conditionType"].StringOr(""), "True") != nullptr;
  });
}

/// Of a container that runs and is not ready.
std::vector<PodProbe> PendingProbes(const Json& container, const Json& status, WallTime started_at,
                                    const std::vector<uint16_t>& service_ports) {
  std::vector<PodProbe> probes;
  const Json& startup = container["startupProbe"];
  const bool has_started = startup.IsNull() || status["started"].AsBool() == true;
  if (!has_started) {
    probes.push_back(ReadPodProbe(startup, container, started_at, service_ports));
    probes.back().is_startup = true;
  }
  if (const Json& readiness = container["readinessProbe"]; !readiness.IsNull()) {
    probes.push_back(ReadPodProbe(readiness, container, started_at, service_ports));
    probes.back().is_current = has_started;
  }
  return probes;
}

}  // namespace

StartingPod StartingPod::Parse(const Json& pod, const std::vector<uint16_t>& service_ports) {
  StartingPod parsed{.began_at = AsTime(pod["status"]["startTime"]),
                     .is_past_start = !pod["metadata"]["deletionTimestamp"].IsNull()};
  const std::string address(pod["status"]["podIP"].StringOr(""));
  if (!net::AddressGuard().Check(address).ok()) return parsed;
  parsed.address = address;

  std::string run;
  std::vector<PodProbe> probes;
  WallTime last_start;
  bool is_explained = AreReadinessGatesOpen(pod);
  for (const auto& [container, status] : LastingContainers(pod)) {
    if (status == nullptr) return parsed;
    const auto started_at = AsTime((*status)["state"]["running"]["startedAt"]);
    if (!started_at) return parsed;
    last_start = std::max(last_start, *started_at);
    run += fmt::format("{} {};", (*status)["restartCount"].Dump(), FormatTime(*started_at));
    if ((*status)["ready"].AsBool() == true) continue;
    const std::vector<PodProbe> pending =
        PendingProbes(*container, *status, *started_at, service_ports);
    // It may be reported as started a moment before it is as ready.
    is_explained = is_explained && (!pending.empty() || !(*container)["startupProbe"].IsNull());
    probes.insert(probes.end(), pending.begin(), pending.end());
  }
  // One that has never been ready has been unready since before its containers. Times are whole
  // seconds, and the kubelet may learn of a crash only with the restart.
  if (const Json* unready = ConditionIn(pod, "Ready", "False")) {
    const auto since = AsTime((*unready)["lastTransitionTime"]);
    if (since > last_start + std::chrono::seconds(1)) parsed.is_past_start = true;
  }
  if (probes.size() > kMaxProbes) parsed.is_past_start = true;
  parsed.run = std::move(run);
  parsed.awaits_only_probes = is_explained;
  parsed.probes = std::move(probes);
  return parsed;
}

}  // namespace kedahttp::controller
