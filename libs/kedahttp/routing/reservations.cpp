#include "kedahttp/routing/reservations.h"

#include <algorithm>
#include <memory>
#include <tuple>

#include "kedahttp/base/json_time.h"
#include "kedahttp/base/text.h"
#include "kedahttp/routing/claims.h"

namespace kedahttp::routing {
namespace {

/// The order is the same everywhere, whichever came first.
bool WasDeletedEarlier(const Reservation* a, const Reservation* b) {
  const auto order = [](const Reservation* it) {
    return std::make_tuple(it->deleted_at.value_or(WallTime::max()), std::string_view(it->route));
  };
  return order(a) < order(b);
}

api::RoutePtr ClaimOf(const Reservation& reservation, const std::string& host) {
  const auto claim = std::make_shared<api::Route>();
  const HostRecord record{host, reservation.hosts.at(host)};
  claim->ns = reservation.ns;
  claim->status.stored.At(kRecordField) = WriteRecords({&record, 1});
  // Its guests stay guests.
  claim->annotations.emplace(kShareAnnotation, Join(reservation.shares, ","));
  return claim;
}

}  // namespace

Reservation Reservation::Of(const api::Route& route) {
  Reservation made{.ns = route.ns, .route = route.name, .shares = ReadSharing(route).patterns};
  for (const HostRecord& record : ReadRecords(route)) made.hosts[record.host] = record.since;
  return made;
}

Reservation Reservation::Parse(const Json& spec) {
  Reservation read{.ns = std::string(spec["namespace"].StringOr("")),
                   .route = std::string(spec["route"].StringOr(""))};
  if (read.ns.empty()) return read;
  for (const HostRecord& record : ParseRecords(spec["hosts"])) {
    read.hosts[record.host] = record.since;
  }
  for (const Json& share : spec["sharedWith"].Items()) read.shares.emplace_back(share.StringOr(""));
  read.deleted_at = AsTime(spec["deletedAt"]);
  return read;
}

Json Reservation::ToJson() const {
  std::vector<HostRecord> records;
  records.reserve(hosts.size());
  for (const auto& [host, since] : hosts) records.push_back({host, since});
  Json shared_with;
  for (const std::string& share : shares) shared_with.Append(share);
  return Json::Object{{"namespace", ns},
                      {"route", route},
                      {"hosts", WriteRecords(records)},
                      {"sharedWith", std::move(shared_with)},
                      {"deletedAt", deleted_at ? Json(FormatTime(*deleted_at, 6)) : Json()}};
}

bool Reservations::Apply(const api::RoutePtr& before, const api::RoutePtr& after,
                         std::vector<std::string>& affected) {
  std::set<Key> changed;
  if (after && !after->deleting) {
    for (const HostRecord& record : ReadRecords(*after)) {
      if (++holders_[{after->ns, record.host}].routes == 1) changed.emplace(after->ns, record.host);
    }
  }
  if (before && !before->deleting) {
    for (const HostRecord& record : ReadRecords(*before)) {
      const auto found = holders_.find({before->ns, record.host});
      if (found != holders_.end() && --found->second.routes == 0) changed.insert(found->first);
    }
  }
  return Claim(changed, affected);
}

bool Reservations::Put(const std::string& name, Reservation reservation,
                       std::vector<std::string>& affected) {
  std::set<Key> changed;
  Reservation& kept = by_name_[name];
  for (const auto& host : kept.hosts) {
    std::erase(holders_[*changed.emplace(kept.ns, host.first).first].reservations, &kept);
  }
  kept = std::move(reservation);
  for (const auto& host : kept.hosts) {
    holders_[*changed.emplace(kept.ns, host.first).first].reservations.push_back(&kept);
  }
  if (kept.hosts.empty()) by_name_.erase(name);
  return Claim(changed, affected);
}

bool Reservations::Claim(const std::set<Key>& keys, std::vector<std::string>& affected) {
  bool changed = false;
  for (const Key& key : keys) {
    const Holders& holders = holders_.at(key);
    api::RoutePtr claim;
    if (holders.routes == 0 && holders.reservations.empty()) {
      holders_.erase(key);
    } else if (holders.routes == 0) {
      // The last route to go had the last word on sharing.
      claim = ClaimOf(*std::ranges::max(holders.reservations, WasDeletedEarlier), key.second);
    }
    // No object has a space in its name. Its own list, since PutClaims sorts what it is given.
    std::vector<std::string> touched;
    changed |= table_.PutClaims(api::RouteKind::kInterceptorRoute,
                                key.first + "/reserved " + key.second, claim, &touched);
    affected.insert(affected.end(), touched.begin(), touched.end());
  }
  return changed;
}

const Reservation* Reservations::Find(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? &found->second : nullptr;
}

bool Reservations::IsReserved(const std::string& ns, const std::string& host) const {
  const auto found = holders_.find({ns, host});
  return found != holders_.end() && found->second.routes == 0;
}

}  // namespace kedahttp::routing
