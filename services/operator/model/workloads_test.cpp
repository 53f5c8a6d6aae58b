#include "operator/model/workloads.h"

#include <memory>
#include <set>
#include <string>

#include "kedahttp/testing/catch.h"
#include "operator/keda/scaled_object.h"
#include "operator/model/test_routes.h"

namespace kedahttp::controller {
namespace {

using namespace std::chrono_literals;

/// As a labelled namespace has them: the first of `count` needs all others, and they need it.
Json StarRoute(int number, int count, std::string_view patch = "{}") {
  const auto name_of = [](int other) { return fmt::format("part-{}", other); };
  Json route = InterceptorRoute(name_of(number), patch);
  Json& scaling = route.At("spec").At("autoscaling");
  scaling.At("scaleTargetRef").At("name") = name_of(number);
  for (int other = 0; other < count; ++other) {
    if ((other == 0) == (number == 0)) continue;
    scaling.At("dependsOn")
        .Append(Json::Object{{"scaleTargetRef", Json::Object{{"name", name_of(other)}}},
                             {"service", name_of(other)}});
  }
  return route;
}

/// How many texts the sets of all workloads keep in memory.
size_t StoredTexts(const WorkloadIndex& index) {
  std::set<const std::string*> texts;
  for (const auto& [key, workload] : index.all()) {
    for (const SharedSet* set : {&workload.needs, &workload.needed_by, &workload.needed_services}) {
      for (const std::string& text : *set) texts.insert(&text);
    }
  }
  return texts.size();
}

TEST_CASE("the workloads of a labelled namespace need all others, and share what says so") {
  constexpr int kCount = 200;
  RoutesOnly cluster;
  for (int number = 0; number < kCount; ++number) cluster.Put(StarRoute(number, kCount));
  cluster.index.TakeChanged();
  for (const auto& [key, workload] : cluster.index.all()) {
    CAPTURE(key);
    CHECK(std::ranges::distance(workload.needs) == kCount - 1);
    CHECK(std::ranges::distance(workload.needed_services) == kCount - 1);
    CHECK(UpstreamOf(workload).size() == kCount - 1);
    CHECK_FALSE(workload.needs.contains(key));
    CHECK_FALSE(workload.needed_by.contains(key));
    CHECK_FALSE(workload.needed_services.contains(workload.target.name));
  }
  CHECK(StoredTexts(cluster.index) == 2 * kCount);

  SECTION("an edit reaches the others, and they go on sharing") {
    cluster.Put(StarRoute(7, kCount, R"({"spec": {"autoscaling": {"scaledownPeriod": 900}}})"));
    CHECK(cluster.index.TakeChanged().size() == kCount);
    CHECK(PolicyFor(cluster.Deployment("part-8"), WallTime(), MonoTime()).scaledown_period == 900s);
    CHECK(StoredTexts(cluster.index) == 2 * kCount);
  }
  SECTION("a recorded count concerns one workload") {
    cluster.Put(StarRoute(7, kCount, R"({"status": {"originalReplicas": 2}})"));
    CHECK_FALSE(cluster.index.settled());
    CHECK(cluster.index.TakeChanged() == std::set<std::string>{"shop/apps/Deployment/part-7"});
  }
  SECTION("one that leaves is needed no more") {
    cluster.Delete(StarRoute(kCount - 1, kCount));
    cluster.Put(StarRoute(0, kCount - 1));
    for (const std::string& key : cluster.index.TakeChanged()) cluster.index.Prune(key);
    CHECK_FALSE(cluster.Deployment("part-8").needs.contains("shop/apps/Deployment/part-199"));
    CHECK(StoredTexts(cluster.index) == 2 * (kCount - 1));
  }
}

TEST_CASE("a new status replaces the route that the index holds, and changes no workload") {
  RoutesOnly cluster;
  cluster.Put(Dependent("web", "db"));
  cluster.index.TakeChanged();
  const std::weak_ptr<const api::Route> earlier = cluster.routes.Find("shop/web");
  cluster.Put(Dependent("web", "db", R"({"status": {"state": "Asleep"}})"));
  CHECK(earlier.expired());
  CHECK(cluster.Web().members.begin()->second == cluster.routes.Find("shop/web"));
  CHECK(cluster.index.settled());
}

TEST_CASE("routes that name one workload share it, and the largest written settings apply") {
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
  CHECK(policy.scaledown_period == 10s);
  CHECK(policy.no_sleep_before == now + 800s);
}

TEST_CASE("a learned period gives KEDA its shortest, and gives way to a written one") {
  RoutesOnly cluster;
  cluster.Put(HttpScaledObject("a", R"({"spec": {"idleAfter": "auto 2m-1h"}})"));
  cluster.Put(HttpScaledObject("b"));
  CHECK(LearnedIdleOf(cluster.Web()) == api::IdleBounds{2min, 1h});
  CHECK(JoinAutoscaling(cluster.Web()).scaledown_seconds == 120);

  cluster.Put(HttpScaledObject("c", R"({"spec": {"scaledownPeriod": 10}})"));
  CHECK_FALSE(LearnedIdleOf(cluster.Web()));
  CHECK(JoinAutoscaling(cluster.Web()).scaledown_seconds == 10);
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

TEST_CASE("a dependency has the longest periods of all above it, and its own route's bounds") {
  RoutesOnly cluster;
  cluster.Put(
      Dependent("api", "db", R"({"spec": {"scaledownPeriod": 5, "replicas": {"max": 4}}})"));
  cluster.index.TakeChanged();
  CHECK(cluster.Deployment("db").IsRouteless());
  CHECK(PolicyFor(cluster.Deployment("db"), WallTime(), MonoTime()).scaledown_period == 5s);

  const Json web = Dependent("web", "api", R"({"spec": {"scaledownPeriod": 60,
      "startupDeadline": "1h", "replicas": {"max": 9}}})");
  cluster.Put(web);
  CHECK(cluster.index.TakeChanged().size() == 3);
  for (const char* name : {"api", "db"}) {
    const auto policy = PolicyFor(cluster.Deployment(name), WallTime(), MonoTime());
    CHECK(policy.scaledown_period == 60s);
    CHECK(policy.startup_deadline == 1h);
  }
  // For KEDA each level outlasts the one above, even if it has never been active.
  CHECK(JoinAutoscaling(cluster.Web()).scaledown_seconds == 60);
  CHECK_FALSE(JoinAutoscaling(cluster.Web()).initial_cooldown_seconds);
  CHECK(JoinAutoscaling(cluster.Deployment("api")).scaledown_seconds == 90);
  CHECK(JoinAutoscaling(cluster.Deployment("db")).scaledown_seconds == 120);
  CHECK(JoinAutoscaling(cluster.Deployment("db")).initial_cooldown_seconds == 140);
  CHECK(JoinAutoscaling(cluster.Deployment("api")).Max() == 4);

