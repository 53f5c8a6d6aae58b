#include "replay/trace.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <random>
#include <string>
#include <utility>

#include <absl/time/time.h>

#include "kedahttp/base/text.h"

namespace kedahttp::replay {
namespace {

constexpr double kSecondsForTokenIn = 0.0002;
constexpr double kSecondsForTokenOut = 0.03;
constexpr std::string_view kNoHeader =
    ", and is not the header TIMESTAMP,ContextTokens,GeneratedTokens or function,trigger,mean_ms,0";

using Cells = std::vector<std::string_view>;

/// Without the empty ones at the end.
Cells CellsOf(std::string_view line, char separator) {
  Cells cells = Split(line, separator);
  for (std::string_view& cell : cells) {
    cell = Trim(cell);
    if (cell.size() > 1 && cell.starts_with('"') && cell.ends_with('"')) {
      cell = cell.substr(1, cell.size() - 2);
    }
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::optional<double> CountIn(std::string_view text) {
  const double value = ParseDouble(text).value_or(-1);
  if (value >= 0 && value <= 1e12 && value == std::floor(value)) return value;
  return std::nullopt;
}

/// Since 1970.
std::optional<Duration> ReadTime(const char* format, std::string_view text) {
  absl::Time time;
  if (!absl::ParseTime(format, std::string(text), &time, nullptr)) return std::nullopt;
  const absl::Duration since = time - absl::UnixEpoch();
  if (since < absl::ZeroDuration() || since > absl::Hours(24 * 365 * 200)) return std::nullopt;
  return absl::ToChronoNanoseconds(since);
}

/// A field of the interceptor's own log, as JSON or as text.
std::optional<Duration> DurationField(std::string_view line, std::string_view name) {
  const size_t found = line.rfind(name);
  if (found == std::string_view::npos) return std::nullopt;
  // In a path or a query it follows neither a quote nor a space.
  if (found == 0 || (line[found - 1] != '"' && line[found - 1] != ' ')) return std::nullopt;
  line.remove_prefix(found + name.size());
  line.remove_prefix(std::min(line.find_first_not_of("\":= "), line.size()));
  const absl::StatusOr<Duration> time = ParseDuration(line.substr(0, line.find_first_of("\" ")));
  return time.ok() && *time >= Duration::zero() ? std::optional(*time) : std::nullopt;
}

/// How long a request took at its pod, if what follows the time in its log line says.
std::optional<double> SecondsIn(std::string_view fields) {
  if (const std::optional<Duration> took = DurationField(fields, "duration")) {
    const Duration held = DurationField(fields, "held").value_or(Duration::zero());
    return ToSeconds(*took - std::min(held, *took));
  }
  // nginx's $request_time has a point, and Traefik's a unit. Whole numbers there are sizes.
  for (std::string_view field : Split(fields.substr(fields.rfind('"') + 1), ' ')) {
    const bool is_millis = field.ends_with("ms");
    if (is_millis) field.remove_suffix(2);
    if (!is_millis && field.find('.') == std::string_view::npos) continue;
    const double value = ParseDouble(field).value_or(-1);
    if (value >= 0) return is_millis ? value / 1000 : value;
  }
  return std::nullopt;
}

class TraceReader {
 public:
  explicit TraceReader(const TraceOptions& options) : options_(options), random_(options.seed) {}

  absl::Status Read(std::string_view line) {
    if (read_row_ == nullptr && count_ == 0 && ReadHeader(line)) return absl::OkStatus();
    if (read_row_ == nullptr) return ReadLogLine(line);
    const Cells cells = CellsOf(line, separator_);
    if (cells.empty()) return absl::OkStatus();
    if (cells.size() != header_.size()) {
      return Invalid("it has {} columns, and the first line has {}", cells.size(), header_.size());
    }
    return (this->*read_row_)(cells);
  }

  Trace Finish() && {
    std::erase_if(apps_, [](const Requests& app) { return app.empty(); });
    if (apps_.empty()) return {};
    for (Requests& app : apps_) {
      for (Request& request : app) request.at -= first_;
      std::ranges::stable_sort(app, {}, &Request::at);
    }
    return {std::move(apps_), last_ - first_ + Duration(1), untimed_};
  }

 private:
  /// Whether it is the header of a table.
  bool ReadHeader(std::string_view line) {
    separator_ = line[std::min(line.find_first_of(",;\t"), line.size() - 1)];
    header_ = CellsOf(line, separator_);
    const auto has = [&](std::string_view name) { return ColumnOf(name) < header_.size(); };
    if (has("TIMESTAMP") && has("ContextTokens") && has("GeneratedTokens")) {
      read_row_ = &TraceReader::ReadModelCall;
    } else if (header_.size() > 3 && ColumnOf("mean_ms") == 2) {
      read_row_ = &TraceReader::ReadFunction;
    }
    return read_row_ != nullptr;
  }

  [[nodiscard]] size_t ColumnOf(std::string_view name) const {
    const auto is_it = [&](std::string_view cell) { return EqualsIgnoreCase(cell, name); };
    return static_cast<size_t>(std::ranges::find_if(header_, is_it) - header_.begin());
  }

  absl::Status ReadModelCall(const Cells& cells) {
    const std::string_view time = cells[ColumnOf("TIMESTAMP")];
    std::optional<Duration> at;
    for (const char* format : {"%Y-%m-%d %H:%M:%E*S", "%Y-%m-%d %H:%M:%E*S%Ez",
                               "%Y-%m-%d%ET%H:%M:%E*S", "%Y-%m-%d%ET%H:%M:%E*S%Ez"}) {
      if (!at) at = ReadTime(format, time);
    }
    if (!at) return Invalid("{} is not a time like 2026-01-31 09:30:00.25", Quote(time));
    const auto tokens = [&](std::string_view name) -> absl::StatusOr<double> {
      const std::string_view cell = cells[ColumnOf(name)];
      if (const std::optional<double> count = CountIn(cell)) return *count;
      return Invalid("{} is {}: expected a count", name, Quote(cell));
    };
    KEDAHTTP_ASSIGN_OR_RETURN(const double in, tokens("ContextTokens"));
    KEDAHTTP_ASSIGN_OR_RETURN(const double out, tokens("GeneratedTokens"));
    return Add(*at, in * kSecondsForTokenIn + out * kSecondsForTokenOut);
  }

  absl::Status ReadFunction(const Cells& cells) {
    const double millis = ParseDouble(cells[2]).value_or(-1);
    if (!std::isfinite(millis) || millis < 0) {
      return Invalid("mean_ms is {}: expected a number like 12.5", Quote(cells[2]));
    }
    first_ = Duration::zero();
    KEDAHTTP_RETURN_IF_ERROR(Cover(std::chrono::minutes(cells.size() - 3) - Duration(1)));
    apps_.emplace_back();
    for (size_t minute = 0; minute + 3 < cells.size(); ++minute) {
      const std::optional<double> calls = CountIn(cells[minute + 3]);
      if (!calls) {
        return Invalid("minute {} has {}: expected a count", minute, Quote(cells[minute + 3]));
      }
      for (int64_t call = 0; static_cast<double>(call) < *calls; ++call) {
        const Duration at = std::chrono::minutes(minute) + Within(std::chrono::minutes(1));
        KEDAHTTP_RETURN_IF_ERROR(Add(at, millis / 1000));
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadLogLine(std::string_view line) {
    const size_t opens = line.find(" [");
    const size_t closes = line.find(']', opens);
    const std::optional<Duration> at =
        closes == std::string_view::npos
            ? std::nullopt
            : ReadTime("%d/%b/%Y:%H:%M:%S %z", line.substr(opens + 2, closes - opens - 2));
    if (!at) {
      return Invalid("{} has no time like [31/Jan/2026:09:30:00 +0000], as an access log has{}",
                     Quote(line), count_ == 0 ? kNoHeader : "");
    }
    const std::optional<double> seconds = SecondsIn(line.substr(closes));
    if (!seconds) ++untimed_;
    return Add(*at + Within(std::chrono::seconds(1)),
               seconds.value_or(ToSeconds(options_.service)));
  }

  /// The standard's distributions differ between libraries.
  Duration Within(Duration span) {
    return Duration(static_cast<int64_t>(random_() % static_cast<uint64_t>(span.count())));
  }

  absl::Status Cover(Duration at) {
    first_ = std::min(first_, at);
    last_ = std::max(last_, at);
    if (last_ - first_ <= kLongestTrace) return absl::OkStatus();
    return Invalid("with it the trace is longer than a year");
  }

  absl::Status Add(Duration at, double seconds) {
    if (++count_ > options_.max_requests) {
      return Invalid("with it the trace has more than {} requests", options_.max_requests);
    }
    if (seconds > ToSeconds(kLongestTrace)) return Invalid("its request takes longer than a year");
    if (apps_.empty()) apps_.emplace_back();
    apps_.back().push_back({at, FromSeconds(seconds)});
    return Cover(at);
  }

  const TraceOptions& options_;
  std::mt19937_64 random_;
  /// Null for an access log.
  absl::Status (TraceReader::*read_row_)(const Cells&) = nullptr;
  char separator_ = ',';
  Cells header_;
  size_t count_ = 0;
  size_t untimed_ = 0;
  std::vector<Requests> apps_;
  Duration first_ = Duration::max();
  Duration last_{};
};

}  // namespace

Trace Trace::Cut(Duration from, Duration to) const {
  Trace part{.length = std::min(to, length) - from, .untimed = untimed};
  for (const Requests& app : apps) {
    Requests kept;
    for (const Request& request : app) {
      if (request.at >= from && request.at < to) {
        kept.push_back({request.at - from, request.service});
      }
    }
    if (!kept.empty()) part.apps.push_back(std::move(kept));
  }
  return part;
}

absl::StatusOr<Trace> ParseTrace(std::string_view text, const TraceOptions& options) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (text.starts_with("\x1f\x8b")) return Invalid("line 1: it is compressed; gunzip it first");
  TraceReader reader(options);
  size_t number = 0;
  for (const std::string_view line :
       Split(text, text.find('\n') == std::string_view::npos ? '\r' : '\n')) {
    ++number;
    if (Trim(line).empty()) continue;
    if (const absl::Status status = reader.Read(Trim(line)); !status.ok()) {
      return WithContext(fmt::format("line {}", number), status);
    }
  }
  Trace trace = std::move(reader).Finish();
  if (trace.apps.empty()) return Invalid("line {}: the trace ends without a request", number);
  return trace;
}

}  // namespace kedahttp::replay
