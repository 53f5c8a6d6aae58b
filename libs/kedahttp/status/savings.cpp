#include "kedahttp/status/savings.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "kedahttp/base/json_time.h"
#include "kedahttp/base/text.h"

namespace kedahttp::status {
namespace {

using std::chrono::floor;
using std::chrono::sys_days;
using std::chrono::sys_seconds;

constexpr int64_t kHighestAmount = Savings::kHighestRate * Savings::kHighestRate;
constexpr std::array<std::pair<std::string_view, int64_t Saved::*>, 4> kSavedParts = {{
    {"seconds", &Saved::seconds},
    {"workloadSeconds", &Saved::workload_seconds},
    {"millicoreSeconds", &Saved::millicore_seconds},
    {"mebibyteSeconds", &Saved::mebibyte_seconds},
}};

/// All zero if a part is missing or out of range.
Saved ReadSaved(const Json& object, int64_t highest) {
  Saved saved;
  for (const auto& [name, part] : kSavedParts) {
    saved.*part = object[name].AsInt().value_or(-1);
    if (saved.*part < 0 || saved.*part > highest) return {};
  }
  return saved;
}

Json SavedJson(const Saved& saved) {
  Json object;
  for (const auto& [name, part] : kSavedParts) object.At(name) = saved.*part;
  return object;
}

/// A day is one line of text, since every service holds the status of every route in memory.
void ReadDay(std::string_view line, WallTime latest, std::map<sys_days, Saved>& days) {
  const std::vector<std::string_view> words = Split(line, ' ');
  if (words.size() != kSavedParts.size() + 1) return;
  Json parts;
  for (size_t i = 0; i < kSavedParts.size(); ++i) {
    parts.At(kSavedParts.at(i).first) = ParseInt(words[i + 1]).value_or(-1);
  }
  const Saved saved = ReadSaved(parts, kHighestAmount);
  const auto day = ParseTime(fmt::format("{}T00:00:00Z", words[0]));
  if (day.ok() && *day <= latest && saved != Saved()) days[floor<std::chrono::days>(*day)] = saved;
  if (std::ssize(days) > Savings::kDaysKept.count()) days.erase(days.begin());
}

}  // namespace

void Saved::Add(const Saved& other, int64_t times) {
  for (const auto& part : kSavedParts) {
    this->*part.second = std::min(this->*part.second + other.*part.second * times, kHighestAmount);
  }
}

Savings Savings::Read(const Json& saved, WallTime latest) {
  Savings savings{.total = ReadSaved(saved["total"], kHighestAmount)};
  for (const Json& line : saved["days"].Items()) ReadDay(line.StringOr(""), latest, savings.days);
  const WallTime since = AsTime(saved["since"]).value_or(WallTime());
  if (since > WallTime() && since <= latest) {
    savings.rate = ReadSaved(saved["rate"], kHighestRate);
    savings.since = floor<std::chrono::seconds>(since);
  }
  return savings;
}

Json Savings::ToJson() const {
  Json saved;
  if (total != Saved()) saved.At("total") = SavedJson(total);
  for (const auto& [day, amount] : days) {
    std::string line = FormatTime(day).substr(0, std::string_view("2026-01-31").size());
    for (const auto& part : kSavedParts) line += fmt::format(" {}", amount.*part.second);
    saved.At("days").Append(std::move(line));
  }
  if (rate != Saved()) {
    saved.At("rate") = SavedJson(rate);
    saved.At("since") = FormatTime(since);
  }
  return saved;
}

Savings Savings::At(WallTime now) const {
  Savings later = *this;
  later.since = std::max(since, floor<std::chrono::seconds>(now));
  const sys_days first = floor<std::chrono::days>(now) - kDaysKept + std::chrono::days(1);
  later.days.erase(later.days.begin(), later.days.lower_bound(first));
  if (rate == Saved()) return later;
  later.total.Add(rate, (later.since - since).count());
  for (sys_seconds from = std::max<sys_seconds>(since, first); from < later.since;) {
    const sys_days day = floor<std::chrono::days>(from);
    const sys_seconds to = std::min<sys_seconds>(day + std::chrono::days(1), later.since);
    later.days[day].Add(rate, (to - from).count());
    from = to;
  }
  return later;
}

void Savings::Add(const Savings& other, WallTime now) {
  *this = At(now);
  const Savings added = other.At(now);
  total.Add(added.total);
  for (const auto& [day, amount] : added.days) days[day].Add(amount);
}

void Savings::SetRate(const Saved& next, WallTime now) {
  Saved bounded;
  for (const auto& part : kSavedParts) {
    bounded.*part.second = std::clamp<int64_t>(next.*part.second, 0, kHighestRate);
  }
  if (bounded == rate) return;
  *this = At(now);
  rate = bounded;
}

}  // namespace kedahttp::status
