#include "replay/order.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "kedahttp/base/file.h"
#include "kedahttp/base/text.h"
#include "replay/autoscalers.h"

namespace kedahttp::replay {
namespace {

constexpr size_t kLargestTraceBytes = size_t{2} << 30;

Duration SecondsOr(const Json& value, Duration fallback) {
  return value.AsDouble() ? FromSeconds(*value.AsDouble()) : fallback;
}

int32_t CountOr(const Json& value, int32_t fallback) {
  return static_cast<int32_t>(std::clamp<int64_t>(value.AsInt().value_or(fallback), 1, 100'000));
}

absl::StatusOr<std::unique_ptr<Autoscaler>> MakeAutoscaler(std::string_view name,
                                                           const Tuning& tuning,
                                                           const PodModel& model,
                                                           const Requests& requests) {
  if (name == "idleAfter: auto") return MakeLearning(tuning, model);
  if (name == "kedahttp") return MakeBuiltin(tuning);
  if (name == "KPA model") return MakeKpa(tuning);
  if (name == "mode keda") return MakeHpa(tuning);
  Tuning plain = tuning;
  plain.tells_backlog = false;
  if (name == "0.1.0") return MakeBuiltin(plain);
  if (name == "HPA model") return MakeHpa(plain);
  if (name == "fixed size") return MakeFixed(tuning);
  if (name == "foresight") return MakeForesight(tuning, model, requests);
  return Invalid("there is no autoscaler {}", Quote(name));
}

template <typename Number>
double Quantile(std::vector<Number>& values, double share) {
  if (values.empty()) return 0;
  const auto rank = static_cast<ptrdiff_t>(share * static_cast<double>(values.size()));
  std::ranges::nth_element(values, values.begin() + rank);
  return values[static_cast<size_t>(rank)];
}

Json Figures(Outcome& outcome) {
  const double waited = std::accumulate(outcome.waits.begin(), outcome.waits.end(), 0.0);
  return Json::Object{
      {"replica_seconds", outcome.replica_seconds},
      {"mean_wait", waited / static_cast<double>(std::max<size_t>(outcome.waits.size(), 1))},
      {"p99_wait", Quantile(outcome.waits, 0.99)},
      {"cold_starts", outcome.cold_starts},
      {"most_replicas", outcome.most_replicas}};
}

/// Of each figure by itself.
Json Medians(const std::vector<Json>& apps) {
  Json medians;
  for (const auto& figure : apps.front().Members()) {
    std::vector<double> values;
    values.reserve(apps.size());
    for (const Json& app : apps) values.push_back(app[figure.first].AsDouble().value_or(0));
    medians.At(figure.first) = Quantile(values, 0.5);
  }
  return medians;
}

absl::StatusOr<Json> ReplayOnce(const Trace& trace, const Json& order, const Json& run) {
  const PodModel model{.start = SecondsOr(run["start"], {}),
                       .slots = CountOr(order["slots"], PodModel().slots),
                       .limited = order["limited"].AsBool().value_or(true)};
  const Tuning tuning{.target = run["target"].AsDouble().value_or(0),
                      .idle = SecondsOr(run["idle"], Tuning().idle),
                      .max = CountOr(order["max"], Tuning().max),
                      .tick = SecondsOr(order["tick"], Tuning().tick),
                      .pod_limit = model.limited ? std::optional(model.slots) : std::nullopt,
                      .phase = SecondsOr(run["phase"], {})};
  if (tuning.target <= 0 || tuning.tick <= Duration::zero() || model.start < Duration::zero()) {
    return Invalid("a run needs a target and a tick above 0, and a start of 0 or more");
  }
  Outcome all;
  std::vector<Json> apps;
  for (const Requests& requests : trace.apps) {
    KEDAHTTP_ASSIGN_OR_RETURN(const auto autoscaler, MakeAutoscaler(run["autoscaler"].StringOr(""),
                                                                    tuning, model, requests));
    Outcome one =
        Simulate(requests, trace.length, model, *autoscaler, SecondsOr(order["warm_up"], {}));
    apps.push_back(Figures(one));
    all.replica_seconds += one.replica_seconds;
    all.cold_starts += one.cold_starts;
    all.most_replicas = std::max(all.most_replicas, one.most_replicas);
    all.waits.insert(all.waits.end(), one.waits.begin(), one.waits.end());
  }
  return Json(Json::Object{{"all", Figures(all)}, {"median_app", Medians(apps)}});
}

absl::StatusOr<Trace> ReadTrace(const Json& order) {
  const std::string path(order["trace"].StringOr(""));
  KEDAHTTP_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kLargestTraceBytes));
  const absl::StatusOr<Trace> whole =
      ParseTrace(text, {.seed = static_cast<uint64_t>(order["seed"].AsInt().value_or(1)),
                        .service = SecondsOr(order["service"], TraceOptions().service)});
  if (!whole.ok()) return WithContext(path, whole.status());
  Trace part = whole->Cut(SecondsOr(order["begin"], {}), SecondsOr(order["end"], whole->length));
  if (!part.apps.empty()) return part;
  return Invalid("{}: that part has no request; the trace lasts {:.1f} minutes", path,
                 ToSeconds(whole->length) / 60);
}

}  // namespace

absl::StatusOr<Json> Replay(const Json& order) {
  KEDAHTTP_ASSIGN_OR_RETURN(const Trace trace, ReadTrace(order));
  size_t count = 0;
  for (const Requests& app : trace.apps) count += app.size();
  Json answer = Json::Object{{"apps", trace.apps.size()},
                             {"requests", count},
                             {"untimed", trace.untimed},
                             {"seconds", ToSeconds(trace.length)},
                             {"runs", Json::Array()}};
  for (const Json& run : order["runs"].Items()) {
    KEDAHTTP_ASSIGN_OR_RETURN(Json figures, ReplayOnce(trace, order, run));
    answer.At("runs").Append(std::move(figures));
  }
  if (order["list_requests"].AsBool().value_or(false)) {
    for (const Request& request : trace.apps.front()) {
      answer.At("first_app").Append(Json::Array{ToSeconds(request.at), ToSeconds(request.service)});
    }
  }
  return answer;
}

}  // namespace kedahttp::replay
