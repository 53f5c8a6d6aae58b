#include "kedahttp/queue/wire.h"

#include <iterator>
#include <utility>

#include <fmt/format.h>

#include "kedahttp/base/json.h"
#include "kedahttp/base/json_time.h"
#include "kedahttp/base/text.h"

namespace kedahttp::queue {
namespace {

std::optional<int64_t> CountOf(const Json& value) {
  const std::optional<int64_t> count = value.AsInt();
  return count && *count >= 0 ? count : std::nullopt;
}

std::optional<double> SecondsOf(const Json& value) {
  const std::optional<double> seconds = value.AsDouble();
  return seconds && *seconds >= 0 ? seconds : std::nullopt;
}

/// Whole microseconds; a trailing ".000000" on each idle route would be a tenth of the answer.
void AppendSeconds(std::string& out, std::string_view name, std::optional<double> seconds) {
  if (!seconds) return;
  fmt::format_to(std::back_inserter(out), ",\"{}\":{:.6f}", name, *seconds);
  out.erase(out.find_last_not_of('0') + 1);
  if (out.back() == '.') out.pop_back();
}

std::string WakerText(const Json& value) {
  return std::string(CutUtf8(value.StringOr(""), Waker::kMaxTextBytes));
}

std::optional<Waker> WakerOf(const Json& value) {
  const std::optional<WallTime> time = AsTime(value["Time"]);
  if (!time) return std::nullopt;
  return Waker{*time, WakerText(value["Method"]), WakerText(value["Path"]),
               WakerText(value["UserAgent"])};
}

}  // namespace

void Writer::Add(std::string_view key, const Counts& counts) {
  if (text_.size() > 1) text_ += ',';
  AppendJsonString(text_, key);
  fmt::format_to(std::back_inserter(text_), R"(:{{"Concurrency":{},"RequestCount":{},"Waiting":{})",
                 counts.concurrency, counts.request_count, counts.waiting);
  AppendSeconds(text_, "BusySeconds", counts.busy_seconds);
  AppendSeconds(text_, "IdleSeconds", counts.idle_seconds);
  text_ += '}';
}

void Writer::Add(std::string_view key, const Counts& counts, const Waker& woken_by) {
  Add(key, counts);
  text_.pop_back();
  text_ += R"(,"WokenBy":{"Time":)";
  AppendJsonString(text_, FormatTime(woken_by.time, 3));
  text_ += R"(,"Method":)";
  AppendJsonString(text_, woken_by.method);
  text_ += R"(,"Path":)";
  AppendJsonString(text_, woken_by.path);
  text_ += R"(,"UserAgent":)";
  AppendJsonString(text_, woken_by.user_agent);
  text_ += "}}";
}

std::string Writer::Finish() && {
  text_ += "}\n";
  return std::move(text_);
}

absl::StatusOr<std::vector<RouteCounts>> Parse(std::string_view text) {
  KEDAHTTP_ASSIGN_OR_RETURN(const Json document, Json::Parse(text));
  // Go writes a map that it never filled as null.
  if (!document.IsObject() && !document.IsNull()) return Invalid("expected a JSON object");

  std::vector<RouteCounts> routes;
  routes.reserve(document.Members().size());
  for (const auto& [key, value] : document.Members()) {
    const std::optional<int64_t> concurrency = value["Concurrency"].AsInt();
    if (!concurrency) return Invalid("{}: Concurrency is not an integer", Quote(key));
    routes.push_back({key,
                      {.concurrency = *concurrency < 0 ? 0 : *concurrency,
                       .request_count = CountOf(value["RequestCount"]).value_or(0),
                       .waiting = CountOf(value["Waiting"]).value_or(0),
                       .busy_seconds = SecondsOf(value["BusySeconds"]),
                       .idle_seconds = SecondsOf(value["IdleSeconds"])},
                      WakerOf(value["WokenBy"])});
  }
  return routes;
}

}  // namespace kedahttp::queue