  cluster.Delete(web);
  CHECK(cluster.index.TakeChanged().contains("shop/apps/Deployment/db"));
  CHECK(JoinAutoscaling(cluster.Deployment("db")).scaledown_seconds == 35);
}

TEST_CASE("a default beats no value that another route has written") {
  RoutesOnly cluster;
  cluster.Put(Dependent("web", "api"));
  cluster.Put(
      Dependent("api", "db", R"({"spec": {"scaledownPeriod": 5, "startupDeadline": "45s"}})"));
  cluster.Put(HttpScaledObject("other", R"({"spec": {"replicas": {"max": 3}}})"));
  cluster.index.TakeChanged();
  const auto api = PolicyFor(cluster.Deployment("api"), WallTime(), MonoTime());
  CHECK(api.startup_deadline == 45s);
  CHECK(api.scaledown_period == 5s);
  // Nothing else keeps it up in mode keda, while its dependent idles.
  CHECK(JoinAutoscaling(cluster.Deployment("api")).scaledown_seconds == 330);
  CHECK(JoinAutoscaling(cluster.Web()).Max() == 3);

  cluster.Put(HttpScaledObject("third", R"({"spec": {"replicas": {"min": 4}}})"));
  CHECK(JoinAutoscaling(cluster.Web()).Max() == 4);
}

TEST_CASE("a maximum with a mistake lowers nothing, and a written one does") {
  RoutesOnly cluster;
  cluster.Put(HttpScaledObject("small", R"({"spec": {"replicas": {"max": 3}}})"));
  cluster.Put(HttpScaledObject("large", R"({"spec": {"replicas": {"max": 200}}})"));
  const ScaledObject existing = ScaledObjectFor(cluster.Web(), "scaler:9090");
  const auto maximum_after = [&](int generation, std::string_view replicas) {
    Json route = HttpScaledObject("large");
    route.At("metadata").At("generation") = generation;
    route.At("spec").At("replicas") = JsonOf(replicas);
    cluster.Put(route);
    ScaledObject wanted = ScaledObjectFor(cluster.Web(), "scaler:9090");
    KeepUnknownMaximum(cluster.Web(), existing, wanted);
    return wanted.spec["maxReplicaCount"].AsInt().value_or(-1);
  };
  CHECK(maximum_after(2, R"({"max": -1})") == 200);
  CHECK(JoinAutoscaling(cluster.Web()).Max() == 100);
  CHECK(maximum_after(3, R"({"min": 3, "max": 2})") == 200);
  CHECK(maximum_after(4, R"({"min": -1, "max": 7})") == 7);
}

TEST_CASE("a paused count that cannot be read lowers nothing") {
  RoutesOnly cluster;
  cluster.Put(HttpScaledObject("a", R"({"metadata": {"annotations":
      {"autoscaling.keda.sh/paused-replicas": "five"}}})"));
  const scaling::ReplicaPolicy policy = PolicyFor(cluster.Web(), WallTime(), MonoTime());
  CHECK(policy.overrides.no_scale_in);
  CHECK_FALSE(policy.overrides.paused_replicas);
}

