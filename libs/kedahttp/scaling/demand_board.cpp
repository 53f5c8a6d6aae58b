#include "kedahttp/scaling/demand_board.h"

#include <utility>

namespace kedahttp::scaling {
namespace {

/// The first beats the second.
size_t IndexOf(api::RouteKind kind) { return kind == api::RouteKind::kInterceptorRoute ? 0 : 1; }

bool IsNews(Demand before, const Demand& after) {
  before.recently_active &= after.recently_active;
  return before != after;
}

/// A route that scales nothing stands for its unknown workload: its own name, and no kind.
WorkloadId WorkloadOf(const api::Route& route) {
  const std::optional<std::string> key = api::WorkloadKey(route);
  return key ? WorkloadId::Of(*key) : WorkloadId{route.ns, "", "", route.name};
}

/// All of it that a DependencyGraph reads. Null without dependencies.
api::RoutePtr NeedsAlone(const api::Route& route) {
  if (route.spec.depends_on.empty()) return nullptr;
  const auto kept = std::make_shared<api::Route>();
  kept->ns = route.ns;
  kept->spec.autoscaling = route.spec.autoscaling;
  kept->spec.scaled_object_policy = route.spec.scaled_object_policy;
  kept->spec.depends_on = route.spec.depends_on;
  return kept;
}

}  // namespace

const api::ScalingPlan* PlanOf(const api::Route& route) {
  const bool has_plan = route.Usable() && route.spec.plan.HasSources() && api::WorkloadKey(route);
  return has_plan ? &route.spec.plan : nullptr;
}

const DemandBoard::Object* DemandBoard::Slot::InEffect() const {
  for (const std::optional<Object>& object : objects) {
    if (object) return &*object;
  }
  return nullptr;
}

DemandBoard::DemandBoard(TrafficLedger& ledger, MonoTime now)
    : ledger_(ledger), total_({.concurrency_target = 1}, now), now_(now) {
  total_.Update({}, /*complete=*/false, now);
}

void DemandBoard::PutRoute(const api::Route& route, MonoTime now,
                           std::optional<MonoTime> awake_until, std::optional<MonoTime> created,
                           std::optional<MonoTime> asleep_until) {
  if (!route.Usable()) return RemoveRoute(route.kind, route.key, now);

  Slot& slot = slots_[route.key];
  std::optional<Object>& object = slot.objects[IndexOf(route.kind)];
  if (object) {
    object->meter.Configure(route.spec.scaling_metric, now);
  } else {
    // Once all routes are known, one that appears is new, whatever the API server's clock says.
    if (swept_) created = now;
    // The other kind has had its requests so far.
    if (slot.InEffect() != nullptr) created.reset();
    object = Object{.meter = RouteMeter(route.spec.scaling_metric, now, created),
                    .asks_for_idle_time = !swept_};
  }
  // The usage and size of one workload must not wake or scale another.
  const WorkloadId workload = WorkloadOf(route);
  if (std::exchange(object->workload, workload) != workload) object->meter.SetPlan(nullptr, now);
  object->meter.SetPlan(PlanOf(route), now);
  // The interceptors cannot say when a trigger was last active.
  if (PlanOf(route) != nullptr) object->asks_for_idle_time = false;
  object->meter.SetPodLimit(route.spec.upstream.max_concurrency_per_pod);
  object->meter.SetAwakeUntil(awake_until);
  object->meter.SetAsleepUntil(asleep_until);
  object->terms = RouteTerms::Of({&route});
  object->service_key = route.ServiceKey();
  object->with_needs = NeedsAlone(route);
  Join(route.key, slot, now);
  Link(route.key, slot, now);
  Update(route.key, slot, now);
  // The next tick takes the arrivals that interceptors reported before we knew the route.
  moving_.insert(route.key);
}

void DemandBoard::RemoveRoute(api::RouteKind kind, const std::string& key, MonoTime now) {
  const auto found = slots_.find(key);
  if (found == slots_.end() || !found->second.objects[IndexOf(kind)]) return;
  Slot& slot = found->second;
  slot.objects[IndexOf(kind)].reset();
  Join(key, slot, now);
  Link(key, slot, now);
  Update(key, slot, now);
  changed_routes_.push_back(key);
  if (slot.InEffect() == nullptr) slots_.erase(found);
}

void DemandBoard::Join(const std::string& key, Slot& slot, MonoTime now) {
  const Object* in_effect = slot.InEffect();
  const std::optional<WorkloadId> wanted = in_effect ? in_effect->workload : std::nullopt;
  if (slot.joined) stale_workloads_.emplace(*slot.joined, false);
  if (wanted == slot.joined) return;

  if (slot.joined) workloads_[*slot.joined].routes.erase(key);
  slot.joined = wanted;
  if (!wanted) return;
  workloads_[*wanted].routes.insert(key);
  stale_workloads_[*wanted] = true;
  if (!swept_) return;
  // The route's past says nothing about a workload that it has only now been given.
  for (std::optional<Object>& object : slot.objects) {
    if (!object) continue;
    object->meter.SetIdleSince(now);
    object->asks_for_idle_time = false;
  }
}

void DemandBoard::Link(const std::string& key, const Slot& slot, MonoTime now) {
  const Object* in_effect = slot.InEffect();
  const api::Route* route = in_effect != nullptr ? in_effect->with_needs.get() : nullptr;
  // As in Join, the past says nothing about a workload that is needed only from now on.
  dependencies_.PutRoute(key, route, swept_ ? now : MonoTime::min());
}

void DemandBoard::Raise(std::span<const std::string> keys, MonoTime now) {
  for (const std::string& key : keys) {
    const auto found = slots_.find(key);
    if (found != slots_.end() && Update(key, found->second, now)) moving_.insert(key);
  }
}

void DemandBoard::UpdateSources(api::RouteKind kind, const std::string& key, MonoTime now,
                                const std::function<void(SourceStates&)>& change) {
  Slot& slot = slots_.at(key);
  RouteMeter& meter = slot.objects[IndexOf(kind)]->meter;
  const std::vector<SourceHealth> before = meter.Health();
  meter.sources()->interceptors_answered |= ledger_.swept() && !ledger_.silent();
  change(*meter.sources());
  if (Update(key, slot, now)) moving_.insert(key);
  if (before != meter.Health()) stale_workloads_[*slot.joined] = true;
}

void DemandBoard::Tick(MonoTime now) {
  now_ = now;
  dependencies_.Tick();
  for (std::string& key : ledger_.TakeTouched()) moving_.insert(std::move(key));
  swept_ = ledger_.swept();
  if (complete_ != ledger_.complete()) {
    complete_ = ledger_.complete();
    for (const auto& [key, slot] : slots_) moving_.insert(key);
  }

  const bool lacks_answers = ledger_.TakeAnyLate();
  std::erase_if(moving_, [&](const std::string& key) {
    const auto found = slots_.find(key);
    if (found == slots_.end()) return true;
    Slot& slot = found->second;
    const Arrivals arrivals = ledger_.TakeArrivals(key);
    for (std::optional<Object>& object : slot.objects) {
      if (object) object->meter.CountArrivals(arrivals, lacks_answers, now);
    }
    return !Update(key, slot, now);
  });
  total_.Update(ledger_.ReadTotal(), complete_, now);
}

bool DemandBoard::Update(const std::string& key, Slot& slot, MonoTime now) {
  now_ = now;
  const Traffic traffic = ledger_.Read(key);
  bool is_moving = false;
  for (std::optional<Object>& candidate : slot.objects) {
    if (!candidate) continue;
    Object& object = *candidate;
    if (complete_ && std::exchange(object.asks_for_idle_time, false)) {
      object.meter.SetIdleSince(ledger_.QuietSince(key).value_or(now));
    }
    if (complete_ && object.meter.rate_is_new()) {
      object.meter.SetQuietSince(ledger_.QuietSince(key).value_or(now));
    }
    const Demand before = object.meter.demand();
    object.meter.Update(traffic, complete_, now);
    is_moving |= !object.meter.at_rest();

    if (IsNews(before, object.meter.demand())) changed_routes_.push_back(key);
    if (before != object.meter.demand()) stale_workloads_.emplace(*slot.joined, false);
  }
  return is_moving;
}

Demand DemandBoard::Sum(const Workload& workload) const {
  Demand sum = Demand::None();
  for (const std::string& key : workload.routes) sum += FindRoute(key)->demand();
  return sum;
}

RouteTerms DemandBoard::TermsOf(const Workload& workload) const {
  RouteTerms terms;
  for (const std::string& key : workload.routes) terms += slots_.at(key).InEffect()->terms;
  return terms;
}

Duration DemandBoard::LeastScaledownPeriod(const std::string& key) const {
  const Slot& slot = slots_.at(key);
  const api::Autoscaling& own = slot.InEffect()->terms.scaling();
  if (own.scaledown_seconds) return own.ScaledownPeriod();
  return TermsOf(workloads_.at(*slot.joined)).scaling().ScaledownPeriod();
}

DemandChanges DemandBoard::Settle() {
  std::map<WorkloadId, bool> stale = std::exchange(stale_workloads_, {});
  for (const WorkloadId& id : dependencies_.Relink()) stale[id] = true;
  for (const auto& [id, must_report] : stale) {
    if (!dependencies_.Involves(id)) continue;
    const Workload& workload = workloads_[id];
    std::set<std::string> services;
    for (const std::string& key : workload.routes) {
      services.insert(slots_.at(key).InEffect()->service_key);
    }
    dependencies_.SetOwn(id, Sum(workload), TermsOf(workload), std::move(services));
  }
  for (const WorkloadId& id : dependencies_.Settle(now_)) stale.emplace(id, false);

  DemandChanges changes{.routes = std::exchange(changed_routes_, {})};
  for (const auto& [id, must_report] : stale) {
    Workload& workload = workloads_[id];
    const bool is_linked = dependencies_.Involves(id);
    const bool is_gone = workload.routes.empty() && !is_linked;
    const Demand sum = is_linked ? dependencies_.DemandOf(id) : Sum(workload);
    const bool is_news = IsNews(std::exchange(workload.demand, sum), sum);
    if (must_report || is_news || is_gone) changes.workloads.push_back(id);
    if (is_gone) workloads_.erase(id);
  }
  return changes;
}

const RouteMeter* DemandBoard::FindRoute(std::string_view key) const {
  const auto found = slots_.find(key);
  return found != slots_.end() ? &found->second.InEffect()->meter : nullptr;
}

const RouteMeter* DemandBoard::FindRoute(api::RouteKind kind, std::string_view key) const {
  const auto found = slots_.find(key);
  if (found == slots_.end()) return nullptr;
  const std::optional<Object>& object = found->second.objects[IndexOf(kind)];
  return object ? &object->meter : nullptr;
}

}  // namespace kedahttp::scaling
