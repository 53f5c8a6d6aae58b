#include "operator/workloads.h"

#include "kedahttp/testing/catch.h"
#include "operator/test_routes.h"

namespace kedahttp::controller {
namespace {

using namespace std::chrono_literals;

TEST_CASE("routes that name one workload share it, and the largest settings apply") {
  RoutesOnly cluster;
  cluster.Put(HttpScaledObject("a", R"({"spec": {"replicas": {"min": 2, "max": 5},
                                                 "scaledownPeriod": 10}})"));
  cluster.Put(InterceptorRoute("b", R"({"spec": {"autoscaling": {"replicas": {"max": 8},
      "initialCooldownPeriod": 900, "scaleTargetRef": {"apiVersion": "apps/v1"}}}})"));
  cluster.Put(InterceptorRoute("measured", R"({"spec": {"autoscaling": null}})"));
  CHECK(cluster.Web().members.size() == 2);

  const MonoTime now = MonoTime() + 1h;
  const WallTime created = cluster.Web().members.begin()->second->created;
  const scaling::ReplicaPolicy policy = PolicyFor(cluster.Web(), created + 100s, now);
  CHECK(policy.min == 2);
  CHECK(policy.max == 8);
  CHECK(policy.scaledown_period == 300s);
  CHECK(policy.no_sleep_before == now + 800s);
}

TEST_CASE("how a route stops scaling decides what becomes of its workload") {
  struct Row {
    const char* patch;
    bool still_claimed, by_deletion;
  };
  const Row row = GENERATE(values<Row>({
      {R"({"metadata": {"deletionTimestamp": "2026-01-02T00:00:00Z"}})", false, true},
      {R"({"metadata": {"generation": 2}, "spec": {"scaleTargetRef": {"name": "api"}}})", false,
       false},
      {R"({"metadata": {"annotations":
           {"httpscaledobject.keda.sh/skip-scaledobject-creation": "true"}}})",
       false, false},
      {R"({"metadata": {"generation": 2}, "spec": {"scaleTargetRef": null}})", true, false},
  }));
  CAPTURE(row.patch);
  RoutesOnly cluster;
  cluster.Put(HttpScaledObject("a"));
  cluster.Put(HttpScaledObject("a", row.patch));
  CHECK(cluster.Web().members.empty());
  CHECK(cluster.Web().claims.empty() != row.still_claimed);
  CHECK(cluster.Web().left_by_deletion == row.by_deletion);
}

TEST_CASE("a superseded HTTPScaledObject scales again when the InterceptorRoute goes") {
  RoutesOnly cluster;
  const Json route = InterceptorRoute("a", R"({"spec": {"autoscaling": null}})");
  cluster.Put(HttpScaledObject("a"));
  cluster.Put(route);
  CHECK(cluster.Web().members.empty());
  cluster.Delete(route);
  CHECK(cluster.Web().members.size() == 1);
}

TEST_CASE("an original count is taken only from a status about that workload") {
  RoutesOnly cluster;
  cluster.Put(HttpScaledObject("a", R"({"status": {"targetWorkload": "//api",
                                                   "originalReplicas": 9}})"));
  CHECK_FALSE(cluster.Web().recorded_replicas);
  cluster.index.TakeChanged();

  const Json recorded =
      HttpScaledObject("a", R"({"status": {"targetWorkload": "//web", "originalReplicas": 2}})");
  cluster.Put(recorded);
  CHECK(cluster.index.TakeChanged().size() == 1);
  cluster.Put(recorded);
  CHECK(cluster.index.TakeChanged().empty());
  cluster.Delete(recorded);
  CHECK(cluster.Web().recorded_replicas == 2);
}

}  // namespace
}  // namespace kedahttp::controller
