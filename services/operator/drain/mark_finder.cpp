#include "operator/drain/mark_finder.h"

#include <utility>

#include "kedahttp/kube/resource.h"
#include "kedahttp/net/http.h"
#include "operator/drain/deletion_mark.h"

namespace kedahttp::controller {

MarkFinder::MarkFinder(const kube::Client& client, const std::string& in_namespace,
                       OnFound on_found)
    : client_(client),
      path_(kube::Resource{"v1", "pods"}.Path(in_namespace)),
      on_found_(std::move(on_found)) {
  ListFrom("");
}

void MarkFinder::ListFrom(const std::string& token) {
  // Small pages, since a new leader needs its memory for all else.
  const net::Query query = {
      {"labelSelector", "pod-template-hash"}, {"limit", "50"}, {"continue", token}};
  const auto on_page = [this](const absl::StatusOr<Json>& page) {
    if (!page.ok()) return;
    for (const Json& pod : (*page)["items"].Items()) {
      const Json& metadata = pod["metadata"];
      if (!HasDeletionMark(metadata)) continue;
      const std::string deployment(DeploymentOfPod(metadata));
      if (!deployment.empty())
        on_found_(std::string(metadata["namespace"].StringOr("")), deployment);
    }
    const std::string next((*page)["metadata"]["continue"].StringOr(""));
    if (!next.empty()) ListFrom(next);
  };
  call_ = client_.Send({.path = path_ + net::FormatQuery(query), .accept = kAcceptOnlyMetadata},
                       on_page);
}

}  // namespace kedahttp::controller
