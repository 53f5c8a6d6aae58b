#include "scaler/admin/explanation.h"

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "kedahttp/base/text.h"
#include "kedahttp/scaling/keda_cooldown.h"
#include "kedahttp/scaling/workload_policy.h"
#include "kedahttp/status/idle.h"
#include "kedahttp/status/stored.h"
#include "scaler/admin/route_report.h"

namespace kedahttp::scaler {
namespace {

using Clauses = std::vector<std::string>;

/// The longest `pollingInterval` that the operator gives a ScaledObject.
constexpr Duration kKedaPoll = std::chrono::seconds(15);
constexpr size_t kMostRoutesListed = 100;
constexpr size_t kMostClausesSaid = 5;

Json::Array ListOf(const Clauses& clauses) { return {clauses.begin(), clauses.end()}; }

std::string Say(Clauses clauses) {
  if (clauses.size() > kMostClausesSaid) {
    const size_t more = clauses.size() - kMostClausesSaid;
    clauses.resize(kMostClausesSaid);
    clauses.push_back(fmt::format("and {} more", more));
  }
  return Join(clauses, "; ");
}

std::string SayDuration(Duration duration) {
  return FormatDuration(std::chrono::round<std::chrono::seconds>(std::max(duration, Duration())));
}

Json TextOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json DemandFields(const scaling::Demand& demand, MonoTime now) {
  return Json::Object{
      {"replicas", demand.replicas()},
      {"source", TextOrNull(demand.source)},
      {"active", demand.active},
      {"activeForKeda", demand.recently_active},
      {"waiting", demand.waiting},
      {"complete", demand.complete},
      {"idleSeconds",
       demand.idle_since ? Json(Thousandths(ToSeconds(now - *demand.idle_since))) : Json()}};
}

Json TimeOrNull(std::optional<WallTime> time) { return time ? Json(FormatTime(*time)) : Json(); }

/// The state and history are the operator's. The rest is the demand, as this scaler measures it.
/// What is not known, or does not apply, is null. The port has no login, so no answer holds
/// credentials, trigger metadata, header values or a server's text.
class Explainer {
 public:
  Explainer(const api::Route& route, const ExplainInput& input)
      : route_(route), at_(input), meter_(at_.board.FindRoute(route.key)) {}

  Json Run() {
    const auto stored = status::Stored::Read(route_.status.stored, at_.wall_now);
    const std::string state = ToLower(status::NameOf(stored.state));
    out_ = Json::Object{{"summary", Json()},
                        {"route", route_.key},
                        {"kind", api::KindName(route_.kind)},
                        {"state", state},
                        {"reason", TextOrNull(stored.reason)},
                        {"lastUsed", TimeOrNull(stored.last_used)},
                        {"asleepSince", TimeOrNull(stored.asleep_since)},
                        {"asleepSeconds", stored.saved.At(at_.wall_now).total.seconds}};
    std::string summary = fmt::format("Its state is {}. {} {}", state, stored.Why(), AddDemand());
    if (!problems_.empty()) summary += fmt::format(" Problems: {}.", Say(problems_));
    out_.At("summary") = std::move(summary);
    out_.At("problems") = ListOf(problems_);
    return std::move(out_);
  }

 private:
  /// Returns it in words, as do AddWorkload and AddSleep.
  std::string AddDemand() {
    if (meter_ == nullptr) {
      return route_.deleting ? "It is being deleted." : "It is neither routed nor scaled.";
    }
    RouteReport report = ReportOn(route_, *meter_, at_.now);
    out_.At("readyEndpoints") = OrNull(at_.ready);
    out_.At("demand") = DemandFields(meter_->demand(), at_.now);
    for (auto& [name, value] : report.fields) out_.At(name) = std::move(value);
    activity_ = std::move(report.activity);
    problems_ = std::move(report.problems);
    AddInterceptors();
    if (!route_.plan_problem.ok()) {
      problems_.emplace_back(
          "a scaling field is not valid, so it is not scaled in; its Ready condition says why");
    }
    if (const absl::Status problem = api::AwakeUntilProblem(route_); !problem.ok()) {
      problems_.emplace_back(Message(problem));
    }
    if (api::WorkloadKey(route_)) return AddWorkload();
    return fmt::format("A ScaledObject of your own would see it as {}.",
                       meter_->demand().recently_active ? "active" : "inactive");
  }

