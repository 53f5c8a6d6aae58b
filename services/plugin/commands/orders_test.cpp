#include <chrono>
#include <string>

#include <fmt/chrono.h>

#include "kedahttp/kube/test_rig.h"
#include "operator/model/test_routes.h"
#include "plugin/commands/commands.h"

namespace kedahttp::plugin {
namespace {

/// One route, for the Deployment "web".
struct OrderRig : kube::StandInRig {
  OrderRig() {
    server.HandleOthers([this](const net::ServerRequest& request, const net::Responder& responder) {
      const std::string kind = request.path.substr(request.path.rfind('/') + 1);
      if (request.method == "PATCH") ++orders;
      Json list;
      if (kind == "interceptorroutes") list.At("items").Append(controller::InterceptorRoute("web"));
      if (kind == keda_shows_in) {
        list = controller::JsonOf(R"({"items": [{"metadata": {"namespace": "shop"},
                                                 "spec": {"scaleTargetRef": {"name": "web"}}}]})");
      }
      net::Response response = net::JsonResponse(kind == forbidden ? 403 : 200, list);
      response.headers.emplace_back(
          "Date", fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT",
                              fmt::gmtime(WallClock::to_time_t(WallClock::now() + skew))));
      responder.Send(response);
    });
  }

  Duration skew{};
  std::string keda_shows_in;
  std::string forbidden;
  int orders = 0;
  const Session session{config, NewClient(), {"shop"}};
};

TEST_CASE_METHOD(OrderRig, "an order that our clock would spoil is refused") {
  const auto [sleeps, minutes, complaint] = GENERATE(table<bool, int, std::string>({
      {true, 0, ""},
      {true, 3, ""},
      {true, 6, "behind"},
      {true, -6, "ahead of"},
      {false, 3, "behind"},
      {false, -6, ""},
  }));
  skew = std::chrono::minutes(minutes);
  const absl::Status result = (sleeps ? RunSleep : RunWake)(session, {});
  CHECK(kube::Mentions(result, complaint));
  CHECK(result.ok() == complaint.empty());
  CHECK(orders == (result.ok() ? 1 : 0));
}

TEST_CASE_METHOD(OrderRig, "what KEDA scales is not told to sleep") {
  SECTION("before it has an HPA") { keda_shows_in = "scaledobjects"; }
  SECTION("for one who may not read ScaledObjects") {
    forbidden = "scaledobjects";
    keda_shows_in = "horizontalpodautoscalers";
  }
  CHECK(kube::Mentions(RunSleep(session, {}), "KEDA scales it"));
  CHECK(orders == 0);
}

}  // namespace
}  // namespace kedahttp::plugin
