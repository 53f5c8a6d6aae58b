#include "operator/status/wake_reporter.h"

#include <array>

#include <fmt/format.h>

#include "kedahttp/kube/resource.h"
#include "kedahttp/net/http.h"
#include "operator/writes/workload_events.h"

namespace kedahttp::controller {
namespace {

constexpr std::array<double, 12> kWakeStepBounds = {0.1, 0.25, 0.5, 1,  2.5, 5,
                                                    10,  20,   30,  60, 120, 300};

}  // namespace

WakeReporter::WakeReporter(const Context& context, const kube::Client& client)
    : context_(context),
      client_(client.WithOwnLimit(0, 0)),
      events_(context.options.events.On(client), "keda-http-operator") {}

net::Call WakeReporter::Report(const api::RoutePtr& route, const status::Wake& wake,
                               const WakeMarks& marks,
                               const std::function<void(const status::Wake&)>& on_done) {
  const auto finish = [this, route, wake, marks, on_done](const absl::StatusOr<Json>& list) {
    const bool found = list.ok() && !(*list)["items"].Items().empty();
    status::Wake timed = wake;
    AddSteps(marks, found ? (*list)["items"].Items().front() : Json(), route->spec, timed);
    if (api::WorkloadKey(*route)) Tell(*route, timed);
    on_done(timed);
  };
  if (marks.pod.empty() || !reads_.TryTake(context_.clock.now())) {
    finish(Json());
    return {};
  }
  // A list of one, which takes no right beyond that of the component start-failures.
  const std::string query = net::FormatQuery({{"fieldSelector", "metadata.name=" + marks.pod}});
  return client_.Send({.path = kube::Resource{"v1", "pods"}.Path(route->ns) + query,
                       .timeout = std::chrono::seconds(1),
                       .max_retries = 0},
                      finish);
}

void WakeReporter::Tell(const api::Route& route, const status::Wake& wake) {
  for (const status::Wake::Step& step : wake.steps) {
    seconds_.try_emplace(step.name, kWakeStepBounds).first->second.Observe(step.seconds);
  }
  const std::string advice = wake.advice.empty() ? "" : ". To save most, " + wake.advice;
  // Reason WakeEnded (Event): The route takes requests again. The message has the steps and the
  // advice of `status.lastWake`.
  TellRoute(events_, route, kube::EventType::kNormal, "WakeEnded",
            fmt::format("The wake took {}{}", wake.Durations(), advice));
}

MetricFamily WakeReporter::Metrics() const {
  // Metric operator.wake.step.duration (step): The steps are those of `status.lastWake`, for each
  // route that wakes. Its buckets go from 0.1 s to 300 s.
  MetricFamily family{.name = "operator.wake.step.duration",
                      .type = MetricFamily::Type::kHistogram,
                      .help = "Where the time of wakes went.",
                      .in_seconds = true};
  for (const auto& [step, seconds] : seconds_)
    family.samples.push_back({{{"step", step}}, seconds});
  return family;
}

}  // namespace kedahttp::controller
