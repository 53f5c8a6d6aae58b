#include "operator/jobs/marks.h"

#include <algorithm>
#include <string>
#include <utility>

namespace kedahttp::controller {
namespace {

constexpr std::string_view kOwnManager = "keda-http-operator";
// The values of kSuspendedLabel, in order.
constexpr std::string_view kSuspending = "suspending";
constexpr std::string_view kSuspended = "true";
constexpr std::string_view kResuming = "resuming";

bool IsOurGate(const Json& gate) { return gate["name"].StringOr("") == kGateName; }

Write PatchOfObject(const kube::Resource& resource, const Json& object, Json patch) {
  const Json& metadata = object["metadata"];
  return Write::Patch(
      resource.Path(metadata["namespace"].StringOr(""), metadata["name"].StringOr("")),
      std::move(patch), std::string(metadata["resourceVersion"].StringOr("")));
}

Write MarkCronJob(const Json& cron_job, Json patch, Json mark) {
  patch.At("metadata").At("labels").At(kSuspendedLabel) = std::move(mark);
  return PatchOfObject({"batch/v1", "cronjobs"}, cron_job, std::move(patch));
}

Json SuspendPatch(bool suspend) {
  Json patch;
  patch.At("spec").At("suspend") = suspend;
  return patch;
}

bool IsOurEntry(const Json& entry) { return entry["manager"].StringOr("") == kOwnManager; }

Json DisownPatch(const Json& cron_job) {
  Json::Array entries = cron_job["metadata"]["managedFields"].Items();
  if (std::erase_if(entries, IsOurEntry) == 0) return {};
  // An empty list would change nothing.
  if (entries.empty()) entries.emplace_back(Json::Object());
  Json patch;
  patch.At("metadata").At("managedFields") = std::move(entries);
  return patch;
}

}  // namespace

Json GatePatch(const Json& pod) {
  Json gates = pod["spec"]["schedulingGates"];
  if (std::ranges::any_of(gates.Items(), IsOurGate)) return {};
  gates.Append(Json::Object{{"name", kGateName}});
  Json patch;
  patch.Append(
      Json::Object{{"op", "add"}, {"path", "/spec/schedulingGates"}, {"value", std::move(gates)}});
  return patch;
}

std::optional<Write> LiftGate(const Json& pod) {
  Json::Array gates = pod["spec"]["schedulingGates"].Items();
  if (std::erase_if(gates, IsOurGate) == 0) return std::nullopt;
  Json patch;
  patch.At("spec").At("schedulingGates") = gates.empty() ? Json() : Json(std::move(gates));
  return PatchOfObject({"v1", "pods"}, pod, std::move(patch));
}

std::optional<Write> SuspendCronJob(const Json& cron_job) {
  const std::string_view mark = cron_job["metadata"]["labels"][kSuspendedLabel].StringOr("");
  if (cron_job["spec"]["suspend"].AsBool() != true) {
    return MarkCronJob(cron_job, SuspendPatch(true), kSuspending);
  }
  if (mark == kSuspending) return MarkCronJob(cron_job, DisownPatch(cron_job), kSuspended);
  return mark == kResuming ? ResumeCronJob(cron_job) : std::nullopt;
}

std::optional<Write> ResumeCronJob(const Json& cron_job) {
  const Json& mark = cron_job["metadata"]["labels"][kSuspendedLabel];
  if (mark.IsNull()) return std::nullopt;
  // Our write took the field from all who had it, so whoever has it now has set it since.
  const auto has_set_it = [](const Json& entry) {
    return !IsOurEntry(entry) && !entry["fieldsV1"]["f:spec"]["f:suspend"].IsNull();
  };
  if (cron_job["spec"]["suspend"].AsBool() == true && mark.StringOr("") != kResuming &&
      std::ranges::none_of(cron_job["metadata"]["managedFields"].Items(), has_set_it)) {
    return MarkCronJob(cron_job, SuspendPatch(false), kResuming);
  }
  return MarkCronJob(cron_job, DisownPatch(cron_job), nullptr);
}

}  // namespace kedahttp::controller
