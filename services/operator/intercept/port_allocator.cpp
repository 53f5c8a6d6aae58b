#include "operator/intercept/port_allocator.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "kedahttp/base/text.h"

namespace kedahttp::controller {

std::vector<std::string> PortAllocator::Store(const std::string& ns,
                                              std::vector<api::ReservedPort> ports, WallTime now) {
  const std::map<uint16_t, WallTime> rests = std::move(rests_until_[ns]);
  rests_until_.erase(ns);
  const auto rest_end = [this, &rests, now](uint16_t listener) {
    return rests.contains(listener) ? rests.at(listener) : now + range_.rest;
  };
  std::map<uint16_t, std::string> served_before;
  for (const api::ReservedPort& port : table_.Of(ns)) {
    holds_[port.listener] = {IdentityOf(port), rest_end(port.listener)};
    served_before[port.listener] = port.ServiceKey();
  }
  for (const api::ReservedPort& port : ports) {
    holds_.erase(port.listener);
    if (port.released_at) rests_until_[ns][port.listener] = rest_end(port.listener);
    if (const auto* served = table_.Find(port.listener)) {
      served_before[port.listener] = served->ServiceKey();
    }
  }
  std::set<std::string> changed;
  for (const uint16_t listener : table_.Put(ns, std::move(ports))) {
    unused_since_.erase(listener);
    if (served_before.contains(listener)) changed.insert(served_before[listener]);
    if (const auto* served = table_.Find(listener)) changed.insert(served->ServiceKey());
  }
  return {changed.begin(), changed.end()};
}

bool PortAllocator::Want(const std::string& ns, const std::string& service,
                         std::vector<api::ReservedPort> ports, Duration linger) {
  Wanted wanted{std::move(ports), linger};
  const auto [place, is_new] = wants_[ns].try_emplace(service);
  if (!is_new && place->second == wanted) return false;
  place->second = std::move(wanted);
  return true;
}

void PortAllocator::ForgetWants() {
  wants_.clear();
  unused_since_.clear();
}

PortAllocator::Plan PortAllocator::PlanFor(const std::string& ns, WallTime now) {
  Wants& wants = wants_[ns];
  std::map<Identity, api::ReservedPort> lacking;
  for (const auto& service : wants) {
    for (const api::ReservedPort& port : service.second.ports) lacking[IdentityOf(port)] = port;
  }
  Plan plan;
  ReviewStored(ns, lacking, plan, now);

  std::map<std::string, std::vector<api::ReservedPort>> by_service;
  for (const auto& port : lacking) by_service[port.second.service].push_back(port.second);
  for (auto& [service, ports] : by_service) {
    if (auto refusal = Allocate(std::move(ports), plan, now)) plan.refusals[service] = *refusal;
  }
  if (!plan.refusals.empty()) {
    plan.recheck_at = std::min(plan.recheck_at.value_or(WallTime::max()), now + kLinger);
  }

  std::set<std::string> recorded;
  for (const api::ReservedPort& port : table_.Of(ns)) recorded.insert(port.service);
  std::erase_if(wants, [&recorded](const auto& service) {
    return service.second.ports.empty() && !recorded.contains(service.first);
  });
  if (wants.empty()) wants_.erase(ns);
  return plan;
}

void PortAllocator::ReviewStored(const std::string& ns,
                                 std::map<Identity, api::ReservedPort>& lacking, Plan& plan,
                                 WallTime now) {
  const auto has_passed = [&plan, now](WallTime time) {
    if (now < time) plan.recheck_at = std::min(plan.recheck_at.value_or(time), time);
    return now >= time;
  };
  for (api::ReservedPort port : table_.Of(ns)) {
    const uint16_t listener = port.listener;
    const auto wanted = lacking.find(IdentityOf(port));
    const bool served = table_.Find(listener) != nullptr;
    const bool in_use = is_busy_(listener) || named_.IsNamedIn(ns, listener);
    if (port.released_at) {
      // It may have been recorded twice, so not even its own Service gets it back.
      if (has_passed(rests_until_.at(ns).at(listener))) {
        if (!in_use) continue;
        has_passed(now + range_.rest);
      }
    } else if (served && wanted != lacking.end()) {
      port = lacking.extract(wanted).mapped();
      port.listener = listener;
      unused_since_.erase(listener);
    } else if (served && (in_use || !wants_[ns].contains(port.service))) {
      unused_since_.erase(listener);
    } else if (!served || has_passed(unused_since_.try_emplace(listener, now).first->second +
                                     wants_[ns].at(port.service).linger)) {
      port.released_at = now;
    }
    plan.ports.push_back(std::move(port));
  }
}

std::optional<Problem> PortAllocator::Allocate(std::vector<api::ReservedPort> ports, Plan& plan,
                                               WallTime now) {
  // Reason NoFreePort (Intercepted=False): The namespace has used up its share of the interceptors'
  // ports, or all are taken. A port that was given up counts while it rests.
  const std::string reason = "NoFreePort";
  if (plan.ports.size() + ports.size() > static_cast<size_t>(range_.per_namespace)) {
    return Problem{reason,
                   fmt::format("its namespace may have only {} ports of the interceptors: "
                               "raise KEDA_HTTP_INTERCEPT_PORTS_PER_NAMESPACE on the operator",
                               range_.per_namespace)};
  }
  for (api::ReservedPort& port : ports) {
    port.listener = FindFree(IdentityOf(port), now).value_or(0);
    if (port.listener != 0) {
      holds_[port.listener] = {IdentityOf(port), now + range_.rest};
      continue;
    }
    for (const api::ReservedPort& other : ports) holds_.erase(other.listener);
    return Problem{reason, fmt::format("the interceptors have no free port from {} to {}: widen "
                                       "KEDA_HTTP_INTERCEPT_PORTS on the operator",
                                       range_.first, range_.last)};
  }
  plan.ports.insert(plan.ports.end(), ports.begin(), ports.end());
  return std::nullopt;
}

// Starting from a hash, two operators that do not know of each other's choice rarely collide.
std::optional<uint16_t> PortAllocator::FindFree(const Identity& identity, WallTime now) const {
  const uint64_t count = uint64_t{range_.last} - range_.first + 1;
  const uint64_t start = StableHash(identity.second + "/" + identity.first) % count;
  for (uint64_t step = 0; step < count; ++step) {
    const auto listener = static_cast<uint16_t>(range_.first + (start + step) % count);
    if (table_.IsRecorded(listener)) continue;
    const auto hold = holds_.find(listener);
    const bool is_held = hold != holds_.end() && now < hold->second.until;
    // A slice can outlast its record, and must not come to lead to another Service.
    const bool is_taken =
        is_busy_(listener) || named_.IsNamedWithin(range_.per_namespace, listener);
    if (is_held ? hold->second.identity == identity : !is_taken) return listener;
  }
  return std::nullopt;
}

}  // namespace kedahttp::controller
