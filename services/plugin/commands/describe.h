// An app as data and in sentences. Pure.
#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kedahttp/base/json.h"
#include "kedahttp/status/savings.h"
#include "plugin/cluster/apps.h"

namespace kedahttp::plugin {

struct Hours {
  explicit Hours(const status::Saved& saved);
  [[nodiscard]] Json ToJson() const;

  /// Summed over workloads.
  double asleep;
  double core;
  double gib;
};

bool IsFailing(const Part& part);
/// Why it is in its state. For a failing one that is the condition's message, which has the
/// details.
std::string CauseOf(const Part& part);

Json AppJson(const App& app, WallTime now);

/// What only Events tell: the cause of each change of size, and the request that began a wake,
/// whose path may hold a secret.
class RouteEvents {
 public:
  static constexpr std::array<std::string_view, 3> kReasons = {"Woke", "ScaledUp", "ScaledDown"};
  using Told = std::pair<WallTime, std::string>;

  void Add(const Json& event);
  /// The quoted method, path and User-Agent of the app's wake at `time`, or empty.
  [[nodiscard]] std::string RequestOf(const App& app, WallTime time) const;
  /// The latest since `time`, or null.
  [[nodiscard]] const Told* ResizeOf(const App& app, WallTime time) const;

 private:
  /// The latest, by the UID of a route.
  using Latest = std::map<std::string, Told>;

  static const Told* Find(const Latest& latest, const App& app, WallTime since);

  Latest requests_;
  Latest resizes_;
};

std::vector<std::string> Explain(const App& app, const RouteEvents& events, WallTime now);

}  // namespace kedahttp::plugin
