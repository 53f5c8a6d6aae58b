#include "kedahttp/scaling/load_estimator.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

namespace kedahttp::scaling {
namespace {

constexpr Duration kShortestSpan = std::chrono::seconds(6);
constexpr Duration kLongestSpan = std::chrono::minutes(1);
/// A longer one was rather a wait for a quota or a mended image.
constexpr Duration kLongestStart = std::chrono::minutes(5);
constexpr Duration kLongestBurstPeriod = std::chrono::seconds(20);
constexpr Duration kLongestBurstMemory = std::chrono::minutes(15);
/// In start times. The slower a pod is to come back, the longer it is worth keeping.
constexpr int kBurstMemoryStarts = 20;
/// In start times. A faster drain would take pods that spend most of their life starting.
constexpr int kDrainStarts = 3;
/// Of time with requests at a pod, so that the service time outlasts a sleep.
constexpr double kServiceMemorySeconds = 60;
/// Traffic counts as wholly bursty once its dips add up to this share of it.
constexpr double kDipsOfBurstyTraffic = 1.0 / 3;
constexpr double kLevelTolerance = 0.1;

/// A mean weighted by the values themselves: what the average request met. It exceeds the plain
/// mean by the variance over the mean, and never exceeds the peak.
class SelfWeightedMean {
 public:
  void Add(double value, double seconds) {
    sum_ += value * seconds;
    squares_ += value * value * seconds;
  }
  [[nodiscard]] double value() const { return sum_ > 0 ? squares_ / sum_ : 0; }

