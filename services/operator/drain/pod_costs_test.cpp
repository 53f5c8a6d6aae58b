#include "operator/drain/pod_costs.h"

#include <chrono>
#include <string>
#include <vector>

#include "kedahttp/kube/test_rig.h"
#include "kedahttp/testing/catch.h"
#include "operator/drain/deletion_mark.h"
#include "operator/drain/mark_finder.h"

namespace kedahttp::controller {
namespace {

struct CostRig : kube::StandInRig {
  static Json PodOf(const std::string& name, const std::string& owner, bool marked = false) {
    Json pod = marked ? DeletionMarkPatch(true) : Json();
    Json& metadata = pod.At("metadata");
    metadata.At("namespace") = "shop";
    metadata.At("name") = name;
    metadata.At("uid") = name;
    metadata.At("labels").At("pod-template-hash") = "5d7";
    metadata.At("ownerReferences").Append(Json::Object{{"name", owner}, {"controller", true}});
    return pod;
  }

  /// Answers the read of /scale, and returns the list that follows.
  Asked AwaitList() {
    costs.Mark({"a"});
    Json scale;
    scale.At("status").At("selector") = "app=web";
    Next().Answer(200, scale);
    return Next();
  }
  void Finish(const Asked& list) {
    list.Answer(
        200, Json::Object{{"items", Json::Array{PodOf("a", "web-5d7"), PodOf("b", "web-canary-5d7"),
                                                PodOf("c", "web-migration")}}});
    REQUIRE(loop.RunUntil([this] { return !costs.pods().empty(); }));
  }
  void List() {
    const Asked list = AwaitList();
    Finish(list);
    REQUIRE(loop.RunUntil([this] { return !costs.stale(); }));
  }
  void FailMark(int status) {
    now += PodCosts::kRetryPause;
    List();
    costs.Mark({"a"});
    Next().Answer(status);
    REQUIRE(loop.RunUntil([this] { return costs.stale(); }));
  }

  MonoTime now = MonoTime() + std::chrono::hours(1000);
  const Clock clock{.now = [this] { return now; }};
  const kube::Client client = NewClient().WithOwnLimit(0, 0);
  WriteGroup::Tally tally;
  PodCosts costs{client, tally, clock, "shop", "web"};
};

TEST_CASE_METHOD(CostRig, "pods that only share a Deployment's labels are not its pods") {
  List();
  CHECK(costs.pods().size() == 1);
  CHECK(costs.pods().contains("a"));
}

TEST_CASE_METHOD(CostRig, "pods that have ended are not listed") {
  CHECK(AwaitList().Parameter("fieldSelector") == "status.phase!=Failed,status.phase!=Succeeded");
}

TEST_CASE_METHOD(CostRig, "a list of pods that began before they changed is not current") {
  const Asked list = AwaitList();
  costs.Relist();
  Finish(list);
  CHECK(costs.stale());
}

TEST_CASE_METHOD(CostRig, "a mark is tried again after a fault, but not for ever") {
  FailMark(GENERATE(429, 500, 503));
  REQUIRE(costs.failure().ok());
  SECTION("it passes") {
    now += PodCosts::kRetryPause;
    List();
    costs.Mark({"a"});
    Next().Answer(200, PodOf("a", "web-5d7", true));
    CHECK(loop.RunUntil([this] { return costs.MarkedSince({"a"}).has_value(); }));
  }
  SECTION("it lasts") {
    for (int retry = 0; retry < PodCosts::kMostRetries; ++retry) FailMark(503);
    CHECK_FALSE(costs.failure().ok());
    costs.ForgetFailure();
    FailMark(503);
    CHECK(costs.failure().ok());
  }
}

TEST_CASE_METHOD(CostRig, "a mark that is refused is not tried again") {
  FailMark(403);
  CHECK_FALSE(costs.failure().ok());
}

TEST_CASE_METHOD(CostRig, "marks are found on every page of pods") {
  std::vector<std::string> found;
  const MarkFinder finder(client, "", [&](const std::string& ns, const std::string& deployment) {
    found.push_back(ns + "/" + deployment);
  });
  Next().Answer(
      200, Json::Object{{"metadata", Json::Object{{"continue", "next"}}},
                        {"items", Json::Array{PodOf("a", "db-5d7"), PodOf("b", "job", true)}}});
  const Asked second = Next();
  CHECK(second.Parameter("continue") == "next");
  Json page;
  page.At("items").Append(PodOf("c", "web-5d7", true));
  second.Answer(200, page);
  REQUIRE(loop.RunUntil([&] { return !found.empty(); }));
  CHECK(found == std::vector<std::string>{"shop/web"});
}

}  // namespace
}  // namespace kedahttp::controller
