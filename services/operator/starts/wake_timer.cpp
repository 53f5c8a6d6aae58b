#include "operator/starts/wake_timer.h"

#include <algorithm>
#include <string>
#include <utility>

#include "kedahttp/base/text.h"
#include "kedahttp/scaling/keda_names.h"
#include "operator/starts/start_judge.h"

namespace kedahttp::controller {
namespace {

/// An older request did not begin this wake.
constexpr Duration kOldestWaker = std::chrono::minutes(1);

std::string CauseOfWake(const Demand& demand, MonoTime now) {
  if (!demand.needed_by.empty()) return demand.needed_by + " needs it";
  if (demand.woken_by || demand.waiting) return "a request came";
  if (demand.source == scaling::kAwakeUntilSource) {
    return "a new pod template or the annotation awake-until asked for it";
  }
  if (demand.active && demand.from_trigger) return fmt::format("{} became active", demand.source);
  const bool asked =
      demand.active || !demand.waits_for.empty() || demand.last_request > now - kOldestWaker;
  return asked ? "a request came" : "its replicas were raised";
}

}  // namespace

status::Wake DescribeWake(const Demand* demand, MonoTime mono_now, WallTime now) {
  status::Wake wake{now, CauseOfWake(demand != nullptr ? *demand : Demand(), mono_now)};
  if (demand != nullptr && demand->woken_by && demand->woken_by->time > now - kOldestWaker) {
    wake.time = std::min(demand->woken_by->time, now);
  }
  wake.time = std::chrono::floor<std::chrono::milliseconds>(wake.time);
  return wake;
}

void WakeTimer::Observe(WakeStage stage, const api::Endpoints& pods, const status::Wake& described,
                        WallTime now, status::Stored& stored) {
  // A wake that ended while no operator looked cannot be timed.
  const bool slept = stage_ ? *stage_ == WakeStage::kAsleep
                            : stored.state == status::State::kAsleep && stage < WakeStage::kReady;
  stage_ = stage;
  if (stage == WakeStage::kAsleep) return marks_.reset();
  if (slept) {
    stored.last_wake = described;
    marks_.emplace();
    furthest_ = WakeStage::kAsleep;
  }
  if (!marks_) return;
  if (!slept && stored.reason == kPodsFailingReason) marks_->failed = true;
  const auto reaches = [&](WakeStage other) { return furthest_ < other && stage >= other; };
  if (reaches(WakeStage::kScaled)) marks_->scaled = now;
  if (reaches(WakeStage::kHasPod)) marks_->has_address = now;
  if (furthest_ < WakeStage::kReady && pods.probed > 0 && !marks_->probed) marks_->probed = now;
  if (reaches(WakeStage::kReady)) {
    marks_->usable = now;
    const auto first = std::ranges::find_if(
        pods.all, [](const api::Endpoint& pod) { return pod.ready || pod.probed; });
    if (first != pods.all.end()) marks_->pod = first->pod_name;
  }
  furthest_ = std::max(furthest_, stage);
  if (stage != WakeStage::kServing) return;
  marks_->served = now;
  ended_ = std::exchange(marks_, {});
}

}  // namespace kedahttp::controller
