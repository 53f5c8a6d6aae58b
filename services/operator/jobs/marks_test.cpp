#include "operator/jobs/marks.h"

#include <string>

#include "operator/model/test_routes.h"

namespace kedahttp::controller {
namespace {

TEST_CASE("our gate comes and goes beside those of others") {
  Json pod = JsonOf(R"({"metadata": {"name": "p", "labels": {"a": "b"}, "resourceVersion": "7"},
                        "spec": {"schedulingGates": [{"name": "queue"}]}})");
  const Json before = pod;
  CHECK_FALSE(LiftGate(pod));

  const Json patch = GatePatch(pod);
  REQUIRE(patch.Items().size() == 1);
  pod.At("spec").At("schedulingGates") = patch.Items()[0]["value"];
  CHECK(pod["spec"]["schedulingGates"].Items().size() == 2);
  CHECK(GatePatch(pod).IsNull());

  const std::optional<Write> lift = LiftGate(pod);
  REQUIRE(lift);
  Merge(pod, lift->body);
  CHECK(pod == before);
}

struct CronJobRig {
  /// Like the API server, it gives us what we change.
  int WriteAll(std::optional<Write> (*next)(const Json&)) {
    int writes = 0;
    for (std::optional<Write> write; writes < 9 && (write = next(object)); ++writes) {
      Merge(object, write->body);
      if (!write->body["spec"].IsNull()) Own("keda-http-operator");
    }
    return writes;
  }
  void Own(std::string_view manager) {
    Json entry = JsonOf(R"({"fieldsV1": {"f:spec": {"f:suspend": {}}}})");
    entry.At("manager") = manager;
    object.At("metadata").At("managedFields").Append(entry);
  }

  Json object = JsonOf(R"({"spec": {"suspend": false}, "metadata": {"name": "c", "labels": {},
      "resourceVersion": "7", "managedFields": [{"manager": "helm"}]}})");
};

TEST_CASE_METHOD(CronJobRig, "a CronJob is suspended and resumed, and no field stays ours") {
  const Json before = object;
  CHECK(WriteAll(ResumeCronJob) == 0);
  CHECK(WriteAll(SuspendCronJob) == 2);
  CHECK(object["spec"]["suspend"] == true);
  CHECK(object["metadata"]["managedFields"] == before["metadata"]["managedFields"]);
  CHECK(WriteAll(ResumeCronJob) == 2);
  CHECK(object == before);
}

TEST_CASE_METHOD(CronJobRig, "a CronJob that its owner suspended stays so") {
  SECTION("before its sleep") {
    object.At("spec").At("suspend") = true;
    CHECK(WriteAll(SuspendCronJob) == 0);
  }
  SECTION("during it") {
    WriteAll(SuspendCronJob);
    Own("helm");
  }
  WriteAll(ResumeCronJob);
  CHECK(object["spec"]["suspend"] == true);
  CHECK(object["metadata"]["labels"].Members().empty());
}

}  // namespace
}  // namespace kedahttp::controller
