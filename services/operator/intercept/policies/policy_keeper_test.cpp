// What an operator that starts makes of the policies that an earlier one left.
#include "operator/intercept/policies/policy_keeper.h"

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "kedahttp/kube/test_rig.h"
#include "operator/intercept/policies/own_policies.h"
#include "operator/model/test_routes.h"

namespace kedahttp::controller::netpol {
namespace {

/// Only the interceptors may call the Service "shop/web". Our shared policy is for kEarlierRange.
struct EarlierPolicies : kube::StandInRig {
  static constexpr PortSpan kEarlierRange{20000, 21000};

  EarlierPolicies() {
    Put("services", "keda", "admin", R"({"spec": {"selector": {"app": "interceptor"}}})");
    Put("pods", "keda", "interceptor", R"({"metadata": {"labels": {"app": "interceptor"}}})");
    Put("services", "shop", "web", R"({"spec": {"selector": {"app": "web"},
        "ports": [{"name": "sql", "port": 5432, "protocol": "TCP", "targetPort": 5432}]}})");
    Put("pods", "shop", "web", R"({"metadata": {"labels": {"app": "web"}}})");
    Put("networkpolicies", "shop", "tight", R"({"spec": {"podSelector": {},
        "policyTypes": ["Ingress"], "ingress": [{"from": [{"namespaceSelector": {},
            "podSelector": {"matchLabels": {"app": "interceptor"}}}]}]}})");
    server.HandleOthers([this](const net::ServerRequest& request, const net::Responder& responder) {
      Serve({request, responder});
    });
  }

  Json& Put(const std::string& kind, const char* ns, const char* name, std::string_view text) {
    Json& object = objects[kind].emplace_back(controller::JsonOf(text));
    Merge(object.At("metadata"),
          Json::Object{{"namespace", ns}, {"name", name}, {"resourceVersion", "1"}});
    return object;
  }
  void Serve(const Asked& call) {
    const std::string& path = call.request.path;
    if (call.request.method != "GET") return asked.push_back(call);
    const bool is_ours = call.Parameter("labelSelector") == kOwnPolicyLabel;
    const std::string kind = is_ours ? "ours" : path.substr(path.rfind('/') + 1);
    if (call.request.Parameter("watch")) {
      watches.insert_or_assign(kind, call.responder.Stream({}));
      return;
    }
    call.Answer(200, Json::Object{{"kind", "List"},
                                  {"metadata", Json::Object{{"resourceVersion", "1"}}},
                                  {"items", objects[kind]}});
  }

  void Start(PortSpan range, const std::set<int>& open) {
    const Interceptors earlier{
        .selector = controller::JsonOf(R"({"matchLabels": {"app": "interceptor"}})"),
        .address = Cidr(),
        .reserved = kEarlierRange};
    Put("ours", "keda", "kedahttp-open-ports", "{}").At("spec") = SharedPolicySpec(earlier, open);
    keeper.emplace(writes, NewClient(), "keda", "admin", range, [](const std::string&) {});
    writes.Start();
  }
  Verdict Judge() { return keeper->Judge("shop/web", {port}); }

  /// Stores the next patch of the shared policy, and returns its spec.
  Json StoreSharedPolicy() {
    Asked write = Next();
    while (write.request.method != "PATCH") write = Next();
    Json& shared = objects["ours"].at(0);
    Merge(shared, controller::JsonOf(write.request.body));
    shared.At("metadata").At("resourceVersion") = "2";
    write.Answer(200, shared);
    REQUIRE(loop.RunUntil([this] { return watches.contains("ours"); }));
    const Json event = Json::Object{{"type", "MODIFIED"}, {"object", shared}};
    watches.at("ours").Write(event.Dump() + "\n");
    return shared["spec"];
  }

  api::ReservedPort port{.ns = "shop", .service = "web", .service_uid = "u", .port_name = "sql"};
  std::map<std::string, Json::Array> objects;
  std::map<std::string, net::Responder> watches;
  WriteGroup writes{{}, [] { return true; }};
  std::optional<PolicyKeeper> keeper;
};

TEST_CASE_METHOD(EarlierPolicies, "a policy that was tightened meanwhile closes the port") {
  port.listener = 20500;
  Put("portreservations", "keda", "shop", "{}").At("spec") = api::PortReservationSpec({port});
  Start(kEarlierRange, {port.listener});
  REQUIRE(objects["ours"].at(0).Dump().find("20500") != std::string::npos);
  CHECK(StoreSharedPolicy().Dump().find("20500") == std::string::npos);
}

TEST_CASE_METHOD(EarlierPolicies, "no port of a widened range is given out while it is open") {
  Start({20000, 22000}, {});
  // The write shows that everything has been listed and judged.
  REQUIRE(loop.RunUntil([this] { return Judge().ok() || !asked.empty(); }));
  CHECK(Judge().pending);
  CHECK_THAT(StoreSharedPolicy().Dump(), Catch::Contains("22001"));
  CHECK(loop.RunUntil([this] { return Judge().ok(); }));
}

}  // namespace
}  // namespace kedahttp::controller::netpol
