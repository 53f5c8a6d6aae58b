#include "operator/keda/scaled_object_keeper.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace kedahttp::controller {
namespace {

bool IsHeldAwake(const Context& context, const std::string& key) {
  const Workload* workload = context.workloads.Find(key);
  if (workload == nullptr || !context.awake.Has(key)) return false;
  const ObservedReplicas seen = context.replicas.Find(workload->target, key);
  return seen.state != ObservedReplicas::State::kFound || seen.counts.replicas > 0 ||
         std::ranges::any_of(context.awake.Of(key), &AwakeReason::wakes);
}

/// KEDA knows nothing of our reasons to stay awake, so they become its minimum.
void HoldAwake(const Context& context, const Workload& workload, Json& spec) {
  const auto is_held = [&context](const std::string& key) { return IsHeldAwake(context, key); };
  if (!is_held(workload.key) && std::ranges::none_of(workload.needed_by, is_held)) return;
  const ObservedReplicas seen = context.replicas.Find(workload.target, workload.key);
  const bool sleeps = seen.state == ObservedReplicas::State::kFound && seen.counts.replicas == 0;
  if (sleeps && context.AwaitsDependency(workload)) return;
  if (std::as_const(spec)["maxReplicaCount"].AsInt() == 0) return;
  Json& minimum = spec.At("minReplicaCount");
  if (minimum.AsInt().value_or(0) == 0) minimum = 1;
  spec.At(ScaledObject::kIdleCount) = Json();
}

}  // namespace

ScaledObjectKeeper::ScaledObjectKeeper(const Context& context, WriteGroup& writes,
                                       const RecordKeeper& records, const kube::Client& client,
                                       std::function<void(const std::string& workload)> on_verdict,
                                       std::function<void()> on_state)
    : context_(context),
      records_(records),
      on_verdict_(std::move(on_verdict)),
      objects_(writes, "scaledobject", client,
               {{ScaledObjectResource(), context.options.watch_namespace},
                ScaledObject::Parse,
                &ScaledObject::workload},
               {.plan = std::bind_front(&ScaledObjectKeeper::Plan, this),
                .on_start =
                    [this] {
                      for (const auto& desired : desired_) objects_.Add(desired.second.key);
                    },
                .on_change = std::bind_front(&ScaledObjectKeeper::OnChange, this),
                .on_state =
                    [this, on_state = std::move(on_state)] {
                      for (auto& desired : desired_) desired.second.verdict = Verdict::Pending();
                      on_state();
                    },
                .on_result =
                    [this](const std::string& key, const Write& write,
                           const absl::StatusOr<Json>& result) {
                      NoteResult(key, write, result.status());
                    }}) {}

void ScaledObjectKeeper::OnChange(const std::string& key, const ScaledObject* before,
                                  const ScaledObject* after) {
  // KEDA writes status all the time, and that concerns nobody else.
  if (before && after && after->workload == before->workload &&
      after->deleted_at == before->deleted_at && after->IsOurs() == before->IsOurs() &&
      after->original_replicas == before->original_replicas &&
      after->target_missing == before->target_missing) {
    return;
  }
  removal_failures_.erase(key);
  if (after) NoteTargetChanged(after->workload);
  if (before) NoteTargetChanged(before->workload);
}

void ScaledObjectKeeper::NoteTargetChanged(const std::string& workload) {
  if (const auto found = desired_.find(workload); found != desired_.end())
    objects_.Add(found->second.key);
  on_verdict_(workload);
}

void ScaledObjectKeeper::OnWorkload(const Workload& workload) {
  for (const ScaledObject* object : objects_.FindAll(workload.key)) objects_.Add(object->Key());
  if (const auto old = desired_.find(workload.key); old != desired_.end()) {
    objects_.Add(old->second.key);
    claimants_.Remove(old->second.key, workload.key);
    desired_.erase(old);
  }
  if (!context_.LeavesToKeda(workload.key) || !WantsScaledObject(workload)) return;
  const std::string key = api::ObjectKey(workload.ns, ScaledObjectName(workload));
  desired_[workload.key] = {key};
  claimants_.Add(key, workload.key);
  objects_.Add(key);
}

void ScaledObjectKeeper::OnAwakeReasons(const std::string& workload) {
  const Workload* found = context_.workloads.Find(workload);
  if (found == nullptr) return;
  const auto add = [this](const std::string& key) {
    if (const auto it = desired_.find(key); it != desired_.end()) objects_.Add(it->second.key);
  };
  add(workload);
  for (const std::string& need : found->needs) add(need);
}

