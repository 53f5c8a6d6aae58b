// `wake` and `sleep`. Both set an annotation, and then watch what the operator makes of it.
#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "kedahttp/api/sleep_order.h"
#include "kedahttp/base/text.h"
#include "plugin/cluster/apps.h"
#include "plugin/commands/commands.h"
#include "plugin/commands/describe.h"
#include "plugin/output/text.h"

namespace kedahttp::plugin {
namespace {

/// Its idle time begins after that.
constexpr Duration kUsualWake = std::chrono::minutes(1);
constexpr Duration kUsualWait = std::chrono::minutes(10);
/// To reach the operator.
constexpr Duration kOrderMayTake = std::chrono::seconds(15);
constexpr Duration kPollPeriod = std::chrono::milliseconds(500);
/// A status may be from before the order, or a Service in the middle of being taken over.
constexpr Duration kFailureMayPass = std::chrono::seconds(5);

/// Of a route, or of a workload that has none.
struct Progress {
  std::string state;
  bool done = false;
  /// What is awaited, or with `failed` what went wrong.
  std::string cause;
  bool failed = false;
};
/// By "namespace/name".
using Progresses = std::map<std::string, Progress>;

absl::StatusOr<std::vector<App>> FindAppsToOrder(const Session& session,
                                                 const Arguments& arguments) {
  KEDAHTTP_ASSIGN_OR_RETURN(std::vector<App> apps, FindApps(session, arguments.name));
  if (!apps.empty()) return apps;
  return Error(absl::StatusCode::kNotFound,
               "{} has no such routes: name another with -n, or run `kubectl kedahttp check`",
               session.scope().Describe());
}

absl::Status Annotate(const Session& session, const api::Route& route, Json annotations) {
  Json patch;
  patch.At("metadata").At("annotations") = std::move(annotations);
  return session.Patch(ResourceOf(route.kind).Path(route.ns, route.name), patch);
}

/// Those that have no route in the app, and are of a kind that says how many pods are ready.
void AddDependencies(const Session& session, const App& app, bool to_wake, Progresses& all) {
  std::set<std::string> routed;
  for (const Part& part : app.parts) routed.insert(api::WorkloadKey(*part.route).value_or(""));
  for (const api::Dependency& dependency : app.parts.front().route->spec.depends_on) {
    const api::ScaleTargetRef& target = dependency.target;
    if (target.ApiVersion() != "apps/v1" || routed.contains(api::WorkloadKey(app.ns, target)))
      continue;
    const kube::Resource resource{"apps/v1", ToLower(target.Kind()) + "s"};
    const absl::StatusOr<Json> workload = session.Get(resource.Path(app.ns, target.name));
    if (!workload.ok()) continue;
    const int64_t replicas = (*workload)["spec"]["replicas"].AsInt().value_or(0);
    const bool is_ready = (*workload)["status"]["readyReplicas"].AsInt() > 0;
    Progress progress{.state = is_ready ? "Awake" : "Waking", .cause = "No pod is ready yet."};
    if (replicas == 0) progress.state = "Asleep";
    // One may be kept at 0 by its owner, or kept up by another app.
    progress.done = !to_wake || replicas == 0 || is_ready;
    all.emplace(api::ObjectKey(app.ns, target.name), std::move(progress));
  }
}

/// Says each change, until every part is done.
absl::Status Await(const Session& session, const Arguments& arguments,
                   const std::vector<App>& ordered, bool to_wake,
                   const std::function<Progress(const Part&)>& judge) {
  const MonoTime began = MonoClock::now();
  std::set<std::string> keys;
  for (const App& app : ordered) keys.insert(app.Key());
  std::map<std::string, std::string> said;
  std::map<std::string, MonoTime> failing_since;
  while (true) {
    const MonoTime asked = MonoClock::now();
    KEDAHTTP_ASSIGN_OR_RETURN(const std::vector<App> apps, FindApps(session, ""));
    Progresses all;
    size_t found = 0;
    for (const App& app : apps) {
      if (!keys.contains(app.Key())) continue;
      ++found;
      for (const Part& part : app.parts)
        all.emplace(api::ObjectKey(app.ns, part.name()), judge(part));
      AddDependencies(session, app, to_wake, all);
    }
    if (found < keys.size()) return Unwell("a route was deleted meanwhile");
    const MonoTime now = MonoClock::now();
    std::string awaited;
    for (const auto& [name, progress] : all) {
      if (std::exchange(said[name], progress.state) != progress.state) {
        Say(fmt::format("{:5.1f}s  {} is {}", ToSeconds(now - began), name,
                        ToLower(progress.state)));
      }
      if (!progress.failed) failing_since.erase(name);
      if (progress.failed &&
          now >= failing_since.emplace(name, now).first->second + kFailureMayPass) {
        return Unwell("{} does not {}. {}", name, to_wake ? "wake" : "sleep", progress.cause);
      }
      if (!progress.done) awaited = fmt::format("{}. {}", name, progress.cause);
    }
    if (awaited.empty()) return absl::OkStatus();
    if (now >= began + arguments.timeout.value_or(kUsualWait)) {
      return Unwell("--timeout has passed while waiting for {}", awaited);
    }
    // A long list is asked for less often.
    session.Pause(std::max<Duration>(kPollPeriod, 4 * (now - asked)));
  }
}

/// Closed hours are no obstacle, since awake-until opens them.
bool CannotWake(const Part& part) {
  const auto& annotations = part.route->annotations;
  if (part.stored.state != status::State::kAsleep) return false;
  return part.stored.reason == status::kNotScaled ||
         (part.stored.reason == status::kPaused &&
          !annotations.contains(std::string(api::kAsleepUntilAnnotation)));
}

/// What no wait would change, or empty.
std::string ObstacleToSleep(const Part& part, const std::set<std::string>& scaled_by_keda) {
  const std::optional<std::string> workload = api::WorkloadKey(*part.route);
  if (part.stored.state == status::State::kAsleep) return "";
  if (!workload) return "The route scales nothing: give it spec.autoscaling.";
  for (const status::Keeper& keeper : part.stored.kept_awake_by) {
    if (keeper.kind == "minimum")
      return "Its minimum is " + keeper.name + ": set replicas.min to 0.";
    if (keeper.kind == "annotation" && keeper.name != api::kAwakeUntilAnnotation) {
      return "Remove the annotation " + keeper.name + ".";
    }
  }
  if (!scaled_by_keda.contains(*workload)) return "";
  return "KEDA scales it, and always waits out scaledownPeriod: shorten that, or set keepSize.";
}

/// By their ScaledObjects, or by KEDA's HPAs, which more tenants may read.
std::set<std::string> ScaledByKeda(const Session& session) {
  std::set<std::string> workloads;
  const auto add = [&workloads](const Json& scaler) {
    const Json& target = scaler["spec"]["scaleTargetRef"];
    workloads.insert(api::WorkloadKey(
        scaler["metadata"]["namespace"].StringOr(""),
        {std::string(target["apiVersion"].StringOr("")), std::string(target["kind"].StringOr("")),
         std::string(target["name"].StringOr(""))}));
  };
  const std::string& ns = session.scope().ns;
  absl::Status listed = session.ForEach({"keda.sh/v1alpha1", "scaledobjects"}, {ns}, add);
  if (listed.ok() || absl::IsNotFound(listed)) return workloads;
  listed = session.ForEach({"autoscaling/v2", "horizontalpodautoscalers"},
                           {ns, "scaledobject.keda.sh/name"}, add);
  if (!listed.ok()) {
    Warn("cannot list ScaledObjects or HorizontalPodAutoscalers: what KEDA scales will not sleep");
  }
  return workloads;
}

/// An order holds a time by our clock, and the operator reads it by the cluster's.
absl::Status WrongClock(Duration skew) {
  return Unwell(
      "this computer's clock is {} {} the cluster's, so the order would be ignored: set it",
      FormatDuration(std::chrono::round<std::chrono::seconds>(std::chrono::abs(skew))),
      skew > Duration::zero() ? "behind" : "ahead of");
}

/// Takes out the apps for which `obstacle` has words. The first of those is the result.
absl::Status SetAside(std::vector<App>& apps, std::string_view verb,
                      const std::function<std::string(const App&)>& obstacle) {
  absl::Status first;
  std::erase_if(apps, [&](const App& app) {
    const std::string words = obstacle(app);
    if (words.empty()) return false;
    const absl::Status refusal = Unwell("{} cannot {}. {}", app.Key(), verb, words);
    if (!first.ok()) Warn(Message(refusal));
    first.Update(refusal);
    return true;
  });
  return first;
}

}  // namespace

absl::Status RunWake(const Session& session, const Arguments& arguments) {
  KEDAHTTP_ASSIGN_OR_RETURN(std::vector<App> apps, FindAppsToOrder(session, arguments));
  const Duration skew = session.ClockSkew();
  if (skew > arguments.awake_for.value_or(kUsualWake)) return WrongClock(skew);
  absl::Status refusal = SetAside(apps, "wake", [](const App& app) {
    return std::ranges::all_of(app.parts, CannotWake) ? CauseOf(app.parts.front()) : "";
  });
  const std::string annotation(api::kAwakeUntilAnnotation);
  for (const App& app : apps) {
    WallTime until = std::chrono::ceil<std::chrono::seconds>(
        WallClock::now() + arguments.awake_for.value_or(kUsualWake));
    for (const Part& part : app.parts) {
      // Only --for shortens what someone has asked for.
      const auto earlier = part.route->annotations.find(annotation);
      if (arguments.awake_for || earlier == part.route->annotations.end()) continue;
      until = std::max(until, ParseTime(earlier->second).value_or(until));
    }
    for (const Part& part : app.parts) {
      KEDAHTTP_RETURN_IF_ERROR(
          Annotate(session, *part.route,
                   Json::Object{{annotation, FormatTime(until)},
                                {std::string(api::kSleepNowAnnotation), nullptr}}));
    }
    Say(fmt::format("{} is kept awake until {}, and then for its idle time.", app.Key(),
                    FormatTime(until)));
    if (!arguments.wait && IsFailing(app.Gravest())) {
      refusal.Update(Unwell("{} may not wake. {}", app.Key(), CauseOf(app.Gravest())));
    }
  }
  if (!arguments.wait || apps.empty()) return refusal;
  KEDAHTTP_RETURN_IF_ERROR(Await(session, arguments, apps, true, [](const Part& part) {
    const status::Stored& stored = part.stored;
    // A route in conflict serves its other hosts.
    const bool serves = stored.state == status::State::kAwake ||
                        (stored.state == status::State::kConflict && stored.ready_replicas > 0);
    return Progress{std::string(NameOf(stored.state)), serves || CannotWake(part), CauseOf(part),
                    stored.state == status::State::kBroken};
  }));
  return refusal;
}

absl::Status RunSleep(const Session& session, const Arguments& arguments) {
  KEDAHTTP_ASSIGN_OR_RETURN(std::vector<App> apps, FindAppsToOrder(session, arguments));
  const Duration skew = session.ClockSkew();
  if (std::chrono::abs(skew) > api::kSleepOrderValidFor - kOrderMayTake) return WrongClock(skew);
  const std::set<std::string> scaled_by_keda = ScaledByKeda(session);
  absl::Status refusal = SetAside(apps, "sleep", [&](const App& app) {
    std::string words;
    for (const Part& part : app.parts) {
      if (words.empty()) words = ObstacleToSleep(part, scaled_by_keda);
    }
    return words;
  });
  for (const App& app : apps) {
    const Json annotations =
        Json::Object{{std::string(api::kSleepNowAnnotation), FormatTime(WallClock::now(), 3)},
                     {std::string(api::kAwakeUntilAnnotation), nullptr}};
    for (const Part& part : app.parts) {
      KEDAHTTP_RETURN_IF_ERROR(Annotate(session, *part.route, annotations));
    }
    Say(app.Key() + " sleeps once its requests have ended. The next call wakes it.");
  }
  if (!arguments.wait || apps.empty()) return refusal;
  KEDAHTTP_RETURN_IF_ERROR(Await(session, arguments, apps, false, [](const Part& part) {
    const status::Stored& stored = part.stored;
    const bool is_down = stored.replicas == 0 && stored.ready_replicas.value_or(0) == 0;
    return Progress{
        std::string(NameOf(stored.state)), is_down,
        stored.in_use_at && stored.kept_awake_by.empty() ? "It is still in use." : CauseOf(part)};
  }));
  return refusal;
}

}  // namespace kedahttp::plugin
