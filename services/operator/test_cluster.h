// A Controller on a stand-in API server, with a clock and a scaler that the test moves. No write
// reaches a watch by itself, so a test chooses how far each cache lags.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kedahttp/kube/test_rig.h"
#include "operator/controller.h"
#include "operator/model/test_routes.h"

namespace kedahttp::controller {

/// `asked` gets the calls of /scale and the writes of ReplicaRecords. Other writes succeed.
struct TestCluster : kube::StandInRig {
  TestCluster() {
    server.HandleOthers([this](const net::ServerRequest& request, const net::Responder& responder) {
      Serve({request, responder});
    });
  }

  void StartOperator() {
    controller.emplace(
        options, "scaler:1", NewClient(), NewClient(), [this] { return leading; },
        Clock{.now = [this] { return now; },
              .wall = [this] { return WallClock::now() + wall_ahead; }});
    REQUIRE(loop.RunUntil([this] { return controller->synced(); }));
  }
  void Lead(bool leads) {
    leading = leads;
    controller->Refresh();
  }

  void Put(const std::string& plural, Json object, const char* event = "MODIFIED") {
    object.At("metadata").At("namespace") = "shop";
    object.At("metadata").At("resourceVersion") = std::to_string(++version);
    Kind& kind = kinds[plural];
    const std::string line = Json(Json::Object{{"type", event}, {"object", object}}).Dump() + "\n";
    kind.events[version] = line;
    kind.objects[kube::KeyOf(object)] = object;
    if (std::string_view(event) == "DELETED") kind.objects.erase(kube::KeyOf(object));
    for (const net::Responder& watch : kind.watches) watch.Write(line);
  }
  void PutDeployment(const std::string& name, int replicas) {
    Put("deployments", Json::Object{{"metadata", Json::Object{{"name", name}, {"uid", name}}},
                                    {"spec", Json::Object{{"replicas", replicas}}},
                                    {"status", Json::Object{{"readyReplicas", replicas}}}});
  }

  void Hear(const std::string& name, const scaling::ReplicaDemand& demand) {
    controller->demand().Apply(
        {.demands = {{"shop/apps/Deployment/" + name, {demand, false, now}}}, .heard_at = now});
  }
  void HearIdle(const std::string& name) { Hear(name, {.idle = std::chrono::hours(1)}); }
  void HearRequest(const std::string& name) { Hear(name, {.wanted = 1, .active = true}); }

  /// The next call, which must set this Deployment to `replicas`.
  Asked NextScale(const std::string& name, int replicas) {
    Asked next = Next();
    REQUIRE(next.request.method + " " + next.request.path ==
            "PATCH /apis/apps/v1/namespaces/shop/deployments/" + name + "/scale");
    const Json patch = JsonOf(next.request.body);
    const Json& count =
        patch.Items().empty() ? patch["spec"]["replicas"] : patch.Items().back()["value"];
    REQUIRE(count.AsInt() == replicas);
    return next;
  }
  /// The next call, which must be of a ReplicaRecord.
  Asked NextRecord(const std::string& method) {
    Asked next = Next();
    REQUIRE(next.request.method == method);
    REQUIRE(next.request.path.find("/replicarecords") != std::string::npos);
    return next;
  }
  static void Accept(const Asked& write) { write.Answer(200, JsonOf(write.request.body)); }
  bool StaysQuiet() {
    return !loop.RunUntil([this] { return !asked.empty(); }, std::chrono::milliseconds(300));
  }

  void Serve(Asked call) {
    const std::string path = call.request.path;
    const bool is_read = call.request.method == "GET";
    if (path.ends_with("/scale") ||
        (!is_read && path.find("/replicarecords") != std::string::npos)) {
      return asked.push_back(std::move(call));
    }
    if (!is_read) {
      other_writes.push_back(path);
      return Accept(call);
    }
    Kind& kind = kinds[path.substr(path.rfind('/') + 1)];
    if (call.request.Parameter("watch")) {
      kind.watches.push_back(call.responder.Stream({}));
      for (const auto& [number, line] : kind.events) {
        if (number > std::stoi(call.Parameter("resourceVersion"))) kind.watches.back().Write(line);
      }
      return;
    }
    Json list = JsonOf(R"({"kind": "List", "items": []})");
    list.At("metadata").At("resourceVersion") = std::to_string(version);
    for (const auto& object : kind.objects) list.At("items").Append(object.second);
    call.Answer(200, list);
  }

  struct Kind {
    std::map<std::string, Json> objects;
    /// By version.
    std::map<int, std::string> events;
    std::vector<net::Responder> watches;
  };

  std::map<std::string, Kind> kinds;
  int version = 1;
  std::vector<std::string> other_writes;
  Options options{.autoscaler = "builtin"};
  bool leading = true;
  MonoTime now = MonoTime() + std::chrono::hours(1000);
  Duration wall_ahead{};
  std::optional<Controller> controller;
};

}  // namespace kedahttp::controller
