#include "kedahttp/scaling/route_meter.h"

#include <algorithm>
#include <utility>

#include "kedahttp/scaling/keda_names.h"

namespace kedahttp::scaling {

Demand& Demand::operator+=(const Demand& other) {
  if (source.empty() || other.LowerBound() > LowerBound()) source = other.source;
  wanted += other.wanted;
  held += other.held;
  if (other.requests) requests = requests.value_or(RequestLoad()) += *other.requests;
  wanted_by_others += other.wanted_by_others;
  backlog += other.backlog;
  active |= other.active;
  wakes |= other.wakes;
  recently_active |= other.recently_active;
  waiting |= other.waiting;
  complete &= other.complete;
  has_basis &= other.has_basis;
  idle_since =
      idle_since && other.idle_since ? std::max(idle_since, other.idle_since) : std::nullopt;
  last_request = std::max(last_request, other.last_request);
  woken_by = Earlier(woken_by, other.woken_by);
  return *this;
}

RouteMeter::RouteMeter(const api::ScalingMetric& spec, MonoTime now, std::optional<MonoTime> origin)
    : origin_(origin), idle_since_(now) {
  Configure(spec, now);
}

void RouteMeter::Configure(const api::ScalingMetric& spec, MonoTime now) {
  spec_ = spec;
  if (!spec.rate) {
    window_.reset();
    rate_ = 0;
  } else if (window_) {
    window_->Resize(spec.rate->window, spec.rate->granularity, now);
    rate_ = window_->Read(now);
  } else {
    window_.emplace(spec.rate->window, spec.rate->granularity);
    if (origin_) window_->SetOrigin(*origin_);
  }
}

void RouteMeter::SetPlan(const api::ScalingPlan* plan, MonoTime now) {
  if (planned_ && planned_->result.held_awake) idle_since_ = now;
  if (plan == nullptr) return planned_.reset();
  if (planned_ && planned_->plan == *plan) return;
  if (!planned_) planned_ = std::make_unique<Planned>();
  planned_->plan = *plan;
  planned_->states = {};
  planned_->states.triggers.resize(plan->triggers.size());
  planned_->states.calculators.resize(plan->modifiers ? plan->modifiers->calculators.size() : 0);
}

std::vector<SourceHealth> RouteMeter::Health() const {
  if (!planned_) return {};
  return HealthOf(planned_->plan, planned_->states, planned_->result);
}

PlanTrace RouteMeter::Trace() const {
  PlanTrace trace;
  if (planned_) {
    RunPlan(planned_->plan, MetricsOf(spec_, measured_), measured_, planned_->states, &trace);
  }
  return trace;
}

std::optional<MonoTime> RouteMeter::recently_active_until() const {
  const auto after_request =
      last_request_ ? std::optional(*last_request_ + kStaysActive) : std::nullopt;
  return std::max({after_request, awake_until_, last_active_});
}

PlanResult RouteMeter::Decide(MonoTime now) {
  if (!planned_) return RunPlan({}, metrics_, measured_, {});
  const bool was_held_awake = planned_->result.held_awake;
  planned_->result = RunPlan(planned_->plan, metrics_, measured_, planned_->states);
  if (was_held_awake) idle_since_ = now;
  return planned_->result;
}

void RouteMeter::CountArrivals(const Arrivals& arrivals, bool lacks_answers, MonoTime now) {
  if (!window_) return;
  window_->Add(arrivals);
  rate_ = std::max(window_->Read(now), lacks_answers ? rate_ : 0);
}

void RouteMeter::Update(const Traffic& seen, bool complete, MonoTime now) {
  const bool is_closed = asleep_until_ > now && awake_until_ <= now;
  const Traffic none;
  const Traffic& traffic = is_closed ? none : seen;
  last_request_ = traffic.busy ? now : std::max(last_request_, traffic.last_request);
  if (last_request_) idle_since_ = std::max(idle_since_, *last_request_);
  if (std::exchange(told_awake_, awake_until_ > now)) idle_since_ = now;
  const bool is_recent = (last_request_ && now - *last_request_ < kStaysActive) || told_awake_;

  // A request that has just ended counts too: a rate shows it a tick later, or rounds it away.
  const bool busy = traffic.busy || traffic.concurrency > 0;
  Measurements measured{.concurrency = traffic.concurrency, .rate = rate_, .busy = busy};
  if (complete) {
    last_complete_ = measured;
    if (window_) window_->Begin(now);
  } else if (last_complete_) {
    measured.concurrency = std::max(measured.concurrency, last_complete_->concurrency);
    measured.rate = std::max(measured.rate, last_complete_->rate);
  }
  measured_ = measured;
  metrics_ = MetricsOf(spec_, measured);
  PlanResult result = is_closed ? PlanResult() : Decide(now);

  if (told_awake_ && !result.active && !traffic.busy) result.source = kAwakeUntilSource;
  // A failing source blocks sleep, but unlike missing counts it does not stand for activity.
  const bool active = result.active || told_awake_ || (!complete && demand_.active);
  if (active || demand_.active) last_active_ = now;
  const bool in_use = traffic.busy || result.held_awake || told_awake_;
  demand_ = {.wanted = result.wanted,
             .source = std::move(result.source),
             .held = result.held,
             .active = active,
             .wakes = result.wakes || told_awake_ || (!complete && demand_.wakes),
             .recently_active = active || is_recent || (!complete && demand_.recently_active),
             .waiting = traffic.waiting,
             .complete = complete && result.complete,
             .has_basis = last_complete_ && result.complete,
             .idle_since = in_use ? std::nullopt : std::optional(idle_since_),
             .last_request = traffic.busy ? std::nullopt : last_request_,
             .woken_by = traffic.woken_by,
             .wanted_by_others = result.by_others};
  WeighRequests(traffic.load, complete || is_closed, now);
  at_rest_ = !is_recent && seen.concurrency == 0 && rate_ == 0;
  if (at_rest_ && estimator_) estimator_->ForgetLoad();
}

void RouteMeter::WeighRequests(const RequestLoad& seen, bool complete, MonoTime now) {
  constexpr Duration kSpan = std::chrono::seconds(15);  // The HPA looks this often.
  if (!spec_.concurrency_target || (planned_ && planned_->plan.modifiers)) return;
  if (complete) last_complete_load_ = seen;
  RequestLoad load = seen;
  load.running = std::max(load.running, last_complete_load_.running);
  load.waiting = std::max(load.waiting, last_complete_load_.waiting);
  const auto target = static_cast<double>(*spec_.concurrency_target);
  load = load / target;
  if (load.running + load.waiting > 0) {  // An idle route has no say beside the others.
    const double at_a_pod = std::min<double>(target, pod_limit_.value_or(INT32_MAX));
    // What a target has above the limit is a queue that the user accepts. A full pod counts as
    // whole even without it, since with fewer pods the queue would grow without end.
    const double accepted = load.running * (target / at_a_pod - 1);
    load.running += accepted;
    load.waiting = std::max(load.waiting - accepted, 0.0);
    load.limited = pod_limit_.has_value();
    load.guessed_seconds = GuessServiceSeconds(at_a_pod) * target / at_a_pod;
  }
  demand_.requests = load;

  if (!estimator_ && load.waiting == 0) return;
  if (!estimator_) estimator_ = std::make_unique<LoadEstimator>();
  // The scaler does not follow pods. That none is ready shows in that no request gets to one.
  const bool is_served = load.waiting == 0 || load.running > 0;
  estimator_->ObservePods(1, is_served ? 1 : 0, now);
  estimator_->Observe(load, now);
  // The HPA is late and at most doubles, so slower requests need the lead that their queue gives.
  constexpr double kQuickSeconds = 2;
  if (!complete || load.waiting == 0 || estimator_->ServiceSeconds() > kQuickSeconds) return;
  const double needed =
      std::max({estimator_->Over(kSpan).replicas, load.running, demand_.wanted_by_others});
  demand_.backlog = std::clamp(demand_.wanted.share - needed, 0.0, load.waiting);
}

}  // namespace kedahttp::scaling
