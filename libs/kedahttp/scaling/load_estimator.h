// The replicas that requests need, with the work that arrives told apart from a queue that a start
// or a burst has left. A queue is work to be done once, not load that lasts.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "kedahttp/base/time.h"
#include "kedahttp/scaling/moving_mean.h"
#include "kedahttp/scaling/pod_backlog.h"

namespace kedahttp::scaling {

/// Each is divided by its route's concurrency target, so that routes add up.
struct RequestLoad {
  /// At a pod.
  double running = 0;
  /// In an interceptor.
  double waiting = 0;
  /// A second.
  double arriving = 0;
  double ending = 0;
  /// Pods have a limit, so the first that is ready does not get all that wait.
  bool limited = false;
  /// What a request is taken to need until one has ended. It is not divided.
  double guessed_seconds = 1;

  RequestLoad& operator+=(const RequestLoad& other);
  RequestLoad operator/(double target) const;
  bool operator==(const RequestLoad&) const = default;
};

/// The fewer requests a pod is meant to take at a time, the slower they are likely to be.
double GuessServiceSeconds(double at_a_pod);

struct LoadEstimate {
  enum class Basis {
    /// The work that came in `span`, and `for_queue` to clear the queue within `drain_time`.
    kArrivals,
    /// The queue does not shrink, so all of it counts.
    kStandingQueue,
    /// Load has kept coming back in `span`, so room is left for it.
    kBursts,
  };

  /// Not rounded.
  double replicas = 0;
  Basis basis = Basis::kArrivals;
  Duration span{};
  /// A part of `replicas`.
  double for_queue = 0;
  Duration drain_time{};
  /// What the requests that queue inside pods would ask for if they counted.
  double left_out = 0;
  /// If no request has ended yet: what each is taken to need.
  std::optional<double> guessed_seconds;
};

/// How long a new pod takes to become ready.
class StartTimer {
 public:
  void Observe(int32_t replicas, int32_t ready, MonoTime now);
  /// Zero until one has been seen.
  [[nodiscard]] Duration usual() const { return usual_; }

 private:
  struct Start {
    MonoTime asked_at;
    /// It has ended when more than these are ready.
    int32_t others = 0;
    /// Until then, a pod that is leaving may be listed as ready.
    bool seen_unready = false;
  };

  std::optional<int32_t> replicas_;
  std::optional<Start> start_;
  Duration usual_{};
};

/// Times never go back. No span is longer than a minute.
class LoadEstimator {
 public:
  /// `load` holds until the next call.
  void Observe(const RequestLoad& load, MonoTime now);
  /// Before each reading.
  void ObservePods(int32_t replicas, int32_t ready, MonoTime now);
  /// Keeps only what it has learned of the app: its service time and its start time.
  void ForgetLoad();

  /// For the work that came in the last `span`, and for the queue.
  [[nodiscard]] LoadEstimate Over(Duration span) const;
  /// For a rise. Of bursty traffic, a burst that may be over before a new pod would be ready counts
  /// only in part.
  [[nodiscard]] LoadEstimate Recent(Duration least_span) const;
  /// For a fall. Bursts will come again, sooner than a removed pod could be back.
  [[nodiscard]] LoadEstimate Lasting(Duration span) const;
  /// The mean time that a request spends at a pod, or a guess until one has ended.
  [[nodiscard]] double ServiceSeconds() const;
  /// In interceptors and inside pods.
  [[nodiscard]] double queued() const { return load_.waiting + backlog_.size(); }
  /// Requests have ended, and one pod would do for all that are left.
  [[nodiscard]] bool HasCaughtUp() const { return ended_ > 0 && load_.running + queued() <= 1; }
  /// When time alone may change a reading, if it may.
  [[nodiscard]] std::optional<MonoTime> changes_at() const;

 private:
  /// Integrals over one of the periods by which bursts are remembered.
  struct Period {
    double seconds = 0;
    double running = 0;
    double arrived = 0;
    double queue_growth = 0;
    /// Of the concurrency.
    double peak = 0;
  };

  /// A queue that is there at the first reading has not just come.
  void Begin(double waiting, MonoTime at);
  void AdvanceTo(MonoTime now);
  [[nodiscard]] double LoadOf(double running, double queue_growth, double seconds) const;
  /// The open one counts as whole.
  [[nodiscard]] double SecondsOf(const Period& period) const;
  [[nodiscard]] std::vector<double> PeriodLoads() const;
  [[nodiscard]] Duration PeriodLength() const;
  [[nodiscard]] Duration BurstMemory() const;
  [[nodiscard]] Duration DrainTime() const;
  [[nodiscard]] bool AwaitsPods() const;
  void FindBacklog(const RequestLoad& load);
  void JudgeQueue();

  /// Of the last call. Nothing while the load is unknown, and before the first request, so that
  /// thousands of sleeping apps allocate nothing.
  std::optional<MonoTime> now_;
  std::optional<MonoTime> quiet_since_;
  /// `backlog_` is not among those that run.
  RequestLoad load_;
  PodBacklog backlog_;
  MovingMean running_;
  MovingMean queued_;
  MovingMean ending_;
  /// Oldest first. The last is still open.
  std::vector<Period> periods_;
  /// Fading sums of the time that requests have run, and of those that have ended.
  double served_ = 0;
  double ended_ = 0;
  /// Since then requests have run, and none has ended.
  MonoTime stalled_since_;
  double service_before_stall_ = 0;
  /// Since then the concurrency has stayed near `level_`, and no pod was starting.
  MonoTime level_since_;
  double level_ = 0;
  bool queue_stands_ = false;
  /// The concurrency when the queue last stood.
  double stood_ = 0;
  std::optional<MonoTime> stood_at_;
  StartTimer start_;
  int32_t replicas_ = 0;
  int32_t ready_ = 0;
  MonoTime raised_at_;
};

}  // namespace kedahttp::scaling
