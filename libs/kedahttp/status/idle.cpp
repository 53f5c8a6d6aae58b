#include "kedahttp/status/idle.h"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace kedahttp::status {
namespace {

/// After a mistake it goes on with a harmless value.
struct IdleHistoryReader {
  WallTime Time(const Json& text) {
    const WallTime time = ParseTime(text.StringOr("")).value_or(WallTime());
    damaged = damaged || time <= WallTime() || time > latest;
    return time;
  }

  const Json::Array& Items(const Json& list, size_t most) {
    damaged = damaged || (!list.IsNull() && !list.IsArray()) || list.Items().size() > most;
    return list.Items();
  }

  std::vector<std::chrono::seconds> Pauses(const Json& list) {
    std::vector<std::chrono::seconds> pauses;
    for (const Json& item : Items(list, IdleHistory::kMostPauses)) {
      const std::chrono::seconds pause(item.AsInt().value_or(0));
      damaged = damaged || pause.count() <= 0 || pause > IdleHistory::kLongestPause;
      if (damaged) break;
      pauses.push_back(pause);
    }
    return pauses;
  }

  WallTime latest;
  bool damaged = false;
};

Json PausesJson(const std::vector<std::chrono::seconds>& pauses) {
  Json list;
  for (const std::chrono::seconds pause : pauses) list.Append(pause.count());
  return list;
}

/// As the API server stores it, so that the two compare equal.
Json WithoutNulls(Json::Object members) {
  std::erase_if(members, [](const auto& member) { return member.second.IsNull(); });
  return members;
}

}  // namespace

IdleHistory IdleHistory::Read(const Json& history, WallTime latest) {
  if (history.IsNull()) return {};
  IdleHistoryReader reader{latest};
  IdleHistory read{.last_request = reader.Time(history["lastRequest"]),
                   .pauses = reader.Pauses(history["pauses"]),
                   .pauses_after_lone_visits = reader.Pauses(history["pausesAfterLoneVisits"])};
  reader.latest = *read.last_request;
  if (!history["loneSince"].IsNull()) read.lone_since = reader.Time(history["loneSince"]);
  for (const Json& item : reader.Items(history["firstVisits"], kMostFirstVisits)) {
    if (!reader.damaged) read.first_visits.push_back(reader.Time(item));
  }
  if (reader.damaged || !std::ranges::is_sorted(read.first_visits)) return {};
  return read;
}

Json IdleHistory::ToJson() const {
  if (!last_request) return {};
  Json visits;
  for (const WallTime time : first_visits) visits.Append(FormatTime(time));
  return WithoutNulls({{"lastRequest", FormatTime(*last_request)},
                       {"loneSince", lone_since ? Json(FormatTime(*lone_since)) : Json()},
                       {"pauses", PausesJson(pauses)},
                       {"pausesAfterLoneVisits", PausesJson(pauses_after_lone_visits)},
                       {"firstVisits", std::move(visits)}});
}

std::optional<Idle> Idle::Read(const Json& idle, WallTime latest) {
  if (!idle.IsObject()) return std::nullopt;
  const int64_t seconds = std::clamp<int64_t>(idle["seconds"].AsInt().value_or(0), 0, INT32_MAX);
  Idle read{.period = std::chrono::seconds(seconds),
            .reason = std::string(idle["reason"].StringOr("")),
            .next_wake_reason = std::string(idle["nextWakeReason"].StringOr("")),
            .history = IdleHistory::Read(idle["history"], latest)};
  if (const auto time = ParseTime(idle["nextWake"].StringOr("")); time.ok()) read.next_wake = *time;
  return read;
}

Json Idle::ToJson() const {
  return WithoutNulls({{"seconds", period.count()},
                       {"reason", reason},
                       {"nextWake", next_wake ? Json(FormatTime(*next_wake)) : Json()},
                       {"nextWakeReason", next_wake ? Json(next_wake_reason) : Json()},
                       {"history", history.ToJson()}});
}

}  // namespace kedahttp::status
