#include "operator/builtin/scaled_workload.h"

#include <algorithm>
#include <utility>
#include <variant>
#include <vector>

#include "operator/observe/scale.h"
#include "operator/writes/workload_events.h"

namespace kedahttp::controller {
namespace {

constexpr Duration kPacedPause = std::chrono::milliseconds(250);
constexpr Duration kThrottledPause = std::chrono::seconds(1);

}  // namespace

ScaledWorkload::ScaledWorkload(ScalingTools& tools, const Workload& workload)
    : tools_(tools),
      context_(tools.context),
      key_(workload.key),
      ns_(workload.ns),
      timer_(tools.reads.loop()) {}

void ScaledWorkload::OnRoutes(const Workload& workload) {
  using Sizing = ScaleTerms::Sizing;
  const MonoTime now = context_.clock.now();
  if (terms_.target.name.empty() || terms_.target.ApiVersion() != workload.target.ApiVersion()) {
    read_.Cancel();
    const std::optional<kube::Resource> resource = WatchedResource(workload.target);
    scale_path_ = resource ? resource->Path(ns_, workload.target.name, "scale") : "";
  }
  if (workload.recorded_replicas && workload.recorded_replicas != terms_.count_in_status) {
    state_.original = workload.recorded_replicas;
  }
  // One that is being given back keeps the terms that it had.
  const bool keeps_size = workload.IsAbandoned() ? terms_.keeps_zero : KeepsSize(workload);
  terms_ = {.target = workload.target,
            .sizing = workload.members.empty() ? Sizing::kFrozen : Sizing::kLoad,
            .keeps_zero = keeps_size,
            .unknown_max = HasUnknownMaximum(workload),
            .count_in_status = workload.recorded_replicas};
  if (workload.IsRouteless() || (keeps_size && !workload.members.empty())) {
    terms_.sizing = Sizing::kOwn;
  }
  if (!SpeakersOf(workload).empty())
    terms_.policy = PolicyFor(workload, context_.clock.wall(), now);
  services_ = ServicesOf(workload);
  has_foreign_triggers_ = HasForeignTriggers(workload);

  state_.restore.reset();
  if (workload.IsAbandoned()) {
    const bool alone = context_.options.mode() == Mode::kBuiltin;
    state_.restore = {now, workload.left_by_deletion && alone, !alone};
  }
  state_.count_from_load = state_.count_from_load || (!workload.claims.empty() && !keeps_size);
  state_.retry_at = now;
  FeedDemand();
  Step();
}

void ScaledWorkload::FeedDemand() {
  const Demand* demand = context_.demand.Find(key_);
  if (demand == nullptr || !terms_.policy) return state_.decider.LoseDemand();
  const MonoTime now = context_.clock.now();
  scaling::ReplicaDemand current = *demand;
  current.idle = FromSeconds(ToSeconds(demand->idle) + ToSeconds(now - demand->heard_at));
  // Nothing reads them, so what they would ask for is unknown.
  if (has_foreign_triggers_) current.complete = false;
  state_.decider.Observe(current, *terms_.policy, now);
}

void ScaledWorkload::OnDemand() {
  FeedDemand();
  const Demand* demand = context_.demand.Find(key_);
  // Someone else may have put it to sleep.
  if (!state_.watched && state_.replicas > 0 && demand != nullptr && demand->waiting) {
    state_.confirmed_at.reset();
  }
  Step();
}

void ScaledWorkload::OnEndpoints() {
  if (!state_.watched) state_.confirmed_at.reset();
  Step();
}

ScaleFacts ScaledWorkload::GatherFacts(MonoTime now) const {
  const watch::EndpointWatcher& endpoints = context_.endpoints;
  ScaleFacts facts{.may_write = context_.may_write(),
                   .knows_path = !scale_path_.empty(),
                   .reading = read_.active(),
                   .writing = write_.active(),
                   .observed = context_.replicas.Find(terms_.target, key_),
                   .hpa = context_.hpas.Find(key_),
                   .other = tools_.other_scaler(key_),
                   .demand = context_.demand.Find(key_),
                   .demand_is_fresh = context_.demand.IsFresh(now),
                   .learned = context_.idle.Find(key_),
                   .endpoints_pending = !endpoints.synced() && !endpoints.forbidden(),
                   .has_records = tools_.records.stored().synced()};
  if (const ReplicaRecord* record = tools_.records.Find(key_))
    facts.count_on_record = record->replicas;
  for (const std::string& service : services_) {
    if (!endpoints.synced() || endpoints.forbidden()) break;
    const api::EndpointsPtr found = endpoints.Find(service);
    facts.ready_endpoints =
        std::max(facts.ready_endpoints.value_or(0), static_cast<int32_t>(found->ready));
    if (found->all.empty()) facts.services_without_endpoints.push_back(service);
  }
  for (const AwakeReason& reason : context_.awake.Of(key_)) {
    facts.keep_awake = facts.has_own_reason = true;
    if (reason.wakes)
      facts.wake_cause = fmt::format("the {} {} needs it", reason.kind, reason.name);
  }
  facts.may_sleep = [this] { return context_.awake.MaySleep(key_); };
  facts.allow_scale_in = [this](int32_t current, int32_t wanted) {
    return tools_.drainer.Allow(key_, current, wanted);
  };
  AddReasonsToBeAwake(facts);
  return facts;
}

void ScaledWorkload::AddReasonsToBeAwake(ScaleFacts& facts) const {
  if (has_foreign_triggers_ && context_.options.mode() == Mode::kKeda) {
    facts.wake_cause = "nothing reads its triggers that need KEDA, and they may be active";
  }
  const Workload* own = context_.workloads.Find(key_);
  if (own == nullptr) return;
  const bool awaits_dependency = context_.AwaitsDependency(*own);
  // Only a reason of its own wakes that dependency.
  facts.awaits_dependency = awaits_dependency && facts.has_own_reason;
  for (const std::string& key : own->needed_by) {
    const Activity activity = tools_.activity_of(key);
    if (activity == Activity::kAsleep) continue;
    // On a cycle somebody has to go first, and the other may be active only for our pods.
    facts.keep_awake = facts.keep_awake || activity == Activity::kUnknown ||
                       activity == Activity::kAwakeUnused || !own->needs.contains(key);
    if (activity != Activity::kAwakeUnused) continue;
    // A dependent that is up gets requests at once, so they would not wait for this workload.
    const Workload* dependent = context_.workloads.Find(key);
    if (dependent == nullptr) continue;
    if (!awaits_dependency) facts.wake_cause = dependent->Describe() + " is awake, and needs it";
    return;
  }
}

ScaleTerms ScaledWorkload::TermsNow(const Workload* workload, const ScaleFacts& facts) {
  ScaleTerms terms = terms_;
  if (workload == nullptr || !terms.policy) return terms;
  const WallTime now = context_.clock.wall();
  SleepOrder::Facts seen{.replicas = state_.replicas};
  for (const Workload* speaker :
       workload->members.empty() ? UpstreamOf(*workload) : std::vector{workload}) {
    for (const auto& member : speaker->members) {
      if (api::SleepOrderOf(*member.second)) seen.Add(*member.second, now);
    }
  }
  if (facts.demand != nullptr) {
    seen.waiting = facts.demand->waiting;
    if (const auto& last = facts.demand->last_request) {
      seen.last_request = now - (context_.clock.now() - *last);
    }
  }
  if (sleep_order_.SkipsIdleTime(seen, now)) {
    terms.policy->scaledown_period = Duration::zero();
    terms.policy->no_sleep_before.reset();
  } else if (facts.learned != nullptr && facts.learned->period > terms.policy->scaledown_period) {
    terms.policy->scaledown_period = facts.learned->period;
  }
  return terms;
}

void ScaledWorkload::Step() {
  const MonoTime now = context_.clock.now();
  const Workload* own = context_.workloads.Find(key_);
  const WallTime wall_now = context_.clock.wall();
  const std::optional<WallTime> opens = own != nullptr ? ClosedUntil(*own, wall_now) : std::nullopt;
  ScaleFacts facts = GatherFacts(now);
  if (opens && facts.wake_cause) {
    facts.wake_cause.reset();
    facts.keep_awake = true;
  }
  ScalePlan plan = PlanScale(TermsNow(own, facts), facts, state_, now);
  if (opens) plan.RecheckBy(now + std::min<Duration>(*opens - wall_now, std::chrono::days(1)));
  for (const ScaleStep& step : plan.steps) {
    if (const auto* record = std::get_if<StoreRecord>(&step)) {
      tools_.records.Put({ns_, terms_.target, record->replicas});
    } else if (std::holds_alternative<CancelCalls>(step)) {
      read_.Cancel();
      write_.Cancel();
    } else if (std::holds_alternative<ReadScale>(step)) {
      scale_path_.empty() ? FindKind() : Read();
    } else if (const auto& write = std::get<WriteScale>(step);
               write.is_wake || tools_.pace.TryTake(now)) {
      Patch(write);
    } else {
      plan.RecheckBy(now + kube::RandomBetween(kPacedPause, 4 * kPacedPause));
    }
  }
  if (plan.finished || plan.settled || !state_.replicas) {
    context_.awake.EndWait(key_, plan.settled && state_.replicas == 0);
  }
  if (plan.finished || plan.settled || !state_.replicas || !terms_.policy) {
    tools_.drainer.CallOff(key_);
  }
  if (plan.finished) return tools_.on_finished(key_);
  if (plan.settled) backoff_.Reset();
  timer_.Cancel();
  if (plan.recheck_at) timer_.After(*plan.recheck_at - now, [this] { Step(); });
  if (plan.report != report_) {
    report_ = std::move(plan.report);
    tools_.on_report(key_);
  }
  if (std::exchange(activity_, plan.activity) == plan.activity || own == nullptr) return;
  for (const std::string& need : own->needs) tools_.on_dependent(need);
}

void ScaledWorkload::Patch(const WriteScale& write) {
  read_.Cancel();
  // Whether or not this write lands, all its pods are needed.
  if (write.replicas > *state_.replicas) tools_.drainer.CallOff(key_);
  // Where the size is the workload's own, a count that a deploy has just written must stand.
  const bool yields =
      terms_.sizing == ScaleTerms::Sizing::kOwn && state_.watched && state_.replicas == 0;
  kube::Request request =
      (yields ? ScaleFromZeroRequest : ScaleRequest)(scale_path_, write.replicas);
  // Repeated after a Retry-After, a sleep could reach a workload that has load by then.
  if (!write.is_wake) request.max_retries = 0;
  const kube::Client& client = write.is_wake ? tools_.wakes : tools_.changes;
  write_ =
      client.Send(std::move(request),
                  [this, write, before = *state_.replicas](const absl::StatusOr<Json>& scale) {
                    tools_.tally.Count(scale.ok());
                    scale.ok() ? OnPatched(write, before, *scale) : NoteFailure(scale.status());
                    Step();
                  });
}

void ScaledWorkload::OnPatched(const WriteScale& write, int32_t before, const Json& scale) {
  const int32_t replicas = ReplicaCount(scale["spec"]["replicas"]);
  NoteReplicas(replicas);
  tools_.drainer.OnScaled(key_, replicas);
  const std::string message = fmt::format("Scaled {} from {} to {}: {}", terms_.Describe(), before,
                                          replicas, write.why.cause);
  Log(LogLevel::kInfo, message, {{"namespace", ns_}});
  const Workload* workload = context_.workloads.Find(key_);
  if (workload != nullptr) {
    TellRoutes(tools_.events, *workload, write.why.reason, message, write.why.annotations);
  }
  if (workload == nullptr || workload->members.empty()) {
    tools_.events.Record({terms_.target.ApiVersion(), terms_.target.Kind(), ns_, terms_.target.name,
                          std::string(scale["metadata"]["uid"].StringOr(""))},
                         kube::EventType::kNormal, write.why.reason, message);
  }
  if (replicas == write.replicas) return;
  // Reason ScaleFailed (Ready=False): In mode `builtin`, the API server refused a change of
  // replicas, or the workload did not take it.
  state_.problem = Problem{"ScaleFailed", fmt::format("{} was set to {} replicas, but has {}",
                                                      terms_.Describe(), write.replicas, replicas)};
  // Without a pause we would fight whatever changed our write.
  RetryLater();
}

void ScaledWorkload::FindKind() {
  const auto on_kind = [this](const absl::StatusOr<kube::KindInfo>& kind) {
    const api::ScaleTargetRef& target = terms_.target;
    if (kind.ok() && kind->scalable && kind->namespaced) {
      scale_path_ = kind->resource.Path(ns_, target.name, "scale");
    } else if (kind.ok() || absl::IsNotFound(kind.status())) {
      if (state_.restore) state_.missing = true;
      // Reason WorkloadNotScalable (Ready=False): In mode `builtin`, the workload's kind has no
      // `/scale`.
      state_.problem = Problem{
          "WorkloadNotScalable",
          kind.ok() ? fmt::format("scaleTargetRef: kind {} of {} has no /scale in a namespace",
                                  Quote(target.Kind()), Quote(target.ApiVersion()))
                    : fmt::format("scaleTargetRef: {}", Message(kind.status()))};
      RetryLater();
    } else {
      NoteFailure(kind.status());
    }
    Step();
  };
  read_ = tools_.discovery.Find(terms_.target.ApiVersion(), terms_.target.Kind(), on_kind);
}

void ScaledWorkload::Read() {
  read_ = tools_.reads.Get(scale_path_, [this](const absl::StatusOr<Json>& scale) {
    if (scale.ok()) {
      NoteReplicas(ReplicaCount((*scale)["spec"]["replicas"]));
    } else {
      LacksReplicas(scale.status()) ? NoteUnsetReplicas() : NoteFailure(scale.status());
    }
    Step();
  });
}

void ScaledWorkload::NoteReplicas(int32_t replicas) {
  state_.replicas = replicas;
  state_.confirmed_at = context_.clock.now();
  state_.missing = false;
}

// Its controller has dropped a zero, or runs a default count. Only its pods tell which.
void ScaledWorkload::NoteUnsetReplicas() {
  int32_t pods = 0;
  for (const std::string& service : services_) {
    const api::EndpointsPtr endpoints = context_.endpoints.Find(service);
    pods = std::max(pods, static_cast<int32_t>(std::ranges::count_if(
                              endpoints->all, [](const auto& pod) { return !pod.terminating; })));
  }
  if (!state_.original) state_.original = std::max(pods, 1);
  // After our own zero, they are pods that have yet to go.
  NoteReplicas(state_.replicas == 0 ? 0 : pods);
}

void ScaledWorkload::RetryLater(Duration at_least) {
  state_.retry_at = context_.clock.now() + std::max(backoff_.Next(), at_least);
}

void ScaledWorkload::NoteFailure(const absl::Status& failure) {
  const bool throttled = absl::IsResourceExhausted(failure);
  RetryLater(throttled ? kThrottledPause : Duration::zero());
  // A write may have landed all the same.
  state_.confirmed_at.reset();
  if (!state_.watched) state_.replicas.reset();

  if (absl::IsNotFound(failure)) {
    state_.missing = true;
    if (WatchedResource(terms_.target)) return;
    // It may be the kind that has gone.
    tools_.discovery.Forget(terms_.target.ApiVersion());
    scale_path_.clear();
    state_.problem.reset();
    return;
  }
  const MonoTime now = context_.clock.now();
  tools_.warnings.Warn(
      absl::StatusCodeToString(failure.code()),
      fmt::format("cannot scale {} in {}: {}", terms_.Describe(), ns_, Message(failure)), now);
  tools_.warnings.Flush(now);
  // An outage is not the route's fault, and its status could not be written either.
  if (throttled || absl::IsUnavailable(failure) || absl::IsDeadlineExceeded(failure)) return;
  state_.problem = Problem{absl::IsPermissionDenied(failure) ? "MissingPermission" : "ScaleFailed",
                           fmt::format("cannot scale {}: {}", terms_.Describe(), Message(failure))};
}

}  // namespace kedahttp::controller
