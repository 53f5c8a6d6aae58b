#include <cmath>
#include <map>
#include <string>
#include <utility>

#include "interceptor/admin/views.h"

namespace kedahttp::interceptor {
namespace {

using Type = MetricFamily::Type;

Labels RouteLabels(std::string_view key, Labels others = {}) {
  const size_t slash = std::min(key.find('/'), key.size());
  others.emplace_back("route_name", key.substr(std::min(slash + 1, key.size())));
  others.emplace_back("route_namespace", key.substr(0, slash));
  return others;
}

const char* LabelOf(proxy::WaitOutcome outcome) {
  if (outcome == proxy::WaitOutcome::kReady) return "ready";
  return outcome == proxy::WaitOutcome::kTimeout ? "timeout" : "cancelled";
}

void AddSeries(std::string_view key, const proxy::Tally& tally, MetricFamily& count,
               MetricFamily& duration) {
  const auto labels = [key](std::string code, std::string_view method, bool cold_start) {
    return RouteLabels(key, {{"code", std::move(code)},
                             {"cold_start", cold_start ? "true" : "false"},
                             {"method", std::string(method)}});
  };
  // By cold start. A count is one line, but a histogram for each class would be hundreds.
  std::map<bool, Histogram> others;
  for (const proxy::Tally::Series& series : tally.series) {
    const Labels own = labels(std::to_string(series.status) + (series.is_class() ? "xx" : ""),
                              series.method, series.cold_start);
    count.samples.push_back({own, static_cast<double>(series.seconds.Count())});
    if (series.is_class()) {
      others.try_emplace(series.cold_start, series.seconds.bounds())
          .first->second.Merge(series.seconds);
    } else {
      duration.samples.push_back({own, series.seconds});
    }
  }
  for (const auto& [cold_start, seconds] : others) {
    duration.samples.push_back({labels("_OTHER", "_OTHER", cold_start), seconds});
  }
}

void AddRequestMetrics(const proxy::Tallies& tallies, std::vector<MetricFamily>& families) {
  // Metric interceptor.request.count (route, code, cold_start, method): `code` is 499 if the client
  // left first. `cold_start` is `true` if the request waited with no pod ready. `method` is
  // `_OTHER` for one that HTTP does not define. The first 100 combinations in a route get series of
  // their own, up to 10,000 in a namespace. The rest have a `code` such as `4xx` and the method
  // `_OTHER`.
  MetricFamily count{"interceptor.request.count", Type::kCounter, "Requests that have ended."};
  // Metric interceptor.request.duration (route, code, cold_start, method): Beyond the limits of the
  // count's series, `code` and `method` are `_OTHER`.
  MetricFamily duration{"interceptor.request.duration", Type::kHistogram,
                        "From a request's head to its response's end, with any wait.", true};
  // Metric interceptor.request.errors (route, cause): The reference of errors explains each.
  MetricFamily errors{"interceptor.request.errors", Type::kCounter,
                      "Requests that the interceptor failed, by the word in X-KEDA-HTTP-Error."};
  // Metric interceptor.cold_start.rejections (route): They are also errors with the cause
  // `waiting-room-full`.
  MetricFamily rejections{"interceptor.cold_start.rejections", Type::kCounter,
                          "Requests that found the waiting room full."};
  // Metric interceptor.cold_start.duration (route, outcome): `outcome` is `ready`; `timeout`, also
  // for another error or the fallback; or `cancelled`, if the client left or got the waiting page.
  MetricFamily waits{"interceptor.cold_start.duration", Type::kHistogram,
                     "A request's wait for a ready endpoint, by how it ended.", true};
  // Metric interceptor.tcp.connections (route): An open one is part of the concurrency of requests
  // if it keeps the app awake, and a failed one is among their errors.
  MetricFamily connections{"interceptor.tcp.connections", Type::kCounter,
                           "Plain TCP connections that have begun."};
  // Metric interceptor.tcp.bytes (route, to): `to` is `pod` or `client`.
  MetricFamily bytes{"interceptor.tcp.bytes", Type::kCounter, "Bytes relayed on plain TCP ports."};

  std::map<std::string_view, proxy::Tally> merged;
  for (const auto& [key, tally] : tallies) merged[key].Merge(tally);

  for (const auto& [key, tally] : merged) {
    AddSeries(key, tally, count, duration);
    if (const proxy::Tally::Tcp& tcp = tally.tcp; tcp.connections != 0) {
      connections.samples.push_back({RouteLabels(key), static_cast<double>(tcp.connections)});
      bytes.samples.push_back(
          {RouteLabels(key, {{"to", "client"}}), static_cast<double>(tcp.bytes_to_clients)});
      bytes.samples.push_back(
          {RouteLabels(key, {{"to", "pod"}}), static_cast<double>(tcp.bytes_to_pods)});
    }
    for (const auto& [outcome, seconds] : tally.waits) {
      waits.samples.push_back({RouteLabels(key, {{"outcome", LabelOf(outcome)}}), seconds});
    }
    for (const auto& [failure, times] : tally.failures) {
      const auto value = static_cast<double>(times);
      errors.samples.push_back(
          {RouteLabels(key, {{"cause", std::string(FactsOf(failure).word)}}), value});
      if (failure == codec::Failure::kWaitingRoomFull) {
        rejections.samples.push_back({RouteLabels(key), value});
      }
    }
  }
  for (MetricFamily* family :
       {&count, &duration, &errors, &rejections, &waits, &connections, &bytes}) {
    families.push_back(std::move(*family));
  }
}

void AddRouteMetrics(const CatalogMetrics& catalog, std::vector<MetricFamily>& families) {
  // Metric interceptor.request.concurrency (route): An open WebSocket or stream is one request.
  MetricFamily concurrency{"interceptor.request.concurrency", Type::kGauge,
                           "Requests that wait or run."};
  // Metric interceptor.request.waiting (route): They are part of the concurrency.
  MetricFamily waiting{"interceptor.request.waiting", Type::kGauge,
                       "Requests that wait for a ready endpoint."};
  // Metric interceptor.wake.duration (route): It counts each wake once, and has buckets of its own.
  MetricFamily wakes{"interceptor.wake.duration", Type::kHistogram,
                     "From the first held request to a ready endpoint.", true};
  // Metric interceptor.route.asleep (route): Each starts from zero when it learns of the route, so
  // take the largest rate among them, not the sum.
  MetricFamily asleep{"interceptor.route.asleep", Type::kCounter,
                      "Time without a pod. Every interceptor counts the same time.", true};
  // Metric interceptor.route.last_use.timestamp (route): It is absent before the first.
  MetricFamily last_use{"interceptor.route.last_use.timestamp", Type::kGauge,
                        "When this interceptor last had a counted request.", true};
  const MonoTime now = MonoClock::now();
  const double unix_now = ToSeconds(WallClock::now().time_since_epoch());
  for (const CatalogMetrics::Route& route : catalog.routes) {
    const queue::Reading reading = route.load->Read(now);
    const Labels labels = RouteLabels(route.load->key);
    concurrency.samples.push_back({labels, static_cast<double>(reading.concurrency)});
    waiting.samples.push_back({labels, static_cast<double>(reading.waiting)});
    if (route.cold_starts) wakes.samples.push_back({labels, *route.cold_starts});
    asleep.samples.push_back({labels, ToSeconds(route.asleep)});
    if (reading.request_count > 0) {
      const double idle = reading.concurrency > 0 ? 0 : ToSeconds(now - reading.last_activity);
      last_use.samples.push_back({labels, std::floor(unix_now - idle)});
    }
  }
  for (MetricFamily* family : {&concurrency, &waiting, &wakes, &asleep, &last_use}) {
    families.push_back(std::move(*family));
  }
}

MetricFamily SizeGauge(std::string name, std::string help, size_t value) {
  return {
      std::move(name), Type::kGauge, std::move(help), false, {{{}, static_cast<double>(value)}}};
}

void AddNoWakeMetrics(const NoWakeFile::State& file, std::vector<MetricFamily>& families) {
  // Metric interceptor.no_wake_file.rules: It is absent without that setting.
  families.push_back(SizeGauge("interceptor.no_wake_file.rules",
                               "Rules in use from KEDA_HTTP_NO_WAKE_FILE.", file.rules));
  // Metric interceptor.no_wake_file.error (cause): The file is `KEDA_HTTP_NO_WAKE_FILE`, and
  // `cause` is `unreadable` or `malformed`.
  MetricFamily error{"interceptor.no_wake_file.error", Type::kGauge,
                     "1 while an older list stands in for that file."};
  const bool malformed = !file.problem.ok() && !file.unreadable;
  error.samples.push_back({Labels{{"cause", "malformed"}}, malformed ? 1.0 : 0.0});
  error.samples.push_back({Labels{{"cause", "unreadable"}}, file.unreadable ? 1.0 : 0.0});
  families.push_back(std::move(error));
}

}  // namespace

CatalogMetrics CopyMetrics(const Catalog& catalog, const NoWakeFile& no_wake) {
  CatalogMetrics copy;
  const MonoTime now = MonoClock::now();
  copy.routes.reserve(catalog.routes().size());
  for (const auto& [key, entry] : catalog.routes()) {
    copy.routes.push_back({entry.config->load, entry.cold_starts, entry.sleep.TimeAsleep(now)});
  }
  std::vector<MetricFamily>& families = copy.others;
  if (const auto file = no_wake.state()) AddNoWakeMetrics(*file, families);
  if (catalog.synced()) {
    families.push_back(SizeGauge("interceptor.routing_table.routes", "Routes in effect.",
                                 catalog.table().route_count()));
    families.push_back(SizeGauge("interceptor.routing_table.entries", "Pairs of a host and a path.",
                                 catalog.table().entry_count()));
    // Metric interceptor.routing_table.update.duration: It has buckets of its own.
    families.push_back({"interceptor.routing_table.update.duration",
                        Type::kHistogram,
                        "Making a new table from the changes since the last.",
                        true,
                        {{{}, catalog.update_times()}}});
  }
  return copy;
}

std::vector<MetricFamily> Metrics(const CatalogMetrics& catalog, const proxy::Tallies& tallies) {
  std::vector<MetricFamily> families;
  AddRequestMetrics(tallies, families);
  AddRouteMetrics(catalog, families);
  families.insert(families.end(), catalog.others.begin(), catalog.others.end());
  return families;
}

}  // namespace kedahttp::interceptor
