#include "operator/starts/start_cause.h"

#include "kedahttp/testing/catch.h"
#include "operator/model/test_routes.h"

namespace kedahttp::controller {
namespace {

std::string CauseOfPod(std::string_view status) {
  Json list;
  list.At("items").Append(Json::Object{{"status", JsonOf(status)}});
  return DescribeStartCause(Json(), list);
}

TEST_CASE("a pod's status gives the cause of a failed start") {
  CHECK(CauseOfPod(R"({"containerStatuses": [{"name": "side", "ready": true}, {"name": "a", "state":
      {"waiting": {"reason": "ImagePullBackOff", "message": "no \"v2\"\n"}}}]})") ==
        R"(container "a" cannot get its image (ImagePullBackOff "no \"v2\"\n"))");
  CHECK(CauseOfPod(R"({"initContainerStatuses": [{"name": "i",
      "state": {"waiting": {"reason": "CrashLoopBackOff", "message": "pod-x"}},
      "lastState": {"terminated": {"exitCode": 137, "reason": "OOMKilled", "message": "log"}}}]})") ==
        R"(init container "i" keeps crashing (CrashLoopBackOff), and last exited with code 137 )"
        "(OOMKilled)");
  CHECK(CauseOfPod(R"({"conditions": [{"type": "PodScheduled", "status": "False",
      "reason": "Unschedulable", "message": "0/3 nodes"}]})") ==
        R"(a pod is Unschedulable "0/3 nodes")");
  CHECK(CauseOfPod(R"({"containerStatuses": [{"name": "a", "state": {"running": {}}}]})") ==
        R"(container "a" runs, but has not passed its readiness probe)");
  CHECK(CauseOfPod(R"({"conditions": [{"type": "Ready", "status": "True"}]})").empty());
}

TEST_CASE("the causes of a failed start are few, short and distinct") {
  Json list;
  for (const char letter : std::string_view("abcdeee")) {
    Json pod;
    pod.At("metadata").At("creationTimestamp") = std::string(1, letter);
    pod.At("status").At("reason") = std::string(1, letter);
    pod.At("status").At("message") = std::string(10'000, letter);
    list.At("items").Append(pod);
  }
  const std::string cause = DescribeStartCause(Json(), list);
  CHECK(cause.size() < 1000);
  CHECK(cause.starts_with("a pod has failed: e "));
  CHECK(cause.find("ccc") != std::string::npos);
}

TEST_CASE("without the right to list pods, the workload's conditions speak") {
  const Json workload = JsonOf(R"({"status": {"conditions": [
      {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"},
      {"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": "quota"}]}})");
  CHECK(DescribeStartCause(workload, absl::PermissionDeniedError("no")) ==
        R"(its pods cannot be created (FailedCreate "quota"), and for its pods' reasons the )"
        "operator needs the component start-failures");
  CHECK(FindFault(workload, absl::PermissionDeniedError("no"), 2).kind == Fault::Kind::kNoPod);
}

TEST_CASE("only what will not pass by itself is a fault") {
  using Kind = Fault::Kind;
  const std::vector<std::pair<std::string_view, Kind>> rows = {
      {R"({"state": {"waiting": {"reason": "ContainerCreating"}}})", Kind::kNone},
      {R"({"state": {"waiting": {"reason": "ErrImagePull"}}})", Kind::kImage},
      {R"({"state": {"waiting": {"reason": "CreateContainerConfigError"}}})", Kind::kContainer},
      {R"({"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "restartCount": 1})", Kind::kNone},
      {R"({"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "restartCount": 2})",
       Kind::kCrash},
      {R"({"state": {"terminated": {"exitCode": 1}}, "restartCount": 2})", Kind::kCrash},
      {R"({"state": {"running": {}}, "restartCount": 9})", Kind::kNone},
  };
  for (const auto& row : rows) {
    CAPTURE(row.first);
    Json pod;
    pod.At("status").At("containerStatuses").Append(JsonOf(row.first));
    Json list;
    list.At("items").Append(pod);
    CHECK(FindFault(Json(), list, 2).kind == row.second);
    list.At("items").Append(JsonOf(R"({"metadata": {"creationTimestamp": "later"}})"));
    CHECK(FindFault(Json(), list, 2).kind == Kind::kNone);
  }
}