  void AddInterceptors() {
    const Clauses unreachable = at_.ledger.Unreachable();
    out_.At("interceptors") = Json::Object{{"ready", at_.ledger.CountReady()},
                                           {"unreachable", ListOf(unreachable)},
                                           {"complete", at_.ledger.complete()}};
    if (!unreachable.empty()) {
      problems_.push_back("interceptors are out of reach: " + Join(unreachable, ", "));
    } else if (!at_.ledger.complete()) {
      problems_.emplace_back(at_.ledger.silent() ? "no interceptor answers"
                                                 : "not every interceptor has been read yet");
    }
  }

  std::string AddWorkload() {
    const api::ScaleTargetRef& target = route_.spec.autoscaling->target;
    const auto id = scaling::WorkloadId::Of(api::WorkloadKey(route_.ns, target));
    const scaling::DemandBoard::Workload& workload = at_.board.workloads().at(id);
    const bool is_linked = at_.board.dependencies().Involves(id);
    // The workload's own sum may be a tick behind its routes.
    demand_ = is_linked ? workload.demand : at_.board.Sum(workload);
    Json::Array needs;
    if (is_linked) needs = ListNeeds(id);
    Json::Array others;
    for (const std::string& key : workload.routes) AddMember(key, others);
    // What its dependents have told KEDA is known only from the idle time.
    if (is_linked && demand_.idle_since != at_.board.Sum(workload).idle_since)
      keda_active_until_.reset();
    std::ranges::stable_sort(members_, {}, &api::Route::created);
    policy_ = scaling::PolicyFor(members_, at_.wall_now, at_.now);
    builtin_policy_ = policy_;
    keda_cooldown_ =
        scaling::KedaCooldownOf(api::WorkloadKey(route_.ns, target), members_, UpstreamOf(id));
    if (is_linked) {
      policy_.scaledown_period = at_.board.dependencies().ScaledownPeriodOf(id);
      builtin_policy_.scaledown_period = at_.board.dependencies().BuiltinPeriodOf(id);
    }
    if (scaling::JoinAutoscaling(members_).learned_idle) AddLearned();
    if (const auto problem = scaling::OverrideProblem(route_)) problems_.push_back(*problem);

    Json annotations = Json::Object();
    for (const auto& [name, value] : scaling::AnnotationsFor(policy_.overrides)) {
      annotations.At(name) = value;
      annotations_.push_back(fmt::format("{}={}", name, value));
    }
    out_.At("workload") =
        Json::Object{{"name", id.Reference()},
                     {"demand", DemandFields(demand_, at_.now)},
                     {"min", policy_.min},
                     {"max", policy_.max},
                     {"scaledownPeriodSeconds", ToSeconds(policy_.scaledown_period)},
                     {"annotations", std::move(annotations)},
                     {"routeCount", members_.size()},
                     {"otherRoutes", std::move(others)},
                     {"neededBy", TextOrNull(demand_.needed_by)},
                     {"waitsFor", TextOrNull(demand_.waits_for)},
                     {"dependencies", std::move(needs)}};
    const std::string sleep = AddSleep();
    return fmt::format("{} {} {}{}", id.kind, id.name, sleep, Notes());
  }

  /// The operator learns it, and stores it at each wake and sleep.
  void AddLearned() {
    const auto stored = status::Stored::Read(route_.status.stored, at_.wall_now);
    if (!stored.idle) return;
    learned_period_ = stored.idle->period;
    for (scaling::ReplicaPolicy* policy : {&policy_, &builtin_policy_}) {
      policy->scaledown_period = std::max(policy->scaledown_period, *learned_period_);
    }
    for (const status::Keeper& keeper : stored.kept_awake_by) {
      if (keeper.kind != status::kExpectedVisitKind) continue;
      activity_.push_back("a visit is expected " + keeper.name);
    }
  }

  [[nodiscard]] Json::Array ListNeeds(const scaling::WorkloadId& id) const {
    Json::Array needs;
    for (const scaling::WorkloadId& need : at_.board.dependencies().NeedsOf(id)) {
      const auto found = at_.board.workloads().find(need);
      if (found == at_.board.workloads().end()) continue;
      needs.emplace_back(Json::Object{{"name", need.Reference()},
                                      {"demand", DemandFields(found->second.demand, at_.now)}});
    }
    return needs;
  }

