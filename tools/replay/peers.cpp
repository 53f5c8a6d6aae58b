// Models, written from the documented algorithms. They run none of their originals' code.
#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "replay/autoscalers.h"
#include "replay/polled_route.h"

namespace kedahttp::replay {
namespace {

using namespace std::chrono_literals;
using scaling::ReplicaCounts;
using scaling::TimedCount;

int32_t PodsFor(double concurrency, double target) {
  return static_cast<int32_t>(std::ceil(std::min(concurrency / target, 1e6) - 1e-9));
}

class Kpa : public Autoscaler {
 public:
  explicit Kpa(const Tuning& tuning) : tuning_(tuning) {}

  TimedCount Decide(const queue::Counter& counter, const ReplicaCounts& pods,
                    MonoTime now) override {
    int32_t replicas = pods.replicas;
    if (next_sample_ == now) {
      Sample(counter, now);
      if (now.time_since_epoch() % kDecisionPeriod == 0s) replicas = Propose(pods, now);
    }
    const bool is_busy = counter.concurrency() > 0;
    const bool is_at_rest = !is_busy && now - counter.last_activity() > kStableWindow &&
                            !overloaded_at_ && replicas <= 1;
    if (!is_at_rest) return {std::max(replicas, 1), next_sample_ = NextMultiple(now, 1s)};
    next_sample_.reset();
    const MonoTime sleeps_at = counter.last_activity() + tuning_.idle;
    if (now < sleeps_at) return {replicas, sleeps_at};
    busy_micros_.erase(busy_micros_.begin(), busy_micros_.end() - 1);
    return {0};
  }

 private:
  static constexpr std::chrono::seconds kStableWindow = 60s;
  static constexpr std::chrono::seconds kPanicWindow = 6s;
  static constexpr Duration kDecisionPeriod = 2s;

  void Sample(const queue::Counter& counter, MonoTime now) {
    busy_micros_.push_back(counter.Read(now).busy_micros);
    if (std::ssize(busy_micros_) > kStableWindow.count() + 1) busy_micros_.pop_front();
  }

  /// A window that is not full yet gives the mean of what it has.
  [[nodiscard]] int32_t PodsOver(std::chrono::seconds window) const {
    const int64_t seconds = std::min<int64_t>(window.count(), std::ssize(busy_micros_) - 1);
    const int64_t micros = busy_micros_.back() - *(busy_micros_.end() - 1 - seconds);
    return PodsFor(static_cast<double>(micros) / 1e6 / static_cast<double>(seconds),
                   tuning_.target);
  }

  int32_t Propose(const ReplicaCounts& pods, MonoTime now) {
    const int32_t ready = std::max(*pods.ready, 1);
    const int32_t panic = PodsOver(kPanicWindow);
    if (panic >= 2 * ready) {
      overloaded_at_ = now;
    } else if (overloaded_at_ && now - *overloaded_at_ > kStableWindow) {
      overloaded_at_.reset();
      most_in_panic_ = 0;
    }
    int32_t wanted = std::max(PodsOver(kStableWindow), ready / 2);
    if (overloaded_at_) wanted = most_in_panic_ = std::max({most_in_panic_, wanted, panic});
    return std::min({wanted, 1000 * ready, tuning_.max});
  }

  Tuning tuning_;
  /// The running total at the end of each second.
  std::deque<int64_t> busy_micros_{0};
  std::optional<MonoTime> next_sample_;
  std::optional<MonoTime> overloaded_at_;
  int32_t most_in_panic_ = 0;
};

class Hpa : public Autoscaler {
 public:
  explicit Hpa(const Tuning& tuning) : tuning_(tuning), route_(tuning) {}

