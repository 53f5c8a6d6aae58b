#include "kedahttp/base/quantity.h"

#include <string>

#include "kedahttp/base/text.h"
#include "kedahttp/testing/catch.h"

namespace kedahttp {

TEST_CASE("quantities are read as Kubernetes reads them") {
  const auto row = GENERATE(table<std::string, double>({
      {"0", 0},
      {"100m", 0.1},
      {"123456789n", 0.123456789},
      {"7u", 7e-6},
      {"+1.5", 1.5},
      {".5", 0.5},
      {"5.", 5},
      {"-2k", -2000},
      {"3M", 3e6},
      {"1E", 1e18},
      {"1E3", 1000},
      {"1e+3", 1000},
      {"25e-2", 0.25},
      {"1.5Ki", 1536},
      {"128Mi", 134217728},
      {"1Ei", 0x1p60},
  }));
  CAPTURE(std::get<0>(row));
  const absl::StatusOr<double> parsed = ParseQuantity(std::get<0>(row));
  REQUIRE(parsed.ok());
  CHECK(*parsed == std::get<1>(row));
}

TEST_CASE("a bad quantity is refused with its text") {
  const std::string text = GENERATE("", ".", "m", "-", "--1", "1K", "1mi", "1 Mi", " 1", "1.2.3",
                                    "1e", "1e+", "1e+-1", "1e1.5", "1e999", "NaN", "inf", "0x10");
  CAPTURE(text);
  CHECK(Message(ParseQuantity(text).status()).starts_with(Quote(text)));
}

}  // namespace kedahttp
