#include "operator/drain/pod_costs.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "kedahttp/base/text.h"
#include "kedahttp/kube/resource.h"
#include "kedahttp/net/http.h"
#include "operator/drain/deletion_mark.h"

namespace kedahttp::controller {
namespace {

constexpr Duration kCostCallTimeout = std::chrono::seconds(15);
// So that one large Deployment never fills the queue of the rate limiter.
constexpr int kMostCostCalls = 16;

std::string PathOfPods(const std::string& ns, const std::string& name = "") {
  return kube::Resource{"v1", "pods"}.Path(ns, name);
}

}  // namespace

PodCosts::PodCosts(const kube::Client& client, WriteGroup::Tally& tally, const Clock& clock,
                   std::string ns, std::string deployment)
    : client_(client),
      tally_(tally),
      clock_(clock),
      ns_(std::move(ns)),
      deployment_(std::move(deployment)) {}

void PodCosts::Mark(const std::set<std::string>& uids) {
  if (calls_under_way_ > 0 || !failure_.ok() || clock_.now() < retry_at_) return;
  if (stale()) {
    list_ = ListState::kListing;
    const kube::Resource deployments{"apps/v1", "deployments"};
    return Send({.path = deployments.Path(ns_, deployment_, "scale")},
                [this](const absl::StatusOr<Json>& scale) {
                  if (!scale.ok()) return NoteFailure(scale.status());
                  List(std::string((*scale)["status"]["selector"].StringOr("")));
                });
  }
  for (const auto& [uid, pod] : pods_) {
    if (calls_under_way_ == kMostCostCalls) break;
    if (!pod.own_cost && pod.marked != uids.contains(uid)) Patch(uid, pod);
  }
  if (calls_under_way_ == 0) retries_ = 0;
}

std::optional<MonoTime> PodCosts::MarkedSince(const std::set<std::string>& uids) const {
  const auto agrees = [&](const auto& pod) {
    return pod.second.marked == uids.contains(pod.first);
  };
  if (stale() || calls_under_way_ > 0 || !std::ranges::all_of(pods_, agrees)) {
    return std::nullopt;
  }
  return changed_at_;
}

void PodCosts::Send(kube::Request request, kube::Client::Callback on_done) {
  request.timeout = kCostCallTimeout;
  request.max_retries = 0;
  ++calls_under_way_;
  calls_.Add(client_.Send(std::move(request),
                          [this, on_done = std::move(on_done)](absl::StatusOr<Json> answer) {
                            --calls_under_way_;
                            on_done(std::move(answer));
                          }));
}

void PodCosts::List(const std::string& selector) {
  if (selector.empty()) return failure_.Update(Invalid("its /scale has no selector"));
  // An evicted pod outlasts its ReplicaSet's use, and would look like a rollout for ever.
  const std::string query =
      net::FormatQuery({{"labelSelector", selector},
                        {"fieldSelector", "status.phase!=Failed,status.phase!=Succeeded"}});
  Send({.path = PathOfPods(ns_) + query, .accept = kAcceptOnlyMetadata},
       [this](const absl::StatusOr<Json>& list) {
         if (!list.ok()) return NoteFailure(list.status());
         pods_.clear();
         for (const Json& item : (*list)["items"].Items()) Store(item["metadata"]);
         if (list_ == ListState::kListing) list_ = ListState::kCurrent;
       });
}

void PodCosts::Patch(const std::string& uid, const Pod& pod) {
  Json patch = DeletionMarkPatch(!pod.marked);
  // Or a cost that a user has just written would be lost.
  patch.At("metadata").At("resourceVersion") = pod.version;
  Send({.method = "PATCH",
        .path = PathOfPods(ns_, pod.name),
        .content_type = "application/merge-patch+json",
        .body = patch.Dump()},
       [this, uid](const absl::StatusOr<Json>& patched) {
         tally_.Count(patched.ok());
         changed_at_ = clock_.now();
         if (absl::IsAborted(patched.status()) || absl::IsNotFound(patched.status())) {
           Relist();
         } else if (!patched.ok()) {
           NoteFailure(patched.status());
         } else {
           pods_.erase(uid);
           Store((*patched)["metadata"]);
         }
       });
}

void PodCosts::Store(const Json& metadata) {
  if (!metadata["deletionTimestamp"].IsNull() || DeploymentOfPod(metadata) != deployment_) return;
  Pod& pod = pods_[std::string(metadata["uid"].StringOr(""))];
  pod = {std::string(metadata["name"].StringOr("")),
         std::string(metadata["resourceVersion"].StringOr("")),
         std::string(TemplateHashOfPod(metadata))};
  const auto cost = metadata["annotations"][kDeletionCostAnnotation].AsString();
  pod.marked = HasDeletionMark(metadata);
  if (!cost || pod.marked) return;
  // As Kubernetes reads it.
  const int64_t number = ParseInt(*cost).value_or(0);
  pod.own_cost = std::in_range<int32_t>(number) ? static_cast<int32_t>(number) : 0;
}

void PodCosts::ForgetFailure() {
  failure_ = absl::OkStatus();
  retries_ = 0;
}

void PodCosts::NoteFailure(const absl::Status& failure) {
  // A write may have landed all the same.
  Relist();
  const bool may_pass = absl::IsUnavailable(failure) || absl::IsDeadlineExceeded(failure) ||
                        absl::IsResourceExhausted(failure) || absl::IsInternal(failure);
  // Calls that went together count once.
  const MonoTime now = clock_.now();
  if (now >= std::exchange(retry_at_, now + kRetryPause)) ++retries_;
  if (!may_pass || retries_ > kMostRetries) failure_.Update(failure);
}

}  // namespace kedahttp::controller
