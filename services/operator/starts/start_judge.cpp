#include "operator/starts/start_judge.h"

#include <algorithm>
#include <utility>

#include "kedahttp/base/json_time.h"
#include "kedahttp/base/text.h"
#include "kedahttp/scaling/workload_policy.h"

namespace kedahttp::controller {
namespace {

using ObservedState = ObservedReplicas::State;

/// Keeps a sum with the time of day from overflowing.
constexpr Duration kLongestStart = std::chrono::hours(24 * 365);

Problem DeployObstacle(const api::ScaleTargetRef& target) {
  if (const std::optional<kube::Resource> resource = WatchedResource(target)) {
    return {"MissingPermission",
            fmt::format("wakeOnDeploy cannot be done: the operator may not list and watch {}",
                        resource->ToString())};
  }
  return {"InvalidScaling",
          fmt::format("wakeOnDeploy cannot be done for kind {} of {}: only for a Deployment or "
                      "StatefulSet of apps/v1",
                      Quote(target.Kind()), Quote(target.ApiVersion()))};
}

/// The Services that its start waits for. Empty if it is held at zero on purpose.
std::string AwaitedServices(const api::Route& route) {
  if (!scaling::AllowsWake(scaling::OverridesOf({&route}), route.spec.autoscaling->Max()))
    return "";
  std::vector<std::string> services;
  for (const api::Dependency& dependency : route.spec.depends_on) {
    if (dependency.start_first) services.push_back("Service " + Quote(dependency.service));
  }
  return Join(services, ", ");
}

}  // namespace

StartRecord StartRecord::Of(const api::Route& route) {
  const Json& status = route.status.stored;
  StartRecord record{.deployed_template = std::string(status["deployedTemplate"].StringOr(""))};
  record.deploy_deadline = AsTime(status["deployDeadline"]);
  if (const Json& failure = status["failedStart"]; failure.IsObject()) {
    record.failure = Failure{std::string(failure["template"].StringOr("")),
                             std::string(failure["message"].StringOr(""))};
  }
  return record;
}

void StartRecord::WriteTo(Json& status) const {
  status.At("deployedTemplate") = deployed_template.empty() ? Json() : Json(deployed_template);
  status.At("deployDeadline") = deploy_deadline ? Json(FormatTime(*deploy_deadline)) : Json();
  status.At("failedStart") =
      failure
          ? Json(Json::Object{{"template", failure->template_hash}, {"message", failure->message}})
          : Json();
}

std::string StartJudge::TemplateHash() const {
  return fmt::format("{:016x}", observed_.rollout.template_hash);
}

void StartJudge::LookAt(WallTime time, WallTime now) {
  if (time > now) next_look_ = std::min(next_look_.value_or(time), time);
}

void StartJudge::Observe(const ObservedReplicas& observed, const std::vector<api::RoutePtr>& routes,
                         Duration period, WallTime now) {
  if (observed.state != observed_.state ||
      observed.rollout.template_hash != observed_.rollout.template_hash ||
      observed.rollout.paused != observed_.rollout.paused) {
    *this = {};
  }
  observed_ = observed;
  period_ = std::min(period, kLongestStart);
  next_look_.reset();
  if (observed.state != ObservedState::kFound) return;
  FollowOutage(now);
  if (observed.rollout.works) {
    worked_ = true;
    settled_ = observed.counts.replicas > 0;
    start_.reset();
    failure_.reset();
    return;
  }

  std::optional<WallTime> deploy_deadline;
  std::optional<WallTime> awake_until;
  for (const api::RoutePtr& route : routes) {
    awake_until = std::max(awake_until, route->status.awake_until);
    if (!route->spec.wake_on_deploy || worked_) continue;
    const StartRecord record = StartRecord::Of(*route);
    if (!record.deploy_deadline || record.deployed_template != TemplateHash()) continue;
    LookAt(*record.deploy_deadline, now);
    deploy_deadline = std::max(deploy_deadline, record.deploy_deadline);
  }
  FollowStart(deploy_deadline, awake_until, now);
}

void StartJudge::FollowOutage(WallTime now) {
  if (observed_.counts.replicas == 0 || observed_.counts.ready > 0) return outage_.reset();
  if (!outage_) outage_ = Outage{.since = now, .check_at = now + kShortestCheckPause};
  outage_->due = now >= outage_->check_at;
  LookAt(outage_->check_at, now);
}

void StartJudge::SetFault(FaultCheck check, WallTime now) {
  if (!wants_check()) return;
  const Duration lasted = now - outage_->since;
  outage_->due = false;
  outage_->checked_at = now;
  outage_->check_at = now + std::clamp(lasted / 2, kShortestCheckPause, kLongestCheckPause);
  outage_->pods_hidden = check.pods_hidden && lasted >= kLongestCheckPause;
  JudgeFault(check, now);
  // The kubelet's words change with each attempt, and between two crashes a container runs.
  const Fault::Kind known = outage_->fault.kind;
  const bool between_crashes =
      known == Fault::Kind::kCrash && check.fault.kind == Fault::Kind::kNone;
  if (check.fault.kind != known && !between_crashes) outage_->fault = std::move(check.fault);
  const bool is_early = check.others != FaultCheck::Others::kNone && lasted < kCrashesInEnvironment;
  const bool was_told = known == Fault::Kind::kCrash && !outage_->untold;
  outage_->untold =
      outage_->fault.kind == Fault::Kind::kCrash && is_early && !was_told && !outage_->given_up;
}

void StartJudge::JudgeFault(const FaultCheck& check, WallTime now) {
  using Kind = Fault::Kind;
  Outage& outage = *outage_;
  const Fault& fault = check.fault;
  const bool others_start = check.others == FaultCheck::Others::kStarting;
  // The run that we see may have begun before the others were ready.
  const bool others_started = std::exchange(outage.others_were_starting, others_start) &&
                              check.others != FaultCheck::Others::kNone;
  if (others_start || others_started) outage.excused_restarts = fault.restarts;
  // Another pod counts from zero.
  if (fault.restarts < outage.excused_restarts) outage.excused_restarts = -1;
  const bool excused = fault.restarts <= outage.excused_restarts;
  // While it backs off, an older kubelet does not repeat what the registry said.
  const bool same_image =
      outage.final_since && fault.kind == Kind::kImage && outage.fault.kind == Kind::kImage;
  const bool is_final = (fault.is_final || same_image) && !fault.is_trying &&
                        !(fault.kind == Kind::kCrash && excused);
  const bool runs_again =
      outage.fault.kind == Kind::kCrash && fault.kind == Kind::kNone && !excused;

  if (is_final && !outage.final_since) outage.final_since = now;
  if (!is_final && !runs_again && !same_image) outage.final_since.reset();
  outage.given_up = is_final && now >= *outage.final_since + kLastingFault;
  if (is_final && !outage.given_up) {
    outage.check_at = std::min(outage.check_at, *outage.final_since + kLastingFault);
  }
}

bool StartJudge::Hurry() {
  if (!outage_ || !outage_->final_since) return false;
  const WallTime soon =
      std::max(outage_->checked_at + kShortestCheckPause, *outage_->final_since + kLastingFault);
  if (soon >= outage_->check_at) return false;
  outage_->check_at = soon;
  return true;
}

std::string_view StartJudge::cannot_start() const {
  if (!outage_ || !outage_->given_up) return {};
  if (outage_->fault.kind == Fault::Kind::kImage) return "bad-image";
  return outage_->fault.kind == Fault::Kind::kCrash ? "crash-loop" : "bad-setup";
}

void StartJudge::FollowStart(std::optional<WallTime> deploy_deadline,
                             std::optional<WallTime> awake_until, WallTime now) {
  // Pods of an older template serve a request, but prove nothing about a deploy.
  const bool served = observed_.counts.ready > 0 && !deploy_deadline;
  const bool asleep = observed_.counts.replicas == 0;
  if (asleep) settled_ = false;
  // The sleep that ends a failed start may come a moment before our own deadline.
  if (served || (asleep && start_ && !start_->overdue)) start_.reset();
  if (!start_ && !asleep && !served && !settled_) start_ = Start{now + period_};
  if (!start_) return;

  if (deploy_deadline) {
    if (*deploy_deadline != start_->deadline) start_ = Start{*deploy_deadline};
  } else if (awake_until > now) {
    // In mode keda a wake's time runs from its request.
    start_->deadline = std::min(start_->deadline, *awake_until);
  }
  const WallTime ask_at = start_->deadline - std::min(kLongestLead, period_ / 2);
  start_->overdue = now >= ask_at;
  LookAt(ask_at, now);
  LookAt(start_->deadline, now);
  if (now < start_->deadline || !start_->cause) return;
  failure_ = fmt::format(
      "had no ready pod{} within {}{}{}", observed_.counts.ready > 0 ? " of its new template" : "",
      FormatDuration(period_), start_->cause->empty() ? "" : ": ", *start_->cause);
  settled_ = !asleep;
  start_.reset();
}

void StartJudge::SetCause(std::string cause) {
  if (wants_cause()) start_->cause = std::move(cause);
}

void StartJudge::AddDeploy(const api::Route& route, WallTime now, StartRecord& record) const {
  if (route.spec.wake_on_deploy && !observed_.rollout.paused &&
      record.deployed_template != TemplateHash()) {
    record.deployed_template = TemplateHash();
    record.deploy_deadline = std::chrono::ceil<std::chrono::seconds>(now + period_);
  }
  // It ends in the same write that has its verdict, so that no reader sees a success in between.
  if (worked_) record.deploy_deadline.reset();
  if (start_ || !record.deploy_deadline || *record.deploy_deadline > now) return;
  record.deploy_deadline.reset();
  const std::string awaited = AwaitedServices(route);
  if (observed_.counts.replicas > 0 || awaited.empty()) return;
  const api::ScaleTargetRef& target = route.spec.autoscaling->target;
  record.failure = StartRecord::Failure{
      TemplateHash(),
      fmt::format("at its last deploy, {} {} was not started within {}: startFirst waits for {}",
                  target.Kind(), target.name, FormatDuration(period_), awaited)};
}

void StartJudge::AmendForDependents(Verdict& verdict) const {
  if (observed_.state != ObservedState::kFound) return;
  if (verdict.problem && verdict.problem->reason != kStartFailedReason) return;
  verdict.problem.reset();
  // Pods of an older template still serve its dependents.
  if (failure_ && observed_.counts.ready == 0) {
    verdict.problem = {std::string(kStartFailedReason), "at its last start, it " + *failure_};
  } else if (HasFault()) {
    verdict.problem = {std::string(kPodsFailingReason),
                       "it has no ready pod: " + outage_->fault.cause};
  }
}

StartFacts StartJudge::FactsFor(const api::Route& route, WallTime now) const {
  const api::ScaleTargetRef& target = route.spec.autoscaling->target;
  StartFacts facts{.record = StartRecord::Of(route)};
  StartRecord& record = facts.record;
  if (!route.spec.wake_on_deploy) record = {.failure = std::move(record.failure)};
  switch (observed_.state) {
    case ObservedState::kStarting:
      facts.pending = route.spec.wake_on_deploy;
      return facts;
    case ObservedState::kUnwatched:
      if (route.spec.wake_on_deploy) facts.obstacle = DeployObstacle(target);
      [[fallthrough]];
    case ObservedState::kMissing:
      // A start that is cut short is due again.
      if (record.deploy_deadline) record = {};
      record.failure.reset();
      return facts;
    case ObservedState::kFound:
      break;
  }
  facts.judged = true;
  facts.cannot_start = cannot_start();
  AddDeploy(route, now, record);
  if (failure_) {
    record.failure = StartRecord::Failure{
        TemplateHash(),
        fmt::format("at its last start, {} {} {}", target.Kind(), target.name, *failure_)};
  } else if (record.failure && (worked_ || record.failure->template_hash != TemplateHash())) {
    record.failure.reset();
  }
  facts.pods_hidden = outage_ && outage_->pods_hidden;
  if (HasFault() && !record.failure) {
    facts.fault = {std::string(kPodsFailingReason),
                   fmt::format("{} {} has no ready pod: {}", target.Kind(), target.name,
                               outage_->fault.cause)};
  }
  return facts;
}

}  // namespace kedahttp::controller
