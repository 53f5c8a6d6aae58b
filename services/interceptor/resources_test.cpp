#include "interceptor/resources.h"

#include "kedahttp/testing/catch.h"

namespace kedahttp::interceptor {
namespace {

TEST_CASE("a quota is rounded up to whole CPUs") {
  CHECK(CpusOfQuota("1000 100000") == 1U);
  CHECK(CpusOfQuota("200000 100000") == 2U);
  CHECK(CpusOfQuota("200001 100000") == 3U);
}

TEST_CASE("no quota, or an unreadable one, is no limit") {
  CHECK(!CpusOfQuota(GENERATE("max 100000", "-1 100000", "", " ", "100000", "1 0", "1 2 3")));
}

}  // namespace
}  // namespace kedahttp::interceptor