  [[nodiscard]] std::vector<scaling::Members> UpstreamOf(const scaling::WorkloadId& id) const {
    std::vector<scaling::Members> upstream;
    if (!at_.board.dependencies().Involves(id)) return upstream;
    for (const scaling::WorkloadId& dependent : at_.board.dependencies().DependentsOf(id)) {
      const auto found = at_.board.workloads().find(dependent);
      if (found == at_.board.workloads().end()) continue;
      scaling::Members& members = upstream.emplace_back();
      for (const std::string& key : found->second.routes) {
        if (const api::RoutePtr route = at_.routes.Find(key)) members.push_back(route.get());
      }
    }
    return upstream;
  }

  void AddMember(const std::string& key, Json::Array& others) {
    const api::Route& member = *members_.emplace_back(at_.routes.Find(key).get());
    const scaling::RouteMeter& meter = *at_.board.FindRoute(key);
    keda_active_until_ = std::max(keda_active_until_, meter.recently_active_until());
    has_foreign_triggers_ |= !member.spec.plan.foreign_triggers.empty();
    if (key == route_.key || others.size() == kMostRoutesListed) return;
    others.emplace_back(
        Json::Object{{"route", key}, {"demand", DemandFields(meter.demand(), at_.now)}});
    const RouteReport report = ReportOn(member, meter, at_.now);
    for (const std::string& clause : report.activity) {
      activity_.push_back(fmt::format("on route {}, {}", key, clause));
    }
    for (const std::string& clause : report.problems) {
      problems_.push_back(fmt::format("on route {}, {}", key, clause));
    }
  }

  [[nodiscard]] Clauses KeptAwakeBy() const {
    Clauses reasons = activity_;
    if (!demand_.needed_by.empty()) reasons.push_back(demand_.needed_by + " needs it");
    if (demand_.active && reasons.empty()) {
      reasons.emplace_back(demand_.complete ? "one of its routes is active"
                                            : "it was active when its counts went missing");
    }
    if (policy_.min > 0) reasons.push_back(fmt::format("replicas.min is {}", policy_.min));
    if (policy_.overrides.force_active) reasons.emplace_back("its activation is forced");
    if (policy_.overrides.no_scale_in) reasons.emplace_back("scaling in is paused");
    if (!demand_.complete) reasons.emplace_back("nothing scales down while a reading is missing");
    return reasons;
  }

  std::string AddSleep() {
    out_.At("sleep") =
        Json::Object{{"keptAwakeBy", Json::Array()}, {"builtin", Json()}, {"keda", Json()}};
    Json& kept_awake_by = out_.At("sleep").At("keptAwakeBy");
    const bool is_wanted = demand_.wakes || !demand_.waits_for.empty() || policy_.min > 0 ||
                           policy_.overrides.force_active;
    if (policy_.overrides.paused || policy_.overrides.paused_replicas) {
      if (policy_.overrides.paused_replicas != 0 && at_.ready != 0) {
        kept_awake_by.Append("scaling is paused");
      }
      return "is paused, and follows no request or trigger.";
    }
    if (at_.ready == 0 && !is_wanted) {
      return fmt::format("has not been asked for in {}, by anything that the scaler can read.",
                         SayDuration(at_.now - demand_.idle_since.value_or(at_.now)));
    }
    const Clauses reasons = KeptAwakeBy();
    kept_awake_by = ListOf(reasons);
    if (!demand_.waits_for.empty()) {
      return fmt::format(
          "waits for its startFirst dependency: Service {} has no ready endpoint yet.",
          demand_.waits_for);
    }
    if (at_.ready == 0) {
      return fmt::format("is wanted awake, and Service {} has no ready endpoint yet: {}. {}",
                         route_.spec.target.service, Say(reasons), SayReplicas());
    }
    if (reasons.empty()) return ForecastSleep();
    return fmt::format("is kept awake: {}. {}", Say(reasons), SayReplicas());
  }

  [[nodiscard]] std::string Notes() const {
    std::string notes;
    if (!annotations_.empty()) notes += fmt::format(" In effect: {}.", Join(annotations_, ", "));
    if (policy_.max == 0) notes += " Its replicas.max is 0, so nothing wakes it.";
    if (has_foreign_triggers_) notes += " It also has triggers that only KEDA reads.";
    if (!at_.ready) notes += " The scaler cannot see its pods, so it may have none.";
    return notes;
  }

