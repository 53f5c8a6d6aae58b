#include "operator/drain/drain_plan.h"

#include <chrono>
#include <set>
#include <string>

#include "kedahttp/testing/catch.h"

namespace kedahttp::controller {
namespace {

struct DrainRig {
  using Pods = std::set<std::string>;

  Pods Round(int seconds_later = 1) {
    now += std::chrono::seconds(seconds_later);
    plan = PlanDrain(facts, plan, now);
    Pods leaving;
    for (const auto& pod : plan.leaving) leaving.insert(pod.first);
    return leaving;
  }

  MonoTime now = MonoTime() + std::chrono::hours(1000);
  DrainFacts facts{.pods = {{"a", 9}, {"b", 1}, {"c", 4}, {"d", 0}},
                   .current = 4,
                   .wanted = 2,
                   .began = now,
                   .limit = std::chrono::minutes(5)};
  DrainPlan plan;
};

TEST_CASE_METHOD(DrainRig, "the least busy pods go, once they have been seen to finish") {
  CHECK(Round() == Pods{"b", "d"});
  CHECK(plan.marked == Pods{"b", "d"});
  CHECK(plan.replicas == 4);
  // One that is idle for a moment takes nobody's place.
  facts.pods[0].requests = 0;
  CHECK(Round() == Pods{"b", "d"});
  CHECK(plan.replicas == 4);
  facts.pods[1].requests = 0;
  CHECK(Round() == Pods{"b", "d"});
  CHECK(plan.replicas == 2);
}

TEST_CASE_METHOD(DrainRig, "an idle pod may get a request until the interceptors are told") {
  facts.wanted = 3;
  Round();
  CHECK(plan.replicas == 4);
  Round();
  CHECK(plan.replicas == 3);
}

TEST_CASE_METHOD(DrainRig, "a long request holds up no other pod, and only until the limit") {
  Round();
  CHECK(Round(5) == Pods{"b", "d"});
  CHECK(plan.marked == Pods{"d"});
  CHECK(plan.replicas == 3);

  facts.pods.pop_back();
  facts.current = 3;
  CHECK(Round() == Pods{"b"});
  CHECK(plan.replicas == 3);
  SECTION("it gives way to an idle pod") {
    facts.pods[0].requests = 0;
    CHECK(Round() == Pods{"a"});
    CHECK(plan.marked == Pods{"a"});
  }
  SECTION("the limit") {
    CHECK(Round(300) == Pods{"b"});
    CHECK(plan.replicas == 2);
    CHECK(plan.cuts_requests);
  }
}

TEST_CASE_METHOD(DrainRig, "a pod that joins a drain late has the whole limit") {
  facts.pods[3].requests = 2;
  facts.wanted = 3;
  CHECK(Round() == Pods{"b"});
  facts.wanted = 2;
  CHECK(Round(299) == Pods{"b", "d"});
  Round();
  CHECK(plan.removed == Pods{"b"});
  CHECK(plan.marked == Pods{"b"});
  CHECK(plan.replicas == 3);
}

TEST_CASE_METHOD(DrainRig, "a scale-in waits for busy pods that no mark can protect") {
  facts.wanted = 3;
  facts.has_several_replica_sets = GENERATE(true, false);
  facts.unready_requests = facts.has_several_replica_sets ? 0 : 1;
  Round();
  Round(10);
  CHECK(plan.replicas == 4);
  SECTION("they finish") {
    facts.unready_requests = 0;
    for (DrainPod& pod : facts.pods) pod.requests = 0;
    Round();
    CHECK_FALSE(plan.cuts_requests);
  }
  SECTION("the limit") {
    Round(300);
    CHECK(plan.cuts_requests);
  }
  CHECK(plan.replicas == 3);
}

TEST_CASE_METHOD(DrainRig, "idle pods that stay are spread over the nodes") {
  facts.pods = {{.uid = "a", .node = "one"},
                {.uid = "b", .node = "one"},
                {.uid = "c", .node = "two"},
                {.uid = "d", .node = "two"}};
  CHECK(Round() == Pods{"a", "c"});
}

TEST_CASE_METHOD(DrainRig, "pods that are not ready go first") {
  facts.current = 6;
  facts.wanted = 4;
  CHECK(Round().empty());
  CHECK(plan.replicas == 4);
  facts.wanted = 3;
  CHECK(Round() == Pods{"d"});
}

TEST_CASE_METHOD(DrainRig, "a cost that a user wrote decides, and is never marked over") {
  facts.pods[0].own_cost = -1;
  facts.pods[3].own_cost = 100;
  CHECK(Round() == Pods{"a", "b"});
  CHECK(plan.marked == Pods{"b"});
  facts.pods[1].requests = 0;
  Round(10);
  CHECK(plan.replicas == 4);

  // Among equals the choice is Kubernetes's, so any of them may go.
  for (DrainPod& pod : facts.pods) pod.own_cost = 5;
  CHECK(Round().empty());
  CHECK(plan.replicas == 4);
  for (DrainPod& pod : facts.pods) pod.requests = 0;
  Round();
  CHECK(plan.replicas == 2);
}

}  // namespace
}  // namespace kedahttp::controller
