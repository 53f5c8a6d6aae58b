#include "operator/intercept/interception.h"

#include <algorithm>
#include <tuple>
#include <type_traits>
#include <vector>

#include "kedahttp/api/sleep_label.h"
#include "operator/intercept/layout.h"
#include "operator/model/keys.h"

namespace kedahttp::controller {
namespace {

constexpr size_t kMostFedFromBacklog = 8;
// A Service that is not in place for so long says so in its route's status.
constexpr Duration kTakingOverMayLast = std::chrono::seconds(10);
constexpr Duration kRefusedWritePause = std::chrono::minutes(1);
// The Services of an environment get ready for its sleep at about the same time.
constexpr Duration kAskSleepersAfter = std::chrono::milliseconds(50);

bool WantsInterception(const api::RoutePtr& route) { return route && route->spec.intercept; }

/// The lowest wins.
auto InterceptRank(const api::Route& route) {
  return std::tuple<bool, bool, WallTime, const std::string&>(
      api::IsGenerated(route), route.spec.intercept->only_while_not_ready, route.created,
      route.name);
}

std::string SizesBehind(const api::Route& route, const RecordKeeper& records) {
  if (!api::WorkloadKey(route)) return "";
  std::vector<WorkloadSize> sizes;
  const auto add = [&](const api::ScaleTargetRef& target) {
    const ReplicaRecord* record = records.Find(api::WorkloadKey(route.ns, target));
    sizes.push_back({target, record != nullptr ? record->replicas : 1});
  };
  add(route.spec.autoscaling->target);
  for (const api::Dependency& dependency : route.spec.depends_on) add(dependency.target);
  return FormatSizes(sizes);
}

/// The interceptors take the endpoints of a dependency's Service for the route's own pods.
bool NeedsHostNetwork(const api::Route& route, const Context& context) {
  if (api::IsGenerated(route)) return false;
  return std::ranges::any_of(route.spec.depends_on, [&](const api::Dependency& need) {
    if (need.service.empty()) return false;
    context.replicas.Watch(need.target);
    return context.replicas.Find(need.target, api::WorkloadKey(route.ns, need.target))
        .on_host_network;
  });
}

}  // namespace

Interception::Interception(const Context& context, WriteGroup& writes, const RecordKeeper& records,
                           const kube::Client& client, Hooks hooks)
    : context_(context),
      records_(records),
      hooks_(std::move(hooks)),
      ask_again_(client.loop()),
      queue_(
          writes, "interception", context.options.interception.writes.On(client),
          {.plan = std::bind_front(&Interception::Plan, this),
           .on_result =
               [this](const std::string& service, const Write& /*write*/,
                      const absl::StatusOr<Json>& result) { OnWritten(service, result.status()); },
           .on_start = [this] { Start(); },
           .on_stop = [this] { Stop(); }}) {
  if (!context.options.intercept) return;
  sources_.emplace(
      context.options, writes, client,
      InterceptSources::Callbacks{
          .on_service =
              [this](const std::string& service, bool has_traces) {
                has_traces ? queue_.Add(service) : OnService(service);
              },
          .on_interceptors = [this] { AddToBacklog(memories_); },
          .on_listeners = [this](const std::set<std::string>& services) { AddToBacklog(services); },
          .on_state =
              [this] {
                if (queue_.running()) Start();
                hooks_.on_state();
              }});
}

void Interception::Start() {
  for (const api::RoutePtr& route : context_.routes.Objects()) {
    if (routes_.Find(route->ServiceKey()).empty()) continue;
    if (memories_.try_emplace(route->ServiceKey()).second)
      unsettled_.Add(route->ns, route->ServiceKey());
  }
  if (sources_) AddToBacklog(sources_->WithTraces());
  AddToBacklog(memories_);
}

void Interception::Stop() {
  for (auto& [service, memory] : memories_) SetWorkload(service, memory, "");
  memories_.clear();
  unsettled_ = {};
  backlog_.clear();
  fed_.clear();
  if (sources_) sources_->fleet().Stop();
}

template <typename Keys>
void Interception::AddToBacklog(const Keys& services) {
  if (!queue_.running()) return;
  const auto add = [this](const std::string& service) {
    const api::Route* route = RouteOf(service);
    backlog_.emplace(route != nullptr && route->spec.intercept->only_while_not_ready, service);
  };
  for (const auto& item : services) {
    if constexpr (std::is_same_v<Keys, StringMap<Memory>>) {
      add(item.first);
    } else {
      add(item);
    }
  }
  FeedBacklog();
}

void Interception::FeedBacklog() {
  while (!backlog_.empty() && fed_.size() < kMostFedFromBacklog) {
    const std::string service = backlog_.extract(backlog_.begin()).value().second;
    fed_.insert(service);
    queue_.Add(service);
  }
}

void Interception::OnRoute(const api::RouteChange& change) {
  if (!change.edited) return;
  if (WantsInterception(change.before)) {
    routes_.Remove(change.before->ServiceKey(), change.key);
    Unsettle(change.before->ServiceKey());
  }
  if (WantsInterception(change.after)) {
    routes_.Add(change.after->ServiceKey(), change.key);
    Unsettle(change.after->ServiceKey());
  }
}

void Interception::Unsettle(const std::string& service) {
  if (!queue_.running()) return;
  memories_.try_emplace(service);
  unsettled_.Add(NamespaceInKey(service), service);
  for (const std::string& route : routes_.Find(service)) hooks_.on_route(route);
  queue_.Add(service);
}

void Interception::OnService(const std::string& service) {
  if (memories_.contains(service)) queue_.Add(service);
}

void Interception::OnReplicas(const std::string& workload) {
  for (const std::string& service : services_of_.Find(workload)) queue_.Add(service);
  // A dependency's hostNetwork decides too.
  const Workload* found = context_.workloads.Find(workload);
  if (found == nullptr) return;
  for (const auto& route : found->dependents) {
    if (!api::IsGenerated(*route.second)) OnService(route.second->ServiceKey());
  }
}

// Until the slices have the new count, the workload must not go to zero.
void Interception::OnRecord(const std::string& workload) {
  OnReplicas(workload);
  const Workload* found = context_.workloads.Find(workload);
  if (found == nullptr) return;
  for (const Workload::Routes* routes : {&found->members, &found->dependents}) {
    for (const auto& route : *routes) {
      if (WantsInterception(route.second)) Unsettle(route.second->ServiceKey());
    }
  }
}

const api::Route* Interception::RouteOf(const std::string& service) const {
  const api::Route* best = nullptr;
  for (const std::string& key : routes_.Find(service)) {
    const api::RoutePtr route = context_.routes.Find(key);
    if (!WantsInterception(route)) continue;
    if (best == nullptr || InterceptRank(*route) < InterceptRank(*best)) best = route.get();
  }
  return best;
}

std::optional<Verdict> Interception::VerdictOn(const api::Route& route) const {
  if (!route.spec.intercept) return std::nullopt;
  const std::string service = route.ServiceKey();
  if (const api::Route* winner = RouteOf(service); winner != nullptr && winner->key != route.key) {
    // Reason OtherRoute (Intercepted=False): Another route intercepts the same Service, and counts
    // its calls. One that you wrote beats a generated one, an entry's an inner Service's, and then
    // the older the newer.
    return Verdict::Failed("OtherRoute",
                           fmt::format("the route {} intercepts Service {}", winner->name,
                                       Quote(route.spec.target.service)));
  }
  const auto memory = memories_.find(service);
  return memory != memories_.end() ? memory->second.verdict : Verdict::Pending();
}

std::optional<Write> Interception::Plan(const std::string& service) {
  if (fed_.erase(service) > 0) FeedBacklog();
  if (!context_.workloads.settled()) {
    queue_.AddAfter(service, WorkloadIndex::kSettlingTime);
    return std::nullopt;
  }
  const MonoTime now = context_.clock.now();
  const bool sees = sources_ && sources_->has_listed();
  InterceptFacts facts = sees ? sources_->FactsOf(service) : InterceptFacts();
  facts.route = RouteOf(service);
  Memory& memory = memories_[service];
  AddWorkloadFacts(service, memory, facts);

  InterceptPlan plan;
  if (sees) {
    if (hooks_.policy && facts.service != nullptr && facts.route != nullptr) {
      std::vector<api::ReservedPort> ports = InterceptedPorts(*facts.service, *facts.route);
      FillListeners(ports, facts.reserved);
      facts.policy = hooks_.policy(*facts.service, ports);
    }
    plan = PlanIntercept(facts, context_.options.interception, memory.state, now);
    const std::string ns = NamespaceInKey(service);
    if (plan.ports) {
      sources_->ports().Want(ns, service.substr(ns.size() + 1), *plan.ports,
                             plan.linger.value_or(PortAllocator::kLinger));
    }
    // A port that no slice names any longer can be released.
    if (plan.ports && facts.reserved.size() > plan.ports->size()) sources_->ports().Review(ns);
    sources_->fleet().SetWaiting(service, plan.awaits_listeners);
  } else if (facts.route != nullptr) {
    // Reason ComponentMissing (Intercepted=False): `intercept: true` needs the component
    // `intercept`, with its rights and its CRD.
    plan.problem = sources_ ? sources_->Unavailability()
                            : Problem{"ComponentMissing",
                                      "spec.intercept needs the component intercept: switch it on"};
  }
  if (plan.recheck_at) queue_.AddAfter(service, *plan.recheck_at - now);
  Publish(service, plan, memory);
  if (facts.route == nullptr && plan.phase == InterceptPlan::Phase::kUntouched && !plan.write) {
    SetWorkload(service, memory, "");
    memories_.erase(service);
    if (hooks_.forget) hooks_.forget(service);
  }
  return std::move(plan.write);
}

void Interception::AddWorkloadFacts(const std::string& service, Memory& memory,
                                    InterceptFacts& facts) {
  std::optional<api::ScaleTargetRef> target;
  if (facts.route != nullptr) {
    facts.sizes = SizesBehind(*facts.route, records_);
    if (api::WorkloadKey(*facts.route)) target = facts.route->spec.autoscaling->target;
  } else if (const std::vector<WorkloadSize> sizes = RecordedSizes(facts); !sizes.empty()) {
    target = sizes.front().target;
  }
  facts.asks_to_sleep = !memory.sleepers.empty();
  SetWorkload(service, memory, target ? api::WorkloadKey(NamespaceInKey(service), *target) : "");
  if (!target) return;

  using State = ObservedReplicas::State;
  context_.replicas.Watch(*target);
  const ObservedReplicas observed = context_.replicas.Find(*target, memory.workload);
  facts.scaled_to_zero = observed.state == State::kFound && observed.counts.replicas == 0;
  facts.on_host_network = observed.on_host_network ||
                          (facts.route != nullptr && NeedsHostNetwork(*facts.route, context_));
  // A route wakes it for our reason, and without one it gets what is on record.
  facts.expects_pods = observed.state != State::kMissing &&
                       (!facts.scaled_to_zero || records_.Find(memory.workload) != nullptr ||
                        context_.workloads.Find(memory.workload) != nullptr);
}

void Interception::SetWorkload(const std::string& service, Memory& memory,
                               const std::string& workload) {
  if (memory.workload == workload) return;
  if (!memory.workload.empty()) {
    services_of_.Remove(memory.workload, service);
    context_.awake.Set(memory.workload, "intercept " + service, {});
  }
  memory.workload = workload;
  if (!workload.empty()) services_of_.Add(workload, service);
}

void Interception::Publish(const std::string& service, const InterceptPlan& plan, Memory& memory) {
  using Phase = InterceptPlan::Phase;
  const std::string ns = NamespaceInKey(service);
  const std::string name = service.substr(ns.size() + 1);
  const MonoTime now = context_.clock.now();
  Verdict verdict{.problem = plan.problem};
  if (plan.problem || plan.phase != Phase::kTakingOver) {
    memory.pending_since.reset();
  } else if (const MonoTime late = memory.pending_since.value_or(now) + kTakingOverMayLast;
             now < late) {
    memory.pending_since = late - kTakingOverMayLast;
    verdict = Verdict::Pending();
    queue_.AddAfter(service, late - now);
  } else {
    // Reason TakingOver (Intercepted=False): A step of leading the Service to the interceptors has
    // taken over ten seconds, and the message names it. Nothing goes to sleep meanwhile.
    verdict = Verdict::Failed("TakingOver", "it waits for " + plan.waits_for);
  }
  if (std::exchange(memory.verdict, verdict) != verdict) {
    for (const std::string& route : routes_.Find(service)) hooks_.on_route(route);
  }

  if (!memory.workload.empty()) {
    const bool wakes = plan.problem || plan.phase == Phase::kLettingGo;
    std::vector<AwakeReason> reasons;
    if (wakes || verdict.problem) reasons.push_back({"service", name, wakes});
    context_.awake.Set(memory.workload, "intercept " + service, std::move(reasons));
  }

  const bool was_settled = !unsettled_.Find(ns).contains(service);
  const bool is_settled = routes_.Find(service).empty() ||
                          (verdict.ok() && plan.phase == Phase::kInPlace && !plan.sizes_behind);
  is_settled ? unsettled_.Remove(ns, service) : unsettled_.Add(ns, service);
  const bool could_sleep = std::exchange(memory.may_sleep, plan.may_sleep);
  if (is_settled && (!was_settled || (plan.may_sleep && !could_sleep))) AskSleepersAgain(ns);
}

void Interception::OnWritten(const std::string& service, const absl::Status& result) {
  const auto memory = memories_.find(service);
  const std::optional<Problem> refusal = RefusedWrite(result);
  if (!refusal || memory == memories_.end()) return;
  InterceptState& state = memory->second.state;
  const MonoTime now = context_.clock.now();
  if (state.setback && now < state.retry_at) return;
  state.setback = refusal;
  state.retry_at = now + kRefusedWritePause;
}

SleepCheck Interception::AsSleepCheck() {
  return {.may_sleep = std::bind_front(&Interception::MaySleep, this),
          .on_end = std::bind_front(&Interception::EndSleepWait, this)};
}

bool Interception::MaySleep(const std::string& key) {
  const Workload* workload = context_.workloads.Find(key);
  if (workload == nullptr) return true;
  sleepers_.Add(workload->ns, key);
  for (const std::string& service : unsettled_.Find(workload->ns)) {
    const api::Route* route = RouteOf(service);
    const std::string other = route != nullptr ? api::WorkloadKey(*route).value_or("") : "";
    if (other == key || workload->needs.contains(other) || workload->needed_by.contains(other)) {
      return false;
    }
  }
  std::set<std::string> services = workload->dependency_services;
  for (const auto& member : workload->members) services.insert(member.second->ServiceKey());
  bool all = true;
  for (const std::string& service : services) {
    const auto memory = memories_.find(service);
    if (memory == memories_.end() || routes_.Find(service).empty()) continue;
    if (memory->second.sleepers.insert(key).second) queue_.Add(service);
    asked_.Add(key, service);
    all = all && memory->second.may_sleep;
  }
  return all;
}

void Interception::EndSleepWait(const std::string& key, bool slept) {
  sleepers_.Remove(NamespaceInKey(key), key);
  for (const std::string& service : std::set(asked_.Find(key))) {
    asked_.Remove(key, service);
    const auto memory = memories_.find(service);
    if (memory == memories_.end()) continue;
    memory->second.sleepers.erase(key);
    if (slept) memory->second.state.slept_at = context_.clock.now();
    queue_.Add(service);
  }
}

void Interception::AskSleepersAgain(const std::string& ns) {
  if (sleepers_.Find(ns).empty()) return;
  namespaces_to_ask_.insert(ns);
  if (ask_again_.pending()) return;
  ask_again_.After(kAskSleepersAfter, [this] {
    for (const std::string& name : std::exchange(namespaces_to_ask_, {})) {
      for (const std::string& workload : sleepers_.Find(name)) context_.awake.AskAgain(workload);
    }
  });
}

}  // namespace kedahttp::controller
