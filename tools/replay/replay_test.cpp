#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <numeric>
#include <optional>
#include <random>
#include <string>

#include "kedahttp/testing/catch.h"
#include "replay/autoscalers.h"

namespace kedahttp::replay {
namespace {

using namespace std::chrono_literals;

const std::string kHeader = "TIMESTAMP,ContextTokens,GeneratedTokens\n";

Requests Steady(int a_second, Duration service, Duration length) {
  Requests requests;
  for (Duration at{}; at < length; at += Duration(1s) / a_second) requests.push_back({at, service});
  return requests;
}

double MeanWait(const Outcome& outcome) {
  return std::accumulate(outcome.waits.begin(), outcome.waits.end(), 0.0) /
         static_cast<double>(outcome.waits.size());
}

TEST_CASE("with a learned period, hourly visits soon find a pod that has just woken") {
  Requests requests;
  for (int hour = 0; hour < 24; ++hour) requests.push_back({hour * 1h, 1s});
  const PodModel model{.start = 30s};
  const Outcome outcome = Simulate(requests, 24h, model, *MakeLearning({}, model));
  CHECK(outcome.cold_starts <= 4);
  CHECK(outcome.replica_seconds < 24 * 600);
}

TEST_CASE("each format gives arrivals and service times") {
  struct Row {
    std::string text;
    Duration second_comes_within, service;
  };
  const std::string line =
      "::1 - - [31/Jan/2026:09:30:00 +0100] \"GET /?duration=9s HTTP/1.1\" 200 5";
  const auto twice = [](const std::string& text) { return text + "\n\n" + text; };
  const Row row = GENERATE_COPY(values<Row>({
      {kHeader + "2026-01-31 09:30:02.5,0,1\r\n2026-01-31 09:30:00,1000,10\r\n", 2500ms, 500ms},
      {"generatedtokens; \"Timestamp\" ;ContextTokens;id;\r1;2026-01-31T09:30:02Z;0;a;\r;;;;\r"
       "10;2026-01-31T09:30:00Z;1000;b;",
       2s, 500ms},
      {"function,trigger,mean_ms,0,1\nquiet,http,1,0,0\nf,http,250,1,1", 2min, 250ms},
      {twice(line), 1s, 100ms},
      {twice(line + " \"-\" \"curl/8.1\" 0.750"), 1s, 750ms},
      {twice(line + R"( "-" "curl/8.1" 80 0.250 [shop-web-80] [] 10.0.0.1:80 5 0.249 200 1f)"), 1s,
       250ms},
      {twice(line + R"( "-" "-" 7 "web@kubernetes" "http://10.0.0.1:80" 125ms)"), 1s, 125ms},
      {line + "\r" + line, 1s, 100ms},
      {twice(R"({"msg":"::1 - - [31/Jan/2026:09:30:00 +0000] x","duration":"3s","held":"1s"})"), 1s,
       2s},
  }));
  CAPTURE(row.text);
  const absl::StatusOr<Trace> trace = ParseTrace(row.text, {});
  REQUIRE(trace.ok());
  REQUIRE(trace->apps.size() == 1);
  REQUIRE(trace->apps[0].size() == 2);
  CHECK(trace->apps[0][0].service == row.service);
  CHECK(trace->apps[0][0].at < trace->apps[0][1].at);
  CHECK(trace->apps[0][1].at <= row.second_comes_within);
}

TEST_CASE("a trace that cannot be read gets its line and cause") {
  struct Row {
    std::string text, message;
  };
  const Row row = GENERATE(values<Row>({
      {"", "line 1: the trace ends without a request"},
      {"\x1f\x8b\x08", "line 1: it is compressed"},
      {"\nhello", "line 2: \"hello\" has no time"},
      {kHeader + "noon,1,1", "line 2: \"noon\" is not a time"},
      {kHeader + "2026-01-31 09:30:00,1", "line 2: it has 2 columns"},
      {kHeader + "2026-01-31 09:30:00,1,nan", "line 2: GeneratedTokens is \"nan\""},
      {kHeader + "2026-01-31 09:30:00,1,1\n2028-01-31 09:30:00,1,1", "line 3: with it"},
      {kHeader + "2026-01-31 09:30:00,4.808,1", "line 2: ContextTokens is \"4.808\""},
      {"function,trigger,mean_ms,0\nf,http,1,-1", "line 2: minute 0 has \"-1\""},
      {"function,trigger,mean_ms,0\nf,http,1,101", "line 2: with it the trace has more than 100"},
  }));
  const absl::Status status = ParseTrace(row.text, {.max_requests = 100}).status();
  CHECK_THAT(std::string(Message(status)), Catch::StartsWith(row.message));
}

TEST_CASE("requests above the slots wait their turn, in the interceptor or in the pod") {
  const PodModel model{.start = 5s, .slots = 2, .limited = GENERATE(true, false)};
  const Outcome outcome = Simulate(Requests(5, {1s, 10s}), 1min, model, *MakeFixed({.target = 1}));
  CHECK(outcome.waits == std::vector<float>{0, 0, 10, 10, 20});
  CHECK(outcome.replica_seconds == Approx(60));
  CHECK(outcome.cold_starts == 0);
}

TEST_CASE("a lone visit costs a start, its service and the idle period") {
  const auto make = GENERATE(&MakeBuiltin, &MakeKpa, &MakeHpa);
  const Requests visits{{10s, 2s}, {1000s, 2s}};
  const auto autoscaler = make({.target = 4, .idle = 100s});
  const Outcome outcome = Simulate(visits, 1h, {.start = 30s}, *autoscaler, 500s);
  CHECK(outcome.waits == std::vector<float>{30});
  CHECK(outcome.replica_seconds == Approx(132));
  CHECK(outcome.cold_starts == 1);
}

TEST_CASE("a steady load settles at its concurrency over the target") {
  const auto make = GENERATE(&MakeBuiltin, &MakeKpa, &MakeHpa);
  const auto autoscaler = make({.target = 2});
  const Outcome outcome =
      Simulate(Steady(10, 980ms, 12min), 12min, {.start = 2s}, *autoscaler, 10min);
  CHECK(outcome.replica_seconds / 120 == Approx(5).epsilon(0.02));
  CHECK(MeanWait(outcome) == 0);
}

TEST_CASE("the models take a backlog for load") {
  const Requests requests = Steady(5, 10ms, 1min);
  const PodModel model{.start = 20s};
  CHECK(Simulate(requests, 1min, model, *MakeKpa({.target = 10})).most_replicas == 9);
  CHECK(Simulate(requests, 1min, model, *MakeHpa({.target = 10, .tells_backlog = false}))
            .most_replicas == 8);
}

TEST_CASE("quick requests that wait for a start need one replica, in either mode") {
  const auto make = GENERATE(&MakeBuiltin, &MakeHpa);
  const Requests requests = Steady(5, 10ms, 2min);
  const PodModel model{.start = 20s, .slots = 100, .limited = false};
  CHECK(Simulate(requests, 2min, model, *make({.target = 10, .pod_limit = {}})).most_replicas == 1);
}

TEST_CASE("pods that a wrong first guess asked for go when the start ends") {
  const bool limited = GENERATE(true, false);
  const Tuning tuning{.target = 3, .pod_limit = limited ? std::optional(4) : std::nullopt};
  const auto most_from = [&](Duration time) {
    return Simulate(Steady(5, 10ms, 2min), 2min, {.start = 20s, .limited = limited},
                    *MakeBuiltin(tuning), time)
        .most_replicas;
  };
  REQUIRE(most_from(0s) > 2);
  CHECK(most_from(30s) == 1);
}

TEST_CASE("slow requests that all went to the first pod ask for no pods that could not help") {
  // Seven serve the load. The first gets 600 requests, and needs ten minutes for them.
  const Requests requests = Steady(5, 4s, 20min);
  const PodModel model{.start = 120s, .limited = false};
  const Tuning tuning{.target = 3, .pod_limit = {}};
  const Outcome ours = Simulate(requests, 20min, model, *MakeBuiltin(tuning));
  const Outcome kpa = Simulate(requests, 20min, model, *MakeKpa(tuning));
  CHECK(kpa.most_replicas == tuning.max);
  CHECK(ours.most_replicas <= 20);
  CHECK(MeanWait(ours) < 1.05 * MeanWait(kpa));
}

TEST_CASE("whatever came before, a steady load ends at its concurrency over the target") {
  std::mt19937 random(GENERATE(range(0U, 24U)));
  const auto one_of = [&](auto... values) {
    return std::array{values...}.at(random() % sizeof...(values));
  };
  Requests requests = Steady(one_of(1, 5, 20), one_of(10ms, 1000ms, 20000ms), 5min);
  const int a_second = one_of(2, 10);
  const std::chrono::seconds service = one_of(1s, 6s, 30s);
  for (const Request& one : Steady(a_second, service, 35min)) {
    requests.push_back({5min + one.at, service});
  }
  const int target = one_of(2, 10);
  const PodModel model{.start = one_of(2s, 30s, 120s),
                       .slots = one_of(2, 100) * target,
                       .limited = one_of(0, 1) > 0};
  const Tuning tuning{.target = static_cast<double>(target),
                      .max = 1000,
                      .pod_limit = model.limited ? std::optional(model.slots) : std::nullopt};
  CAPTURE(a_second, service.count(), target, ToSeconds(model.start), model.slots, model.limited);
  const Outcome outcome = Simulate(requests, 40min, model, *MakeBuiltin(tuning), 35min);
  const double right = std::ceil(a_second * ToSeconds(service) / target);
  CHECK(outcome.most_replicas >= right / 1.1);
  CHECK(outcome.most_replicas <= std::ceil(right / 0.9));
}

TEST_CASE("streams beside a few quick requests get their replicas, and no more") {
  const Duration opening = GENERATE(Duration(10s), Duration(10min));
  Requests requests;
  for (Duration at{}; at < 20min; at += 5s) requests.push_back({at, 30ms});
  for (int stream = 0; stream < 200; ++stream) requests.push_back({opening * stream / 200, 1h});
  std::ranges::stable_sort(requests, {}, &Request::at);
  const PodModel model{.start = 30s, .slots = 1000, .limited = false};
  const auto run = [&](Duration from) {
    return Simulate(requests, 20min, model, *MakeBuiltin({.target = 10, .pod_limit = {}}), from);
  };
  CHECK(run({}).most_replicas <= 22);
  const Duration settled = opening + 3min;
  CHECK(run(settled).replica_seconds - run(settled + 1s).replica_seconds >= 18);
}

TEST_CASE("a target above the limit of a pod is a queue that it accepts") {
  // Four requests of 1 s run at a pod and four wait, so each waits about 1 s.
  const Outcome outcome =
      Simulate(Steady(19, 1s, 30min), 30min, {.start = 30s}, *MakeBuiltin({.target = 8}), 10min);
  CHECK(MeanWait(outcome) < 5);
  CHECK(outcome.replica_seconds / 1200 < 7);
}

TEST_CASE("the service time outlasts a sleep, so the next start is sized by it") {
  const Duration service = GENERATE(Duration(10ms), Duration(4s));
  Requests requests = Steady(5, service, 5min);
  for (const Request& first : Steady(5, service, 25s)) requests.push_back({first.at + 1h, service});
  const Outcome outcome = Simulate(requests, 2h, {.start = 30s}, *MakeBuiltin({.target = 4}), 1h);
  // Five for the load of slow ones, and the rest for their queue. All 125 would ask for 32.
  CHECK(outcome.most_replicas >= (service > 1s ? 5 : 1));
  CHECK(outcome.most_replicas <= (service > 1s ? 8 : 1));
}

TEST_CASE("requests that never end get a replica for each target, with or without a limit") {
  const auto make = GENERATE(&MakeBuiltin, &MakeHpa);
  const bool limited = GENERATE(true, false);
  const PodModel model{.start = GENERATE(2s, 120s), .slots = limited ? 2 : 100, .limited = limited};
  // Quick ones first, which teach it a service time that is wrong for the rest.
  Requests requests = Steady(5, 10ms, 5min);
  requests.insert(requests.end(), 16, {1h, 1h});
  const auto autoscaler =
      make({.target = 2, .pod_limit = limited ? std::optional(2) : std::nullopt});
  const Outcome outcome = Simulate(requests, 2h, model, *autoscaler, 1h);
  CHECK(outcome.most_replicas == 8);
  CHECK(outcome.replica_seconds > 8 * 3500);
}

TEST_CASE("on bursts that outrun a start, ours costs less than the KPA model and waits less") {
  Requests requests;
  for (Duration begins{}; begins < 40min; begins += 150s) {
    for (const Request& one : Steady(10, 1s, 20s)) requests.push_back({begins + one.at, 1s});
  }
  const PodModel model{.start = 30s};
  const Outcome ours = Simulate(requests, 40min, model, *MakeBuiltin({.target = 3}));
  const Outcome kpa = Simulate(requests, 40min, model, *MakeKpa({.target = 3}));
  CHECK(ours.replica_seconds < kpa.replica_seconds);
  CHECK(MeanWait(ours) < MeanWait(kpa));
}

TEST_CASE("with foresight no request waits for a start") {
  const Requests visits{{0s, 2s}, {1000s, 2s}};
  const PodModel model{.start = 30s};
  const Outcome outcome = Simulate(visits, 1h, model, *MakeForesight({}, model, visits));
  CHECK(MeanWait(outcome) == 0);
  CHECK(outcome.replica_seconds == Approx(5 + 35));
}

}  // namespace
}  // namespace kedahttp::replay
