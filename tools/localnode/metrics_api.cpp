#include "localnode/metrics_api.h"

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "kedahttp/base/text.h"
#include "localnode/container.h"

namespace kedahttp::localnode {
namespace {

constexpr std::string_view kMetricsVersion = "metrics.k8s.io/v1beta1";
constexpr std::string_view kMetricsRoot = "/apis/metrics.k8s.io/v1beta1";

net::Response StatusResponse(const absl::Status& failure) {
  int code = absl::IsInvalidArgument(failure) ? 400 : 503;
  if (absl::IsNotFound(failure)) code = 404;
  return net::JsonResponse(code, Json::Object{{"apiVersion", "v1"},
                                              {"kind", "Status"},
                                              {"status", "Failure"},
                                              {"code", code},
                                              {"message", Message(failure)}});
}

net::Response MetricsDiscovery(const net::ServerRequest& /*request*/) {
  Json list = Json::Object{
      {"apiVersion", "v1"}, {"kind", "APIResourceList"}, {"groupVersion", kMetricsVersion}};
  list.At("resources")
      .Append(Json::Object{{"name", "pods"},
                           {"singularName", ""},
                           {"kind", "PodMetrics"},
                           {"namespaced", true},
                           {"verbs", Json::Array{"get", "list"}}});
  return net::JsonResponse(200, list);
}

struct PodAddress {
  std::string_view ns;
  std::string_view name;
};

/// ROOT[/namespaces/NS]/pods[/NAME]
std::optional<PodAddress> ParseMetricsPath(std::string_view path) {
  if (!path.starts_with(kMetricsRoot)) return std::nullopt;
  const std::vector<std::string_view> parts = Split(path.substr(kMetricsRoot.size()), '/');
  if (parts.size() == 2 && parts[1] == "pods") return PodAddress();
  if (parts.size() < 4 || parts.size() > 5 || parts[1] != "namespaces" || parts[3] != "pods") {
    return std::nullopt;
  }
  return PodAddress{parts[2], parts.size() == 5 ? parts[4] : ""};
}

}  // namespace

MetricsApi::MetricsApi(kube::Client client) : client_(std::move(client)), server_(client_.loop()) {
  server_.Get(std::string(kMetricsRoot), MetricsDiscovery);
  server_.HandleOthers([this](const net::ServerRequest& request, const net::Responder& responder) {
    Answer(request, responder);
  });
}

void MetricsApi::Answer(const net::ServerRequest& request, const net::Responder& responder) {
  const std::optional<PodAddress> address = ParseMetricsPath(request.path);
  if (!address || request.method != "GET") {
    return responder.Send(StatusResponse(absl::NotFoundError("only pods' metrics are served")));
  }
  // The API server knows what selectors mean.
  net::Query selectors;
  for (const char* name : {"labelSelector", "fieldSelector"}) {
    if (const auto value = request.Parameter(name)) selectors.emplace_back(name, *value);
  }
  calls_.Add(client_.Get(
      kube::Resource{"v1", "pods"}.Path(address->ns, address->name) + net::FormatQuery(selectors),
      [this, responder, is_list = address->name.empty()](const absl::StatusOr<Json>& found) {
        if (!found.ok()) return responder.Send(StatusResponse(found.status()));
        meter_.Scan();
        responder.Send(is_list ? AnswerForList(*found) : AnswerForOne(*found));
      }));
}

net::Response MetricsApi::AnswerForOne(const Json& pod) {
  const Json metrics = MetricsOf(pod);
  if (metrics.IsNull()) return StatusResponse(absl::NotFoundError("the pod has no sample yet"));
  return net::JsonResponse(200, metrics);
}

net::Response MetricsApi::AnswerForList(const Json& pods) {
  Json list = Json::Object{{"apiVersion", kMetricsVersion},
                           {"kind", "PodMetricsList"},
                           {"metadata", Json::Object()},
                           {"items", Json::Array()}};
  for (const Json& pod : pods["items"].Items()) {
    if (Json metrics = MetricsOf(pod); !metrics.IsNull())
      list.At("items").Append(std::move(metrics));
  }
  return net::JsonResponse(200, list);
}

Json MetricsApi::MetricsOf(const Json& pod) {
  Json metrics = Json::Object{{"apiVersion", kMetricsVersion}, {"kind", "PodMetrics"}};
  for (const char* key : {"name", "namespace", "labels"}) {
    metrics.At("metadata").At(key) = pod["metadata"][key];
  }
  std::optional<Usage> oldest;
  for (const Json& status : pod["status"]["containerStatuses"].Items()) {
    const std::string_view id = status["containerID"].StringOr("");
    if (!status["state"]["running"].IsObject() || !id.starts_with(kContainerIdPrefix)) continue;
    const int64_t leader = ParseInt(id.substr(kContainerIdPrefix.size())).value_or(-1);
    const std::optional<Usage> usage = meter_.Of(static_cast<pid_t>(leader));
    if (!usage) return {};
    if (!oldest || usage->taken < oldest->taken) oldest = usage;
    Json container = Json::Object{{"name", status["name"]}};
    container.At("usage").At("cpu") = fmt::format("{:.0f}n", usage->cores * 1e9);
    container.At("usage").At("memory") = fmt::format("{}Ki", usage->bytes / 1024);
    metrics.At("containers").Append(std::move(container));
  }
  if (!oldest) return {};
  metrics.At("timestamp") = FormatTime(oldest->taken);
  metrics.At("window") = fmt::format("{:.3f}s", ToSeconds(oldest->window));
  return metrics;
}

}  // namespace kedahttp::localnode
