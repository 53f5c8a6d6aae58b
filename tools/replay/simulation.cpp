#include "replay/simulation.h"

#include <algorithm>
#include <deque>
#include <functional>
#include <queue>
#include <utility>

namespace kedahttp::replay {
namespace {

class Simulation {
 public:
  Simulation(const PodModel& model, Autoscaler& autoscaler, MonoTime counts_from)
      : model_(model), autoscaler_(autoscaler), counts_from_(counts_from) {}

  Outcome Run(const Requests& requests, Duration length) && {
    const MonoTime end = kTraceBegins + length;
    const MonoTime gives_up_at = end + length + std::chrono::days(1);
    auto next = requests.begin();
    while (true) {
      const MonoTime arrives = next != requests.end() ? kTraceBegins + next->at : MonoTime::max();
      const MonoTime ends = endings_.empty() ? MonoTime::max() : endings_.top().first;
      const MonoTime starts =
          ready_ < live_.size() ? pods_[live_[ready_]].ready_at : MonoTime::max();
      const MonoTime stops = counter_.concurrency() > 0 ? gives_up_at : std::max(end, now_);
      AdvanceTo(std::min({arrives, ends, starts, decide_at_, stops}));
      if (now_ == ends) {
        EndRequest();
      } else if (now_ == starts) {
        ++ready_;
        is_cold_ = false;
        Dispatch();
        decide_at_ = now_;
      } else if (now_ == arrives) {
        Arrive(*next++);
      } else if (now_ == stops) {
        break;
      } else {
        Decide();
      }
    }
    for (const Request* request : held_) CountWait(*request, now_);
    return std::move(outcome_);
  }

 private:
  struct Pod {
    MonoTime ready_at;
    int32_t requests = 0;
    bool removed = false;
    /// When each slot is free again, as a heap.
    std::vector<MonoTime> slots;
  };
  /// With the index of its pod.
  using Ending = std::pair<MonoTime, size_t>;

  void AdvanceTo(MonoTime time) {
    const Duration counted = std::max(time, counts_from_) - std::max(now_, counts_from_);
    outcome_.replica_seconds += ToSeconds(counted) * static_cast<double>(live_.size() + draining_);
    now_ = time;
  }

  void Arrive(const Request& request) {
    if (counter_.concurrency() == 0) decide_at_ = now_;
    counter_.Start(now_);
    counter_.StartWaiting();
    held_.push_back(&request);
    Dispatch();
    if (held_.size() == 1) decide_at_ = now_;
    if (ready_ == 0 && !std::exchange(is_cold_, true) && now_ >= counts_from_) {
      ++outcome_.cold_starts;
    }
  }

  void Dispatch() {
    while (!held_.empty() && ready_ > 0) {
      const size_t index = *std::min_element(
          live_.begin(), live_.begin() + static_cast<ptrdiff_t>(ready_),
          [&](size_t a, size_t b) { return pods_[a].requests < pods_[b].requests; });
      Pod& pod = pods_[index];
      if (model_.limited && pod.requests >= model_.slots) return;
      const Request& request = *held_.front();
      held_.pop_front();
      counter_.StopWaiting();
      ++pod.requests;
      std::ranges::pop_heap(pod.slots, std::greater());
      const MonoTime begins = std::max(pod.slots.back(), now_);
      CountWait(request, begins);
      // The cap keeps a line of absurdly long requests from overflowing the clock.
      pod.slots.back() = std::min(begins + request.service, kTraceBegins + 3 * kLongestTrace);
      endings_.emplace(pod.slots.back(), index);
      std::ranges::push_heap(pod.slots, std::greater());
    }
  }

  void CountWait(const Request& request, MonoTime until) {
    const MonoTime came = kTraceBegins + request.at;
    if (came >= counts_from_) outcome_.waits.push_back(static_cast<float>(ToSeconds(until - came)));
  }

  void EndRequest() {
    const size_t index = endings_.top().second;
    endings_.pop();
    counter_.Finish(now_);
    if (--pods_[index].requests == 0 && pods_[index].removed) {
      --draining_;
      unused_.push_back(index);
    }
    Dispatch();
  }

  void Decide() {
    const scaling::TimedCount wanted = autoscaler_.Decide(
        counter_, {static_cast<int32_t>(live_.size()), static_cast<int32_t>(ready_)}, now_);
    const auto count = static_cast<size_t>(wanted.replicas);
    decide_at_ = count != live_.size() ? now_ : wanted.until.value_or(MonoTime::max());
    while (live_.size() < count) AddPod();
    while (live_.size() > count) RemovePod();
    if (now_ >= counts_from_) {
      outcome_.most_replicas = std::max(outcome_.most_replicas, wanted.replicas);
    }
  }

  void AddPod() {
    if (unused_.empty()) {
      unused_.push_back(pods_.size());
      pods_.emplace_back();
    }
    live_.push_back(unused_.back());
    unused_.pop_back();
    pods_[live_.back()] = {.ready_at = now_ + model_.start,
                           .slots = std::vector<MonoTime>(static_cast<size_t>(model_.slots))};
  }

  void RemovePod() {
    Pod& pod = pods_[live_.back()];
    pod.removed = true;
    if (pod.requests > 0) {
      ++draining_;
    } else {
      unused_.push_back(live_.back());
    }
    live_.pop_back();
    ready_ = std::min(ready_, live_.size());
  }

  queue::Counter counter_;
  const PodModel& model_;
  Autoscaler& autoscaler_;
  MonoTime counts_from_;
  MonoTime now_ = kTraceBegins - model_.start;
  MonoTime decide_at_ = now_;
  std::vector<Pod> pods_;
  /// Indices into `pods_`, oldest first, so the `ready_` ones come first.
  std::vector<size_t> live_;
  std::vector<size_t> unused_;
  size_t ready_ = 0;
  size_t draining_ = 0;
  bool is_cold_ = false;
  std::deque<const Request*> held_;
  std::priority_queue<Ending, std::vector<Ending>, std::greater<>> endings_;
  Outcome outcome_;
};

}  // namespace

Outcome Simulate(const Requests& requests, Duration length, const PodModel& model,
                 Autoscaler& autoscaler, Duration warm_up) {
  return Simulation(model, autoscaler, kTraceBegins + warm_up).Run(requests, length);
}

}  // namespace kedahttp::replay
