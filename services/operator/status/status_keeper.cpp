#include "operator/status/status_keeper.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "kedahttp/base/log.h"
#include "kedahttp/routing/claims.h"
#include "operator/status/conditions.h"
#include "operator/status/route_state.h"
#include "operator/status/route_status.h"
#include "operator/writes/workload_events.h"

namespace kedahttp::controller {
namespace {

/// An object whose status cannot be written must not leave the hosts around its own unprotected.
constexpr Duration kLongestWaitForRecord = std::chrono::minutes(5);
/// A verdict on scaling that comes within this time shares one write with the record.
constexpr Duration kLongestWaitForVerdict = std::chrono::seconds(5);

std::vector<std::string> ServicesNamedBy(const api::RoutePtr& route) {
  if (!route || !route->problem.ok()) return {};
  std::vector<std::string> services = {route->ServiceKey()};
  if (const auto& fallback = route->spec.cold_start.fallback) {
    services.push_back(api::ObjectKey(route->ns, fallback->service));
  }
  for (const api::Dependency& dependency : route->spec.depends_on) {
    if (dependency.service.empty()) continue;
    services.push_back(api::ObjectKey(route->ns, dependency.service));
  }
  return services;
}

/// States get half of the status writes, so that a condition never queues behind many of them.
kube::RateLimiter HalfOf(const kube::CallLimit& limit) {
  return {static_cast<double>(limit.qps) / 2, std::max(1.0, static_cast<double>(limit.burst) / 2)};
}

}  // namespace

StatusKeeper::StatusKeeper(FactFinder finder, HostGrace& grace, WriteGroup& writes,
                           const kube::Client& client)
    : client_(client),
      finder_(std::move(finder)),
      context_(finder_.context),
      grace_(grace),
      pacer_(HalfOf(context_.options.status_writes)),
      events_(context_.options.events.On(client), "keda-http-operator"),
      wake_reporter_(context_, client),
      queue_(writes, "route", context_.options.status_writes.On(client),
             {.plan = std::bind_front(&StatusKeeper::Plan, this),
              .on_result = std::bind_front(&StatusKeeper::OnWritten, this),
              .on_stop = [this] { memories_.clear(); }}) {}

void StatusKeeper::OnObject(const api::RouteChange& change) {
  const api::RoutePtr& before = change.old_object;
  const api::RoutePtr& after = change.new_object;
  const std::string id = ObjectId(after ? *after : *before);
  for (const std::string& service : ServicesNamedBy(before)) service_users_.Remove(service, id);
  for (const std::string& service : ServicesNamedBy(after)) service_users_.Add(service, id);
  if (!before || !after || before->uid != after->uid) {
    pacer_.Forget(id);
    memories_.erase(id);
  } else if (MayCountSavings(*before) != MayCountSavings(*after)) {
    OnWorkload(api::WorkloadKey(*after).value_or(""));
    for (const api::Dependency& dependency : after->spec.depends_on) {
      OnWorkload(api::WorkloadKey(after->ns, dependency.target));
    }
  }
  queue_.Add(id);
  OnRoute(change.key);
}

void StatusKeeper::OnRoute(const std::string& key) {
  for (const auto kind : {api::RouteKind::kHttpScaledObject, api::RouteKind::kInterceptorRoute}) {
    if (const auto object = context_.routes.FindObject(kind, key)) queue_.Add(ObjectId(*object));
  }
}

void StatusKeeper::Add(const Workload::Routes& routes) {
  for (const auto& route : routes) queue_.Add(ObjectId(*route.second));
}

void StatusKeeper::OnWorkload(const std::string& key) {
  const Workload* workload = context_.workloads.Find(key);
  if (workload == nullptr) return;
  Add(workload->claims);
  Add(workload->dependent_claims);
}

// A busy workload has a new demand at each tick, and next to none of them matters here.
void StatusKeeper::OnDemand(const std::string& key) {
  const Demand* demand = context_.demand.Find(key);
  const bool waiting = demand != nullptr && demand->waiting;
  std::string gist = LeadingTrigger(demand);
  if (demand != nullptr && (waiting || !demand->waits_for.empty())) gist += " waits";
  if (demand != nullptr && demand->last_request) {
    // By the hour, so that the first request after a long quiet is news.
    gist += fmt::format(" {}", demand->last_request->time_since_epoch() / std::chrono::hours(1));
  }
  const bool changed =
      gist.empty() ? demands_.erase(key) > 0 : std::exchange(demands_[key], gist) != gist;
  if (!changed && !waiting) return;
  if (const Workload* workload = context_.workloads.Find(key)) return Add(workload->claims);
  const auto [ns, group, kind, name] = api::SplitWorkloadKey(key);
  if (kind.empty()) OnRoute(api::ObjectKey(ns, name));
}

void StatusKeeper::OnService(const std::string& key) {
  for (const std::string& id : service_users_.Find(key)) queue_.Add(id);
}

std::set<std::string> StatusKeeper::OnEndpoints(const std::string& service) {
  OnService(service);
  std::set<std::string> keys;
  for (const std::string& id : service_users_.Find(service)) {
    const api::RoutePtr route = FindObject(context_.routes, id);
    const Workload* workload = route ? context_.workloads.Of(*route) : nullptr;
    if (workload == nullptr) continue;
    if (keys.insert(workload->key).second) Add(workload->claims);
    for (const Workload* above : UpstreamOf(*workload)) Add(above->members);
    for (const api::Dependency& dependency : route->spec.depends_on) {
      const Workload* needed =
          context_.workloads.Find(api::WorkloadKey(route->ns, dependency.target));
      if (needed == nullptr) continue;
      if (route->ServiceKey() == service) Add(needed->claims);
      if (api::ObjectKey(route->ns, dependency.service) == service) keys.insert(needed->key);
    }
  }
  return keys;
}

void StatusKeeper::OnSettled() {
  for (const std::string& id : std::exchange(deferred_, {})) queue_.Add(id);
}

void StatusKeeper::Refresh() {
  for (const api::RoutePtr& object : context_.routes.Objects()) queue_.Add(ObjectId(*object));
}

std::optional<Write> StatusKeeper::Plan(const std::string& id) {
  const api::RoutePtr route = FindObject(context_.routes, id);
  if (!route) return std::nullopt;
  // Else a new leader would first call a route ready whose ConfigMap cannot be used.
  if (!context_.workloads.settled() || finder_.config_maps.Awaits(*route)) {
    deferred_.insert(id);
    return std::nullopt;
  }
  const WallTime now = context_.clock.wall();
  const auto [found, is_new] = memories_.try_emplace(id);
  Memory& memory = found->second;
  if (is_new) memory.trail.triggers.Adopt(status::Stored::Read(route->status.stored, now));
  RouteFacts facts = finder_.FactsFor(*route, memory.trail);
  facts.pruned_fields = pruned_fields_.at(static_cast<size_t>(route->kind));
  AddHostFacts(*route, now, memory, facts);
  AddPortFacts(*route, memory, facts);
  if (facts.sleep.next_look != WallTime::max()) {
    queue_.AddAfter(id, std::min<Duration>(facts.sleep.next_look - now, std::chrono::days(1)));
  }
  const status::Stored state = Advance(*route, facts, now, memory);
  if (ReportWake(route, state, memory)) return std::nullopt;
  std::optional<Write> write = ReconcileRoute(*route, facts, state, now);
  if (write) memory.warnings = NewWarnings(*route, *write);
  if (!write || !IsStateWrite(*write)) {
    pacer_.Withdraw(id);
    return write;
  }
  const Duration wait = pacer_.Wait(id, context_.clock.now());
  if (wait == Duration::zero()) return write;
  queue_.AddAfter(id, wait);
  return std::nullopt;
}

status::Stored StatusKeeper::Advance(const api::Route& route, const RouteFacts& facts, WallTime now,
                                     Memory& memory) {
  if (facts.scaling.pending || facts.start.pending) return {};
  const auto stored = status::Stored::Read(route.status.stored, now);
  status::Stored next =
      NextState(route, facts, memory.state ? *memory.state : stored, memory.wakes, now);
  const bool is_stored = next.ToJson() == stored.ToJson();
  memory.state = is_stored ? nullptr : std::make_unique<status::Stored>(next);
  return next;
}

bool StatusKeeper::ReportWake(const api::RoutePtr& route, const status::Stored& state,
                              Memory& memory) {
  const std::optional<WakeMarks> marks = memory.wakes.TakeEnded();
  if (!marks || !state.last_wake) return memory.wake_report.active();
  memory.wake_report = wake_reporter_.Report(
      route, *state.last_wake, *marks,
      [this, &memory, state, id = ObjectId(*route)](const status::Wake& wake) {
        if (!memory.state) memory.state = std::make_unique<status::Stored>(state);
        std::optional<status::Wake>& last = memory.state->last_wake;
        if (last && last->time == wake.time) last = wake;
        queue_.Add(id);
      });
  return true;
}

bool StatusKeeper::HasLasted(const api::Route& route, bool holds, Duration limit,
                             std::optional<MonoTime>& since) {
  const MonoTime now = context_.clock.now();
  since = holds ? std::optional(since.value_or(now)) : std::nullopt;
  if (!since) return false;
  if (now >= *since + limit) return true;
  queue_.AddAfter(ObjectId(route), *since + limit - now);
  return false;
}

void StatusKeeper::AddHostFacts(const api::Route& route, WallTime now, Memory& memory,
                                RouteFacts& facts) {
  if (context_.options.host_ownership == routing::HostOwnership::kShared || !route.Usable()) {
    memory.record_unwritten.reset();
    return;
  }
  routing::Grants& grants = facts.grants.emplace(finder_.table.Grant(route, now));
  if (HasLasted(route, grants.waiting, kLongestWaitForRecord, memory.record_waiting)) {
    grants = finder_.table.Grant(route, now, /*patient=*/false);
  }
  if (const auto left = grace_.Trim(route, now, grants)) queue_.AddAfter(ObjectId(route), *left);
  const bool waits = facts.scaling.pending && HasNewRecords(route, facts);
  facts.records_due = HasLasted(route, waits, kLongestWaitForVerdict, memory.record_unwritten) ||
                      (waits && grace_.Returns(route, grants));
}

void StatusKeeper::AddPortFacts(const api::Route& route, Memory& memory, RouteFacts& facts) {
  const Workload* workload = context_.workloads.Of(route);
  memory.port_in_doubt = false;
  const api::Port* port = facts.service ? facts.service->FindPort(route.spec.target) : nullptr;
  if (workload == nullptr || port == nullptr || !facts.endpoints) return memory.port_probe.reset();
  std::vector<uint16_t> declared = context_.replicas.Find(workload->target, workload->key).ports;
  const std::optional<net::HostPort> target = UndeclaredTarget(*facts.endpoints, *port, declared);
  memory.port_in_doubt = target.has_value();
  if (!target || !MayDial(target->host)) return memory.port_probe.reset();
  if (!memory.port_probe || memory.port_probe->target() != *target) {
    memory.port_probe =
        std::make_unique<PortProbe>(client_.loop(), *target, std::move(declared),
                                    [this, id = ObjectId(route)] { queue_.Add(id); });
  }
  if (const auto open = memory.port_probe->open_port()) {
    facts.wrong_target_port.emplace(target->port, *open);
  }
}

bool StatusKeeper::MayDial(const std::string& address) {
  if (!own_addresses_) {
    own_addresses_.emplace(client_, context_.options.election.in_namespace, [this] {
      for (const auto& [id, memory] : memories_) {
        if (memory.port_in_doubt) queue_.Add(id);
      }
    });
  }
  return own_addresses_->Check(address).ok();
}

void StatusKeeper::OnWritten(const std::string& id, const Write& write,
                             const absl::StatusOr<Json>& object) {
  const api::RoutePtr route = FindObject(context_.routes, id);
  const auto memory = memories_.find(id);
  if (!route || memory == memories_.end() || !object.ok()) return;
  const std::vector<Problem> due = std::exchange(memory->second.warnings, {});
  for (const Problem& warning : due) {
    TellRoute(events_, *route, kube::EventType::kWarning, warning.reason, warning.message);
  }
  std::set<std::string>& pruned = pruned_fields_.at(static_cast<size_t>(route->kind));
  const std::string record(routing::kRecordField);
  const bool could_record = !pruned.contains(record);
  if (LearnPrunedFields(write.body, *object, pruned)) Refresh();
  if (could_record && pruned.contains(record)) {
    LogWarning(
        "the CRD of {} drops status.{}, so an edited route can lose its hosts to another "
        "namespace: apply kedahttp's CRDs and restart the operator",
        api::KindName(route->kind), record);
  }
}

}  // namespace kedahttp::controller
