#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "kedahttp/otlp/sender.h"
#include "kedahttp/otlp/tracer.h"
#include "kedahttp/testing/catch.h"

namespace kedahttp::otlp {
namespace {

const std::string kIds = "-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-";

TEST_CASE("a traceparent is read as W3C says") {
  CHECK(SpanContext::Parse("00" + kIds + "01")->Traceparent() == "00" + kIds + "01");
  CHECK(SpanContext::Parse("cc" + kIds + "08-more")->Traceparent() == "00" + kIds + "00");
  for (const std::string& bad :
       {"ff" + kIds + "01", "00" + kIds + "01-more", "cc" + kIds + "01more", "00" + kIds + "0A",
        "00" + kIds + "1", "00-" + std::string(32, '0') + "-00f067aa0ba902b7-01",
        "00" + kIds.substr(0, 34) + std::string(16, '0') + "-01"}) {
    CAPTURE(bad);
    CHECK_FALSE(SpanContext::Parse(bad));
  }
}

TEST_CASE("each sampler decides for no parent, a sampled one and an unsampled one") {
  const auto decisions = [](std::string_view name, std::string_view argument) {
    std::string all;
    for (const std::string& parent : {std::string(), "00" + kIds + "01", "00" + kIds + "00"}) {
      all += Sampler::Parse(name, argument)->Begin(parent).sampled ? 'y' : 'n';
    }
    return all;
  };
  CHECK(decisions("always_on", "ignored") == "yyy");
  CHECK(decisions("always_off", "") == "nnn");
  CHECK(decisions("traceidratio", "") == "yyy");
  CHECK(decisions("parentbased_always_on", "") == "yyn");
  CHECK(decisions("parentbased_always_off", "") == "nyn");
  CHECK(decisions("parentbased_traceidratio", "0") == "nyn");
  // The id's lower half is 0.6399 of the range.
  CHECK(decisions("traceidratio", "0.64").substr(1) == "yy");
  CHECK(decisions("traceidratio", "0.63").substr(1) == "nn");
  for (const char* bad : {"1.5", "-1", "nan", "0.5x"}) {
    CHECK_FALSE(Sampler::Parse("traceidratio", bad).ok());
  }
}

TEST_CASE("every span is taken in order or counted as dropped") {
  constexpr uint64_t kEach = 5000;
  Tracer tracer({}, 64, 16, [] {});
  std::atomic<int> running = 3;
  std::vector<std::jthread> threads;
  for (uint64_t thread = 0; thread < 3; ++thread) {
    threads.emplace_back([&, thread] {
      for (uint64_t i = 1; i <= kEach; ++i) tracer.Record({.context = {thread, i}});
      --running;
    });
  }
  std::vector<uint64_t> last(3);
  uint64_t taken = 0;
  bool in_order = true;
  size_t longest = 0;
  while (running > 0 || tracer.size() > 0) {
    longest = std::max(longest, tracer.size());
    for (const Span& span : tracer.TakeBatch()) {
      const uint64_t number = span.context.trace_low;
      in_order &= std::exchange(last[span.context.trace_high], number) < number;
      ++taken;
    }
  }
  CHECK(in_order);
  CHECK(longest <= 64);
  CHECK(taken >= 64);
  CHECK(taken + tracer.dropped() == 3 * kEach);
}

TEST_CASE("only the common endpoint gets the signal's path") {
  const auto url = [](const std::string& common, const std::string& own = "") {
    const SignalOptions signal{
        .name = "metrics", .protocol = "http/protobuf", .endpoint = own, .insecure = true};
    const Destination to = *Destination::Resolve(signal, common);
    return (to.client.tls ? "tls " : "") + to.client.server.ToString() + to.path;
  };
  CHECK(url("") == "localhost:4318/v1/metrics");
  CHECK(url("https://c/otlp/") == "tls c:443/otlp/v1/metrics");
  CHECK(url("c:1/otlp?a=b") == "c:1/otlp/v1/metrics?a=b");
  CHECK(url("http://c", "http://own:2") == "own:2/");
}

}  // namespace
}  // namespace kedahttp::otlp
