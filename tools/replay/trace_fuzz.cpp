// Any text is a trace in order and within its length, or an error that names a line.
#include <algorithm>
#include <string>

#include "kedahttp/testing/fuzz.h"
#include "replay/trace.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace replay = kedahttp::replay;
  const auto trace = replay::ParseTrace(std::string(data, data + size), {.max_requests = 1000});
  if (!trace.ok()) {
    REQUIRE(kedahttp::Message(trace.status()).starts_with("line "));
    return 0;
  }
  for (const replay::Requests& app : trace->apps) {
    REQUIRE(std::ranges::is_sorted(app, {}, &replay::Request::at));
    REQUIRE(app.front().at.count() >= 0 && app.back().at < trace->length);
  }
  return 0;
}
