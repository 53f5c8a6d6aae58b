#include "operator/intercept/port_allocator.h"

#include <memory>
#include <random>

#include <fmt/core.h>

#include "kedahttp/testing/catch.h"

namespace kedahttp::controller {
namespace {

using ReservedPorts = std::vector<api::ReservedPort>;

ReservedPorts PortsNamed(const std::string& ns, const std::string& uid, int count) {
  ReservedPorts ports;
  for (int i = 0; i < count; ++i) {
    ports.push_back(
        {.ns = ns, .service = "web", .service_uid = uid, .port_name = std::to_string(i)});
  }
  return ports;
}

struct StoredPorts {
  PortAllocator::Plan Write(const std::string& ns) {
    PortAllocator::Plan plan = allocator.PlanFor(ns, now);
    allocator.Store(ns, plan.ports, now);
    return plan;
  }

  NamedPorts named;
  WallTime now = WallTime() + std::chrono::hours(1);
  PortAllocator allocator{{20000, 20003, 3}, named, [](uint16_t) { return false; }};
};

TEST_CASE("a port is served while a slice names it and a little longer, and then rests") {
  StoredPorts rig;
  rig.allocator.Want("a", "web", PortsNamed("a", "1", 1));
  const uint16_t port = rig.Write("a").ports.at(0).listener;
  rig.named.Count("a", port, 1);
  rig.named.Count("forger", port, 1);
  const Duration linger = GENERATE(PortAllocator::kLinger, Duration(std::chrono::seconds(2)));
  rig.allocator.Want("a", "web", {}, linger);
  for (const bool named : {true, true, false}) {
    if (!named) rig.named.Count("a", port, -1);
    rig.now += std::chrono::hours(1);
    rig.Write("a");
    CHECK(rig.allocator.table().Find(port) != nullptr);
  }
  rig.now += linger;
  CHECK(rig.Write("a").recheck_at == std::nullopt);
  CHECK(rig.allocator.table().Find(port) == nullptr);
  CHECK(rig.Write("a").recheck_at == rig.now + PortRange().rest);
  rig.now += PortRange().rest;
  CHECK(rig.Write("a").ports.empty());
}

TEST_CASE("a Service gets all of its ports or none, within its namespace's share") {
  StoredPorts rig;
  rig.allocator.Want("greedy", "web", PortsNamed("greedy", "1", 4));
  CHECK_THAT(rig.Write("greedy").refusals.at("web").message, Catch::Contains("only 3 ports"));
  rig.allocator.Want("a", "web", PortsNamed("a", "2", 3));
  CHECK(rig.Write("a").ports.size() == 3);
  rig.allocator.Want("b", "web", PortsNamed("b", "3", 2));
  CHECK_THAT(rig.Write("b").refusals.at("web").message, Catch::Contains("no free port"));
  rig.allocator.Want("c", "web", PortsNamed("c", "4", 1));
  CHECK(rig.Write("c").ports.size() == 1);
}

TEST_CASE("slices keep ports from others only within their namespace's share") {
  StoredPorts rig;
  for (uint16_t port = 20000; port <= 20002; ++port) rig.named.Count("old", port, 1);
  rig.allocator.Want("a", "web", PortsNamed("a", "1", 1));
  SECTION("a slice that has lost its record") {}
  SECTION("and a forged one with every port") {
    for (uint16_t port = 20000; port <= 20003; ++port) rig.named.Count("forger", port, 1);
  }
  CHECK(rig.Write("a").ports.at(0).listener == 20003);
  rig.allocator.Want("b", "web", PortsNamed("b", "2", 1));
  CHECK(rig.Write("b").ports.empty());
}

TEST_CASE("both give up a port that is recorded twice") {
  StoredPorts rig;
  for (const std::string ns : {"a", "b"}) {
    ReservedPorts ports = PortsNamed(ns, ns, 1);
    rig.allocator.Want(ns, "web", ports);
    ports[0].listener = 20000;
    rig.allocator.Store(ns, ports, rig.now);
  }
  for (const std::string ns : {"a", "b"}) {
    CHECK(rig.allocator.table().Find(20000) == nullptr);
    const ReservedPorts ports = rig.Write(ns).ports;
    REQUIRE(ports.size() == 2);
    CHECK(ports[0].released_at);
    CHECK(rig.allocator.table().Find(ports[1].listener) != nullptr);
  }
}

/// Operators that restart, and whose writes land late, twice or never.
class PortHistory {
 public:
  static constexpr size_t kNamespaces = 5;
  static constexpr PortRange kRange{20000, 20011, 4};

