#include "localnode/launch.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <system_error>
#include <utility>

#include "kedahttp/base/file.h"

namespace kedahttp::localnode {
namespace {

/// Where the node's root is while the container's is put together.
constexpr const char* kOldRoot = "/.node";

constexpr std::array kSystemFolders = {"/usr", "/bin", "/sbin", "/lib", "/lib64"};
constexpr std::array kKernelFolders = {"/dev", "/proc", "/sys"};
constexpr std::array kEmptyFolders = {"/run", "/tmp", "/var/lib/nginx", "/var/log/nginx"};
constexpr std::array kBorrowedFromEtc = {
    "alternatives", "group",  "ld.so.cache", "mime.types", "nginx",     "nsswitch.conf",
    "os-release",   "passwd", "protocols",   "services",   "ssl/certs", "ssl/openssl.cnf"};

/// The steps that build the root, worked out before the fork: after it, nothing may allocate.
class RootPlan {
 public:
  enum class Action { kMakeFolder, kMakeFile, kLink, kBind, kMakeReadOnly };
  struct Step {
    Action action;
    std::string target;
    std::string source;
  };

  void MakeFolder(const std::filesystem::path& folder) {
    std::filesystem::path so_far = "/";
    for (const auto& part : folder.relative_path()) Add(Action::kMakeFolder, so_far /= part);
  }

  void Link(const std::filesystem::path& link, const std::string& destination) {
    MakeFolder(link.parent_path());
    Add(Action::kLink, link, destination);
  }

  /// False if there is no `source`.
  bool Bind(const std::filesystem::path& source, const std::filesystem::path& target) {
    std::error_code error;
    const std::string real = std::filesystem::canonical(source, error);
    if (error) return false;
    MakeFolder(target.parent_path());
    Add(std::filesystem::is_directory(real, error) ? Action::kMakeFolder : Action::kMakeFile,
        target);
    Add(Action::kBind, target, kOldRoot + real);
    return true;
  }

  void MakeReadOnly(const std::string& target) { Add(Action::kMakeReadOnly, target); }

  void Borrow(const std::string& path) {
    if (Bind(path, path)) MakeReadOnly(path);
  }

  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }

 private:
  void Add(Action action, std::string target, std::string source = {}) {
    steps_.push_back({action, std::move(target), std::move(source)});
  }

