#include "kedahttp/scaling/route_meter.h"

#include <algorithm>
#include <utility>

namespace kedahttp::scaling {

Demand& Demand::operator+=(const Demand& other) {
  replicas += other.replicas;
  active |= other.active;
  recently_active |= other.recently_active;
  waiting |= other.waiting;
  complete &= other.complete;
  has_basis &= other.has_basis;
  idle_since =
      idle_since && other.idle_since ? std::max(idle_since, other.idle_since) : std::nullopt;
  return *this;
}

RouteMeter::RouteMeter(const api::ScalingMetric& spec, MonoTime now) : idle_since_(now) {
  Configure(spec, now);
}

void RouteMeter::Configure(const api::ScalingMetric& spec, MonoTime now) {
  spec_ = spec;
  if (!spec.rate) {
    window_.reset();
    rate_ = 0;
  } else if (window_) {
    window_->Resize(spec.rate->window, spec.rate->granularity, now);
    rate_ = window_->Read(now);
  } else {
    window_.emplace(spec.rate->window, spec.rate->granularity);
  }
}

void RouteMeter::CountArrivals(const Arrivals& arrivals, bool lacks_answers, MonoTime now) {
  if (!window_) return;
  window_->Add(arrivals);
  rate_ = std::max(window_->Read(now), lacks_answers ? rate_ : 0);
}

void RouteMeter::Update(const Traffic& traffic, bool complete, MonoTime now) {
  last_request_ = traffic.busy ? now : std::max(last_request_, traffic.last_request);
  if (last_request_) idle_since_ = std::max(idle_since_, *last_request_);
  const bool is_recent =
      (last_request_ && now - *last_request_ < kStaysActive) || awake_until_ > now;

  // A request that has just ended counts too: a rate shows it a tick later, or rounds it away.
  const bool busy = traffic.busy || traffic.concurrency > 0;
  Measurements measured{.concurrency = traffic.concurrency, .rate = rate_, .busy = busy};
  if (complete) {
    last_complete_ = measured;
    if (window_) window_->Begin(now);
  } else if (last_complete_) {
    measured.concurrency = std::max(measured.concurrency, last_complete_->concurrency);
    measured.rate = std::max(measured.rate, last_complete_->rate);
  }
  PipelineResult result = RunPipeline(spec_, measured);

  const bool active = result.active || (!complete && demand_.active);
  demand_ = {.replicas = result.Replicas(),
             .active = active,
             .recently_active = active || is_recent || (!complete && demand_.recently_active),
             .waiting = traffic.waiting,
             .complete = complete,
             .has_basis = last_complete_.has_value(),
             .idle_since = traffic.busy ? std::nullopt : std::optional(idle_since_)};
  metrics_ = std::move(result.metrics);
  at_rest_ = !is_recent && traffic.concurrency == 0 && rate_ == 0;
}

}  // namespace kedahttp::scaling