void ScaledObjectKeeper::OnEndpoints(const std::string& workload) {
  const auto found = desired_.find(workload);
  if (found == desired_.end()) return;
  const Workload* known = context_.workloads.Find(workload);
  if (known != nullptr && !known->first_services.empty()) objects_.Add(found->second.key);
}

bool ScaledObjectKeeper::HasForeignOne(const std::string& workload) const {
  return std::ranges::any_of(objects_.FindAll(workload), [](const ScaledObject* object) {
    return !object->deleted_at && !object->IsOurs();
  });
}

void ScaledObjectKeeper::OnRoute(const std::string& key) {
  const size_t slash = key.find('/');
  const std::string own =
      api::ObjectKey(key.substr(0, slash), ScaledObjectNameOfRoute(key.substr(slash + 1)));
  if (objects_.Find(own) != nullptr) objects_.Add(own);
}

std::optional<Write> ScaledObjectKeeper::Plan(const std::string& key,
                                              const ScaledObject* existing) {
  if (!context_.workloads.settled()) {
    objects_.AddAfter(key, WorkloadIndex::kSettlingTime);
    return std::nullopt;
  }
  const Workload* claimant = SettleName(key);
  const ScaledObjectFacts facts = FactsFor(existing, claimant);
  ScaledObjectPlan plan = ReconcileScaledObject(facts, context_.clock.wall());
  // The wait for KEDA may have ended.
  if (existing != nullptr && existing->deleted_at) on_verdict_(existing->workload);
  if (claimant != nullptr && plan.verdict) SetVerdict(claimant->key, *plan.verdict);
  if (plan.recheck_after) objects_.AddAfter(key, *plan.recheck_after);
  return std::move(plan.write);
}

// A shared workload may be named like a route of another workload. That route keeps the name.
const Workload* ScaledObjectKeeper::SettleName(const std::string& key) {
  const Workload* winner = nullptr;
  for (const std::string& claimant : claimants_.Find(key)) {
    const Workload* workload = context_.workloads.Find(claimant);
    if (workload == nullptr || !WantsScaledObject(*workload)) continue;
    if (winner == nullptr || workload->members.size() == 1) winner = workload;
  }
  for (const std::string& claimant : claimants_.Find(key)) {
    if (winner == nullptr || claimant == winner->key) continue;
    SetVerdict(
        claimant,
        Verdict::Failed("CreateError", fmt::format("ScaledObject {} is taken by {}",
                                                   ScaledObjectName(*winner), winner->Describe())));
  }
  return winner;
}

ScaledObjectFacts ScaledObjectKeeper::FactsFor(const ScaledObject* existing,
                                               const Workload* claimant) const {
  ScaledObjectFacts facts{.mode = context_.options.mode()};
  if (claimant != nullptr) {
    facts.wanted =
        ScaledObjectFor(*claimant, context_.scaler_address, CountOfDependency(*claimant));
    HoldAwake(context_, *claimant, facts.wanted->spec);
    for (const ScaledObject* other : objects_.FindAll(claimant->key)) {
      if (other != existing) facts.rival = other;
    }
  }
  if (existing == nullptr) return facts;

  facts.existing = existing;
  if (claimant != nullptr) KeepUnknownMaximum(*claimant, *facts.existing, *facts.wanted);
  for (const Json& owner : facts.existing->owners) {
    const std::optional<api::RouteKind> kind = OwnerRouteKind(owner);
    if (!kind) continue;
    const std::string route_key = api::ObjectKey(facts.existing->ns, owner["name"].StringOr(""));
    const api::RoutePtr route = context_.routes.FindObject(*kind, route_key);
    if (route && !route->deleting && route->uid == owner["uid"].StringOr("")) {
      facts.owners.push_back({route, context_.routes.Find(route_key) == route});
    }
  }
  if (const Workload* target = context_.workloads.Find(facts.existing->workload)) {
    facts.target_has_members = WantsScaledObject(*target);
    if (facts.target_has_members && !context_.LeavesToKeda(target->key))
      facts.mode = Mode::kBuiltin;
    if (target->left_at) facts.target_left = context_.clock.now() - *target->left_at;
  }
  return facts;
}

