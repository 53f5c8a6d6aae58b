#include "operator/release/leftovers.h"

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "kedahttp/api/interception.h"
#include "kedahttp/api/service.h"
#include "kedahttp/api/sleep_label.h"
#include "kedahttp/net/http.h"
#include "operator/drain/deletion_mark.h"
#include "operator/intercept/objects.h"
#include "operator/jobs/marks.h"
#include "operator/release/running_operator.h"

namespace kedahttp::controller {
namespace {

// Undoing may take two writes, and any of them may lose a race.
constexpr int kMostLeftoverRounds = 10;
constexpr size_t kMostLeftoverCalls = 16;

using Undo = std::function<std::optional<Write>(const Json&)>;

/// `undo`'s writes for all that `selector` finds, which may be far more than has a mark of ours.
absl::StatusOr<std::vector<Write>> ListUndoing(const kube::Client& client, const std::string& path,
                                               net::Query::value_type selector, const Undo& undo) {
  std::vector<Write> writes;
  net::Query query = {std::move(selector), {"limit", "200"}, {"continue", ""}};
  do {
    KEDAHTTP_ASSIGN_OR_RETURN(const Json page,
                              SendAndWait(client, {.path = path + net::FormatQuery(query)}));
    for (const Json& object : page["items"].Items()) {
      if (std::optional<Write> write = undo(object)) writes.push_back(*std::move(write));
    }
    query.back().second = page["metadata"]["continue"].StringOr("");
  } while (!query.back().second.empty());
  return writes;
}

/// Sends those writes, until a new list needs none.
absl::Status UndoAll(const kube::Client& client, const std::string& path,
                     const net::Query::value_type& selector, const Undo& undo) {
  absl::Status failure;
  for (int round = 0; round < kMostLeftoverRounds && failure.ok(); ++round) {
    const absl::StatusOr<std::vector<Write>> writes = ListUndoing(client, path, selector, undo);
    if (absl::IsPermissionDenied(writes.status()) || absl::IsNotFound(writes.status())) return {};
    KEDAHTTP_RETURN_IF_ERROR(writes.status());
    if (writes->empty()) return absl::OkStatus();
    net::CallGroup calls;
    size_t sent = 0;
    size_t answered = 0;
    const auto on_done = [&](const absl::StatusOr<Json>& result) {
      ++answered;
      if (!absl::IsNotFound(result.status()) && !absl::IsAborted(result.status())) {
        failure.Update(result.status());
      }
    };
    for (const Write& write : *writes) {
      client.loop().RunUntil([&] { return sent - answered < kMostLeftoverCalls; });
      ++sent;
      calls.Add(write.verb == Write::Verb::kDelete
                    ? client.Delete(write.path, write.body, on_done)
                    : client.MergePatch(write.path, write.body, on_done));
    }
    client.loop().RunUntil([&] { return answered == sent; });
  }
  return failure.ok() ? Unavailable("they keep changing") : failure;
}

absl::Status DeleteLabelled(const kube::Client& client, const kube::Resource& resource,
                            const std::string& in_namespace, std::string_view selector) {
  const auto remove = [&resource](const Json& object) -> std::optional<Write> {
    const Json& metadata = object["metadata"];
    if (!metadata["deletionTimestamp"].IsNull()) return std::nullopt;
    return Write::Delete(
        resource.Path(metadata["namespace"].StringOr(""), metadata["name"].StringOr("")),
        std::string(metadata["resourceVersion"].StringOr("")));
  };
  return WithContext("cannot delete " + resource.ToString(),
                     UndoAll(client, resource.Path(in_namespace),
                             {"labelSelector", std::string(selector)}, remove));
}

}  // namespace

absl::Status ReleaseJobs(const kube::Client& client, const std::string& in_namespace) {
  absl::Status result =
      WithContext("cannot lift a scheduling gate",
                  UndoAll(client, kube::Resource{"v1", "pods"}.Path(in_namespace),
                          {"fieldSelector", std::string(kUnscheduledPods)}, LiftGate));
  result.Update(
      WithContext("cannot resume a CronJob",
                  UndoAll(client, kube::Resource{"batch/v1", "cronjobs"}.Path(in_namespace),
                          {"labelSelector", std::string(kSuspendedLabel)}, ResumeCronJob)));
  return result;
}

absl::Status UnmarkPods(const kube::Client& client, const std::string& ns) {
  const kube::Resource pods{"v1", "pods"};
  const auto unmark = [&](const Json& pod) -> std::optional<Write> {
    const Json& metadata = pod["metadata"];
    if (!HasDeletionMark(metadata)) return std::nullopt;
    return Write::Patch(pods.Path(ns, metadata["name"].StringOr("")), DeletionMarkPatch(false),
                        std::string(metadata["resourceVersion"].StringOr("")));
  };
  return UndoAll(client, pods.Path(ns), {"labelSelector", "pod-template-hash"}, unmark);
}

absl::Status DeleteGenerated(const kube::Client& client, const std::string& in_namespace) {
  constexpr auto kKind = api::RouteKind::kInterceptorRoute;
  absl::Status result =
      DeleteLabelled(client, {std::string(api::ApiVersion(kKind)), std::string(api::Plural(kKind))},
                     in_namespace, api::kGeneratedFromLabel);
  result.Update(DeleteLabelled(client, SliceResource(), in_namespace,
                               fmt::format("{}={},!{}", api::kSliceManagerLabel, api::kSliceManager,
                                           api::kServiceNameLabel)));
  return result;
}

}  // namespace kedahttp::controller
