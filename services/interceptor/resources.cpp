#include "interceptor/resources.h"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <string>
#include <thread>
#include <vector>

#include "kedahttp/base/file.h"
#include "kedahttp/base/text.h"

namespace kedahttp::interceptor {
namespace {

std::string CgroupFile(std::string_view path) {
  return std::string(Trim(ReadFile("/sys/fs/cgroup" + std::string(path)).value_or("")));
}

/// A container sees its own cgroup at the root; elsewhere /proc names it.
std::vector<std::string> Quotas() {
  std::vector<std::string> quotas = {
      CgroupFile("/cpu.max"),
      CgroupFile("/cpu/cpu.cfs_quota_us") + " " + CgroupFile("/cpu/cpu.cfs_period_us")};
  const std::string groups = ReadFile("/proc/self/cgroup").value_or("");
  for (const std::string_view line : Split(groups, '\n')) {
    if (!line.starts_with("0::")) continue;
    for (std::string_view path = line.substr(3); path.size() > 1;
         path = path.substr(0, std::min(path.rfind('/'), path.size() - 1))) {
      quotas.push_back(CgroupFile(std::string(path) + "/cpu.max"));
    }
  }
  return quotas;
}

}  // namespace

std::optional<size_t> CpusOfQuota(std::string_view text) {
  const std::vector<std::string_view> words = Split(text, ' ');
  if (words.size() != 2) return std::nullopt;
  const int64_t quota = ParseInt(words[0]).value_or(0);
  const int64_t period = ParseInt(words[1]).value_or(0);
  if (quota <= 0 || period <= 0) return std::nullopt;
  return (quota - 1) / period + 1;
}

size_t UsableCpus() {
  cpu_set_t allowed;
  size_t cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                    ? CPU_COUNT(&allowed)
                    : std::max(std::thread::hardware_concurrency(), 1U);
  for (const std::string& quota : Quotas())
    cpus = std::min(cpus, CpusOfQuota(quota).value_or(cpus));
  return cpus;
}

void RaiseFileLimit() {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace kedahttp::interceptor
