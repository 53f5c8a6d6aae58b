#include "kedahttp/base/time.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <ctime>
#include <optional>

#include "kedahttp/base/text.h"

namespace kedahttp {
namespace {

constexpr int64_t kNanosPerSecond = 1'000'000'000;

std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

/// `unit` times the decimal fraction 0.`digits`.
int64_t FractionOf(int64_t unit, std::string_view digits) {
  int64_t result = 0;
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    result = (result + (*digit - '0') * unit) / 10;
  }
  return result;
}

std::optional<int64_t> NanosPerUnit(std::string_view unit) {
  if (unit == "ns") return 1;
  if (unit == "us" || unit == "\xc2\xb5s" || unit == "\xce\xbcs") return 1'000;
  if (unit == "ms") return 1'000'000;
  if (unit == "s") return kNanosPerSecond;
  if (unit == "m") return 60 * kNanosPerSecond;
  if (unit == "h") return 3600 * kNanosPerSecond;
  return std::nullopt;
}

/// `value / unit`, with no trailing zeros. `unit` is a power of ten.
std::string Decimal(uint64_t value, uint64_t unit) {
  std::string fraction = std::to_string(unit + value % unit).substr(1);
  fraction.erase(fraction.find_last_not_of('0') + 1);
  return fmt::format("{}{}{}", value / unit, fraction.empty() ? "" : ".", fraction);
}

/// Reads exactly `width` digits of at most `max`, then one of `separators` if any are given.
std::optional<int> TakeNumber(std::string_view& text, size_t width, int max,
                              std::string_view separators = "") {
  const std::string_view digits = TakeDigits(text);
  const int64_t value = ParseInt(digits).value_or(0);
  if (digits.size() != width || value > max) return std::nullopt;
  if (!separators.empty()) {
    if (text.empty() || separators.find(text.front()) == std::string_view::npos) return {};
    text.remove_prefix(1);
  }
  return static_cast<int>(value);
}

std::optional<std::chrono::minutes> ParseOffset(std::string_view text) {
  if (text == "Z" || text == "z") return std::chrono::minutes(0);
  if (!text.starts_with('+') && !text.starts_with('-')) return std::nullopt;
  const int sign = text.front() == '-' ? -1 : 1;
  text.remove_prefix(1);
  const auto hours = TakeNumber(text, 2, 23, ":");
  const auto minutes = TakeNumber(text, 2, 59);
  if (!hours || !minutes || !text.empty()) return std::nullopt;
  return std::chrono::minutes(sign * (*hours * 60 + *minutes));
}

}  // namespace

Duration FromSeconds(double seconds) {
  constexpr double kLimit = 9e9;
  if (std::isnan(seconds)) return Duration::zero();
  return Duration(std::llround(std::clamp(seconds, -kLimit, kLimit) * kNanosPerSecond));
}

absl::StatusOr<Duration> ParseDuration(std::string_view text) {
  const auto refuse = [text](std::string_view why) {
    return Invalid("{} is not a duration: {}", Quote(text), why);
  };
  std::string_view rest = text;
  const bool negative = rest.starts_with('-');
  if (negative || rest.starts_with('+')) rest.remove_prefix(1);
  if (rest == "0") return Duration::zero();

  int64_t total = 0;
  do {
    const std::string_view whole = TakeDigits(rest);
    std::string_view fraction;
    if (rest.starts_with('.')) {
      rest.remove_prefix(1);
      fraction = TakeDigits(rest);
    }
    if (whole.empty() && fraction.empty()) return refuse("write it like 500ms, 30s or 1m30s");
    const std::string_view unit_name = rest.substr(0, rest.find_first_of(".0123456789"));
    rest.remove_prefix(unit_name.size());
    const auto unit = NanosPerUnit(unit_name);
    if (!unit) return refuse("each number needs a unit of ns, us, ms, s, m or h");

    const auto count = whole.empty() ? std::optional<int64_t>(0) : ParseInt(whole);
    int64_t nanos = 0;
    if (!count || __builtin_mul_overflow(*count, *unit, &nanos) ||
        __builtin_add_overflow(total, nanos, &total) ||
        __builtin_add_overflow(total, FractionOf(*unit, fraction), &total)) {
      return refuse("it is too long");
    }
  } while (!rest.empty());
  return Duration(negative ? -total : total);
}

std::string FormatDuration(Duration duration) {
  const bool negative = duration.count() < 0;
  const auto bits = static_cast<uint64_t>(duration.count());
  const uint64_t nanos = negative ? 0 - bits : bits;
  std::string text = negative ? "-" : "";
  if (nanos == 0) return "0s";
  if (nanos < 1'000) return text + Decimal(nanos, 1) + "ns";
  if (nanos < 1'000'000) return text + Decimal(nanos, 1'000) + "us";
  if (nanos < kNanosPerSecond) return text + Decimal(nanos, 1'000'000) + "ms";

  constexpr uint64_t kMinute = 60 * kNanosPerSecond;
  const uint64_t minutes = nanos / kMinute;
  if (minutes >= 60) text += fmt::format("{}h", minutes / 60);
  if (minutes % 60 != 0) text += fmt::format("{}m", minutes % 60);
  if (nanos % kMinute != 0) text += Decimal(nanos % kMinute, kNanosPerSecond) + "s";
  return text;
}

absl::StatusOr<WallTime> ParseTime(std::string_view text) {
  namespace chrono = std::chrono;
  const auto refuse = [text] {
    return Invalid("{} is not a time like 2026-01-31T09:30:00Z", Quote(text));
  };
  std::string_view rest = text;
  // Nanoseconds since 1970 hold only the years 1678 to 2261.
  const auto year = TakeNumber(rest, 4, 2261, "-");
  const auto month = TakeNumber(rest, 2, 12, "-");
  const auto day = TakeNumber(rest, 2, 31, "Tt");
  const auto hour = TakeNumber(rest, 2, 23, ":");
  const auto minute = TakeNumber(rest, 2, 59, ":");
  const auto second = TakeNumber(rest, 2, 60);
  if (!year || !month || !day || !hour || !minute || !second || *year < 1678) return refuse();
  Duration fraction{};
  if (rest.starts_with('.')) {
    rest.remove_prefix(1);
    const std::string_view digits = TakeDigits(rest);
    if (digits.empty()) return refuse();
    fraction = Duration(FractionOf(kNanosPerSecond, digits));
  }
  const auto offset = ParseOffset(rest);
  const chrono::year_month_day date{chrono::year(*year), chrono::month(*month), chrono::day(*day)};
  if (!offset || !date.ok()) return refuse();
  return WallTime(chrono::sys_days(date) + chrono::hours(*hour) + chrono::minutes(*minute) +
                  chrono::seconds(*second) - *offset + fraction);
}

std::string FormatTime(WallTime time, int decimals) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  const std::time_t seconds = whole.time_since_epoch().count();
  std::tm fields{};
  gmtime_r(&seconds, &fields);
  std::array<char, 32> buffer{};
  std::string text(buffer.data(), std::strftime(buffer.data(), buffer.size(), "%FT%T", &fields));
  if (decimals > 0) {
    text += fmt::format(".{:09}", Duration(time - whole).count()).substr(0, decimals + 1);
  }
  return text + "Z";
}

}  // namespace kedahttp
