#include "operator/starts/start_watcher.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "kedahttp/net/http.h"
#include "operator/starts/start_cause.h"

namespace kedahttp::controller {
namespace {

constexpr size_t kMostPodsInquired = 100;
constexpr int64_t kRestartsOfCrashLoop = 2;

/// The verdict waits for the answer, so it is asked for once and briefly.
kube::Request InquiryAt(const std::string& path, const net::Query& query) {
  return {
      .path = path + net::FormatQuery(query), .timeout = std::chrono::seconds(5), .max_retries = 0};
}

}  // namespace

StartWatcher::StartWatcher(const Context& context, const kube::Client& client,
                           std::function<void(const std::string& workload)> on_report)
    : context_(context),
      client_(context.options.lists.On(client)),
      on_report_(std::move(on_report)) {}

void StartWatcher::Refresh() {
  for (const auto& workload : context_.workloads.all()) StepAndReport(workload.first);
}

void StartWatcher::StepAndReport(const std::string& key) {
  if (Step(key)) on_report_(key);
}

bool StartWatcher::IsWaitedFor(const std::string& key) const {
  const Demand* demand = context_.demand.Find(key);
  return demand != nullptr && demand->waiting;
}

void StartWatcher::OnDemand(const std::string& key) {
  const auto followed = followed_.find(key);
  if (followed != followed_.end() && IsWaitedFor(key) && followed->second.judge.Hurry()) {
    StepAndReport(key);
  }
}

StartFacts StartWatcher::FactsFor(const api::Route& route, const Workload& workload) const {
  const auto followed = followed_.find(workload.key);
  StartFacts facts = followed == followed_.end()
                         ? StartFacts{.record = StartRecord::Of(route)}
                         : followed->second.judge.FactsFor(route, context_.clock.wall());
  facts.awake_until = AwakeUntil(route, workload);
  AddBrokenParts(route, workload, facts);
  return facts;
}

void StartWatcher::AddBrokenParts(const api::Route& route, const Workload& workload,
                                  StartFacts& facts) const {
  std::set<std::string> broken;
  for (const std::string& key : workload.needs) {
    if (given_up_.contains(key)) broken.insert(key);
  }
  const auto is_held_back = [&](const Workload& part) {
    const auto is_broken = [&broken](const std::string& key) { return broken.contains(key); };
    if (std::ranges::none_of(part.starts_after, is_broken)) return false;
    const ObservedReplicas seen = context_.replicas.Find(part.target, part.key);
    return seen.state == ObservedReplicas::State::kFound && seen.counts.replicas == 0;
  };
  for (size_t known = 0; std::exchange(known, broken.size()) != broken.size();) {
    for (const std::string& key : workload.needs) {
      const Workload* part = context_.workloads.Find(key);
      if (part != nullptr && is_held_back(*part)) broken.insert(key);
    }
  }
  if (is_held_back(workload)) facts.cannot_start = "dependency-failed";
  // The calls to an inner Service wait for no other.
  if (route.spec.intercept && route.spec.intercept->only_while_not_ready &&
      route.spec.rules.empty())
    return;
  for (const std::string& key : broken) {
    const Workload* part = context_.workloads.Find(key);
    if (part == nullptr) continue;
    for (const std::string& service : part->dependency_services) {
      facts.broken_services.insert(service.substr(workload.ns.size() + 1));
    }
  }
}

void StartWatcher::NoteGivenUp(const std::string& key, bool given_up) {
  const bool changed = given_up ? given_up_.insert(key).second : given_up_.erase(key) > 0;
  const Workload* workload = context_.workloads.Find(key);
  if (!changed || workload == nullptr) return;
  for (const std::string& dependent : workload->needed_by) on_report_(dependent);
}

// From a held request to the first ready pod. The status alone remembers it.
std::optional<WallTime> StartWatcher::AwakeUntil(const api::Route& route,
                                                 const Workload& workload) const {
  if (!context_.LeavesToKeda(workload.key) || context_.endpoints.forbidden() ||
      context_.HasReadyPod(workload)) {
    return std::nullopt;
  }
  const WallTime now = context_.clock.wall();
  const Demand* demand = context_.demand.Find(workload.key);
  if (demand == nullptr || !demand->waiting || route.status.awake_until > now)
    return route.status.awake_until;
  return now + PolicyFor(workload, now, context_.clock.now()).startup_deadline;
}

void StartWatcher::AmendForDependents(const std::string& key, Verdict& verdict) const {
  const auto followed = followed_.find(key);
  if (followed != followed_.end()) followed->second.judge.AmendForDependents(verdict);
}

bool StartWatcher::Step(const std::string& key) {
  const Workload* workload = context_.workloads.Find(key);
  if (workload == nullptr || SpeakersOf(*workload).empty() || !context_.may_write()) {
    followed_.erase(key);
    NoteGivenUp(key, false);
    return false;
  }
  std::vector<api::RoutePtr> routes;
  routes.reserve(workload->members.size());
  for (const auto& member : workload->members) routes.push_back(member.second);
  Followed& followed = followed_.try_emplace(key, client_.loop()).first->second;
  const WallTime now = context_.clock.wall();
  if (IsWaitedFor(key)) followed.judge.Hurry();
  followed.judge.Observe(context_.replicas.Find(workload->target, key), routes,
                         PolicyFor(*workload, now, context_.clock.now()).startup_deadline, now);
  NoteGivenUp(key, !followed.judge.cannot_start().empty());
  if (!followed.judge.wants_cause()) {
    followed.inquiry.Cancel();
  } else if (!followed.inquiry.active()) {
    Inquire(*workload, followed);
  }
  std::optional<WallTime> next = followed.judge.next_look();
  if (!followed.judge.wants_check()) {
    followed.check.Cancel();
    if (std::exchange(followed.turn, {}) > now) followed.limiter->Refund();
  } else if (!followed.check.active()) {
    if (!followed.turn) {
      followed.limiter = given_up_.contains(key) ? &rechecks_ : &checks_;
      followed.turn = now + followed.limiter->Reserve(context_.clock.now());
    }
    if (*followed.turn <= now) Check(*workload, followed);
    if (*followed.turn > now) next = std::min(next.value_or(*followed.turn), *followed.turn);
  }
  if (next) {
    followed.timer.After(*next - now, [this, key] { StepAndReport(key); });
  } else {
    followed.timer.Cancel();
  }
  return true;
}

void StartWatcher::Inquire(const Workload& workload, Followed& followed) {
  Read(workload, followed.inquiry,
       [this, &followed, key = workload.key](const Json& object, const absl::StatusOr<Json>& pods) {
         followed.judge.SetCause(object.IsNull() ? "" : DescribeStartCause(object, pods));
         StepAndReport(key);
       });
}

bool StartWatcher::IsStarting(const std::string& key) const {
  const Workload* workload = context_.workloads.Find(key);
  const auto followed = followed_.find(key);
  if (workload == nullptr || followed == followed_.end()) return false;
  if (context_.replicas.Find(workload->target, key).state != ObservedReplicas::State::kUnwatched) {
    return followed->second.judge.is_starting();
  }
  return !ServicesOf(*workload).empty() && !context_.HasReadyPod(*workload);
}

FaultCheck::Others StartWatcher::OthersOf(const Workload& workload) const {
  std::set<std::string> others(workload.needs.begin(), workload.needs.end());
  // Often only the front end's route names the database that the others call.
  for (const std::string& key : workload.needed_by) {
    const Workload* dependent = context_.workloads.Find(key);
    if (dependent == nullptr || workload.needs.contains(key)) continue;
    others.insert(dependent->needs.begin(), dependent->needs.end());
  }
  others.erase(workload.key);
  if (workload.needs.empty() && workload.needed_by.empty()) return FaultCheck::Others::kNone;
  return std::ranges::any_of(others, std::bind_front(&StartWatcher::IsStarting, this))
             ? FaultCheck::Others::kStarting
             : FaultCheck::Others::kSettled;
}

void StartWatcher::Check(const Workload& workload, Followed& followed) {
  Read(workload, followed.check,
       [this, &followed, key = workload.key](const Json& object, const absl::StatusOr<Json>& pods) {
         Fault fault = FindFault(object, pods, kRestartsOfCrashLoop);
         if (const Json* pod = pods.ok() ? PodInDoubt(*pods, fault) : nullptr) {
           return CheckEvents(key, *pod, fault, followed);
         }
         EndCheck(key, followed, {std::move(fault), absl::IsPermissionDenied(pods.status())});
       });
}

void StartWatcher::CheckEvents(const std::string& key, const Json& pod, const Fault& fault,
                               Followed& followed) {
  const Json& metadata = pod["metadata"];
  const std::string selector = fmt::format("involvedObject.uid={}", metadata["uid"].StringOr(""));
  followed.check = client_.Send(
      InquiryAt(kube::Resource{"v1", "events"}.Path(metadata["namespace"].StringOr("")),
                {{"fieldSelector", selector}}),
      [this, &followed, key, pod, fault](const absl::StatusOr<Json>& events) {
        EndCheck(key, followed,
                 {AmendFault(fault, pod, events.value_or(Json()), context_.clock.wall())});
      });
}

void StartWatcher::EndCheck(const std::string& key, Followed& followed, FaultCheck check) {
  if (const Workload* workload = context_.workloads.Find(key)) check.others = OthersOf(*workload);
  followed.judge.SetFault(std::move(check), context_.clock.wall());
  StepAndReport(key);
}

void StartWatcher::Read(
    const Workload& workload, net::Call& call,
    const std::function<void(const Json&, const absl::StatusOr<Json>& pods)>& on_done) {
  const auto on_workload = [this, &call, on_done,
                            ns = workload.ns](const absl::StatusOr<Json>& list) {
    if (!list.ok() || (*list)["items"].Items().empty()) return on_done(Json(), Json());
    const Json& object = (*list)["items"].Items().front();
    call = client_.Send(
        InquiryAt(kube::Resource{"v1", "pods"}.Path(ns),
                  {{"labelSelector", PodSelectorOf(object)},
                   {"limit", std::to_string(kMostPodsInquired)}}),
        [on_done, object](const absl::StatusOr<Json>& pods) { on_done(object, pods); });
  };
  // A list of one, which takes no right beyond that of the watch.
  call = client_.Send(InquiryAt(WatchedResource(workload.target)->Path(workload.ns),
                                {{"fieldSelector", "metadata.name=" + workload.target.name}}),
                      on_workload);
}

}  // namespace kedahttp::controller
