#include "operator/labels/label_controller.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "kedahttp/api/sleep_label.h"
#include "kedahttp/base/text.h"

namespace kedahttp::controller::labelling {
namespace {

/// A chart's objects arrive one by one.
constexpr Duration kGatherChanges = std::chrono::milliseconds(200);
/// The API server forgets an Event after an hour. A warning that still holds is repeated after once
/// to twice this long, so that thousands of namespaces do not do so at the same moment.
constexpr std::chrono::seconds kRepeatWarningsAfter = std::chrono::minutes(20);
constexpr const char* kReasonSource = "labels";

std::pair<std::string, std::string> SplitKey(const std::string& key) {
  const size_t slash = key.find('/');
  return {key.substr(0, slash), key.substr(slash + 1)};
}

bool ChangesPlan(const api::RoutePtr& before, const api::RoutePtr& after) {
  if (api::IsEdited(before, after)) return true;
  if (!after || !IsOurs(*after)) return false;
  const auto differs = [&](const char* field) {
    return before->status.stored[field] != after->status.stored[field];
  };
  return differs("conditions") || differs("originalReplicas") || differs("dependencies") ||
         differs("keptAwakeBy");
}

/// A Namespace's Events go into it, where those who work there can read them.
kube::ObjectReference ReferenceTo(const Metadata& object) {
  const bool is_core = object.kind == "Namespace" || object.kind == "Service";
  return {is_core ? "v1" : "apps/v1", object.kind, object.ns, object.name, object.uid};
}

}  // namespace

LabelController::LabelController(const Context& context, WriteGroup& writes,
                                 const RecordKeeper& records, const kube::Client& client,
                                 std::function<bool(const std::string& workload)> has_scaled_object,
                                 std::function<void()> on_state)
    : context_(context),
      records_(records),
      has_scaled_object_(std::move(has_scaled_object)),
      loop_(client.loop()),
      events_(context.options.events.On(client), "keda-http-operator", std::chrono::seconds(10)),
      timer_(loop_),
      cluster_(client, context.options.watch_namespace,
               {.on_namespace = std::bind_front(&LabelController::Touch, this),
                .on_policy = [this] { TouchAll(); },
                .on_state =
                    [this, on_state] {
                      TouchAll();
                      on_state();
                    }}),
      generated_(
          writes, "generatedroute", context.options.scaled_object_writes.On(client),
          {{RouteResource(), context.options.watch_namespace,
            std::string(api::kGeneratedFromLabel)},
           StoredRoute::Parse,
           &StoredRoute::ns},
          {.plan = std::bind_front(&LabelController::WriteFor, this),
           .on_start = [this] { Start(); },
           .on_change =
               [this](const std::string& key, const StoredRoute* before, const StoredRoute* after) {
                 if (before == nullptr || after == nullptr) Touch(SplitKey(key).first);
               },
           .on_state = std::move(on_state),
           .on_result =
               [this](const std::string& key, const Write& /*write*/,
                      const absl::StatusOr<Json>& result) { NoteResult(key, result.status()); },
           .on_stop = [this] { Stop(); }}) {}

void LabelController::OnRoute(const api::RouteChange& change) {
  const api::Route& route = change.new_object ? *change.new_object : *change.old_object;
  std::set<std::string>& ids = routes_[route.ns];
  if (change.new_object) {
    ids.insert(ObjectId(route));
  } else if (ids.erase(ObjectId(route)); ids.empty()) {
    routes_.erase(route.ns);
  }
  if (ChangesPlan(change.old_object, change.new_object)) Touch(route.ns);
}

void LabelController::OnWorkload(const std::string& workload) {
  const std::string ns = SplitKey(workload).first;
  if (planned_.contains(ns)) Touch(ns);
}

void LabelController::Touch(const std::string& ns) {
  if (!leading_) return;
  if (touched_.empty()) timer_.After(kGatherChanges, [this] { PlanTouched(); });
  touched_.insert(ns);
}

void LabelController::TouchAll() {
  if (!leading_) return;
  for (const std::string& ns : cluster_.LabelledNamespaces()) Touch(ns);
  for (const auto& item : routes_) Touch(item.first);
  for (const auto& item : generated_.all()) Touch(item.second.ns);
}

// At once, since the autoscaler begins next, and must find the reasons to stay awake.
void LabelController::Start() {
  catching_up_ = !std::exchange(leading_, true);
  TouchAll();
  PlanTouched();
  catching_up_ = false;
}

void LabelController::Stop() {
  leading_ = false;
  touched_.clear();
  for (const auto& item : planned_) SetHolds(item.second.holds, {});
  planned_.clear();
}

void LabelController::PlanTouched() {
  for (const std::string& ns : std::exchange(touched_, {})) Replan(ns);
}

NamespaceFacts LabelController::FactsOf(const std::string& ns) const {
  NamespaceFacts facts = cluster_.FactsOf(ns);
  const Options& options = context_.options;
  facts.is_ours = ns == options.election.in_namespace || ns == options.scaler_namespace;
  if (const auto ids = routes_.find(ns); ids != routes_.end()) {
    for (const std::string& id : ids->second) {
      if (auto route = FindObject(context_.routes, id)) facts.routes.push_back(std::move(route));
    }
  }
  if (!facts.HasLabel()) return facts;
  for (const App* app : facts.apps) {
    const std::string key = app->Key();
    const Workload* workload = context_.workloads.Find(key);
    if (records_.Find(key) != nullptr || (workload != nullptr && workload->recorded_replicas > 0)) {
      facts.owed_replicas.insert(key);
    }
    if (has_scaled_object_(key)) facts.with_scaled_object.insert(key);
  }
  return facts;
}

void LabelController::Replan(const std::string& ns) {
  Planned& planned = planned_.try_emplace(ns, loop_).first->second;
  NamespaceFacts facts = FactsOf(ns);
  facts.write_failures = planned.write_failures;
  const WallTime now = context_.clock.wall();
  NamespacePlan plan = PlanNamespace(facts, now);

  const std::vector<const StoredRoute*> stored = generated_.FindAll(ns);
  Tell(ns, plan, planned, !stored.empty());
  SetHolds(planned.holds, plan.holds);
  planned.notices = std::move(plan.notices);
  planned.holds = std::move(plan.holds);
  planned.routes.clear();
  for (const auto& [name, route] : plan.routes) {
    planned.routes[name] = route.Dump();
    // One that was refused is tried again at its own pace.
    if (!planned.write_failures.contains(name)) generated_.Add(api::ObjectKey(ns, name));
  }
  for (const StoredRoute* route : stored) {
    if (!plan.routes.contains(route->name)) generated_.Add(api::ObjectKey(ns, route->name));
  }

  planned.timer.Cancel();
  std::optional<Duration> wait;
  // The wall clock may be set meanwhile.
  if (plan.next_look != WallTime::max()) {
    wait = std::min<Duration>(plan.next_look - now, std::chrono::minutes(10));
  }
  if (planned.repeat_at) {
    wait = std::min(wait.value_or(Duration::max()), *planned.repeat_at - context_.clock.now());
  }
  if (wait) planned.timer.After(*wait, [this, ns] { Touch(ns); });
  if (planned.routes.empty() && planned.notices.empty() && planned.holds.empty()) {
    planned_.erase(ns);
  }
}

void LabelController::Tell(const std::string& ns, const NamespacePlan& plan, Planned& planned,
                           bool has_routes) {
  const MonoTime now = context_.clock.now();
  const bool repeats = planned.repeat_at && now >= *planned.repeat_at;
  if (std::ranges::none_of(plan.notices, &Notice::is_warning)) {
    planned.repeat_at.reset();
  } else if (repeats || !planned.repeat_at) {
    const auto share = static_cast<int64_t>(StableHash(ns) % 1000);
    planned.repeat_at = now + kRepeatWarningsAfter + kRepeatWarningsAfter * share / 1000;
  }
  for (const Notice& notice : plan.notices) {
    const bool is_news = std::ranges::count(planned.notices, notice) == 0;
    if (!is_news && !(repeats && notice.is_warning)) continue;
    if (catching_up_ && has_routes && !notice.is_warning) continue;
    events_.Record(ReferenceTo(notice.about),
                   notice.is_warning ? kube::EventType::kWarning : kube::EventType::kNormal,
                   notice.reason, notice.message);
  }
}

void LabelController::SetHolds(const std::map<std::string, AwakeReason>& before,
                               const std::map<std::string, AwakeReason>& after) {
  for (const auto& item : before) {
    if (!after.contains(item.first)) context_.awake.Set(item.first, kReasonSource, {});
  }
  for (const auto& [workload, hold] : after) context_.awake.Set(workload, kReasonSource, {hold});
}

std::optional<Write> LabelController::WriteFor(const std::string& key, const StoredRoute* stored) {
  const auto [ns, name] = SplitKey(key);
  // No plan would read as "no route is wanted". The coming one adds the key again.
  const auto planned = planned_.find(ns);
  if (planned == planned_.end() && touched_.contains(ns)) return std::nullopt;
  Json wanted;
  if (planned != planned_.end() && planned->second.routes.contains(name)) {
    wanted = Json::Parse(planned->second.routes.at(name)).value_or(Json());
  }
  std::optional<Write> write = ReconcileGeneratedRoute(ns, name, wanted, stored);
  if (!write) NoteResult(key, absl::OkStatus());
  return write;
}

void LabelController::NoteResult(const std::string& key, const absl::Status& result) {
  const auto [ns, name] = SplitKey(key);
  const auto planned = planned_.find(ns);
  // An outage is nobody's mistake, and no Event could be written either.
  if (planned == planned_.end() || absl::IsUnavailable(result) ||
      absl::IsDeadlineExceeded(result) || absl::IsResourceExhausted(result)) {
    return;
  }
  std::map<std::string, std::string>& failures = planned->second.write_failures;
  const bool is_news =
      result.ok() ? failures.erase(name) > 0 : failures.emplace(name, Message(result)).second;
  if (is_news) Touch(ns);
}

}  // namespace kedahttp::controller::labelling
