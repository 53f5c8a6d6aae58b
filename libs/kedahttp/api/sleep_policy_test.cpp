#include "kedahttp/api/sleep_policy.h"

#include <string>
#include <string_view>
#include <utility>

#include "kedahttp/testing/catch.h"

namespace kedahttp::api {

TEST_CASE("an idle time is read as people write it") {
  using Row = std::pair<std::string_view, double>;
  const Row row = GENERATE(values<Row>({
      {"30m", 1800},
      {" 30 min ", 1800},
      {"1h30m", 5400},
      {"1 Hour 30 Minutes", 5400},
      {"1.5h", 5400},
      {"1d", 86'400},
      {"2 weeks", 1'209'600},
  }));
  CAPTURE(row.first);
  CHECK(ToSeconds(ParseIdleTime(row.first).value_or(Duration())) == row.second);
}

TEST_CASE("a bad idle time is refused with an example or the bounds") {
  for (const char* text : {"", "30", "soon", "-5m", "1.2.3h", "1h30", "500ms", "m", "1 month"}) {
    CAPTURE(text);
    CHECK(std::string(Message(ParseIdleTime(text).status())).ends_with("as in 30m, 2h or 1d"));
  }
  for (const char* text : {"0s", "366d", "99999999999999999999999w"}) {
    CHECK(std::string(Message(ParseIdleTime(text).status())).ends_with("from 1s to 365d"));
  }
}

TEST_CASE("a mistake in a SleepPolicy is named by its field") {
  using Row = std::pair<std::string_view, std::string_view>;
  const Row row = GENERATE(values<Row>({
      {R"({"idleAfter": "30"})", "spec.idleAfter: "},
      {R"({"otherwise": "Closed"})", "spec.otherwise: is Closed"},
      {R"({"cronJobs": "Skip"})", "spec.cronJobs: "},
      {R"({"awake": {"timezone": "Berlin", "start": "0 8 * * *", "end": "0 9 * * *"}})",
       "spec.awake: timezone"},
      {R"({"awake": {"timezone": "UTC", "start": "8:00", "end": "0 9 * * *"}})",
       "spec.awake: start"},
      {R"({"noWake": {"rules": [{"paths": [{"value": "/"}]}]}})", "spec.noWake.rules[0]: "},
      {R"({"waitingPage": {"after": "2"}})", "spec.waitingPage.after: "},
  }));
  const auto policy = ParseSleepPolicy(Json::Object{{"spec", *Json::Parse(row.first)}});
  const std::string message(Message(policy.status()));
  CHECK(message.substr(0, row.second.size()) == row.second);
}

TEST_CASE("idleAfter is a time, or auto with or without its bounds") {
  using namespace std::chrono_literals;
  CHECK(ParseIdleAfter("90 min")->period == 90min);
  CHECK_FALSE(ParseIdleAfter("90 min")->learned);
  CHECK(ParseIdleAfter(" Auto ")->learned == IdleBounds{1min, 1h});
  CHECK(ParseIdleAfter("auto 5m-2h")->learned == IdleBounds{5min, 2h});
  CHECK(ParseIdleAfter("auto 1m30s - 12 hours")->learned == IdleBounds{90s, 12h});
  for (const char* text : {"automatic", "auto 5m", "auto 2h-5m", "auto 1m-13h", "auto 0s-1m",
                           "auto -", "auto 1m-2m-3m"}) {
    CAPTURE(text);
    CHECK(std::string(Message(ParseIdleAfter(text).status())).ends_with("as in auto 5m-2h"));
  }
}

}  // namespace kedahttp::api
