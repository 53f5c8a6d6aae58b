#include "interceptor/control/sleep_record.h"

#include "kedahttp/testing/catch.h"

namespace kedahttp::proxy {
namespace {

using namespace std::chrono_literals;

struct SleepRig {
  enum class Pods { kNone, kUnready, kReady };

  RouteConfig At(Duration time, Pods own, bool database_is_ready = true) {
    RouteConfig config{.route = std::make_shared<api::Route>(route),
                       .parts = {{"db", !database_is_ready}},
                       .has_unready_pod = own == Pods::kUnready};
    config.primary.targets.resize(own == Pods::kReady ? 1 : 0);
    record.Apply(config, MonoTime(time));
    return config;
  }

  api::Route route;
  SleepRecord record;
};

TEST_CASE_METHOD(SleepRig, "a dependency is waited for only until it has been ready once") {
  const auto serves = [&](Pods own, bool database) {
    return At(1s, own, database).primary.available();
  };
  CHECK(serves(Pods::kReady, false));
  CHECK_FALSE(serves(Pods::kNone, true));
  CHECK_FALSE(serves(Pods::kNone, false));
  CHECK_FALSE(serves(Pods::kReady, false));
  CHECK(serves(Pods::kReady, true));
  CHECK(serves(Pods::kReady, false));
}

TEST_CASE_METHOD(SleepRig, "a wake that began before we did is known from the status") {
  const std::string_view stored = GENERATE("listed", "behind", "over");
  route.status.stored.At("readyReplicas") = stored == "behind" ? 0 : 1;
  if (stored == "listed") route.status.stored.At("waitsFor").Append("db");
  CHECK(At(1s, Pods::kReady, false).primary.availability() ==
        (stored == "over" ? Availability::kAvailable : Availability::kAwaitsDependency));
  CHECK(At(2s, Pods::kReady, true).primary.available());
  CHECK(At(3s, Pods::kReady, false).primary.available());
}

TEST_CASE_METHOD(SleepRig, "a start that was given up fails requests only until a pod is ready") {
  route.status.stored.At("cannotStart") = "crash-loop";
  CHECK(At(1s, Pods::kUnready).start_failure == codec::Failure::kCrashLoop);
  CHECK(At(1s, Pods::kUnready).cannot_start);
  CHECK(At(2s, Pods::kReady).start_failure == codec::Failure::kNone);
  route.status.stored.At("cannotStart") = "paused";
  CHECK(At(3s, Pods::kUnready).start_failure == codec::Failure::kNone);
}

TEST_CASE_METHOD(SleepRig, "an app is down if it loses its pods or starts for too long") {
  CHECK(At(1s, Pods::kNone).down_from == MonoTime::max());
  CHECK(At(3s, Pods::kUnready).down_from == MonoTime(3s + 10min));
  CHECK(At(4s, Pods::kUnready).down_from == MonoTime(3s + 10min));
  CHECK(At(5s, Pods::kReady).awake_since == MonoTime(5s));
  CHECK(At(6s, Pods::kUnready).down_from == MonoTime(6s));
  CHECK(At(7s, Pods::kNone).down_from == MonoTime::max());
  CHECK(record.TimeAsleep(MonoTime(10s)) == 5s);
}

}  // namespace
}  // namespace kedahttp::proxy
