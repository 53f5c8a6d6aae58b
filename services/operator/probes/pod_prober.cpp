#include "operator/probes/pod_prober.h"

#include <algorithm>
#include <string>
#include <utility>

#include "operator/model/nudge_annotation.h"

namespace kedahttp::controller {
namespace {

kube::Resource ProbedPodResource() { return {"v1", "pods"}; }

}  // namespace

PodProber::PodProber(ProberTools& tools, PodId pod, PodInterest interest,
                     std::function<void()> on_end)
    : tools_(tools),
      id_(std::move(pod)),
      interest_(std::move(interest)),
      on_end_(std::move(on_end)),
      gives_up_at_(tools.context.clock.wall() + kLongestStart),
      runner_(tools.reads.loop(), tools.grpc),
      timer_(tools.reads.loop()),
      informer_(tools.reads,
                {.resource = ProbedPodResource(),
                 .in_namespace = id_.ns,
                 .field_selector = "metadata.name=" + id_.name},
                {.on_update =
                     [this](const std::string& /*key*/, const Json& object) {
                       const bool is_it = object["metadata"]["uid"].StringOr("") == id_.uid;
                       Observe(is_it ? StartingPod::Parse(object, interest_.ports) : StartingPod());
                     },
                 .on_delete = [this](const std::string& /*key*/) { Observe({}); },
                 .on_following =
                     [this](bool following) {
                       following_ = following;
                       Step();
                     }}) {
  timer_.After({}, [this] { Step(); });
}

PodProber::~PodProber() { tools_.marks.Set(id_, false); }

void PodProber::SetInterest(PodInterest interest) {
  interest_ = std::move(interest);
  Observe(plan_.pod());
}

void PodProber::Observe(StartingPod pod) {
  // Pods that have long been stuck must not take the places after each restart of ours.
  if (pod.began_at) gives_up_at_ = std::min(gives_up_at_, *pod.began_at + kLongestStart);
  if (plan_.Observe(std::move(pod), interest_.mode, tools_.context.clock.wall())) runner_.Cancel();
  Step();
}

void PodProber::Step() {
  const WallTime now = tools_.context.clock.wall();
  WallTime next = std::min(gives_up_at_, plan_.ends_at().value_or(gives_up_at_));
  const bool has_ended = now >= next || plan_.pod().is_past_start;
  marked_ = !has_ended && following_ && plan_.passed() && (marked_ || interest_.is_awaited);
  tools_.marks.Set(id_, marked_);
  if (has_ended) return on_end_();

  if (!nudge_.active() && plan_.NextNudge().value_or(next) <= now) Nudge(now);
  if (!nudge_.active()) next = std::min(next, plan_.NextNudge().value_or(next));
  if (const auto probe = plan_.NextProbe(); probe && !runner_.active()) {
    if (!turn_ && probe->at <= now) turn_ = now + tools_.probes.Reserve(tools_.context.clock.now());
    const WallTime at = std::max(probe->at, turn_.value_or(probe->at));
    if (at <= now) {
      RunProbe(probe->probe);
    } else {
      next = std::min(next, at);
    }
  }
  timer_.After(next - now, [this] { Step(); });
}

void PodProber::RunProbe(const PodProbe& probe) {
  turn_.reset();
  runner_.Run(plan_.pod().address, probe, [this, probe](ProbeOutcome outcome) {
    plan_.Record(probe, outcome, tools_.context.clock.wall());
    Step();
  });
}

void PodProber::Nudge(WallTime now) {
  const bool is_repeat = plan_.IsRepeat(now);
  plan_.NoteNudge(now);
  if (is_repeat && !tools_.repeats.TryTake(tools_.context.clock.now())) return;
  if (!tools_.context.may_write()) return;
  Json patch;
  // A StatefulSet's next pod has the same name.
  patch.At("metadata").At("uid") = id_.uid;
  patch.At("metadata").At("annotations").At(kNudgeAnnotation) = FormatTime(now, 3);
  const auto on_done = [this](const absl::StatusOr<Json>& result) {
    tools_.tally.Count(result.ok());
    const MonoTime done_at = tools_.context.clock.now();
    if (!result.ok() && !absl::IsNotFound(result.status())) {
      tools_.warnings.Warn(absl::StatusCodeToString(result.status().code()),
                           fmt::format("cannot nudge pod {}: {}", Quote(id_.ns + "/" + id_.name),
                                       Message(result.status())),
                           done_at);
    }
    tools_.warnings.Flush(done_at);
    Step();
  };
  nudge_ = tools_.nudges.MergePatch(ProbedPodResource().Path(id_.ns, id_.name), patch, on_done);
}

}  // namespace kedahttp::controller
