#include "localnode/pod.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

#include "kedahttp/base/log.h"
#include "localnode/volume.h"

namespace kedahttp::localnode {
namespace {

constexpr Duration kRetryPause = std::chrono::milliseconds(500);
constexpr Duration kResyncPeriod = std::chrono::minutes(1);
constexpr int64_t kFirstUserId = 10000;
constexpr size_t kLongestHostname = 63;

/// Keeps the time of the last transition if `before` has the same status.
Json Condition(const char* type, bool holds, const Json& before) {
  const Json status = holds ? "True" : "False";
  for (const Json& old : before["conditions"].Items()) {
    if (old["type"] == Json(type) && old["status"] == status) return old;
  }
  return Json::Object{
      {"type", type}, {"status", status}, {"lastTransitionTime", FormatTime(WallClock::now())}};
}

}  // namespace

Pod::Pod(const kube::Client& client, const NodeOptions& node, const Sources& sources,
         uint16_t number)
    : client_(client),
      node_(node),
      sources_(sources),
      number_(number),
      facts_{.node_address = node.address},
      start_time_(FormatTime(WallClock::now())),
      next_sync_(client.loop()) {}

Pod::~Pod() {
  containers_.clear();
  std::error_code ignored;
  std::filesystem::remove_all(PodFolder(node_, facts_.object), ignored);
}

void Pod::Update(const Json& object) {
  if (object["metadata"]["annotations"] != facts_.object["metadata"]["annotations"]) {
    for (const auto& container : containers_) container->CheckReadiness();
  }
  facts_.object = object;
  if (const auto grace = object["metadata"]["deletionGracePeriodSeconds"].AsInt()) {
    for (const auto& container : containers_) container->Stop(std::chrono::seconds(*grace));
  }
  Sync();
}

void Pod::Sync() {
  next_sync_.After(Duration::zero(), [this] { SyncNow(); });
}

void Pod::SyncNow() {
  next_sync_.After(kResyncPeriod, [this] { SyncNow(); });
  if (write_.active()) return;
  const Json& metadata = facts_.object["metadata"];
  if (!metadata["deletionTimestamp"].IsNull()) return Terminate();

  if (facts_.object["spec"]["nodeName"].IsNull()) {
    if (bound_ || !facts_.object["spec"]["schedulingGates"].Items().empty()) return;
    const Json binding = Json::Object{
        {"metadata", Json::Object{{"name", metadata["name"]}, {"uid", metadata["uid"]}}},
        {"target", Json::Object{{"kind", "Node"}, {"name", node_.name}}}};
    return Write("POST", Path("binding"), binding, [this](const Json&) { bound_ = true; });
  }
  if (RequestToken()) return;
  const absl::Status prepared = Prepare();
  if (!prepared.ok() && prepared != obstacle_) {
    LogWarning("{}: {}", kube::KeyOf(facts_.object), Message(prepared));
  }
  obstacle_ = prepared;
  ReportStatus();
}

bool Pod::RequestToken() {
  const Json& metadata = facts_.object["metadata"];
  const Json& spec = facts_.object["spec"];
  for (const Json& volume : spec["volumes"].Items()) {
    for (const Json& source : volume["projected"]["sources"].Items()) {
      const Json& wanted = source["serviceAccountToken"];
      if (!wanted.IsObject() || MonoClock::now() < token_renewals_[wanted.Dump()]) continue;

      const int64_t seconds = wanted["expirationSeconds"].AsInt().value_or(3600);
      Json request;
      Json& terms = request.At("spec");
      terms.At("expirationSeconds") = seconds;
      terms.At("boundObjectRef") = Json::Object{{"apiVersion", "v1"},
                                                {"kind", "Pod"},
                                                {"name", metadata["name"]},
                                                {"uid", metadata["uid"]}};
      if (!wanted["audience"].IsNull()) terms.At("audiences").Append(wanted["audience"]);
      const std::string path = kube::Resource{"v1", "serviceaccounts"}.Path(
          metadata["namespace"].StringOr(""), spec["serviceAccountName"].StringOr(""), "token");
      Write("POST", path, request, [this, key = wanted.Dump(), seconds](const Json& answer) {
        tokens_[key] = answer["status"]["token"].StringOr("");
        token_renewals_[key] = MonoClock::now() + std::chrono::seconds(seconds * 4 / 5);
      });
      return true;
    }
  }
  return false;
}

absl::Status Pod::Prepare() {
  KEDAHTTP_RETURN_IF_ERROR(CheckSupported(facts_.object));
  if (!network_) {
    KEDAHTTP_ASSIGN_OR_RETURN(network_, CreatePodNetwork(node_, number_));
    facts_.address = network_->address;
  }
  KEDAHTTP_RETURN_IF_ERROR(WriteVolumes());
  return containers_.empty() ? CreateContainers() : absl::OkStatus();
}

absl::Status Pod::WriteVolumes() {
  absl::Status first_failure;
  for (const Json& volume : facts_.object["spec"]["volumes"].Items()) {
    if (volume["emptyDir"].IsObject() || volume["hostPath"].IsObject()) continue;
    auto files = FilesOf(facts_, volume, sources_, tokens_);
    const std::string folder = VolumeFolder(node_, facts_.object, volume);
    const auto before = volumes_.find(folder);
    if (files.ok() && before != volumes_.end() && before->second == *files) continue;
    const absl::Status written = files.ok() ? WriteVolume(folder, *files) : files.status();
    if (written.ok()) volumes_[folder] = *std::move(files);
    first_failure.Update(written);
  }
  return first_failure;
}

absl::Status Pod::CreateContainers() {
  const Json& metadata = facts_.object["metadata"];
  const Json& spec = facts_.object["spec"];
  Launch base;
  base.hostname =
      spec["hostname"].StringOr(metadata["name"].StringOr("")).substr(0, kLongestHostname);
  base.net_namespace = network_->net_namespace.get();
  base.user = base.group = kFirstUserId + number_;
  base.environment = {{"HOME", "/"},
                      {"HOSTNAME", base.hostname},
                      {"PATH", std::string(kSystemPath)},
                      {"KUBERNETES_SERVICE_HOST", node_.api_address},
                      {"KUBERNETES_SERVICE_PORT", "443"}};
  for (const char* name : {"ASAN_OPTIONS", "LSAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"}) {
    if (const char* value = std::getenv(name)) base.environment[name] = value;
  }

  const Files etc = {{"/etc/hosts", fmt::format("127.0.0.1 localhost\n::1 localhost\n{} {}\n",
                                                facts_.address, base.hostname)},
                     {"/etc/resolv.conf",
                      fmt::format("search {}.svc.cluster.local svc.cluster.local cluster.local\n"
                                  "nameserver {}\noptions ndots:5\n",
                                  metadata["namespace"].StringOr(""), node_.address)}};
  for (const auto& [path, content] : etc) {
    base.mounts.push_back({PodFolder(node_, facts_.object) + path, path});
    KEDAHTTP_RETURN_IF_ERROR(WriteFile(base.mounts.back().source, content));
  }

  for (const Json& container : spec["containers"].Items()) {
    containers_.push_back(std::make_unique<Container>(client_.loop(), node_, sources_, facts_,
                                                      container, base, [this] { Sync(); }));
    containers_.back()->Start();
  }
  return absl::OkStatus();
}

void Pod::Terminate() {
  const Json& metadata = facts_.object["metadata"];
  const bool finished = std::all_of(containers_.begin(), containers_.end(),
                                    [](const auto& container) { return container->finished(); });
  // The last status is worth a write only if the object will outlast its deletion.
  if ((!finished || !metadata["finalizers"].Items().empty()) && ReportStatus()) return;
  if (!finished || deleted_) return;
  const Json options = Json::Object{{"gracePeriodSeconds", 0},
                                    {"preconditions", Json::Object{{"uid", metadata["uid"]}}}};
  Write("DELETE", Path(), options, [this](const Json&) { deleted_ = true; });
}

Json Pod::Status() const {
  const auto all = [this](bool (Container::*holds)() const) {
    return !containers_.empty() &&
           std::all_of(containers_.begin(), containers_.end(),
                       [&](const auto& container) { return (*container.*holds)(); });
  };
  const char* phase = all(&Container::ever_ran) ? "Running" : "Pending";
  if (all(&Container::finished)) phase = all(&Container::succeeded) ? "Succeeded" : "Failed";

  Json status =
      Json::Object{{"phase", phase}, {"hostIP", node_.address}, {"startTime", start_time_}};
  if (network_) {
    status.At("podIP") = facts_.address;
    status.At("podIPs").Append(Json::Object{{"ip", facts_.address}});
  }
  for (const char* type : {"PodScheduled", "Initialized"}) {
    status.At("conditions").Append(Condition(type, true, reported_));
  }
  for (const char* type : {"ContainersReady", "Ready"}) {
    status.At("conditions").Append(Condition(type, all(&Container::ready), reported_));
  }
  Json& statuses = status.At("containerStatuses");
  for (const auto& container : containers_) statuses.Append(container->Status());
  if (!containers_.empty()) return status;

  for (const Json& container : facts_.object["spec"]["containers"].Items()) {
    Json entry = Json::Object{{"name", container["name"]}, {"image", container["image"]}};
    entry.At("state").At("waiting") =
        Json::Object{{"reason", "ContainerCreating"}, {"message", Message(obstacle_)}};
    statuses.Append(std::move(entry));
  }
  return status;
}

bool Pod::ReportStatus() {
  Json status = Status();
  if (status == reported_) return false;
  Json patch;
  patch.At("metadata").At("uid") = facts_.object["metadata"]["uid"];
  patch.At("status") = status;
  Write("PATCH", Path("status"), patch,
        [this, status = std::move(status)](const Json&) { reported_ = status; });
  return true;
}

void Pod::Write(std::string method, std::string path, const Json& body,
                std::function<void(const Json&)> on_success) {
  kube::Request request = {.method = std::move(method), .path = std::move(path)};
  if (request.method == "PATCH") request.content_type = "application/merge-patch+json";
  request.body = body.Dump();
  write_ =
      client_.Send(std::move(request),
                   [this, on_success = std::move(on_success)](const absl::StatusOr<Json>& answer) {
                     if (answer.ok()) {
                       on_success(*answer);
                       return Sync();
                     }
                     LogWarning("{}: {}", kube::KeyOf(facts_.object), Message(answer.status()));
                     next_sync_.After(kRetryPause, [this] { SyncNow(); });
                   });
}

std::string Pod::Path(std::string_view subresource) const {
  const Json& metadata = facts_.object["metadata"];
  return kube::Resource{"v1", "pods"}.Path(metadata["namespace"].StringOr(""),
                                           metadata["name"].StringOr(""), subresource);
}

}  // namespace kedahttp::localnode
