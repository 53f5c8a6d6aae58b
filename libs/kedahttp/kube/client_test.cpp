// Faults, against a stand-in. cluster_test.cpp has the API's own behaviour.
#include "kedahttp/kube/client.h"

#include <string>

#include "kedahttp/kube/leader_election.h"
#include "kedahttp/kube/test_rig.h"
#include "kedahttp/testing/catch.h"
#include "kedahttp/testing/temporary_folder.h"

namespace kedahttp::kube {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a user's text stays one segment of a path") {
  const Resource deployments{"apps/v1", "deployments"};
  CHECK(deployments.Path("n", "a", "scale") == "/apis/apps/v1/namespaces/n/deployments/a/scale");
  CHECK(Resource{"v1", "nodes"}.Path() == "/api/v1/nodes");
  CHECK(deployments.Path("", "a?b") == "/apis/apps/v1/deployments/a%3Fb");
  CHECK(deployments.Path("", "..") == "/apis/apps/v1/deployments/%25..");
  CHECK(deployments.Path("", "a/b") == "/apis/apps/v1/deployments/%25a%252Fb");
}

TEST_CASE_METHOD(StandInRig, "Retry-After is waited out, a limited number of times") {
  config.server.target = "/prefix/";
  const Client client = NewClient();
  const net::Call call = client.Send({.path = "/x", .max_retries = 2}, answer.Callback());
  for (const int status : {429, 503, 429}) {
    const Asked next = Next();
    CHECK(next.request.path == "/prefix/x");
    next.responder.Send({status, {{"Retry-After", "0"}}, "<p>busy\n</p>"});
  }
  const absl::Status status = answer.Wait().status();
  CHECK(absl::IsResourceExhausted(status));
  CHECK(Mentions(status, R"(429: "<p>busy\n</p>")"));
}

TEST_CASE_METHOD(StandInRig, "a success that is not JSON is a failure") {
  const Client client = NewClient();
  const net::Call call = client.Get("/x", answer.Callback());
  Next().responder.Send({.body = "<html>"});
  CHECK(absl::IsUnavailable(answer.Wait().status()));
}

TEST_CASE_METHOD(StandInRig, "one rate limit never delays another") {
  const Client slow = NewClient({.requests_per_second = 0.001, .burst = 1});
  net::CallGroup calls;
  calls.Add(slow.Get("/first", nullptr));
  calls.Add(slow.Get("/held", nullptr));
  CHECK(Next().request.path == "/first");
  calls.Add(slow.WithOwnLimit(1, 1).Get("/urgent", nullptr));
  CHECK(Next().request.path == "/urgent");
  CHECK(asked.empty());
}

TEST_CASE_METHOD(StandInRig,
                 "a 401 rereads the token file, once, and a lost file keeps the token") {
  const testing::TemporaryFolder folder;
  config.token_file = folder.Write("token", "old\n");
  const Client client = NewClient();
  const net::Call call = client.Get("/x", answer.Callback());
  const Asked first = Next();
  CHECK(first.Authorization() == "Bearer old");
  folder.Write("token", "new");
  first.Answer(401);
  const Asked second = Next();
  CHECK(second.Authorization() == "Bearer new");
  second.Answer(401);
  CHECK(absl::IsUnauthenticated(answer.Wait().status()));

  std::filesystem::remove(config.token_file);
  const net::Call later = client.Get("/x", answer.Callback());
  CHECK(Next().Authorization() == "Bearer new");
}

TEST_CASE_METHOD(StandInRig, "a plugin runs once for all callers, and again after a 401") {
  const testing::TemporaryFolder folder;
  const std::string script = R"(
      case $KUBERNETES_EXEC_INFO in *'"apiVersion":"v9"'*) ;; *) exit 1;; esac
      printf x >> "$RUNS"; printf '{"status": {"token": "%s"}}' $(cat "$RUNS"))";
  config.exec = ExecPlugin{"v9", "sh", {"-c", script}, {{"RUNS", folder.Write("runs", "")}}};
  const Client client = NewClient();
  const net::Call a = client.Get("/a", nullptr), b = client.Get("/b", nullptr);
  const Asked first = Next(), second = Next();
  CHECK(first.Authorization() == "Bearer x");
  CHECK(second.Authorization() == "Bearer x");
  first.Answer(401);
  CHECK(Next().Authorization() == "Bearer xx");
  second.Answer(401);
  CHECK(Next().Authorization() == "Bearer xx");
}

TEST_CASE_METHOD(StandInRig, "a plugin's failure is the call's, and shows none of its output") {
  struct Row {
    std::string command, script, cause;
  };
  const Row row = GENERATE(values<Row>({
      {"/no/such/plugin", "", "cannot start"},
      {"sh", "exit 3", "exited with 3"},
      {"sh", "echo secret", "not JSON"},
      {"sh", "echo {}", "status.token"},
  }));
  config.exec = ExecPlugin{"v1", row.command, {"-c", row.script}};
  const Client client = NewClient();
  const absl::Status status = answer.Wait(client.Get("/x", answer.Callback())).status();
  CHECK(Mentions(status, row.cause));
  CHECK(!Mentions(status, "secret"));
}

TEST_CASE_METHOD(StandInRig, "a leader whose renewals go unanswered stops leading") {
  const LeaderElectionOptions options{"keda", "lease", "me", 3s, 2s, 10ms};
  REQUIRE(options.Validate().ok());
  std::vector<bool> changes;
  const LeaderElection election(NewClient(), options,
                                [&](bool leads) { changes.push_back(leads); });
  Next().Answer(404);
  const Asked create = Next();
  create.responder.Send({201, {}, create.request.body});
  REQUIRE(loop.RunUntil([&] { return changes.size() == 2; }));
  CHECK(changes == std::vector<bool>{true, false});
  CHECK(!election.leading());
}

TEST_CASE("election times must leave room for each other") {
  CHECK(LeaderElectionOptions().Validate().ok());
  CHECK(!LeaderElectionOptions{.lease_duration = 10s}.Validate().ok());
  CHECK(!LeaderElectionOptions{.retry_period = 9s}.Validate().ok());
  CHECK(!LeaderElectionOptions{.retry_period = 0s}.Validate().ok());
}

}  // namespace
}  // namespace kedahttp::kube
