// What tenants write and the operator reads: recorded sizes, NetworkPolicies, Services, slices and
// pods.
#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "kedahttp/base/text.h"
#include "kedahttp/testing/fuzz.h"
#include "operator/intercept/objects.h"
#include "operator/intercept/policies/objects.h"
#include "operator/probes/probe_plan.h"

namespace kedahttp::controller {
namespace {

void FuzzSizes(std::string_view text) {
  const std::vector<WorkloadSize> sizes = ParseSizes(text);
  for (const WorkloadSize& size : sizes) {
    REQUIRE(size.replicas >= 1 && IsMadeOf(size.target.name, "-."));
  }
  const std::string written = FormatSizes(sizes);
  REQUIRE(written.find("/.") == std::string::npos);
  REQUIRE(FormatSizes(ParseSizes(written)) == written);
}

void FuzzNetworkPolicy(std::string_view text) {
  const auto object = Json::Parse(text);
  if (!object.ok()) return;
  const netpol::Policy policy = netpol::Policy::Parse(*object);
  // Otherwise every resync would look like an edit.
  REQUIRE(netpol::Policy::Parse(*object) == policy);
  const netpol::Pod pod = netpol::Pod::Parse(*object);
  for (const auto& rules : {policy.ingress, policy.egress}) {
    for (const netpol::Rule& rule : rules.value_or(std::vector<netpol::Rule>())) {
      REQUIRE(!rule.peers.empty());
      REQUIRE(rule.HasAll(pod, {80, 80}) == rule.HasAny(pod, {80, 80}));
    }
  }
}

void FuzzCidr(std::string_view text) {
  const netpol::Cidr block(text);
  REQUIRE(block.Contains(netpol::Cidr(text.substr(0, text.find('/')))) == block.Contains(block));
}

void FuzzServiceObjects(std::string_view text) {
  const auto object = Json::Parse(text);
  if (!object.ok()) return;
  const ServiceObject service = ServiceObject::Parse(*object);
  REQUIRE(netpol::Service::Parse(*object).targets.size() <= service.ports.size());
  if (const auto slice = SliceObject::Parse(*object)) {
    REQUIRE(slice->ready <= slice->listed);
    REQUIRE(slice->listed + slice->lingering <= (*object)["endpoints"].Items().size());
  }
}

void FuzzStartingPod(std::string_view text) {
  const auto object = Json::Parse(text);
  if (!object.ok()) return;
  const WallTime now = WallTime() + std::chrono::hours(1);
  ProbePlan plan;
  plan.Observe(StartingPod::Parse(*object, {80}), api::FastStart::kSkipInitialDelay, now);
  REQUIRE(!plan.passed());
  for (size_t round = 0; round < StartingPod::kMaxProbes; ++round) {
    const auto turn = plan.NextProbe();
    if (!turn) break;
    REQUIRE(!plan.pod().address.empty() && turn->probe.kind != PodProbe::Kind::kOpaque);
    plan.Record(turn->probe, ProbeOutcome::kPassed, now);
  }
}

}  // namespace
}  // namespace kedahttp::controller

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace controller = kedahttp::controller;
  return kedahttp::fuzz::Choose(data, size,
                                {{'r', controller::FuzzSizes},
                                 {'n', controller::FuzzNetworkPolicy},
                                 {'p', controller::FuzzStartingPod},
                                 {'c', controller::FuzzCidr},
                                 {'s', controller::FuzzServiceObjects}});
}