 private:
  double sum_ = 0;
  double squares_ = 0;
};

/// From 0, for a load that is steady or has one rise and one fall, to 1 for one that keeps coming
/// back. A dip is what a load lacks of the lower of the peaks before and after it.
double Burstiness(const std::vector<double>& loads) {
  const auto peak = std::ranges::max_element(loads);
  double sum = 0;
  double dips = 0;
  const auto climb = [&](auto from, auto to) {
    for (double highest = 0; from != to; ++from) {
      highest = std::max(highest, *from);
      sum += *from;
      dips += highest - *from;
    }
  };
  climb(loads.begin(), peak);
  climb(loads.rbegin(), std::make_reverse_iterator(peak));
  return sum > 0 ? std::min(dips / sum / kDipsOfBurstyTraffic, 1.0) : 0;
}

}  // namespace

RequestLoad& RequestLoad::operator+=(const RequestLoad& other) {
  running += other.running;
  waiting += other.waiting;
  arriving += other.arriving;
  ending += other.ending;
  limited |= other.limited;
  guessed_seconds = std::max(guessed_seconds, other.guessed_seconds);
  return *this;
}

RequestLoad RequestLoad::operator/(double target) const {
  return {running / target, waiting / target, arriving / target,
          ending / target,  limited,          guessed_seconds};
}

double GuessServiceSeconds(double at_a_pod) { return std::clamp(20 / at_a_pod, 1.0, 10.0); }

void StartTimer::Observe(int32_t replicas, int32_t ready, MonoTime now) {
  const int32_t before = std::exchange(replicas_, replicas).value_or(replicas);
  if (start_ && replicas <= start_->others) start_.reset();
  if (!start_ && replicas > before) start_ = {now, before};
  if (!start_) return;
  if (ready <= start_->others) {
    start_->seen_unready = true;
  } else if (start_->seen_unready) {
    const Duration took = std::min(now - start_->asked_at, kLongestStart);
    usual_ = usual_ == Duration::zero() ? took : (usual_ + took) / 2;
    start_.reset();
  } else if (now - start_->asked_at > kShortestSpan) {
    start_.reset();
  }
}

void LoadEstimator::Observe(const RequestLoad& load, MonoTime now) {
  if (!now_ && load == RequestLoad()) {
    quiet_since_ = quiet_since_.value_or(now);
    return;
  }
  if (!now_) Begin(quiet_since_ ? 0 : load.waiting, quiet_since_.value_or(now));
  AdvanceTo(now);
  const double queued_before = queued();
  FindBacklog(load);
  if (load_.ending > 0 || load_.running == 0) {
    stalled_since_ = now;
    service_before_stall_ = ended_ > 0 ? ServiceSeconds() : 0;
  }
  const double concurrency = load.running + load.waiting;
  if (std::abs(concurrency - level_) > kLevelTolerance * level_) {
    level_ = concurrency;
    level_since_ = now;
  }
  load_ = load;
  load_.running -= backlog_.size();
  periods_.back().queue_growth += queued() - queued_before;
  running_.Set(load_.running, now, kLongestSpan);
  queued_.Set(queued(), now, kLongestSpan);
  ending_.Set(load_.ending, now, kShortestSpan);
  JudgeQueue();
}

void LoadEstimator::Begin(double waiting, MonoTime at) {
  now_ = at;
  periods_.assign(1, {});
  load_ = {.waiting = waiting};
  if (!quiet_since_) return;
  for (MovingMean* mean : {&running_, &queued_, &ending_}) mean->Set(0, at, kLongestSpan);
}

void LoadEstimator::FindBacklog(const RequestLoad& load) {
  if (load.limited || (queue_stands_ && !backlog_.Stands(*now_))) {
    backlog_ = {};
    return;
  }
  PodBacklog::Reading reading{.running = load.running,
                              .handed_over = std::max(load_.waiting - load.waiting, 0.0),
                              .ready = ready_,
                              .start_time = start_.usual()};
  if (AwaitsPods()) reading.usual = ending_.Over(kShortestSpan, *now_) * ServiceSeconds();
  backlog_.Observe(reading, *now_);
}

void LoadEstimator::ObservePods(int32_t replicas, int32_t ready, MonoTime now) {
  AdvanceTo(now);
  start_.Observe(replicas, ready, now);
  JudgeQueue();  // The time so far has passed with the earlier pods.
  if (std::exchange(replicas_, replicas) < replicas) raised_at_ = now;
  ready_ = ready;
}

void LoadEstimator::ForgetLoad() {
  now_.reset();
  quiet_since_.reset();
  load_ = {};
  backlog_ = {};
  running_ = queued_ = ending_ = {};
  periods_.clear();
  level_ = 0;
  queue_stands_ = false;
  stood_at_.reset();
}

void LoadEstimator::AdvanceTo(MonoTime now) {
  if (!now_ || now <= *now_) return;
  double left = ToSeconds(now - *std::exchange(now_, now));
  // With no pod to serve them, those that end have given up waiting.
  if (load_.running > 0 || (load_.ending > 0 && (load_.waiting == 0 || ready_ > 0))) {
    const double kept = std::exp(-left / kServiceMemorySeconds);
    served_ = served_ * kept + load_.running * (1 - kept) * kServiceMemorySeconds;
    ended_ = ended_ * kept + load_.ending * (1 - kept) * kServiceMemorySeconds;
  }
  backlog_.Serve(load_.ending * left, ready_);
  if (queue_stands_) stood_at_ = now;

  const double length = ToSeconds(PeriodLength());
  const auto closed = static_cast<ptrdiff_t>(BurstMemory() / PeriodLength());
  left = std::min(left, length * static_cast<double>(closed + 1));
  while (true) {
    Period& open = periods_.back();
    const double room = std::max(length - open.seconds, 0.0);
    const double step = std::min(left, room);
    open.seconds += step;
    open.running += load_.running * step;
    open.arrived += load_.arriving * step;
    open.peak = std::max(open.peak, load_.running + queued());
    left -= step;
    if (step < room) return;
    if (std::ssize(periods_) > closed) periods_.erase(periods_.begin(), periods_.end() - closed);
    periods_.emplace_back();
  }
}

// A pod that is long overdue will not shorten the queue.
bool LoadEstimator::AwaitsPods() const {
  return ready_ < replicas_ && *now_ - raised_at_ < DrainTime();
}

// A queue stands if nothing ends, as behind streams, or if each request that ends is replaced, as
// by clients that wait for their answers. Neither shows in the arrivals.
void LoadEstimator::JudgeQueue() {
  if (!now_) return;
  if (ready_ == 0 || (AwaitsPods() && !queue_stands_)) level_since_ = *now_;
  const Duration stall = std::max(kShortestSpan, FromSeconds(2 * service_before_stall_));
  const bool is_stalled = load_.running > 0 && load_.ending == 0 && *now_ - stalled_since_ >= stall;
  // In that time a queue that is being cleared would have left its level.
  const bool is_level = *now_ - level_since_ >= DrainTime() / 4;
  queue_stands_ =
      (queued() > 0 && is_stalled) || (load_.waiting > 0 && is_level) || backlog_.Stands(*now_);
  if (!queue_stands_) return;
  stood_ = load_.running + queued();
  stood_at_ = now_;
}

Duration LoadEstimator::PeriodLength() const {
  return std::clamp(start_.usual(), kShortestSpan, kLongestBurstPeriod);
}

Duration LoadEstimator::BurstMemory() const {
  return std::clamp(kBurstMemoryStarts * start_.usual(), kLongestSpan, kLongestBurstMemory);
}

Duration LoadEstimator::DrainTime() const {
  return std::max(kDrainStarts * start_.usual(), kLongestSpan);
}

double LoadEstimator::ServiceSeconds() const {
  // Those that still run are half done, on average.
  const double done = ended_ + load_.running / 2;
  const double seen = done > 0 ? served_ / done : 0;
  if (ended_ > 0) return seen;
  return std::max(seen, load_.guessed_seconds);
}

// The work that came is the work that was done, and what the queue has gained.
double LoadEstimator::LoadOf(double running, double queue_growth, double seconds) const {
  return std::max(running + queue_growth * std::min(ServiceSeconds() / seconds, 1.0), 0.0);
}

LoadEstimate LoadEstimator::Over(Duration span) const {
  if (!now_) return {};
  const double running = running_.Over(span, *now_);
  // No request counts twice, here or below.
  const double came =
      std::min(LoadOf(running, queued() - queued_.Before(span, *now_), ToSeconds(span)),
               std::max(running + load_.waiting, load_.running + queued()));
  // Without a limit, the first pod gets the whole queue.
  const double shared = load_.limited ? load_.waiting : 0;
  const double for_queue =
      std::min(LoadOf(0, shared, ToSeconds(DrainTime())), std::max(running + shared - came, 0.0));
  // Its requests run now, but the mean does not show that yet.
  if (stood_at_ && *now_ - *stood_at_ < span && stood_ > came + for_queue) {
    return {stood_, LoadEstimate::Basis::kStandingQueue};
  }
  LoadEstimate estimate{.replicas = came + for_queue,
                        .span = span,
                        .for_queue = for_queue,
                        .drain_time = DrainTime(),
                        .left_out = backlog_.size()};
  if (ended_ == 0 && queued() > 0) estimate.guessed_seconds = ServiceSeconds();
  return estimate;
}

LoadEstimate LoadEstimator::Recent(Duration least_span) const {
  // Requests that do not end are no passing burst.
  if (now_ && load_.ending == 0 && *now_ - stalled_since_ >= kShortestSpan) return Over(least_span);
  const double start = ToSeconds(std::min(start_.usual(), kLongestSpan));
  return Over(std::max(least_span, FromSeconds(start * Burstiness(PeriodLoads()))));
}

double LoadEstimator::SecondsOf(const Period& period) const {
  return &period == &periods_.back() ? ToSeconds(PeriodLength()) : period.seconds;
}

std::vector<double> LoadEstimator::PeriodLoads() const {
  std::vector<double> loads;
  loads.reserve(periods_.size());
  for (const Period& period : periods_) {
    const double seconds = SecondsOf(period);
    const double load = LoadOf(period.running / seconds, period.queue_growth, seconds);
    loads.push_back(std::min(load, period.peak));
  }
  return loads;
}

LoadEstimate LoadEstimator::Lasting(Duration span) const {
  const LoadEstimate mean = Over(span);
  const std::vector<double> loads = PeriodLoads();
  SelfWeightedMean load;
  SelfWeightedMean rate;
  for (size_t index = 0; index < periods_.size(); ++index) {
    const double seconds = SecondsOf(periods_[index]);
    load.Add(loads[index], seconds);
    rate.Add(periods_[index].arrived / seconds, seconds);
  }
  // The first is too high if requests queued inside the pods, the second if they outlast a period.
  const double in_bursts = std::min(load.value(), rate.value() * ServiceSeconds());
  const double headroom = (in_bursts - mean.replicas) * Burstiness(loads);
  if (headroom < 0.005) return mean;
  return {mean.replicas + headroom, LoadEstimate::Basis::kBursts, BurstMemory()};
}

std::optional<MonoTime> LoadEstimator::changes_at() const {
  if (!now_) return std::nullopt;
  if (!running_.IsSettled(kLongestSpan, *now_) || !queued_.IsSettled(kLongestSpan, *now_) ||
      (queued() > 0 && ready_ > 0 && !queue_stands_)) {
    return *now_ + std::chrono::seconds(1);
  }
  if (Lasting(kLongestSpan).basis != LoadEstimate::Basis::kBursts) return std::nullopt;
  return *now_ + kShortestSpan;
}

}  // namespace kedahttp::scaling
