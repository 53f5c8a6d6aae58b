#include "kedahttp/net/address_guard.h"

#include "kedahttp/testing/catch.h"

namespace kedahttp::net {
namespace {

TEST_CASE("the guard lets ordinary addresses pass, up to the edge of each refused range") {
  for (const char* address :
       {"1.0.0.0", "10.0.0.1", "126.255.255.255", "128.0.0.0", "169.253.255.255", "169.255.0.0",
        "223.255.255.255", "240.0.0.1", "::ffff:192.0.2.1", "2001:db8::1", "fd00::1", "fec0::1",
        "fd00:ec2::1:0:0", "fd20:ce:1::1"}) {
    CAPTURE(address);
    CHECK(AddressGuard().Check(address).ok());
  }
}

TEST_CASE("the guard says why it refuses an address") {
  AddressGuard guard;
  guard.AddOwn("10.0.0.7");
  guard.AddOwn("FD00:0::7");
  guard.AddOwn("None");
  const auto refuses = [&](std::string_view why, std::initializer_list<const char*> addresses) {
    for (const char* address : addresses) {
      CAPTURE(address);
      const absl::Status verdict = guard.Check(address);
      CHECK(Message(verdict).find(why) != std::string_view::npos);
    }
  };
  refuses("loopback", {"127.0.0.1", "127.255.0.9", "::1", "::ffff:127.0.0.1", "::ffff:7f00:1"});
  refuses("link-local", {"169.254.0.1", "::ffff:169.254.0.1", "fe80::1", "febf::1"});
  refuses("one host", {"0.0.0.0", "::", "::127.0.0.1", "224.0.0.1", "255.255.255.255", "ff02::1"});
  refuses("metadata", {"fd00:ec2::1", "fd20:ce::ffff:ffff"});
  refuses("own", {"10.0.0.7", "::ffff:10.0.0.7", "fd00::7"});
  refuses("not an IP address", {"", "None", "localhost", "127.1", "2130706433", "fe80::1%lo"});
}

}  // namespace
}  // namespace kedahttp::net