void ScaledObjectKeeper::NoteResult(const std::string& key, const Write& write,
                                    const absl::Status& result) {
  // An outage is not the route's fault, and its status could not be written either.
  if (absl::IsUnavailable(result) || absl::IsDeadlineExceeded(result)) return;
  if (result.ok() && write.verb != Write::Verb::kMergePatch) {
    LogInfo("{} ScaledObject {}", write.verb == Write::Verb::kCreate ? "created" : "deleted", key);
  }
  Verdict verdict;
  if (!result.ok()) {
    // Reason CreateError (Ready=False): The ScaledObject could not be written. The message says
    // why.
    verdict =
        Verdict::Failed("CreateError", fmt::format("cannot write ScaledObject {}: {}",
                                                   key.substr(key.find('/') + 1), Message(result)));
  }
  if (const Workload* claimant = SettleName(key)) return SetVerdict(claimant->key, verdict);

  const ScaledObject* existing = objects_.Find(key);
  if (existing == nullptr) return;
  if (result.ok()) {
    removal_failures_.erase(key);
  } else {
    removal_failures_[key] = verdict;
  }
  on_verdict_(existing->workload);
}

void ScaledObjectKeeper::SetVerdict(const std::string& workload, const Verdict& verdict) {
  Verdict& current = desired_.at(workload).verdict;
  if (current == verdict) return;
  current = verdict;
  on_verdict_(workload);
}

Verdict ScaledObjectKeeper::VerdictFor(const std::string& workload) const {
  if (!started()) return Verdict::Pending();
  for (const ScaledObject* object : objects_.FindAll(workload)) {
    const auto failure = removal_failures_.find(object->Key());
    if (failure != removal_failures_.end()) return failure->second;
  }
  if (!context_.LeavesToKeda(workload)) return BuiltinVerdict(workload);

  if (objects_.state() == kube::InformerState::kAbsent) {
    // Reason KedaNotInstalled (Ready=False): The mode is `keda`, and the cluster has no
    // ScaledObject CRD. Install KEDA, or use the overlay `standalone`.
    return Verdict::Failed("KedaNotInstalled",
                           "nothing scales this workload: KEDA is not installed; install it, or "
                           "set KEDA_HTTP_AUTOSCALER=builtin on the operator");
  }
  if (objects_.state() == kube::InformerState::kForbidden) {
    // Reason MissingPermission (Ready=False): The message names what the operator may not do. Add
    // that to its role.
    return Verdict::Failed("MissingPermission",
                           "the operator may not list and watch scaledobjects.keda.sh, which it "
                           "needs with KEDA_HTTP_AUTOSCALER=keda");
  }
  const auto found = desired_.find(workload);
  return found == desired_.end() ? Verdict::Pending() : found->second.verdict;
}

OtherScaler ScaledObjectKeeper::OtherScalerOf(const std::string& workload) const {
  return {context_.LeavesToKeda(workload) ? Verdict::Failed("OtherAutoscaler", "KEDA")
                                          : VerdictFor(workload),
          OriginalReplicas(workload)};
}

Verdict ScaledObjectKeeper::BuiltinVerdict(const std::string& workload) const {
  Verdict verdict;
  for (const ScaledObject* object : objects_.FindAll(workload)) {
    // KEDA scales until it has run its finalizer. If KEDA is gone, the deletion never ends.
    if (object->deleted_at && !WaitForKeda(*object, context_.clock.wall())) continue;
    if (!object->deleted_at && !object->IsOurs()) return OtherAutoscalerVerdict(*object);
    verdict = Verdict::Pending();
  }
  return verdict;
}

// The record outlasts a ScaledObject, whose successor may first see the workload asleep.
std::optional<int32_t> ScaledObjectKeeper::CountOfDependency(const Workload& workload) const {
  if (workload.recorded_replicas) return workload.recorded_replicas;
  const ReplicaRecord* record = records_.Find(workload.key);
  return record != nullptr ? record->replicas : OriginalReplicas(workload.key);
}

ScalingReport ScaledObjectKeeper::ReportOnDependency(const Workload& workload) const {
  ScalingReport report{.original_replicas = CountOfDependency(workload)};
  if (!WantsScaledObject(workload)) return report;
  report.verdict = VerdictFor(workload.key);
  for (const ScaledObject* object : objects_.FindAll(workload.key)) {
    if (report.verdict.ok() && object->target_missing) {
      report.verdict = Verdict::Failed("WorkloadNotFound", "KEDA cannot find it");
    }
  }
  return report;
}

std::optional<int32_t> ScaledObjectKeeper::OriginalReplicas(const std::string& workload) const {
  for (const ScaledObject* object : objects_.FindAll(workload)) {
    if (object->IsOurs()) return object->original_replicas;
  }
  return std::nullopt;
}

}  // namespace kedahttp::controller
