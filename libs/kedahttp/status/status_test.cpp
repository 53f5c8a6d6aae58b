#include <chrono>
#include <string>
#include <vector>

#include "kedahttp/status/stored.h"
#include "kedahttp/testing/catch.h"

namespace kedahttp::status {
namespace {

using namespace std::chrono_literals;

const WallTime kNoon = *ParseTime("2026-03-10T12:00:00Z");
constexpr Saved kRate{1, 2, 250, 512};

TEST_CASE("the state follows from the facts") {
  const std::vector<std::pair<Facts, std::string>> rows = {
      {{}, "Unknown"},
      {{.replicas = 2}, "Unknown"},
      {{.replicas = 0}, "Asleep"},
      {{.replicas = 0, .ready = 0}, "Asleep"},
      {{.replicas = 0, .ready = 0, .waits = true}, "Asleep"},
      {{.replicas = 0, .ready = 0, .wanted = true}, "Waking"},
      {{.replicas = 2, .ready = 0}, "Waking"},
      {{.replicas = 2, .ready = 1, .waits = true}, "Waking"},
      {{.replicas = 2, .ready = 1, .wanted = true}, "Awake"},
      {{.external = true}, "Awake"},
      {{.problem = "PortNotFound", .replicas = 1, .ready = 1}, "Broken"},
      {{.problem = "ExternalNameRefused", .external = true}, "Broken"},
      {{.problem = "RuleConflict", .replicas = 0, .ready = 0}, "Conflict"},
      {{.problem = "OtherAutoscaler"}, "Conflict"},
  };
  for (size_t i = 0; i < rows.size(); ++i) {
    CAPTURE(i);
    CHECK(std::string(NameOf(StateOf(rows[i].first))) == rows[i].second);
  }
}

TEST_CASE("a sleep in progress is counted by day, and only the last days are kept") {
  struct Row {
    std::chrono::seconds slept;
    size_t days;
    int64_t on_last_day;
  };
  for (const Row& row :
       {Row{90s, 1, 90}, Row{12h, 1, 43200}, Row{13h, 2, 3600}, Row{100 * 24h, 35, 43200}}) {
    CAPTURE(row.slept.count());
    Savings savings;
    savings.SetRate(kRate, kNoon);
    const Savings later = savings.At(kNoon + row.slept);
    const int64_t seconds = row.slept.count();
    CHECK(later.total == Saved{seconds, 2 * seconds, 250 * seconds, 512 * seconds});
    REQUIRE(later.days.size() == row.days);
    CHECK(later.days.rbegin()->second.seconds == row.on_last_day);
  }
}

TEST_CASE("savings change only with their rate, and never run backwards") {
  Savings savings;
  savings.SetRate(kRate, kNoon);
  const Savings asleep = savings;
  savings.SetRate(kRate, kNoon + 1h);
  CHECK(savings == asleep);
  CHECK(savings.At(kNoon - 1min).total == Saved());
  savings.SetRate({}, kNoon + 1h);
  CHECK(savings.At(kNoon + 9h).total.seconds == 3600);
}

TEST_CASE("a stored status reads back whole") {
  Stored stored{.state = State::kAsleep,
                .reason = "Paused",
                .message = "why",
                .replicas = 0,
                .ready_replicas = 0,
                .last_used = kNoon - 5min,
                .asleep_since = kNoon,
                .last_wake = Wake{kNoon - 1500ms, "a request came", {{"image", 0.012}}, "do less"},
                .waits_for = {"db"},
                .kept_awake_by = {{"trigger", "office"}}};
  stored.saved.SetRate(kRate, kNoon - 30h);
  stored.saved.SetRate({1}, kNoon);
  const Json text = *Json::Parse(stored.ToJson().Dump());
  CHECK(Stored::Read(text, kNoon) == stored);
}

TEST_CASE("history that is damaged or lies in the future is dropped") {
  const std::string parts = R"("workloadSeconds": 1, "millicoreSeconds": 1, "mebibyteSeconds": 1)";
  const std::vector<std::string> rows = {
      R"({"state": "Dozing", "replicas": -1, "readyReplicas": 3000000000, "waitsFor": [1]})",
      R"({"lastUsed": "yesterday", "asleepSince": "2026-03-10T13:00:00Z", "keptAwakeBy": [7]})",
      R"({"lastWake": {"time": "2030-01-01T00:00:00Z"}, "saved": 4})",
      R"({"saved": {"total": {"seconds": -1, )" + parts + "}}}",
      R"({"saved": {"since": "2030-01-01T00:00:00Z", "rate": {"seconds": 1, )" + parts + "}}}",
      R"({"saved": {"since": "2026-01-01T00:00:00Z", "rate": {"seconds": 1e12, )" + parts + "}}}",
      R"({"saved": {"days": ["2026-03-11 1 1 1 1", "2026-03-10 1 x 1 1", "x 1 1 1 1", "", 3]}})",
  };
  for (const std::string& row : rows) {
    CHECK(Stored::Read(*Json::Parse(row), kNoon).ToJson().Dump() == Stored().ToJson().Dump());
  }
}

}  // namespace
}  // namespace kedahttp::status
