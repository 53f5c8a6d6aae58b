#include "interceptor/control/leaving_pods.h"

#include <memory>
#include <string>
#include <vector>

#include "kedahttp/testing/catch.h"

namespace kedahttp::interceptor {
namespace {

TEST_CASE("a leaving pod gets nothing new, unless no other is ready") {
  using Keys = std::vector<std::string>;
  auto pods = std::make_shared<api::Endpoints>(
      api::Endpoints{.all = {{.pod_uid = "a"}, {.pod_uid = "b"}}, .ready = 2});
  const api::DrainOrder order = *api::DrainOrder::Parse(R"({"shop/web": ["a"], "shop/db": []})");
  LeavingPods leaving;
  CHECK(leaving.Replace(order) == Keys{"shop/web"});
  CHECK(leaving.Replace(order).empty());
  CHECK(leaving.Apply("shop/web", pods)->ready == 1);
  CHECK_FALSE(leaving.Apply("shop/web", pods)->all[0].ready);
  CHECK(leaving.Apply("shop/db", pods) == pods);

  pods->all[1].ready = false;
  pods->ready = 1;
  CHECK(leaving.Apply("shop/web", pods) == pods);
  CHECK(leaving.Replace({}) == Keys{"shop/web"});
}

}  // namespace
}  // namespace kedahttp::interceptor