TEST_CASE("an awake-until that cannot be read lowers nothing") {
  const auto stops_scale_in = [](const std::string& until) {
    RoutesOnly cluster;
    cluster.Put(HttpScaledObject(
        "a", R"({"metadata": {"annotations": {"http.keda.sh/awake-until": ")" + until + R"("}}})"));
    return PolicyFor(cluster.Web(), WallTime(), MonoTime()).overrides.no_scale_in;
  };
  CHECK(stops_scale_in("tonight"));
  CHECK_FALSE(stops_scale_in("2026-03-01T09:30:00Z"));
}

TEST_CASE("the minimum of a dependent that is paused keeps no dependency up") {
  RoutesOnly cluster;
  cluster.Put(Dependent("web", "db", R"({"spec": {"replicas": {"min": 1}}})"));
  cluster.index.TakeChanged();
  CHECK(JoinAutoscaling(cluster.Deployment("db")).Min() == 1);
  cluster.Put(HttpScaledObject("other", R"({"metadata": {"annotations":
      {"autoscaling.keda.sh/paused-replicas": "0"}}})"));
  cluster.index.TakeChanged();
  CHECK(JoinAutoscaling(cluster.Deployment("db")).Min() == 0);
}

TEST_CASE("a dependency is abandoned only by the last that needs it, and not by a bad edit") {
  RoutesOnly cluster;
  cluster.Put(Dependent("a", "db"));
  cluster.Put(Dependent("b", "db"));
  const Workload& db = cluster.Deployment("db");
  cluster.Put(
      Dependent("a", "db", R"({"metadata": {"generation": 2}, "spec": {"dependsOn": null}})"));
  CHECK(db.dependents.size() == 1);

  const Json broken = Dependent("b", "db", R"({"metadata": {"generation": 2},
      "spec": {"dependsOn": null, "scaleTargetRef": null}})");
  cluster.Put(broken);
  CHECK(db.dependents.empty());
  CHECK_FALSE(db.IsAbandoned());
  cluster.Delete(broken);
  CHECK(db.IsAbandoned());
  CHECK(db.left_by_deletion);
}

TEST_CASE("a dependency's count is read from its dependents' status") {
  RoutesOnly cluster;
  const auto recording = [](const std::string& name, int32_t count) {
    Json route = Dependent(name, "db");
    route.At("status")
        .At("dependencies")
        .Append(DependencyRecord("shop/apps/Deployment/db", count));
    return route;
  };
  cluster.Put(recording("a", 3));
  cluster.Put(recording("b", 3));
  cluster.Put(recording("a", 5));
  cluster.Put(recording("b", 3));
  CHECK(cluster.Deployment("db").recorded_replicas == 5);
}

TEST_CASE("an edit that makes or breaks a cycle changes every workload on it") {
  RoutesOnly cluster;
  cluster.Put(Dependent("web", "api"));
  cluster.index.TakeChanged();
  cluster.Put(Dependent("api", "web"));
  CHECK(cluster.index.TakeChanged().contains("shop/apps/Deployment/web"));
  CHECK_FALSE(cluster.Web().needs_problem.ok());
  cluster.Delete(Dependent("api", "web"));
  cluster.index.TakeChanged();
  CHECK(cluster.Web().needs_problem.ok());
}

}  // namespace
}  // namespace kedahttp::controller
