#include "plugin/cluster/session.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <memory>
#include <optional>

#include "kedahttp/base/text.h"
#include "kedahttp/net/http.h"

namespace kedahttp::plugin {
namespace {

constexpr const char* kPageSize = "2000";
/// It allows for a credential plugin that has someone log in.
constexpr Duration kLongestCall = std::chrono::minutes(3);

absl::Status WithMend(const absl::Status& failure, const kube::Config& config) {
  const auto with = [&failure](std::string_view mend) {
    return Error(failure.code(), "{}: {}", Message(failure), mend);
  };
  if (absl::IsUnauthenticated(failure)) return with("log in again, or choose another --context");
  if (absl::IsPermissionDenied(failure)) {
    return with("name a namespace of yours with -n, or ask for that right");
  }
  if (!absl::IsUnavailable(failure) && !absl::IsDeadlineExceeded(failure)) return failure;
  return Unavailable("cannot reach the cluster at {}:{} ({}): check the network and --context",
                     config.server.server.host, config.server.server.port, Message(failure));
}

}  // namespace

std::string Scope::Describe() const { return ns.empty() ? "the cluster" : "namespace " + ns; }

absl::StatusOr<kube::Config> LoadUserConfig(const std::string& kubeconfig,
                                            const std::string& context) {
  std::string paths = kubeconfig.empty() ? ProcessVariable("KUBECONFIG").value_or("") : kubeconfig;
  if (paths.empty()) {
    paths = ProcessVariable("HOME").value_or("") + "/.kube/config";
    if (context.empty() && kube::IsInPod() && access(paths.c_str(), F_OK) != 0) {
      return kube::LoadConfig("");
    }
  }
  absl::StatusOr<kube::Config> config = kube::LoadKubeconfig(paths, context);
  if (config.ok()) return config;
  return Unavailable("{}: choose a cluster with --kubeconfig, KUBECONFIG or --context",
                     Message(config.status()));
}

kube::Resource ResourceOf(api::RouteKind kind) {
  return {std::string(api::ApiVersion(kind)), std::string(api::Plural(kind))};
}

absl::StatusOr<Json> Session::Send(kube::Request request) const {
  absl::StatusOr<Json> answer = absl::DeadlineExceededError("no answer");
  bool done = false;
  request.max_retries = 3;
  const net::Call call = client_.Send(std::move(request), [&](absl::StatusOr<Json> result) {
    answer = std::move(result);
    done = true;
  });
  client_.loop().RunUntil([&done] { return done; }, kLongestCall);
  if (!answer.ok()) return WithMend(answer.status(), config_);
  return answer;
}

absl::StatusOr<Json> Session::Get(std::string path) const {
  return Send({.path = std::move(path)});
}

absl::Status Session::Patch(std::string path, const Json& patch) const {
  return Send({"PATCH", std::move(path), "application/merge-patch+json", patch.Dump()}).status();
}

absl::Status Session::ForEach(const kube::Resource& resource, const Scope& scope,
                              const std::function<void(const Json&)>& visit) const {
  std::string next;
  do {
    net::Query query = {{"limit", kPageSize}};
    if (!scope.selector.empty()) query.emplace_back("labelSelector", scope.selector);
    if (!scope.field_selector.empty()) query.emplace_back("fieldSelector", scope.field_selector);
    if (!next.empty()) query.emplace_back("continue", next);
    KEDAHTTP_ASSIGN_OR_RETURN(const Json page,
                              Get(resource.Path(scope.ns) + net::FormatQuery(query)));
    for (const Json& object : page["items"].Items()) visit(object);
    next = page["metadata"]["continue"].StringOr("");
  } while (!next.empty());
  return absl::OkStatus();
}

absl::StatusOr<std::vector<api::RoutePtr>> Session::Routes(const Scope& scope) const {
  std::vector<api::RoutePtr> routes;
  bool is_installed = false;
  for (const auto kind : {api::RouteKind::kInterceptorRoute, api::RouteKind::kHttpScaledObject}) {
    const absl::Status listed = ForEach(ResourceOf(kind), scope, [&](const Json& object) {
      routes.push_back(std::make_shared<const api::Route>(api::ParseRoute(kind, object)));
    });
    if (!listed.ok() && !absl::IsNotFound(listed)) return listed;
    is_installed = is_installed || listed.ok();
  }
  if (is_installed) return routes;
  return absl::NotFoundError(
      "this cluster has no CRDs of http.keda.sh: install kedahttp, or choose another --context");
}

Duration Session::ClockSkew() const {
  const WallTime asked = WallClock::now();
  Duration skew{};
  const auto on_head = [&](const net::Response& head) {
    const std::string date(net::FindHeader(head.headers, "Date").value_or(""));
    std::tm fields{};
    if (strptime(date.c_str(), "%a, %d %b %Y %H:%M:%S GMT", &fields) == nullptr) return;
    const WallTime theirs = WallClock::from_time_t(timegm(&fields));
    // It was read at some moment of the call, and cut to whole seconds.
    skew = theirs -
           std::clamp(theirs, asked - std::chrono::seconds(1), std::max(asked, WallClock::now()));
  };
  Send({.path = "/version", .on_open = on_head, .on_line = [](std::string_view /*line*/) {}})
      .IgnoreError();
  return skew;
}

void Session::Pause(Duration duration) const {
  client_.loop().RunUntil([] { return false; }, duration);
}

}  // namespace kedahttp::plugin
