#include "scaler/grpc/keda_trigger.h"

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "kedahttp/testing/catch.h"

namespace kedahttp::scaler {
namespace {

using namespace std::chrono_literals;
using Metadata = std::map<std::string, std::string>;

TEST_CASE("the first key present says what a trigger measures") {
  MonoTime now = MonoTime() + 1000h;
  scaling::TrafficLedger ledger;
  scaling::DemandBoard board(ledger, now);
  api::Route route{.ns = "shop", .name = "web", .key = "shop/web"};
  route.spec.scaling_metric = {.concurrency_target = 4, .rate = api::RateMetric{.target = 2}};
  route.spec.autoscaling = api::Autoscaling{.target = {.name = "app"}};
  board.PutRoute(route, now);
  route.kind = api::RouteKind::kHttpScaledObject;
  route.spec.scaling_metric = {.rate = api::RateMetric{.target = 7}};
  board.PutRoute(route, now);

  ledger.SetInterceptors(std::vector<scaling::ListedInterceptor>{{"a"}}, now);
  ledger.OnPoll("a", {now, now, true, {{"shop/web", {0, 0}}}});
  now += 4s;
  ledger.OnPoll("a", {now, now, true, {{"shop/web", {3, 9}}, {"other/web", {2, 2}}}});
  board.Tick(now);
  board.Settle();

  struct Row {
    Metadata metadata;
    std::string requested;
    std::vector<KedaMetric> metrics;
  };
  const KedaMetric concurrency{"http_web_concurrency", 3, 4};
  const KedaMetric rate{"http_web_rate", 2.25, 2};
  const Row row = GENERATE_COPY(values<Row>({
      {{{"interceptorRoute", "web"}, {"httpScaledObject", "web"}}, "", {concurrency, rate}},
      {{{"interceptorRoute", "web"}}, "http_web_rate", {rate}},
      {{{"interceptorRoute", "web"}}, "other", {}},
      {{{"interceptorRoute", "missing"}}, "", {}},
      {{{"httpScaledObject", "web"}, {"interceptorTargetPendingRequests", "1"}},
       "other",
       {{"http-shop_002Fweb", 3, 7, true}}},
      {{{"interceptorTargetPendingRequests", "200"}}, "", {{"http-shop_002Fown", 5, 200, true}}},
      {{{"workload", "Deployment.apps/app"}}, "", {{"http-replicas", 1.125, 1}}},
  }));
  CAPTURE(row.metadata.begin()->first, row.requested);

  const auto trigger = KedaTrigger::Parse("shop", "own", row.metadata);
  REQUIRE(trigger.ok());
  CHECK(trigger->Metrics(board, row.requested) == row.metrics);
}

TEST_CASE("bad trigger metadata is refused by name") {
  struct Row {
    std::string key, value, complaint;
  };
  const Row row = GENERATE(values<Row>({
      {"scalerAddress", "scaler:9090", "needs one of interceptorRoute, httpScaledObject"},
      {"httpScaledObject", "", "httpScaledObject is empty"},
      {"interceptorTargetPendingRequests", "many", "\"many\": expected a whole number"},
      {"interceptorTargetPendingRequests", "0", "above zero"},
      {"workload", "app", "Deployment.apps/name"},
      {"workload", "Deployment.apps/", "Deployment.apps/name"},
  }));
  const auto trigger = KedaTrigger::Parse("shop", "own", {{row.key, row.value}});
  CAPTURE(row.key, Message(trigger.status()));
  CHECK(trigger.status().code() == absl::StatusCode::kInvalidArgument);
  CHECK(Message(trigger.status()).find(row.complaint) != std::string::npos);
}

TEST_CASE("only the operator's triggers leave out a queue of quick requests") {
  MonoTime now = MonoTime() + 1000h;
  scaling::TrafficLedger ledger;
  scaling::DemandBoard board(ledger, now);
  api::Route route{.ns = "shop", .name = "web", .key = "shop/web"};
  route.spec.scaling_metric = {.concurrency_target = 10};
  route.spec.autoscaling = api::Autoscaling{.target = {.name = "app"}};
  board.PutRoute(route, now);
  ledger.SetInterceptors(std::vector<scaling::ListedInterceptor>{{"a"}}, now);
  for (int64_t held = 0; held <= 100; held += 5, now += 1s) {
    ledger.OnPoll("a", {now, now, true, {{"shop/web", {held, held, held}}}});
    board.Tick(now);
    board.Settle();
  }

  Metadata metadata = GENERATE(Metadata{{"interceptorRoute", "web"}},
                               Metadata{{"workload", "Deployment.apps/app"}});
  const auto replicas = [&] {
    const KedaMetric metric = KedaTrigger::Parse("shop", "own", metadata)->Metrics(board).at(0);
    return metric.value / metric.target;
  };
  CHECK(replicas() == 10);
  metadata["specHash"] = "0";
  // Five a second, at the two seconds that each is taken to need.
  CHECK(replicas() == Approx(5 * 2.0 / 10).margin(0.001));
}

}  // namespace
}  // namespace kedahttp::scaler