  std::vector<Step> steps_;
};

void PlanHostFiles(RootPlan& plan) {
  for (const char* folder : kSystemFolders) plan.Borrow(folder);
  for (const char* folder : kEmptyFolders) plan.MakeFolder(folder);
  for (const char* name : kBorrowedFromEtc) plan.Borrow(std::string("/etc/") + name);
  plan.Link("/var/run", "../run");
}

/// A folder with a mount below it is put together entry by entry, so the image stays unchanged.
absl::Status PlanImageFiles(const Launch& launch, RootPlan& plan) {
  std::error_code error;
  std::filesystem::recursive_directory_iterator entry(launch.image_root, error);
  for (; !error && entry != end(entry); entry.increment(error)) {
    const std::string target = "/" / entry->path().lexically_relative(launch.image_root);
    const auto is_below = [&](const Mount& mount) {
      return mount.target.starts_with(target + "/");
    };
    if (entry->is_symlink(error)) {
      plan.Link(target, read_symlink(entry->path(), error));
    } else if (std::none_of(launch.mounts.begin(), launch.mounts.end(), is_below)) {
      entry.disable_recursion_pending();
      if (plan.Bind(entry->path(), target)) plan.MakeReadOnly(target);
    }
  }
  return error ? SystemError(launch.image_root, error.value()) : absl::OkStatus();
}

absl::StatusOr<RootPlan> PlanRoot(const Launch& launch, const std::string& program) {
  RootPlan plan;
  if (launch.image_root.empty()) {
    PlanHostFiles(plan);
  } else {
    KEDAHTTP_RETURN_IF_ERROR(PlanImageFiles(launch, plan));
  }
  for (const char* folder : kKernelFolders) plan.Bind(folder, folder);

  std::vector<Mount> mounts = launch.mounts;
  // Alone, so that the folders above it need not be open to the container. It is one of the mounts
  // because it may lie under another, as when the checkout is in /tmp.
  const bool in_system = std::any_of(
      kSystemFolders.begin(), kSystemFolders.end(),
      [&](const char* folder) { return program.starts_with(std::string(folder) + "/"); });
  if (!in_system && !program.empty()) mounts.push_back({program, program});
  std::sort(mounts.begin(), mounts.end(),
            [](const Mount& a, const Mount& b) { return a.target < b.target; });
  for (const Mount& mount : mounts) {
    if (!plan.Bind(mount.source, mount.target)) return Unavailable("{} is missing", mount.source);
  }
  plan.MakeFolder(launch.working_dir);
  for (const Mount& mount : mounts) {
    if (mount.read_only) plan.MakeReadOnly(mount.target);
  }
  return plan;
}

/// Empty if there is none.
std::string FindProgram(const NodeOptions& node, const std::filesystem::path& name) {
  const char* path = std::getenv("PATH");
  const std::string folders =
      fmt::format("{}:{}:{}", node.binaries, kSystemPath, path == nullptr ? "" : path);
  for (const std::string_view folder : Split(folders, ':')) {
    const std::filesystem::path candidate = std::filesystem::path(folder) / name.filename();
    std::error_code error;
    if (access(candidate.c_str(), X_OK) == 0 && is_regular_file(candidate, error)) {
      return canonical(candidate, error);
    }
  }
  return {};
}

std::vector<char*> PointersTo(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// From here to StartProcess, everything runs in the child.

void Require(bool succeeded, const char* what) {
  if (succeeded) return;
  const char* cause = std::strerror(errno);
  for (const char* piece : {"localnode: cannot set up ", what, ": ", cause, "\n"}) {
    if (write(STDERR_FILENO, piece, std::strlen(piece)) < 0) break;
  }
  _exit(128);
}

bool RemountReadOnly(const char* target) {
  struct statvfs current {};
  if (statvfs(target, &current) != 0) return false;
  // A user namespace may not drop these. They have the same values as their MS_ namesakes.
  const auto locked = current.f_flag & (ST_NOSUID | ST_NODEV | ST_NOEXEC);
  return mount(nullptr, target, nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY | locked, nullptr) == 0;
}

bool Perform(const RootPlan::Step& step) {
  const char* target = step.target.c_str();
  switch (step.action) {
    case RootPlan::Action::kMakeFolder:
      return access(target, F_OK) == 0 || mkdir(target, 0755) == 0;
    case RootPlan::Action::kMakeFile:
      return access(target, F_OK) == 0 || mknod(target, S_IFREG | 0644, 0) == 0;
    case RootPlan::Action::kLink:
      return symlink(step.source.c_str(), target) == 0;
    case RootPlan::Action::kBind:
      return mount(step.source.c_str(), target, nullptr, MS_BIND | MS_REC, nullptr) == 0;
    case RootPlan::Action::kMakeReadOnly:
      return RemountReadOnly(target);
  }
  return false;
}

/// The root changes first, so that no link can lead a step to the host's files.
void EnterRoot(const std::string& scratch, const RootPlan& plan, bool read_only) {
  const char* old_root = kOldRoot + 1;
  Require(mount("tmpfs", scratch.c_str(), "tmpfs", 0, "mode=755") == 0 &&
              chdir(scratch.c_str()) == 0 && mkdir(old_root, 0700) == 0 &&
              syscall(SYS_pivot_root, ".", old_root) == 0,
          "the root");
  for (const RootPlan::Step& step : plan.steps()) Require(Perform(step), step.target.c_str());
  Require(umount2(kOldRoot, MNT_DETACH) == 0 && rmdir(kOldRoot) == 0 &&
              (!read_only || RemountReadOnly("/")),
          "the root");
}

bool WriteKernelFile(const char* path, std::string_view text) {
  const UniqueFd file(open(path, O_WRONLY | O_CLOEXEC));
  return file.valid() && write(file.get(), text.data(), text.size()) > 0;
}

/// Not being root there, the process loses every capability when it starts the program.
void BecomeUser(std::string_view user_map, std::string_view group_map) {
  Require(unshare(CLONE_NEWUSER) == 0 && WriteKernelFile("/proc/self/setgroups", "deny") &&
              WriteKernelFile("/proc/self/uid_map", user_map) &&
              WriteKernelFile("/proc/self/gid_map", group_map) &&
              prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0,
          "the user namespace");
}

}  // namespace

absl::StatusOr<pid_t> StartProcess(const NodeOptions& node, Launch launch) {
  const std::string found =
      launch.image_root.empty() ? FindProgram(node, launch.command.front()) : "";
  // A path that is no program of the node's may be one in a volume.
  if (found.empty() && launch.command.front().find('/') == std::string::npos) {
    return absl::NotFoundError(fmt::format("program {} not found in {} or on PATH",
                                           Quote(launch.command.front()), node.binaries));
  }
  if (!found.empty()) launch.command.front() = found;
  KEDAHTTP_ASSIGN_OR_RETURN(const RootPlan plan, PlanRoot(launch, found));

  std::vector<std::string> variables;
  for (const auto& [name, value] : launch.environment) {
    variables.push_back(fmt::format("{}={}", name, value));
  }
  const std::vector<char*> environment = PointersTo(variables);
  const std::vector<char*> arguments = PointersTo(launch.command);
  const std::string user_map = fmt::format("{} {} 1", launch.user, geteuid());
  const std::string group_map = fmt::format("{} {} 1", launch.group, getegid());
  const std::string scratch = node.pods_dir + "/root";
  mkdir(scratch.c_str(), 0755);
  const UniqueFd log(
      open(launch.log_file.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644));
  if (!log.valid()) return SystemError(launch.log_file, errno);

  const pid_t pid = fork();
  if (pid < 0) return SystemError("fork", errno);
  if (pid > 0) return pid;

  Require(setsid() > 0 && dup2(log.get(), STDOUT_FILENO) > 0 && dup2(log.get(), STDERR_FILENO) > 0,
          "the log");
  Require(setns(launch.net_namespace, CLONE_NEWNET) == 0 &&
              unshare(CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWIPC) == 0 &&
              sethostname(launch.hostname.data(), launch.hostname.size()) == 0,
          "the namespaces");
  closefrom(STDERR_FILENO + 1);
  EnterRoot(scratch, plan, launch.read_only_root);
  BecomeUser(user_map, group_map);
  Require(std::signal(SIGPIPE, SIG_DFL) != SIG_ERR && std::signal(SIGXFSZ, SIG_DFL) != SIG_ERR,
          "signals");
  Require(chdir(launch.working_dir.c_str()) == 0, launch.working_dir.c_str());
  execve(arguments.front(), arguments.data(), environment.data());
  Require(false, arguments.front());
  std::abort();
}

}  // namespace kedahttp::localnode
