#include "localnode/usage_meter.h"

#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "kedahttp/base/file.h"
#include "kedahttp/base/text.h"

namespace kedahttp::localnode {
namespace {

/// /proc counts in hundredths of a second, so shorter windows are mostly noise.
constexpr Duration kShortestWindow = std::chrono::seconds(2);

/// As proc(5) numbers them.
enum class StatField : size_t {
  kState = 3,
  kSession = 6,
  kUserTime = 14,
  kSystemTime = 15,
  kChildrenUserTime = 16,
  kChildrenSystemTime = 17,
  kStartTime = 22,
  kResidentPages = 24,
};

Duration FromTicks(int64_t ticks) {
  return FromSeconds(static_cast<double>(ticks) / static_cast<double>(sysconf(_SC_CLK_TCK)));
}

}  // namespace

void UsageMeter::Scan() {
  using enum StatField;
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  scanned_ = std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec);
  sessions_.clear();
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const std::optional<int64_t> pid = ParseInt(entry.path().filename().string());
    if (!pid) continue;
    const absl::StatusOr<std::string> stat = ReadFile(entry.path() / "stat");
    // The program's name, which ends here, may hold any character.
    const size_t name_end = stat.ok() ? stat->rfind(") ") : std::string::npos;
    if (name_end == std::string::npos) continue;
    const auto fields = Split(std::string_view(*stat).substr(name_end + 2), ' ');
    const auto field = [&fields](StatField which) {
      const size_t index = static_cast<size_t>(which) - static_cast<size_t>(kState);
      return index < fields.size() ? ParseInt(fields[index]).value_or(0) : 0;
    };
    Session& session = sessions_[static_cast<pid_t>(field(kSession))];
    if (*pid == field(kSession)) session.started = FromTicks(field(kStartTime));
    session.cpu += FromTicks(field(kUserTime) + field(kSystemTime) + field(kChildrenUserTime) +
                             field(kChildrenSystemTime));
    session.bytes += field(kResidentPages) * sysconf(_SC_PAGESIZE);
  }
  std::erase_if(histories_, [this](const auto& entry) {
    const auto session = sessions_.find(entry.first);
    return session == sessions_.end() || session->second.started != entry.second.started;
  });
}

std::optional<Usage> UsageMeter::Of(pid_t leader) {
  const auto found = sessions_.find(leader);
  if (found == sessions_.end() || !found->second.started) return std::nullopt;
  const Session& session = found->second;
  const History fresh = {.started = *session.started, .sampled = *session.started};
  History& history = histories_.try_emplace(leader, fresh).first->second;
  if (const Duration window = scanned_ - history.sampled; window >= kShortestWindow) {
    // An orphan that ends takes its time with it.
    const Duration used = std::max(session.cpu - history.cpu, Duration());
    history.usage = {WallClock::now(), window, ToSeconds(used) / ToSeconds(window), session.bytes};
    history.sampled = scanned_;
    history.cpu = session.cpu;
  }
  return history.usage;
}

}  // namespace kedahttp::localnode
