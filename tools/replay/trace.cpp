#include "replay/trace.h"

#include <algorithm>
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

absl::StatusOr<double> Amount(std::string_view what, std::string_view text) {
  const std::optional<double> value = ParseDouble(Trim(text));
  if (value && *value >= 0 && *value <= 1e12) return *value;
  return Invalid("{} is {}: expected a number from 0 to 10^12", what, Quote(text));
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

class TraceReader {
 public:
  explicit TraceReader(const TraceOptions& options) : options_(options), random_(options.seed) {}

  absl::Status Read(std::string_view line) {
    if (read_ != nullptr) return (this->*read_)(line);
    columns_ = Split(line, ',').size();
    if (line.starts_with("TIMESTAMP,")) {
      read_ = &TraceReader::ReadModelCall;
    } else if (line.starts_with("function,trigger,mean_ms,")) {
      read_ = &TraceReader::ReadFunction;
      first_ = Duration::zero();
      return Cover(std::chrono::minutes(columns_ - 3) - Duration(1));
    } else {
      read_ = &TraceReader::ReadLogLine;
      return ReadLogLine(line);
    }
    return absl::OkStatus();
  }

  Trace Finish() && {
    std::erase_if(apps_, [](const Requests& app) { return app.empty(); });
    if (apps_.empty()) return {};
    for (Requests& app : apps_) {
      for (Request& request : app) request.at -= first_;
      std::ranges::stable_sort(app, {}, &Request::at);
    }
    return {std::move(apps_), last_ - first_ + Duration(1)};
  }

 private:
  absl::Status ReadModelCall(std::string_view line) {
    const std::vector<std::string_view> cells = Split(line, ',');
    if (cells.size() != 3) return Invalid("it has {} columns: expected 3", cells.size());
    std::optional<Duration> at = ReadTime("%Y-%m-%d %H:%M:%E*S", cells[0]);
    if (!at) at = ReadTime("%Y-%m-%d %H:%M:%E*S%Ez", cells[0]);
    if (!at) return Invalid("{} is not a time like 2026-01-31 09:30:00.25", Quote(cells[0]));
    KEDAHTTP_ASSIGN_OR_RETURN(const double in, Amount("ContextTokens", cells[1]));
    KEDAHTTP_ASSIGN_OR_RETURN(const double out, Amount("GeneratedTokens", cells[2]));
    return Add(*at, in * kSecondsForTokenIn + out * kSecondsForTokenOut);
  }

  absl::Status ReadFunction(std::string_view line) {
    const std::vector<std::string_view> cells = Split(line, ',');
    if (cells.size() != columns_) {
      return Invalid("it has {} columns, and the first line has {}", cells.size(), columns_);
    }
    KEDAHTTP_ASSIGN_OR_RETURN(const double millis, Amount("mean_ms", cells[2]));
    apps_.emplace_back();
    for (size_t minute = 0; minute + 3 < cells.size(); ++minute) {
      const std::optional<int64_t> calls = ParseInt(Trim(cells[minute + 3]));
      if (!calls || *calls < 0) {
        return Invalid("minute {} has {}: expected a count", minute, Quote(cells[minute + 3]));
      }
      for (int64_t call = 0; call < *calls; ++call) {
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
      return Invalid("{} has no time like [31/Jan/2026:09:30:00 +0000], as an access log has",
                     Quote(line));
    }
    double seconds = ToSeconds(options_.service);
    // nginx's $request_time. A whole number there is the size of the response.
    const std::string_view last = line.substr(line.rfind(' ') + 1);
    if (last.find('.') != std::string_view::npos && ParseDouble(last)) {
      KEDAHTTP_ASSIGN_OR_RETURN(seconds, Amount("the request's time", last));
    }
    const std::string_view fields = line.substr(closes);
    if (const std::optional<Duration> took = DurationField(fields, "duration")) {
      const Duration held = DurationField(fields, "held").value_or(Duration::zero());
      seconds = ToSeconds(*took - std::min(held, *took));
    }
    return Add(*at + Within(std::chrono::seconds(1)), seconds);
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
  absl::Status (TraceReader::*read_)(std::string_view) = nullptr;
  size_t columns_ = 0;
  size_t count_ = 0;
  std::vector<Requests> apps_;
  Duration first_ = Duration::max();
  Duration last_{};
};

}  // namespace

Trace Trace::Cut(Duration from, Duration to) const {
  Trace part{.length = std::min(to, length) - from};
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
  TraceReader reader(options);
  size_t number = 0;
  for (const std::string_view line : Split(text, '\n')) {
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