  TimedCount Decide(const queue::Counter& counter, const ReplicaCounts& pods,
                    MonoTime now) override {
    route_.Read(counter, now);
    const scaling::Demand& demand = route_.meter().demand();
    std::optional<MonoTime> sleeps_at;
    if (!demand.active) sleeps_at = *demand.idle_since + tuning_.idle;
    if (sleeps_at && now >= *sleeps_at) return {0};

    int32_t replicas = std::max(pods.replicas, 1);
    if (pods.replicas > 0 && next_sync_ == now) {
      const double wanted = tuning_.tells_backlog ? demand.WithoutBacklog() : demand.replicas();
      replicas = Sync(wanted / route_.share(), replicas, now);
    }
    next_sync_ = NextMultiple(now - tuning_.phase, kSyncPeriod) + tuning_.phase;
    return {replicas, Sooner(Sooner(next_sync_, sleeps_at), route_.next_poll())};
  }

 private:
  static constexpr Duration kSyncPeriod = 15s;
  static constexpr Duration kStabilization = 300s;

  int32_t Sync(double wanted, int32_t current, MonoTime now) {
    const bool is_near = std::abs(wanted / current - 1) <= 0.1;
    proposals_.erase(proposals_.begin(), proposals_.upper_bound(now - kStabilization));
    proposals_[now] = is_near ? current : PodsFor(wanted, 1);
    int32_t highest = 1;
    for (const auto& proposal : proposals_) highest = std::max(highest, proposal.second);
    return std::min({highest, std::max(2 * current, 4), tuning_.max});
  }

  Tuning tuning_;
  PolledRoute route_;
  MonoTime next_sync_;
  std::map<MonoTime, int32_t> proposals_;
};

class Fixed : public Autoscaler {
 public:
  explicit Fixed(int32_t replicas) : replicas_(replicas) {}

  TimedCount Decide(const queue::Counter& /*counter*/, const ReplicaCounts& /*pods*/,
                    MonoTime /*now*/) override {
    return {replicas_};
  }

 private:
  int32_t replicas_;
};

/// Asks for the most pods that any step needs from now until a new one would be ready.
class Foresight : public Autoscaler {
 public:
  Foresight(const Tuning& tuning, const PodModel& model, const Requests& requests)
      : tuning_(tuning), start_(model.start) {
    for (const Request& request : requests) {
      const MonoTime begins = kTraceBegins + request.at;
      const MonoTime ends = begins + std::max(request.service, Duration(1us));
      for (MonoTime step = NextMultiple(begins, kStep) - kStep; step < ends; step += kStep) {
        busy_[step] += ToSeconds(std::min(ends, step + kStep) - std::max(begins, step));
      }
    }
  }

  TimedCount Decide(const queue::Counter& counter, const ReplicaCounts& pods,
                    MonoTime now) override {
    // Pods stay for the requests that it has let wait.
    int32_t replicas = counter.waiting() > 0 ? std::max(pods.replicas, 1) : 0;
    auto step = busy_.upper_bound(now - kStep);
    for (; step != busy_.end() && step->first <= now + start_; ++step) {
      replicas = std::max({replicas, PodsFor(step->second / ToSeconds(kStep), tuning_.target), 1});
    }
    TimedCount count{std::min(replicas, tuning_.max)};
    if (step != busy_.end()) count.until = step->first - start_;
    if (replicas > 0) count.until = Sooner(count.until, NextMultiple(now, kStep));
    return count;
  }

 private:
  static constexpr Duration kStep = 5s;

  Tuning tuning_;
  Duration start_;
  /// By the beginning of a step: the seconds of service in it, if no request had to wait.
  std::map<MonoTime, double> busy_;
};

}  // namespace

std::unique_ptr<Autoscaler> MakeKpa(const Tuning& tuning) { return std::make_unique<Kpa>(tuning); }

std::unique_ptr<Autoscaler> MakeHpa(const Tuning& tuning) { return std::make_unique<Hpa>(tuning); }

std::unique_ptr<Autoscaler> MakeFixed(const Tuning& tuning) {
  return std::make_unique<Fixed>(std::min(PodsFor(tuning.target, 1), tuning.max));
}

std::unique_ptr<Autoscaler> MakeForesight(const Tuning& tuning, const PodModel& model,
                                          const Requests& requests) {
  return std::make_unique<Foresight>(tuning, model, requests);
}

}  // namespace kedahttp::replay