  explicit PortHistory(unsigned seed) : random_(seed) { Restart(); }

  void Step() {
    const std::string ns = std::to_string(random_() % kNamespaces);
    const auto choice = random_() % 20;
    if (choice < 3) {
      if (choice == 0) uids_[ns] = std::to_string(++count_);
      wanted_[ns] = PortsNamed(ns, ns + uids_[ns], static_cast<int>(random_() % 3));
      allocator_->Want(ns, "web", wanted_[ns]);
    } else if (choice < 10) {
      in_flight_.push_back({ns, versions_[ns], allocator_->PlanFor(ns, now_).ports});
    } else if (choice < 17) {
      LandAny();
    } else if (choice < 19) {
      now_ += std::chrono::seconds(random_() % 400);
    } else {
      Restart();
    }
  }

  /// In the end every Service has its ports.
  void Settle() {
    for (int round = 0; round < 5; ++round) {
      now_ += PortRange().rest;
      for (const auto& wanted : wanted_)
        Land(wanted.first, allocator_->PlanFor(wanted.first, now_).ports);
    }
    for (const auto& [ns, ports] : wanted_) {
      CHECK(stored_.Of(ns).size() == ports.size());
      for (const auto& port : stored_.Of(ns)) CHECK(stored_.Find(port.listener) != nullptr);
      CHECK(allocator_->PlanFor(ns, now_).ports == stored_.Of(ns));
    }
  }

 private:
  struct Sent {
    std::string ns;
    int version = 0;
    ReservedPorts ports;
  };

  void Restart() {
    allocator_ = std::make_unique<PortAllocator>(kRange, named_, [](uint16_t) { return false; });
    for (const auto& [ns, ports] : stored_.all()) allocator_->Store(ns, ports, now_);
    for (const auto& [ns, ports] : wanted_) allocator_->Want(ns, "web", ports);
  }

  void LandAny() {
    if (in_flight_.empty()) return;
    std::swap(in_flight_[random_() % in_flight_.size()], in_flight_.back());
    const Sent sent = in_flight_.back();
    in_flight_.pop_back();
    if (sent.version == versions_[sent.ns] && random_() % 8 != 0) Land(sent.ns, sent.ports);
  }

  void Land(const std::string& ns, const ReservedPorts& ports) {
    REQUIRE(ports.size() <= static_cast<size_t>(kRange.per_namespace));
    ++versions_[ns];
    for (const uint16_t listener : stored_.Put(ns, ports)) {
      REQUIRE(kRange.Has(listener));
      const api::ReservedPort* port = stored_.Find(listener);
      if (port == nullptr) {
        closed_at_[listener] = now_;
        continue;
      }
      const std::string user = port->service_uid + "/" + port->port_name;
      const std::string before = std::exchange(users_[listener], user);
      if (before.empty() || before == user) continue;
      REQUIRE(closed_at_.contains(listener));
      REQUIRE(now_ - closed_at_[listener] >= PortRange().rest);
    }
    allocator_->Store(ns, ports, now_);
  }

  std::mt19937 random_;
  NamedPorts named_;
  WallTime now_ = WallTime() + std::chrono::hours(1);
  int count_ = 0;
  std::map<std::string, std::string> uids_;
  std::map<std::string, ReservedPorts> wanted_;
  std::map<std::string, int> versions_;
  std::vector<Sent> in_flight_;
  api::PortTable stored_;
  std::map<uint16_t, std::string> users_;
  std::map<uint16_t, WallTime> closed_at_;
  std::unique_ptr<PortAllocator> allocator_;
};

TEST_CASE("across restarts and late writes, a port rests before it serves another Service") {
  const unsigned seed = GENERATE(range(0U, 40U));
  CAPTURE(seed);
  PortHistory history(seed);
  for (int step = 0; step < 1000; ++step) history.Step();
  history.Settle();
}

}  // namespace
}  // namespace kedahttp::controller
