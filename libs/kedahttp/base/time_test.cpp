#include "kedahttp/base/time.h"

#include <random>

#include "kedahttp/base/json_time.h"
#include "kedahttp/testing/catch.h"

namespace kedahttp {
using namespace std::chrono_literals;

TEST_CASE("durations are read as Go reads them") {
  const auto row = GENERATE(table<std::string, Duration>({
      {"0", 0s},
      {"500ms", 500ms},
      {"1m30s", 90s},
      {"1.5h", 90min},
      {".5s", 500ms},
      {"-2s", -2s},
      {"+3us", 3us},
      {"1.s", 1s},
      {"-0", 0s},
      {"2\xc2\xb5s", 2us},
      {"2\xce\xbcs", 2us},
      {"1s1h", 3601s},
      {"0.1234567891234567891234s", 123456789ns},
      {"2562047h47m16.854775807s", Duration::max()},
      {"0.000000001s", 1ns},
  }));
  CAPTURE(std::get<0>(row));
  const auto parsed = ParseDuration(std::get<0>(row));
  REQUIRE(parsed.ok());
  CHECK(*parsed == std::get<1>(row));
}

TEST_CASE("a bad duration is refused with its text") {
  const std::string text =
      GENERATE("", "30", "s", "1d", "1 s", "1m30", ".s", "9999999h", "--1s", "inf", "-inf", "1e3s",
               "2562047h47m16.854775808s", "99999999999999999999s");
  const auto parsed = ParseDuration(text);
  REQUIRE_FALSE(parsed.ok());
  CHECK(Message(parsed.status()).starts_with('"' + text + '"'));
}

TEST_CASE("a formatted duration reads back the same") {
  CHECK(FormatDuration(0s) == "0s");
  CHECK(FormatDuration(1h) == "1h");
  CHECK(FormatDuration(90s) == "1m30s");
  CHECK(FormatDuration(1500us) == "1.5ms");
  std::mt19937_64 random(1);
  for (int i = 0; i < 1000; ++i) {
    const Duration duration(static_cast<int64_t>(random()) >> (random() % 63));
    REQUIRE(ParseDuration(FormatDuration(duration)).value_or(Duration::min()) == duration);
  }
}

TEST_CASE("times are RFC 3339") {
  const auto time = ParseTime("2026-03-01T00:30:00.25+01:00");
  REQUIRE(time.ok());
  CHECK(FormatTime(*time) == "2026-02-28T23:30:00Z");
  CHECK(FormatTime(*time, 6) == "2026-02-28T23:30:00.250000Z");
  CHECK(ParseTime("2026-02-28t23:30:00.2500000009999z") == time);
  CHECK(ParseTime("2016-12-31T23:59:60Z") == ParseTime("2017-01-01T00:00:00Z"));
  CHECK(FormatTime(WallTime(-1ns), 3) == "1969-12-31T23:59:59.999Z");
  for (const char* bad : {"", "infinite-future", "0001-01-01T00:00:00Z", "2026-02-30T00:00:00Z",
                          "2026-01-01T00:00:00", "2026-1-1T0:0:0Z", "9999-01-01T00:00:00Z",
                          "2026-01-01T00:00:00Zx"}) {
    CHECK_FALSE(ParseTime(bad).ok());
    CHECK_FALSE(AsTime(bad));
  }
  CHECK(AsTime("2026-02-28T23:30:00.25Z") == *time);
  CHECK_FALSE(AsTime(Json()));
  CHECK_FALSE(AsTime(1'800'000'000));
}

}  // namespace kedahttp