  [[nodiscard]] std::string SayReplicas() const {
    std::string text = fmt::format("Replicas wanted: {}", Thousandths(demand_.replicas()));
    if (!demand_.source.empty()) text += fmt::format(", by {}", demand_.source);
    if (members_.size() > 1) text += fmt::format(", over its {} routes", members_.size());
    if (demand_.requests && demand_.requests->waiting > 0) {
      text +=
          fmt::format(", of which {} for a queue, which does not count in full while it shrinks",
                      Thousandths(demand_.requests->waiting));
    }
    text += fmt::format("; while awake it has {} to {}", policy_.AwakeMinimum(), policy_.max);
    if (at_.ready) text += fmt::format("; ready: {}", *at_.ready);
    return text + ".";
  }

  [[nodiscard]] Json Moment(MonoTime time) const {
    const Duration left = std::max(time - at_.now, Duration());
    return Json::Object{{"at", FormatTime(at_.wall_now + left, 3)},
                        {"inSeconds", Thousandths(ToSeconds(left))}};
  }

  /// KEDA counts its cooldown from the last poll or push that said "active", and acts at a poll.
  /// What another scaler told it before this one started is known only from the idle time.
  [[nodiscard]] std::pair<MonoTime, MonoTime> KedaSleepRange(MonoTime idle_since) const {
    MonoTime earliest = at_.now;
    MonoTime latest = idle_since + scaling::RouteMeter::kStaysActive + keda_cooldown_.period;
    if (keda_active_until_) {
      latest = *keda_active_until_ + keda_cooldown_.period;
      earliest = std::max(latest - kKedaPoll, *keda_active_until_);
    }
    if (learned_period_) {
      earliest = std::max(earliest, idle_since + *learned_period_);
      latest = std::max(latest, idle_since + *learned_period_);
    }
    // The ScaledObject is as old as the oldest route, unless it has been replaced.
    const MonoTime cooled =
        at_.now + (members_.front()->created - at_.wall_now) + keda_cooldown_.initial;
    return {earliest, std::max(latest, cooled) + kKedaPoll};
  }

  /// For both modes, since the scaler does not know which is in use. The operator also restarts the
  /// period at a woken workload's first ready pod, and when force-activation is removed. Neither is
  /// seen here, so the sleep may come later.
  std::string ForecastSleep() {
    const MonoTime idle_since = demand_.idle_since.value_or(at_.now);
    const MonoTime builtin = builtin_policy_.SleepTime(idle_since);
    const auto [earliest, latest] = KedaSleepRange(idle_since);
    out_.At("sleep").At("builtin") = Moment(builtin);
    out_.At("sleep").At("keda") =
        Json::Object{{"earliest", Moment(earliest)}, {"latest", Moment(latest)}};
    const std::string idle =
        fmt::format("has been idle for {}, and its {} {}.", SayDuration(at_.now - idle_since),
                    learned_period_ ? "learned period was last stored as" : "scaledownPeriod is",
                    SayDuration(policy_.scaledown_period));
    if (std::max(builtin, latest) <= at_.now) {
      return idle + " It should be asleep by now. If it is not, see the route's Ready condition.";
    }
    return fmt::format(
        "{} If it stays so, it sleeps in {} in mode builtin, and in {} to {} in "
        "mode keda.",
        idle, SayDuration(builtin - at_.now), SayDuration(earliest - at_.now),
        SayDuration(latest - at_.now));
  }

  const api::Route& route_;
  const ExplainInput& at_;
  const scaling::RouteMeter* meter_;
  Json out_;
  Clauses activity_;
  Clauses problems_;
  // Of the workload.
  scaling::Members members_;
  scaling::Demand demand_;
  scaling::ReplicaPolicy policy_;
  /// It differs only in a dependency's scaledown period.
  scaling::ReplicaPolicy builtin_policy_;
  scaling::KedaCooldown keda_cooldown_;
  Clauses annotations_;
  std::optional<MonoTime> keda_active_until_;
  bool has_foreign_triggers_ = false;
  std::optional<Duration> learned_period_;
};

}  // namespace

Json Explain(const api::Route& route, const ExplainInput& input) {
  return Explainer(route, input).Run();
}

}  // namespace kedahttp::scaler
