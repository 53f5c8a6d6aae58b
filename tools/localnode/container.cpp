#include "localnode/container.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <utility>

#include "kedahttp/base/file.h"

namespace kedahttp::localnode {
namespace {

constexpr Duration kFirstRestartPause = std::chrono::milliseconds(500);
constexpr int64_t kMostDoublings = 5;
/// A Pod's annotation. With the value "real" its probes keep the kubelet's times.
constexpr std::string_view kProbesAnnotation = "localnode/probes";

/// Takes the root, the user and the entrypoint from an OCI runtime bundle.
absl::Status UseBundle(std::string_view folder, const Json& container, Launch& launch) {
  KEDAHTTP_ASSIGN_OR_RETURN(const auto text, ReadFile(fmt::format("{}/config.json", folder)));
  KEDAHTTP_ASSIGN_OR_RETURN(const Json config, Json::Parse(text));
  const Json& process = config["process"];
  launch.image_root = fmt::format("{}/rootfs", folder);
  launch.user = process["user"]["uid"].AsInt().value_or(0);
  launch.group = process["user"]["gid"].AsInt().value_or(0);
  if (!container["command"].Items().empty()) return absl::OkStatus();
  if (process["args"].Items().size() != 1) {
    return Invalid("localnode needs a command, or an entrypoint of one word, in {}", Quote(folder));
  }
  launch.command.front() = process["args"].Items().front().StringOr("");
  return absl::OkStatus();
}

}  // namespace

std::string PodFolder(const NodeOptions& node, const Json& pod) {
  return fmt::format("{}/{}", node.pods_dir, pod["metadata"]["uid"].StringOr("unknown"));
}

std::string VolumeFolder(const NodeOptions& node, const Json& pod, const Json& volume) {
  if (const auto path = volume["hostPath"]["path"].AsString()) return std::string(*path);
  return fmt::format("{}/volumes/{}", PodFolder(node, pod), volume["name"].StringOr(""));
}

Container::Container(net::Loop& loop, const NodeOptions& node, const Sources& sources,
                     const PodFacts& pod, Json spec, Launch base, std::function<void()> on_change)
    : loop_(loop),
      node_(node),
      sources_(sources),
      pod_(pod),
      spec_(std::move(spec)),
      base_(std::move(base)),
      on_change_(std::move(on_change)),
      timer_(loop) {
  const Json& metadata = pod.object["metadata"];
  base_.log_file = fmt::format("{}/{}_{}_{}.log", node.logs_dir, metadata["namespace"].StringOr(""),
                               metadata["name"].StringOr(""), spec_["name"].StringOr(""));
}

absl::StatusOr<Launch> Container::Describe() const {
  Launch launch = base_;
  KEDAHTTP_ASSIGN_OR_RETURN(launch.environment,
                            EnvironmentOf(pod_, spec_, sources_, base_.environment));
  launch.command = CommandOf(spec_, launch.environment);
  if (const std::string_view image = spec_["image"].StringOr(""); image.starts_with('/')) {
    KEDAHTTP_RETURN_IF_ERROR(UseBundle(image, spec_, launch));
  }
  launch.working_dir = spec_["workingDir"].StringOr("/");
  const Json& pod_spec = pod_.object["spec"];
  for (const Json* security : {&pod_spec["securityContext"], &spec_["securityContext"]}) {
    launch.user = (*security)["runAsUser"].AsInt().value_or(launch.user);
    launch.group = (*security)["runAsGroup"].AsInt().value_or(launch.group);
  }
  launch.read_only_root = spec_["securityContext"]["readOnlyRootFilesystem"] == Json(true);

  for (const Json& mount : spec_["volumeMounts"].Items()) {
    for (const Json& volume : pod_spec["volumes"].Items()) {
      if (volume["name"] != mount["name"]) continue;
      std::string source = VolumeFolder(node_, pod_.object, volume);
      if (const auto below = mount["subPath"].AsString()) source += fmt::format("/{}", *below);
      std::error_code ignored;  // It fails for a file. A missing source is reported later.
      if (volume["emptyDir"].IsObject()) std::filesystem::create_directories(source, ignored);
      const bool writable = volume["emptyDir"].IsObject() || volume["hostPath"].IsObject();
      launch.mounts.push_back({source, std::string(mount["mountPath"].StringOr("")),
                               !writable || mount["readOnly"] == Json(true)});
    }
  }
  return launch;
}

Probe::Target Container::ProbeTarget() const {
  Probe::Target target{.address = pod_.address, .started = MonoClock::now()};
  if (pod_.object["metadata"]["annotations"][kProbesAnnotation].StringOr("") == "real") {
    target.ticks_from = created_;
    // The kubelet counts from `startedAt`, which has whole seconds.
    target.started -= WallClock::now().time_since_epoch() % std::chrono::seconds(1);
  }
  target.run = [this](const Json& command) -> absl::StatusOr<pid_t> {
    KEDAHTTP_ASSIGN_OR_RETURN(Launch launch, Describe());
    launch.command = CommandOf(Json::Object{{"command", command}}, launch.environment);
    launch.log_file = "/dev/null";
    return StartProcess(node_, std::move(launch));
  };
  return target;
}

void Container::Start() {
  auto launch = Describe();
  const bool is_described = launch.ok();
  const auto pid = is_described ? StartProcess(node_, *std::move(launch)) : launch.status();
  if (!pid.ok()) {
    Json waiting = Json::Object{
        {"reason", is_described ? "CreateContainerError" : "CreateContainerConfigError"},
        {"message", Message(pid.status())}};
    if (absl::IsNotFound(pid.status()) && spec_["command"].Items().empty()) {
      waiting.At("reason") = "ErrImagePull";
    }
    if (waiting != waiting_) Note(Message(pid.status()));
    waiting_ = std::move(waiting);
    timer_.After(std::chrono::seconds(1), [this] { Start(); });
    return on_change_();
  }

  restarts_ += ever_ran() ? 1 : 0;
  pid_ = *pid;
  started_at_ = FormatTime(WallClock::now());
  probe_target_ = ProbeTarget();
  process_ = std::make_unique<Process>(loop_, pid_, [this](int status) { OnExit(status); });
  startup_ = Probe::Start(loop_, spec_, Probe::Kind::kStartup, probe_target_, [this](bool healthy) {
    if (!started_) healthy ? OnStarted() : OnUnhealthy();
  });
  startup_ ? on_change_() : OnStarted();
}

void Container::OnStarted() {
  started_ = true;
  readiness_ =
      Probe::Start(loop_, spec_, Probe::Kind::kReadiness, probe_target_, [this](bool healthy) {
        ready_ = healthy;
        on_change_();
      });
  liveness_ =
      Probe::Start(loop_, spec_, Probe::Kind::kLiveness, probe_target_, [this](bool healthy) {
        if (!healthy) OnUnhealthy();
      });
  ready_ = !readiness_;
  CheckReadiness();
  on_change_();
}

void Container::CheckReadiness() {
  if (readiness_ && !ready_) readiness_->Trigger();
}

void Container::OnUnhealthy() {
  if (stopping_) return;
  Note("the liveness or startup probe failed");
  const Json& grace = pod_.object["spec"]["terminationGracePeriodSeconds"];
  Terminate(std::chrono::seconds(grace.AsInt().value_or(30)));
}

void Container::Stop(Duration grace) {
  stopping_ = true;
  if (process_) return Terminate(grace);
  timer_.Cancel();
  finished_ = true;
}

void Container::Terminate(Duration grace) {
  if (kill_at_ == MonoTime::max()) process_->Signal(SIGTERM);
  kill_at_ = std::min(kill_at_, MonoClock::now() + grace);
  timer_.At(kill_at_, [this] { process_->Signal(SIGKILL); });
}

void Container::OnExit(int status) {
  const bool signalled = WIFSIGNALED(status);
  const int code = signalled ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  Note(signalled ? fmt::format("ended by signal {}", WTERMSIG(status))
                 : fmt::format("ended with code {}", code));
  last_exit_ = Json::Object{{"exitCode", code},
                            {"reason", code == 0 ? "Completed" : "Error"},
                            {"startedAt", started_at_},
                            {"finishedAt", FormatTime(WallClock::now())}};
  process_.reset();
  startup_.reset();
  readiness_.reset();
  liveness_.reset();
  timer_.Cancel();
  kill_at_ = MonoTime::max();
  started_ = ready_ = false;

  const std::string_view policy = pod_.object["spec"]["restartPolicy"].StringOr("Always");
  finished_ = stopping_ || policy == "Never" || (policy == "OnFailure" && code == 0);
  if (!finished_) {
    Note("restarting");
    waiting_ = Json::Object{{"reason", "CrashLoopBackOff"}};
    timer_.After(kFirstRestartPause * (1 << std::min(restarts_, kMostDoublings)),
                 [this] { Start(); });
  }
  on_change_();
}

void Container::Note(std::string_view message) const {
  std::ofstream(base_.log_file, std::ios::app) << fmt::format("localnode: {}\n", message);
}

Json Container::Status() const {
  Json status =
      Json::Object{{"name", spec_["name"]}, {"image", spec_["image"]}, {"imageID", ""},
                   {"ready", ready_},       {"started", started_},     {"restartCount", restarts_}};
  if (ever_ran()) status.At("containerID") = fmt::format("{}{}", kContainerIdPrefix, pid_);
  if (finished_ && ever_ran()) {
    status.At("state").At("terminated") = last_exit_;
    return status;
  }
  if (ever_ran() && !last_exit_.IsNull()) status.At("lastState").At("terminated") = last_exit_;
  if (process_) {
    status.At("state").At("running").At("startedAt") = started_at_;
  } else {
    status.At("state").At("waiting") = waiting_;
  }
  return status;
}

}  // namespace kedahttp::localnode