TEST_CASE("a fault is final if no pod can get past it by trying again") {
  struct Row {
    std::string_view reason, message;
    bool is_final;
  };
  const Row row = GENERATE(values<Row>({
      {"ErrImagePull", "failed to resolve reference: r.example/a:2: not found", true},
      {"ImagePullBackOff", "Back-off pulling image: ErrImagePull: pull access denied", true},
      {"InvalidImageName", "", true},
      {"ErrImagePull", "unexpected status: 503 Service Unavailable", false},
      {"ErrImagePull", "429 Too Many Requests", false},
      {"ErrImagePull", "dial tcp: i/o timeout", false},
      {"CreateContainerConfigError", R"(secret "db" not found)", true},
      {"CreateContainerError", "context deadline exceeded", false},
  }));
  CAPTURE(row.reason, row.message);
  Json container;
  container.At("state").At("waiting") =
      Json::Object{{"reason", row.reason}, {"message", row.message}};
  Json pod;
  pod.At("status").At("containerStatuses").Append(container);
  Json list;
  list.At("items").Append(pod);
  CHECK(FindFault(Json(), list, 2).is_final == row.is_final);
  list.At("items").Append(Json::Object{});
  CHECK_FALSE(FindFault(Json(), list, 2).is_final);
}

TEST_CASE("a volume's missing Secret is a fault while the kubelet keeps saying so") {
  Json pod = JsonOf(R"({"metadata": {"creationTimestamp": "2026-01-01T00:00:00Z"},
      "spec": {"nodeName": "a", "volumes": [{"secret": {"secretName": "db"}}]}})");
  const auto awaits = [&pod] {
    Json list;
    list.At("items").Append(pod);
    return PodInDoubt(list, {}) != nullptr;
  };
  const auto fault_at = [&pod](std::string_view message, std::string_view now) {
    Json events;
    events.At("items").Append(Json::Object{{"reason", "FailedMount"},
                                           {"message", message},
                                           {"lastTimestamp", "2026-01-01T00:00:16Z"}});
    return AmendFault({}, pod, events, ParseTime(now).value_or(WallTime())).is_final;
  };
  CHECK(awaits());
  CHECK(fault_at(R"(secret "db" not found)", "2026-01-01T00:00:30Z"));
  CHECK_FALSE(fault_at(R"(secret "db" not found)", "2026-01-01T00:00:40Z"));
  CHECK_FALSE(fault_at("failed to sync secret cache", "2026-01-01T00:00:30Z"));
  pod.At("status").At("podIP") = "10.0.0.1";
  CHECK_FALSE(awaits());
}

TEST_CASE("only Events tell that an image which failed is being pulled") {
  Json events = JsonOf(R"({"items": [
      {"reason": "Failed", "message": "Failed to pull image", "lastTimestamp": "2026-01-01T00:00:03Z"},
      {"reason": "Pulling", "lastTimestamp": "2026-01-01T00:00:15Z"}]})");
  const Fault missing{Fault::Kind::kImage, "no image", true};
  CHECK(AmendFault(missing, Json(), events, WallTime()).is_trying);
  events.At("items").Append(JsonOf(R"({"message": "Failed to pull image",
      "lastTimestamp": "2026-01-01T00:00:15Z"})"));
  CHECK_FALSE(AmendFault(missing, Json(), events, WallTime()).is_trying);
}

TEST_CASE("a workload's selector becomes a query") {
  CHECK(PodSelectorOf(JsonOf(R"({"spec": {"selector": {"matchLabels": {"app": "web"},
      "matchExpressions": [{"key": "a", "operator": "NotIn", "values": ["x", "y"]},
      {"key": "b", "operator": "Exists"}, {"key": "c", "operator": "DoesNotExist"}]}}})")) ==
        "app=web,a notin (x,y),b,!c");
}

}  // namespace
}  // namespace kedahttp::controller
