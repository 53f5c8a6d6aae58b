#include "operator/keda/scaled_object.h"

#include <algorithm>
#include <utility>

#include "kedahttp/base/json.h"
#include "kedahttp/base/json_time.h"
#include "kedahttp/base/text.h"
#include "kedahttp/scaling/keda_names.h"
#include "kedahttp/scaling/workload_id.h"
#include "operator/model/scale_fields.h"

namespace kedahttp::controller {
namespace {

// KEDA puts the names of a ScaledObject and of its HPA into labels, and refuses longer ones.
constexpr size_t kLongestKedaName = 63;
constexpr std::string_view kHpaPrefix = "keda-hpa-";
constexpr size_t kLongestHpaSuffix = kLongestKedaName - kHpaPrefix.size();
// Never more: a poll must fall in the 20 s for which the scaler shows a request.
constexpr int kPollingSeconds = 15;
constexpr std::string_view kOurTriggerType = "external-push";
// KEDA asks for new targets only when the ScaledObject's spec changes.

ScaledObject::Strings ParseStrings(const Json& object) {
  ScaledObject::Strings strings;
  for (const auto& member : object.Members()) strings[member.first] = member.second.StringOr("");
  return strings;
}

bool IsOurTriggerWith(const Json& trigger, std::string_view key) {
  return trigger["type"].StringOr("") == kOurTriggerType && !trigger["metadata"][key].IsNull();
}

bool HasTriggerKey(const Json& spec, std::string_view key) {
  const Json::Array& triggers = spec["triggers"].Items();
  return std::any_of(triggers.begin(), triggers.end(),
                     [key](const Json& trigger) { return IsOurTriggerWith(trigger, key); });
}

bool MeasuresRoutes(const Json& trigger) {
  const Json& metadata = trigger["metadata"];
  return trigger["type"].StringOr("").starts_with("external") &&
         (!metadata[scaling::kInterceptorRouteKey].IsNull() ||
          !metadata[scaling::kHttpScaledObjectKey].IsNull() ||
          metadata[scaling::kWorkloadKey].StringOr("").find('/') != std::string_view::npos);
}

/// Whose replicas it sets, and how few it allows.
Json TargetAndMinimumOf(const Json& spec) {
  const api::ScaleTargetRef target = ScaleTargetOf(spec["scaleTargetRef"]);
  Json kept;
  kept.At("scaleTargetRef") = Json::Object{
      {"apiVersion", target.api_version}, {"kind", target.kind}, {"name", target.name}};
  for (const std::string_view key :
       {std::string_view("minReplicaCount"), ScaledObject::kIdleCount}) {
    if (!spec[key].IsNull()) kept.At(key) = ReplicaCount(spec[key]);
  }
  return kept;
}

/// The entries on which all of its routes agree.
ScaledObject::Strings CommonStrings(const Workload& workload,
                                    ScaledObject::Strings api::Route::*field) {
  ScaledObject::Strings common = (*SpeakersOf(workload).begin()->second).*field;
  for (const auto& member : SpeakersOf(workload)) {
    const ScaledObject::Strings& next = (*member.second).*field;
    std::erase_if(common, [&next](const auto& entry) {
      const auto found = next.find(entry.first);
      return found == next.end() || found->second != entry.second;
    });
  }
  return common;
}

void CopyMetadata(const Workload& workload, ScaledObject& object) {
  object.labels = CommonStrings(workload, &api::Route::labels);
  // A dependent's annotations, such as a pause, are about its own workload.
  if (!workload.IsRouteless())
    object.annotations = CommonStrings(workload, &api::Route::annotations);
  // These describe the object that they are on.
  object.labels.erase("scaledobject.keda.sh/name");
  object.annotations.erase("kubectl.kubernetes.io/last-applied-configuration");
  object.annotations.erase(std::string(ScaledObject::kCopiedAnnotation));
  // One route's pause is the workload's, and KEDA would stop at a count that is no number.
  object.annotations.erase(scaling::kPausedReplicasAnnotation);
  object.annotations.merge(scaling::AnnotationsFor(scaling::OverridesOf(MembersOf(workload))));

  Json copied;
  if (HpaConfigOwner(workload) != nullptr) copied.At("advanced").Append(ScaledObject::kHpaConfig);
  if (workload.IsRouteless()) copied.At("spec").Append(ScaledObject::kIdleCount);
  for (const auto& label : object.labels) copied.At("labels").Append(label.first);
  for (const auto& entry : object.annotations) copied.At("annotations").Append(entry.first);
  if (!copied.IsNull()) {
    object.annotations[std::string(ScaledObject::kCopiedAnnotation)] = copied.Dump();
  }
}

std::string MetricsHash(const Workload& workload) {
  std::string text;
  for (const auto& member : workload.members) {
    const api::ScalingMetric& metric = member.second->spec.scaling_metric;
    text += fmt::format("{},", metric.concurrency_target.value_or(0));
    if (metric.rate) {
      text += fmt::format("{},{},{}", metric.rate->target, metric.rate->window.count(),
                          metric.rate->granularity.count());
    }
    text += ';';
  }
  return fmt::format("{:016x}", StableHash(text));
}

Json TriggerFor(const Workload& workload, const std::string& scaler_address) {
  const api::Route& first = *SpeakersOf(workload).begin()->second;
  Json metadata;
  metadata.At("scalerAddress") = scaler_address;
  const bool is_linked = !workload.needs.empty() || !workload.dependents.empty();
  if (is_linked || workload.members.size() > 1 || first.spec.plan.HasSources()) {
    metadata.At(scaling::kWorkloadKey) = scaling::WorkloadId::Of(workload.key).Reference();
  } else if (first.kind == api::RouteKind::kInterceptorRoute) {
    metadata.At(scaling::kInterceptorRouteKey) = first.name;
  } else {
    metadata.At(scaling::kHttpScaledObjectKey) = first.name;
  }
  metadata.At(scaling::kSpecHashKey) = MetricsHash(workload);
  return Json::Object{{"type", kOurTriggerType}, {"metadata", std::move(metadata)}};
}

/// One that several routes have alike counts once. KEDA refuses two of one name.
Json::Array ForeignTriggersOf(const Workload& workload) {
  Json::Array written;
  Json::Array triggers;
  for (const auto& member : workload.members) {
    for (Json trigger : member.second->spec.plan.foreign_triggers) {
      if (std::find(written.begin(), written.end(), trigger) != written.end()) continue;
      written.push_back(trigger);
      const auto has_its_name = [&trigger](const Json& other) {
        return !trigger["name"].StringOr("").empty() && other["name"] == trigger["name"];
      };
      while (std::any_of(triggers.begin(), triggers.end(), has_its_name)) {
        trigger.At("name") =
            fmt::format("{}-{}", member.second->name, trigger["name"].StringOr(""));
      }
      triggers.push_back(std::move(trigger));
    }
  }
  return triggers;
}

/// The scaler polls our sources and pushes a wake, so only foreign triggers gain by a shorter one.
int64_t PollingSecondsOf(const Workload& workload) {
  int64_t seconds = kPollingSeconds;
  for (const auto& member : workload.members) {
    const api::ScalingPlan& plan = member.second->spec.plan;
    if (plan.foreign_triggers.empty()) continue;
    seconds = std::min<int64_t>(
        seconds, std::chrono::ceil<std::chrono::seconds>(plan.polling_interval).count());
  }
  return seconds;
}

Json NumberOrNull(std::optional<int32_t> value) { return value ? Json(*value) : Json(); }
Json TextOrNull(const std::string& value) { return value.empty() ? Json() : Json(value); }

/// All of its replicas or none: KEDA goes from the idle count straight to the minimum.
void SetWholeCount(Json& spec, int32_t count, bool may_sleep) {
  const bool has_idle_count = may_sleep && count > 1;
  spec.At("minReplicaCount") = may_sleep && !has_idle_count ? 0 : count;
  spec.At("maxReplicaCount") = count;
  spec.At(ScaledObject::kIdleCount) = has_idle_count ? Json(0) : Json();
}

/// Short enough to follow kHpaPrefix, and different for each `identity`.
std::string WithHash(std::string name, std::string_view identity) {
  const std::string hash = fmt::format("-{:08x}", StableHash(identity) & 0xffffffffU);
  name.resize(std::min(name.size(), kLongestHpaSuffix - hash.size()));
  if (name.ends_with('.')) name.pop_back();
  return name + hash;
}

}  // namespace

kube::Resource ScaledObjectResource() { return {"keda.sh/v1alpha1", "scaledobjects"}; }

ScaledObject ScaledObject::Parse(const Json& object) {
  const Json& metadata = object["metadata"];
  ScaledObject parsed;
  parsed.ns = metadata["namespace"].StringOr("");
  parsed.name = metadata["name"].StringOr("");
  parsed.uid = metadata["uid"].StringOr("");
  parsed.version = metadata["resourceVersion"].StringOr("");
  parsed.deleted_at = AsTime(metadata["deletionTimestamp"]);
  parsed.labels = ParseStrings(metadata["labels"]);
  parsed.annotations = ParseStrings(metadata["annotations"]);
  parsed.owners = metadata["ownerReferences"].Items();
  parsed.spec = object["spec"];

  parsed.workload = api::WorkloadKey(parsed.ns, ScaleTargetOf(parsed.spec["scaleTargetRef"]));
  const int64_t original = object["status"]["originalReplicaCount"].AsInt().value_or(-1);
  if (std::in_range<int32_t>(original) && original >= 0) {
    parsed.original_replicas = static_cast<int32_t>(original);
  }
  if (const Json* unready = ConditionIn(object, "Ready", "False")) {
    parsed.target_missing =
        (*unready)["message"].StringOr("").find("correct scaleTargetRef") != std::string_view::npos;
  }
  parsed.measures_routes = std::ranges::any_of(parsed.spec["triggers"].Items(), MeasuresRoutes);
  // Of someone else's, little matters. One that is adopted gets a whole spec, and is then read
  // whole.
  constexpr int64_t kMostKeptOfOthers = 16 << 10;
  const auto is_route = [](const Json& owner) { return OwnerRouteKind(owner).has_value(); };
  if (SizeOf(object) > kMostKeptOfOthers && std::ranges::none_of(parsed.owners, is_route)) {
    parsed.labels.clear();
    parsed.annotations.clear();
    parsed.spec = TargetAndMinimumOf(object["spec"]);
  }
  return parsed;
}

bool ScaledObject::IsOurs() const {
  return std::any_of(owners.begin(), owners.end(), [this](const Json& owner) {
    const std::optional<api::RouteKind> kind = OwnerRouteKind(owner);
    // Users may make a route the owner of a ScaledObject of their own, to have it collected.
    const bool as_go_does =
        kind == api::RouteKind::kHttpScaledObject && owner["controller"].AsBool().value_or(false);
    return as_go_does || (kind && HasTriggerKey(spec, scaling::kSpecHashKey));
  });
}

bool ScaledObject::IsShared() const {
  return HasTriggerKey(spec, scaling::kWorkloadKey) &&
         std::none_of(owners.begin(), owners.end(), [](const Json& owner) {
           return OwnerRouteKind(owner) && owner["controller"].AsBool().value_or(false);
         });
}

Json TriggersForOrphan(const ScaledObject& object, const std::string& route) {
  Json::Array triggers = object.spec["triggers"].Items();
  for (Json& trigger : triggers) {
    if (!IsOurTriggerWith(trigger, scaling::kWorkloadKey)) continue;
    trigger.At("metadata").Erase(scaling::kWorkloadKey);
    trigger.At("metadata").At(scaling::kHttpScaledObjectKey) = route;
  }
  return triggers;
}

std::optional<api::RouteKind> OwnerRouteKind(const Json& reference) {
  if (Split(reference["apiVersion"].StringOr("/"), '/').front() != api::kGroup) return std::nullopt;
  for (const auto kind : {api::RouteKind::kHttpScaledObject, api::RouteKind::kInterceptorRoute}) {
    if (reference["kind"].StringOr("") == api::KindName(kind)) return kind;
  }
  return std::nullopt;
}

std::string ScaledObjectNameOfRoute(const std::string& route) {
  return route.size() <= kLongestKedaName ? route : WithHash(route, route);
}

std::string ScaledObjectName(const Workload& workload) {
  if (workload.members.size() == 1)
    return ScaledObjectNameOfRoute(workload.members.begin()->second->name);
  const auto id = scaling::WorkloadId::Of(api::WorkloadKey(workload.ns, workload.target));
  std::string name = id.kind == "Deployment" ? id.name : id.name + "-" + ToLower(id.kind);
  if (id.group == "apps" && name.size() <= kLongestHpaSuffix) return name;
  return WithHash(std::move(name), id.Reference());
}

std::optional<std::string> ShortHpaName(const std::string& scaled_object) {
  if (scaled_object.size() <= kLongestHpaSuffix) return std::nullopt;
  return std::string(kHpaPrefix) + WithHash(scaled_object, scaled_object);
}

ScaledObject ScaledObjectFor(const Workload& workload, const std::string& scaler_address,
                             std::optional<int32_t> original_replicas) {
  ScaledObject object;
  object.ns = workload.ns;
  object.name = ScaledObjectName(workload);
  object.workload = workload.key;
  CopyMetadata(workload, object);
  for (const auto& member : SpeakersOf(workload)) {
    const api::Route& route = *member.second;
    Json owner = Json::Object{{"apiVersion", api::ApiVersion(route.kind)},
                              {"kind", api::KindName(route.kind)},
                              {"name", route.name},
                              {"uid", route.uid}};
    if (workload.members.size() == 1) owner.At("controller") = true;
    object.owners.push_back(std::move(owner));
  }

  const api::Autoscaling joined = JoinAutoscaling(workload);
  Json& spec = object.spec;
  spec.At("scaleTargetRef") = Json::Object{{"apiVersion", TextOrNull(joined.target.api_version)},
                                           {"kind", TextOrNull(joined.target.kind)},
                                           {"name", joined.target.name}};
  spec.At("minReplicaCount") = NumberOrNull(joined.min_replicas);
  spec.At("maxReplicaCount") = NumberOrNull(joined.max_replicas);
  if (workload.IsRouteless() && original_replicas) {
    SetWholeCount(spec, std::max(*original_replicas, 1), joined.Min() == 0);
  }
  spec.At("cooldownPeriod") = NumberOrNull(joined.scaledown_seconds);
  spec.At("initialCooldownPeriod") = NumberOrNull(joined.initial_cooldown_seconds);
  spec.At("pollingInterval") = PollingSecondsOf(workload);
  spec.At("advanced").At("restoreToOriginalReplicaCount") = true;
  if (const api::Route* owner = HpaConfigOwner(workload)) {
    spec.At("advanced").At(ScaledObject::kHpaConfig) = owner->spec.plan.hpa_config;
  }
  spec.At("triggers").Append(TriggerFor(workload, scaler_address));
  for (Json& trigger : ForeignTriggersOf(workload)) spec.At("triggers").Append(std::move(trigger));
  return object;
}

void KeepUnknownMaximum(const Workload& workload, const ScaledObject& existing,
                        ScaledObject& wanted) {
  if (existing.workload != workload.key || !HasUnknownMaximum(workload)) return;
  const Json& before = existing.spec["maxReplicaCount"];
  Json& maximum = wanted.spec.At("maxReplicaCount");
  if (before.AsInt() > maximum.AsInt()) maximum = before;
}

}  // namespace kedahttp::controller
