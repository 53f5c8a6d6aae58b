#include "kedahttp/net/name_watcher.h"

#include <future>
#include <mutex>

#include "kedahttp/testing/catch.h"

namespace kedahttp::net {
namespace {

/// Stands in for DNS, and opens no socket. The name "silent" is answered only after `release`.
struct NameRig {
  struct Zone {
    std::mutex mutex;
    Resolution answer = std::vector<std::string>{"192.0.2.1"};
    int look_ups = 0;
  };

  NameWatcher Watch(Duration patience) {
    const auto look_up = [zone = zone, gate = release.get_future().share()](const auto& name) {
      if (name == "silent") gate.wait();
      const std::lock_guard lock(zone->mutex);
      ++zone->look_ups;
      return zone->answer;
    };
    return {loop,
            [this](const std::string& name) { changes.push_back(name); },
            {.period = std::chrono::milliseconds(1), .patience = patience, .look_up = look_up}};
  }

  /// Returns when the watcher has taken it in.
  void Publish(Resolution answer) {
    std::unique_lock lock(zone->mutex);
    zone->answer = std::move(answer);
    zone->look_ups = 0;
    lock.unlock();
    REQUIRE(loop.RunUntil([this] {
      const std::lock_guard again(zone->mutex);
      return zone->look_ups >= 2;
    }));
  }

  Loop loop;
  std::shared_ptr<Zone> zone = std::make_shared<Zone>();
  std::promise<void> release;
  std::vector<std::string> changes;
};

TEST_CASE_METHOD(NameRig, "a name's addresses follow its answers, and outlast an outage") {
  NameWatcher watcher = Watch(std::chrono::hours(1));
  CHECK_FALSE(watcher.Follow("a").has_value());
  REQUIRE(loop.RunUntil([&] { return changes.size() == 1; }));
  Publish(std::vector<std::string>{"192.0.2.2"});
  Publish(Unavailable("down"));
  CHECK(watcher.Follow("a").value().value() == std::vector<std::string>{"192.0.2.2"});
  CHECK(changes.size() == 2);
  Publish(absl::NotFoundError("gone"));
  CHECK_FALSE(watcher.Follow("a").value().ok());
  watcher.Forget("a");
  CHECK_FALSE(watcher.Follow("a").has_value());
}

TEST_CASE_METHOD(NameRig, "a silent name fails in time, and holds up no other") {
  NameWatcher watcher = Watch(std::chrono::milliseconds(10));
  const auto resolves = [&](const std::string& name) {
    const auto latest = watcher.Follow(name);
    return latest && latest->ok();
  };
  REQUIRE(loop.RunUntil([&] { return watcher.Follow("silent") && resolves("other"); }));
  CHECK_FALSE(resolves("silent"));
  release.set_value();
  CHECK(loop.RunUntil([&] { return resolves("silent"); }));
}

}  // namespace
}  // namespace kedahttp::net
