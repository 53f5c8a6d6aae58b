#include "operator/status/route_status.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "kedahttp/base/text.h"
#include "kedahttp/kube/resource.h"
#include "kedahttp/routing/claims.h"
#include "operator/model/workloads.h"
#include "operator/status/conditions.h"

namespace kedahttp::controller {
namespace {

std::string RoutePath(const api::Route& route, std::string_view subresource) {
  const kube::Resource resource{std::string(api::ApiVersion(route.kind)),
                                std::string(api::Plural(route.kind))};
  return resource.Path(route.ns, route.name, subresource);
}

std::optional<Write> DropGoFinalizer(const api::Route& route) {
  Json::Array others;
  for (const std::string& finalizer : route.finalizers) {
    if (finalizer != api::kGoFinalizer) others.emplace_back(finalizer);
  }
  if (others.size() == route.finalizers.size()) return std::nullopt;
  Json patch;
  patch.At("metadata").At("finalizers") = std::move(others);
  return Write::Patch(RoutePath(route, ""), std::move(patch), route.resource_version);
}

Json ResolvedWorkloadOf(const api::Route& route) {
  if (!route.spec.autoscaling) return {};
  const api::ScaleTargetRef& target = route.spec.autoscaling->target;
  return fmt::format("{}/{}/{}", target.ApiVersion(), target.Kind(), target.name);
}

/// All that status::Stored does not have. Null for a field that should be absent.
Json StatusFor(const api::Route& route, const RouteFacts& facts, WallTime now) {
  Json status;
  status.At("conditions") = ConditionsFor(route, facts, now);
  // What was recorded about the workload must outlast a bad edit.
  if (!route.problem.ok()) return status;

  const bool is_scaled_object = route.kind == api::RouteKind::kHttpScaledObject;
  status.At("targetWorkload") =
      is_scaled_object || route.spec.autoscaling ? Json(TargetWorkloadText(route)) : Json();
  if (is_scaled_object) {
    status.At("targetService") =
        fmt::format("{}:{}", route.spec.target.service, route.spec.target.port);
    status.At("resolvedWorkload") = ResolvedWorkloadOf(route);
  }
  status.At("originalReplicas") = facts.original_replicas ? Json(*facts.original_replicas) : Json();
  status.At("dependencies") = facts.dependency_records;
  const std::optional<WallTime> awake_until =
      std::max(facts.start.awake_until, facts.start.record.deploy_deadline);
  status.At("awakeUntil") = awake_until ? Json(FormatTime(*awake_until)) : Json();
  facts.start.record.WriteTo(status);
  const std::string_view cannot_start = facts.start.cannot_start;
  status.At("cannotStart") = cannot_start.empty() ? Json() : Json(cannot_start);
  Json& broken = status.At("brokenServices");
  for (const std::string& name : facts.start.broken_services) broken.Append(name);
  status.At("health") = HealthFor(route, facts);
  if (facts.grants) status.At(routing::kRecordField) = routing::WriteRecords(facts.grants->records);
  return status;
}

/// For while the rest of the status waits. A withdrawal never does: a record that outlives its
/// claim would keep the host from the next owner.
std::optional<Write> WriteRecordsAlone(const api::Route& route, const RouteFacts& facts) {
  if (!facts.grants) return std::nullopt;
  const std::vector<routing::HostRecord>& granted = facts.grants->records;
  const auto is_granted = [&granted](const routing::HostRecord& record) {
    return std::ranges::binary_search(granted, record.host, {}, &routing::HostRecord::host);
  };
  if (!facts.records_due && std::ranges::all_of(routing::ReadRecords(route), is_granted)) {
    return std::nullopt;
  }
  Json patch;
  patch.At("status").At(routing::kRecordField) = routing::WriteRecords(granted);
  return Write::Patch(RoutePath(route, "status"), std::move(patch), route.resource_version);
}

}  // namespace

std::optional<Write> ReconcileRoute(const api::Route& route, const RouteFacts& facts,
                                    const status::Stored& state, WallTime now) {
  if (auto write = DropGoFinalizer(route)) return write;
  if (route.deleting) return std::nullopt;
  if (facts.scaling.pending || facts.start.pending) return WriteRecordsAlone(route, facts);

  const auto differs = [&](const auto& field) {
    return field.second != route.status.stored[field.first] &&
           !facts.pruned_fields.contains(field.first);
  };
  const auto any_differs = [&](const Json& object) {
    return std::ranges::any_of(object.Members(), differs);
  };
  Json fields = state.ToJson();
  // These go along with other writes, so that neither traffic nor a wake's beginning costs one.
  Json due = fields;
  due.Erase("inUseAt");
  if (fields["idle"].IsNull() == route.status.stored["idle"].IsNull()) due.Erase("idle");
  // But a route that stays awake says when its use begins and ends.
  const bool use_flips = fields["lastUsed"].IsNull() != route.status.stored["lastUsed"].IsNull();
  if (!use_flips || state.ready_replicas.value_or(0) == 0) due.Erase("lastUsed");
  if (state.state == status::State::kWaking) due.Erase("lastWake");
  if (const Json rest = StatusFor(route, facts, now); any_differs(rest)) {
    // Pruned fields go along, so that we notice when the CRD has been upgraded.
    for (const auto& field : rest.Members()) fields.At(field.first) = field.second;
  } else if (facts.pruned_fields.contains("state") || !any_differs(due)) {
    return std::nullopt;
  }
  Json patch;
  for (const auto& [name, value] : fields.Members()) {
    patch.At("status").At(name) = Replacing(route.status.stored[name], value);
  }
  return Write::Patch(RoutePath(route, "status"), std::move(patch), route.resource_version);
}

bool HasNewRecords(const api::Route& route, const RouteFacts& facts) {
  if (!facts.grants || facts.pruned_fields.contains(std::string(routing::kRecordField))) {
    return false;
  }
  std::set<std::string> stored;
  for (const routing::HostRecord& record : routing::ReadRecords(route)) stored.insert(record.host);
  return std::ranges::any_of(facts.grants->records, [&stored](const routing::HostRecord& record) {
    return !stored.contains(record.host);
  });
}

bool IsStateWrite(const Write& write) {
  const Json& status = write.body["status"];
  const auto is_record = [](const auto& field) { return field.first == routing::kRecordField; };
  return status.IsObject() && status["conditions"].IsNull() &&
         std::none_of(status.Members().begin(), status.Members().end(), is_record);
}

bool LearnPrunedFields(const Json& patch, const Json& object,
                       std::set<std::string>& pruned_fields) {
  bool regained = false;
  for (const auto& field : patch["status"].Members()) {
    if (field.second.IsNull()) continue;
    if (object["status"][field.first].IsNull()) {
      pruned_fields.insert(field.first);
    } else if (pruned_fields.erase(field.first) > 0) {
      regained = true;
    }
  }
  return regained;
}

}  // namespace kedahttp::controller
