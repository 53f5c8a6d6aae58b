#include "operator/probes/probe_plan.h"

#include <algorithm>
#include <utility>

namespace kedahttp::controller {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;

/// For the kubelet to report what it found.
constexpr Duration kReportTime = 5s;

/// A refusal costs the app nothing. The longer a start has taken, the less a pause adds to it.
Duration PauseAfterProbe(ProbeOutcome outcome, Duration elapsed) {
  if (outcome == ProbeOutcome::kPassed) return 250ms;
  if (outcome == ProbeOutcome::kRefused) return std::clamp<Duration>(elapsed / 100, 25ms, 250ms);
  return std::clamp<Duration>(elapsed / 30, 100ms, 500ms);
}

bool IsSameProbe(const PodProbe& one, const PodProbe& other) {
  return one.container == other.container && one.is_startup == other.is_startup;
}

}  // namespace

bool ProbePlan::Observe(StartingPod pod, api::FastStart mode, WallTime now) {
  const bool is_anew = pod.run != pod_.run || pod.address != pod_.address || mode != mode_;
  if (is_anew) {
    const int nudges = nudges_;
    *this = {};
    nudges_ = nudges;
  }
  mode_ = mode;
  pod_ = std::move(pod);
  const std::vector<Check> before = std::exchange(checks_, {});
  if (pod_.is_past_start || mode == api::FastStart::kDisabled) pod_.probes.clear();
  for (const PodProbe& probe : pod_.probes) {
    const auto known = std::ranges::find_if(
        before, [&probe](const Check& check) { return IsSameProbe(check.probe, probe); });
    const WallTime at =
        mode == api::FastStart::kSkipInitialDelay ? now : std::max(now, probe.not_before);
    checks_.push_back(known != before.end() ? *known : Check{.began_at = at, .due_at = at});
    checks_.back().probe = probe;
  }
  Judge(now);
  return is_anew;
}

bool ProbePlan::MayPass() const {
  const auto is_opaque = [](const Check& check) {
    return check.probe.kind == PodProbe::Kind::kOpaque;
  };
  return mode_ >= api::FastStart::kProbe && !withdrawn_ && !pod_.is_past_start &&
         std::ranges::none_of(checks_, is_opaque);
}

bool ProbePlan::NeedsRunning(size_t index) const {
  const Check& check = checks_[index];
  const bool has_passed = check.outcome == ProbeOutcome::kPassed;
  // The kubelet too runs a startup probe until it passes, and the readiness probe only then.
  if (check.probe.is_startup) return MayPass() && !has_passed;
  if (!check.probe.is_current) return MayPass() && checks_[index - 1].passes > 0;
  if (check.probe.kind == PodProbe::Kind::kOpaque) return !has_passed;
  return MayPass() || !has_passed || NudgeFor(check);
}

std::optional<ProbePlan::Turn> ProbePlan::NextProbe() const {
  std::optional<Turn> next;
  for (size_t index = 0; index < checks_.size(); ++index) {
    const Check& check = checks_[index];
    if (check.outcome == ProbeOutcome::kPassed && !IsSure(check) && MayPass() &&
        !tried_closed_port_) {
      return Turn{{.kind = PodProbe::Kind::kTcp, .port = kClosedPort, .timeout = 1s},
                  check.changed_at};
    }
    if (!NeedsRunning(index) || (next && next->at <= check.due_at)) continue;
    next = Turn{check.probe, check.due_at};
    if (check.probe.kind == PodProbe::Kind::kOpaque) next->probe.kind = PodProbe::Kind::kTcp;
  }
  return next;
}

void ProbePlan::Record(const PodProbe& probe, ProbeOutcome outcome, WallTime now) {
  can_refuse_ = can_refuse_ || outcome == ProbeOutcome::kRefused;
  tried_closed_port_ = tried_closed_port_ || probe.container.empty();
  for (Check& check : checks_) {
    if (!IsSameProbe(check.probe, probe)) continue;
    check.due_at = now + PauseAfterProbe(outcome, now - check.began_at);
    if (std::exchange(check.outcome, outcome) != outcome) {
      check.changed_at = now;
      check.nudges = 0;
    }
    if (outcome != ProbeOutcome::kPassed) {
      check.passes = 0;
    } else if (check.passes == 0 || now >= check.counted_at + probe.period) {
      ++check.passes;
      check.counted_at = now;
    }
  }
  Judge(now);
}

bool ProbePlan::IsSure(const Check& check) const {
  if (check.outcome != ProbeOutcome::kPassed) return false;
  if (check.probe.kind == PodProbe::Kind::kTcp) return can_refuse_;
  return check.probe.kind != PodProbe::Kind::kOpaque;
}

void ProbePlan::Judge(WallTime now) {
  const auto is_met = [this](const Check& check) {
    return IsSure(check) && check.passes >= check.probe.success_threshold;
  };
  // With no probe left, it stays as it is until its endpoints follow the kubelet.
  const bool passes = MayPass() && pod_.awaits_only_probes &&
                      (checks_.empty() ? passed_ : std::ranges::all_of(checks_, is_met));
  if (passed_ && !passes) withdrawn_ = true;
  passed_ = passes;
  if (!passed_ || ends_at_) return;
  WallTime from = now;
  Duration turns = kReportTime;
  for (const Check& check : checks_) {
    from = std::max(from, check.probe.not_before);
    turns += check.probe.period * check.probe.success_threshold;
  }
  ends_at_ = from + turns;
}

std::optional<WallTime> ProbePlan::NudgeFor(const Check& check) const {
  const bool may_pass =
      check.outcome == ProbeOutcome::kPassed || check.outcome == ProbeOutcome::kUnknown;
  if (!may_pass || check.probe.is_startup || !check.probe.is_current) return std::nullopt;
  const WallTime first = std::max(check.changed_at, check.probe.not_before);
  if (check.nudges == 0) return first;
  const Duration elapsed = check.nudged_at - first;
  if (IsSure(check)) {
    if (check.nudges >= kMostSureNudges) return std::nullopt;
    return check.nudged_at + std::max<Duration>(1s, 2 * elapsed);
  }
  if (check.nudges >= kMostBlindNudges) return std::nullopt;
  return check.nudged_at + std::max<Duration>(300ms, elapsed / 3);
}

std::optional<WallTime> ProbePlan::NextNudge() const {
  if (nudges_ >= kMostNudges) return std::nullopt;
  // A nudge runs every readiness probe, and passes that are to be a period apart must stay so.
  const bool counts_passes = std::ranges::any_of(
      checks_, [](const Check& check) { return check.probe.success_threshold > 1; });
  if (counts_passes && nudges_ > 0) return std::nullopt;
  std::optional<WallTime> next;
  for (const Check& check : checks_) {
    if (const auto at = NudgeFor(check)) next = std::min(next.value_or(*at), *at);
  }
  return next;
}

bool ProbePlan::IsRepeat(WallTime now) const {
  return std::ranges::none_of(checks_, [&](const Check& check) {
    return check.nudges == 0 && NudgeFor(check).value_or(WallTime::max()) <= now;
  });
}

void ProbePlan::NoteNudge(WallTime now) {
  ++nudges_;
  for (Check& check : checks_) {
    if (NudgeFor(check).value_or(WallTime::max()) > now) continue;
    ++check.nudges;
    check.nudged_at = now;
  }
}

}  // namespace kedahttp::controller
