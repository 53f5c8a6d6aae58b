#include "interceptor/control/sleep_record.h"

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "interceptor/io/event_loop.h"

namespace kedahttp::proxy {
namespace {

codec::Failure StartFailureOf(const api::Route& route) {
  const std::string_view word = route.status.stored["cannotStart"].StringOr("");
  for (const codec::Failure failure : codec::kStartFailures) {
    if (codec::FactsOf(failure).word == word) return failure;
  }
  return codec::Failure::kNone;
}

}  // namespace

bool IsSaidNotToStart(const RouteConfig& config) {
  constexpr auto kReasons = std::to_array<std::string_view>(
      {"PodsFailing", "StartupDeadlineExceeded", "WorkloadNotFound", "WorkloadNotScalable",
       "ScaleFailed", "NoEndpoints", "CreateError", "KedaNotInstalled", "ScalerUnreachable"});
  if (config.start_failure != codec::Failure::kNone) return true;
  const Json& status = config.route->status.stored;
  const std::string_view reason = status["reason"].StringOr("");
  if (reason == "DependencyFailed") return std::ranges::any_of(config.parts, &Part::awaited);
  if (reason == "MissingPermission") return !config.route->spec.wake_on_deploy;
  // The news of a ready pod comes before the operator's.
  if (config.has_ready_pod) return false;
  return std::ranges::count(kReasons, reason) > 0 || status["failedStart"].IsObject();
}

void SleepRecord::Apply(RouteConfig& config, MonoTime now) {
  config.has_ready_pod = config.primary.available();
  if (!config.has_ready_pod) config.start_failure = StartFailureOf(*config.route);
  AwaitDependencies(config);
  JudgeOutage(config, now);

  const bool podless = !config.has_ready_pod && !config.has_unready_pod;
  slept_ = TimeAsleep(now);
  podless_since_ = podless ? std::optional(now) : std::nullopt;
  if (!config.primary.available()) {
    if (asleep_since_ == MonoTime()) asleep_since_ = now;
  } else if (std::exchange(asleep_since_, MonoTime()) != MonoTime()) {
    awake_since_ = now;
  }
  config.asleep_since = asleep_since_;
  config.awake_since = awake_since_;
  config.usual_wait = usual_wait_;
  config.cannot_start = !config.primary.available() && IsSaidNotToStart(config);
}

void SleepRecord::AwaitDependencies(RouteConfig& config) {
  std::set<std::string> awaited;
  for (Part& part : config.parts) {
    part.awaited = part.awaited && Counts(config, part);
    if (part.awaited) awaited.insert(part.service);
  }
  if (awaited_.Update(*config.route, config.has_ready_pod, std::move(awaited)).empty()) return;
  config.primary.awaits_dependency = true;
  config.primary.ready_endpoints = 0;
}

void SleepRecord::JudgeOutage(RouteConfig& config, MonoTime now) {
  const api::RouteSpec& spec = config.route->spec;
  const bool lost_pods =
      std::exchange(had_ready_pod_, config.has_ready_pod) && !config.has_ready_pod;
  if (config.primary.available() || (!config.has_ready_pod && !config.has_unready_pod)) {
    down_from_ = MonoTime::max();
  } else {
    down_from_ = std::min(down_from_, lost_pods ? now : io::Later(now, spec.startup_deadline));
  }
  const bool never_sleeps = spec.autoscaling && spec.autoscaling->Min() > 0;
  config.down_from = never_sleeps || !config.primary.cause.empty() ? MonoTime() : down_from_;
}

void SleepRecord::NoteColdStart(Duration took) {
  usual_wait_ = usual_wait_ == Duration::zero() ? took : (3 * usual_wait_ + took) / 4;
}

}  // namespace kedahttp::proxy
