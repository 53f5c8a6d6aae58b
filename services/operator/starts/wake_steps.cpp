#include "operator/starts/wake_steps.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "kedahttp/base/json_time.h"
#include "operator/model/nudge_annotation.h"
#include "operator/model/scale_fields.h"

namespace kedahttp::controller {
namespace {

/// A pod's times are cut to this.
constexpr Duration kPodTimeUnit = std::chrono::seconds(1);
/// A shorter step is not worth any advice.
constexpr double kLeastSaving = 1;

/// What of a pod bears on the time of its start.
struct PodStart {
  std::optional<WallTime> scheduled, started, nudged, ready;
  bool has_probes = false;
  bool has_init_containers = false;
  bool always_pulls = false;
  bool restarted = false;
  /// The longest of its startup and readiness probes, in seconds.
  double delay = 0;
  double period = 0;
};

PodStart ReadPodStart(const Json& pod) {
  const auto since = [](const Json* condition) {
    return condition != nullptr ? AsTime((*condition)["lastTransitionTime"]) : std::nullopt;
  };
  PodStart start{.scheduled = since(ConditionIn(pod, "PodScheduled", "True")),
                 .nudged = AsTime(pod["metadata"]["annotations"][kNudgeAnnotation]),
                 .ready = since(ConditionIn(pod, "Ready", "True")),
                 .has_probes = pod.IsNull(),
                 .has_init_containers = !pod["spec"]["initContainers"].Items().empty()};
  for (const Json& container : pod["status"]["containerStatuses"].Items()) {
    start.started = std::max(start.started, AsTime(container["state"]["running"]["startedAt"]));
    start.restarted = start.restarted || container["restartCount"].AsInt() > 0;
  }
  // That is the time of its last run, and the earlier ones are the app's doing.
  if (start.restarted) start.started.reset();
  for (const Json& container : pod["spec"]["containers"].Items()) {
    start.always_pulls =
        start.always_pulls || container["imagePullPolicy"].StringOr("") == "Always";
    for (const char* kind : {"startupProbe", "readinessProbe"}) {
      const Json& probe = container[kind];
      start.has_probes = start.has_probes || probe.IsObject();
      start.delay = std::max(start.delay, probe["initialDelaySeconds"].AsDouble().value_or(0));
      start.period = std::max(start.period, probe["periodSeconds"].AsDouble().value_or(0));
    }
  }
  return start;
}

/// What we saw is exact but may be late, and the pod's own time is up to a second early.
WallTime Refine(WallTime seen, std::optional<WallTime> told) {
  return told ? std::clamp(seen, *told, *told + kPodTimeUnit) : seen;
}

std::string_view AdviceOnStart(const PodStart& pod, double seconds, bool includes_probe) {
  if (pod.restarted) return "keep its container from ending while it starts";
  // The part in which the app may have been up, for all that anyone asked.
  const double unasked = includes_probe ? pod.period : 0;
  if (pod.delay >= seconds / 2 && seconds <= pod.delay + unasked + 2) {
    return "lower its probes' initialDelaySeconds, or set fastStart to SkipInitialDelay";
  }
  if (unasked > 1 && seconds <= 2 * unasked) {
    return "set its probes' periodSeconds to 1, or use the component nudge and the default "
           "fastStart";
  }
  return includes_probe && pod.period == 0 ? "make the app start faster, or probe it more often"
                                           : "make the app itself start faster";
}

std::string_view AdviceOnImage(const PodStart& pod) {
  if (pod.has_init_containers)
    return "shorten its init containers, or keep its images on the nodes";
  if (pod.always_pulls) return "set imagePullPolicy to IfNotPresent, with a tag that never moves";
  return pod.scheduled ? "keep its image on the nodes, or make it smaller"
                       : "keep room for its pod, and its image, on a node";
}

}  // namespace

void AddSteps(const WakeMarks& marks, const Json& object, const api::RouteSpec& spec,
              status::Wake& wake) {
  PodStart pod = ReadPodStart(object);
  if (marks.probed && spec.fast_start == api::FastStart::kSkipInitialDelay) pod.delay = 0;
  const WallTime scaled =
      std::max(std::min(marks.scaled, Refine(marks.scaled, pod.scheduled)), wake.time);
  const WallTime usable = std::max(marks.usable, scaled);
  // The node's clock is not ours, so its times are kept between those that we saw.
  const WallTime scheduled = std::clamp(pod.scheduled.value_or(scaled), scaled, usable);
  const WallTime started = std::clamp(Refine(marks.has_address, pod.started), scheduled, usable);
  const WallTime ready = std::clamp(Refine(usable, pod.ready), started, usable);
  std::optional<WallTime> up = marks.probed;
  if (pod.nudged > started && pod.nudged < up.value_or(ready)) up = pod.nudged;
  if (!pod.has_probes) up = ready;
  if (up) up = std::clamp(*up, started, ready);

  wake.steps.clear();
  wake.advice.clear();
  double longest = kLeastSaving;
  const auto add = [&](std::string name, Duration took, std::string_view advice) {
    const double seconds = std::max(0.0, std::round(ToSeconds(took) * 1000) / 1000);
    wake.steps.push_back({std::move(name), seconds});
    if (seconds < longest) return;
    longest = seconds;
    wake.advice = advice;
  };
  const bool follows = std::ranges::any_of(spec.depends_on, &api::Dependency::start_first);
  const Duration before = follows ? Duration(scaled - wake.time) : Duration::zero();
  const Duration after = marks.served - usable;
  const Duration start = up.value_or(ready) - started;
  add("scheduling", scheduled - wake.time - before,
      scheduled - scaled > scaled - wake.time - before
          ? "keep room for its pod on a node"
          : "find out from its Events why it was scaled late");
  add("image", started - scheduled, AdviceOnImage(pod));
  add("start", start, AdviceOnStart(pod, ToSeconds(start), !up));
  if (up) add("probe", ready - *up, "set its probes' periodSeconds to 1");
  add("network", usable - ready, "find out why the cluster is slow to update EndpointSlices");
  if (!spec.depends_on.empty()) {
    add("dependencies", before + after,
        before > after ? "drop startFirst, if the app can wait for that dependency by itself"
                       : "make its slowest dependency start faster");
  }
  if (marks.failed) wake.advice = "avoid the fault that its pods had at first";
}

}  // namespace kedahttp::controller
