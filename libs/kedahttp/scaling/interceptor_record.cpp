#include "kedahttp/scaling/interceptor_record.h"

#include <algorithm>
#include <utility>

#include "kedahttp/base/json.h"
#include "kedahttp/base/text.h"

namespace kedahttp::scaling {
namespace {

// Keeps an absurd `IdleSeconds` from overflowing a time.
constexpr double kLongestIdleSeconds = 1e9;

/// One bad byte in a protobuf string would make the operator drop the message, and every wake in
/// it.
std::string AsValidText(const std::string& text) {
  return std::string(CutUtf8(RepairUtf8(text), queue::Waker::kMaxTextBytes));
}

RequestLoad LoadAt(const queue::Counts& counts) {
  const int64_t waiting = std::min(counts.waiting, counts.concurrency);
  return {static_cast<double>(counts.concurrency - waiting), static_cast<double>(waiting)};
}

}  // namespace

WakerPtr Earlier(const WakerPtr& a, const WakerPtr& b) {
  return !a || (b && b->time < a->time) ? b : a;
}

Traffic& Traffic::operator+=(const Traffic& other) {
  concurrency += other.concurrency;
  load += other.load;
  busy |= other.busy;
  waiting |= other.waiting;
  last_request = std::max(last_request, other.last_request);
  woken_by = Earlier(woken_by, other.woken_by);
  return *this;
}

Traffic InterceptorRecord::Entry::WithPush() const {
  if (!push) return traffic;
  Traffic raised = traffic;
  raised += *push;
  raised.concurrency = std::max({traffic.concurrency, push->concurrency, kSmallestValue});
  raised.load = traffic.load;
  raised.load.running = std::max(traffic.load.running, push->load.running);
  raised.load.waiting = std::max(traffic.load.waiting, push->load.waiting);
  if (push->woken_by) raised.woken_by = push->woken_by;
  return raised;
}

WakerPtr InterceptorRecord::Entry::Share(const std::optional<queue::Waker>& waker) const {
  if (!waker) return nullptr;
  const WakerPtr known = WithPush().woken_by;
  const queue::Waker valid{waker->time, AsValidText(waker->method), AsValidText(waker->path),
                           AsValidText(waker->user_agent)};
  return known && *known == valid ? known : std::make_shared<const queue::Waker>(valid);
}

void InterceptorRecord::OnPoll(const Poll& poll, std::vector<std::string>& touched) {
  const uint64_t answer = answers_ + 1;
  const std::vector<std::string> were_in_use = std::exchange(in_use_, {});
  const auto expire_push = [&](Entry& entry) {
    if (entry.push && entry.push->last_request <= poll.asked) entry.push.reset();
  };

  for (const auto& [key, counts, woken_by] : poll.routes) {
    Entry& entry = entries_[key];
    if (entry.answer == answer) continue;  // Listed twice.
    entry.answer = answer;
    if (Update(entry, counts, poll)) touched.push_back(key);
    entry.traffic.woken_by = entry.traffic.concurrency > 0 ? entry.Share(woken_by) : nullptr;
    expire_push(entry);
    if (entry.InUse()) in_use_.push_back(key);
  }

  for (const std::string& key : were_in_use) {
    touched.push_back(key);
    Entry& entry = entries_[key];
    if (entry.answer == answer) continue;
    if (poll.whole) {
      entry.counts.concurrency = 0;
      entry.traffic = {};
    } else {
      entry.traffic.concurrency = static_cast<double>(entry.counts.concurrency);
      entry.traffic.load = LoadAt(entry.counts);
      if (entry.counts.concurrency == 0) entry.traffic.woken_by.reset();
      // Its total has grown by an amount that we were not told.
      if (entry.counts.concurrency > 0) entry.counts.busy_seconds.reset();
    }
    expire_push(entry);
    if (entry.InUse()) in_use_.push_back(key);
  }

  if (poll.whole) {
    std::erase_if(entries_, [&](const auto& item) {
      return item.second.answer != answer && !item.second.InUse();
    });
  }
  answers_ = answer;
  asked_ = poll.asked;
  answered_ = poll.answered;
}

bool InterceptorRecord::Update(Entry& entry, const queue::Counts& counts, const Poll& poll) const {
  if (counts.request_count <
      entry.counts.request_count) {  // It restarted, or the route was made anew.
    entry.counts.request_count = 0;
    entry.counts.busy_seconds = 0;
  }
  const int64_t counted = counts.request_count - entry.counts.request_count;
  const int64_t arrived = has_history_ && answers_ == 0 ? 0 : counted;
  const bool had_requests = counted > 0 || entry.counts.concurrency > 0 || counts.concurrency > 0;

  double mean = static_cast<double>(counts.concurrency);
  if (had_requests && answers_ > 0 && counts.busy_seconds && entry.counts.busy_seconds) {
    mean = MeanConcurrency(*counts.busy_seconds - *entry.counts.busy_seconds, counts.concurrency,
                           poll);
  }
  if (arrived > 0 || counts.concurrency > 0) {
    mean = std::max({mean, static_cast<double>(counts.waiting), kSmallestValue});
  }

  entry.quiet_since.reset();
  if (counts.idle_seconds) {
    entry.quiet_since =
        poll.answered - FromSeconds(std::min(*counts.idle_seconds, kLongestIdleSeconds));
  }
  if (had_requests && entry.quiet_since) {
    entry.traffic.last_request = entry.quiet_since;
  } else if (arrived > 0 || entry.counts.concurrency > 0 || counts.concurrency > 0) {
    entry.traffic.last_request = poll.answered;
  }

  entry.arrivals += {.count = static_cast<double>(arrived), .from = answered_, .to = poll.answered};
  entry.traffic.concurrency = mean;
  entry.traffic.load = mean > 0 ? LoadBetween(entry.counts, counts, mean, poll) : RequestLoad();
  entry.traffic.busy = counts.concurrency > 0;
  entry.traffic.waiting = counts.concurrency > 0 && counts.waiting > 0;
  entry.counts = counts;
  return had_requests;
}

RequestLoad InterceptorRecord::LoadBetween(const queue::Counts& before, const queue::Counts& counts,
                                           double mean, const Poll& poll) const {
  RequestLoad load = LoadAt(counts);
  // The mean does not say how much of it was waiting.
  if (before.waiting == 0 && counts.waiting == 0) load.running = mean;
  const double seconds = ToSeconds(poll.answered - answered_);
  if (answers_ == 0 || seconds <= 0) return load;
  const auto arrived = static_cast<double>(counts.request_count - before.request_count);
  const auto growth = static_cast<double>(counts.concurrency - before.concurrency);
  load.arriving = arrived / seconds;
  load.ending = std::max(arrived - growth, 0.0) / seconds;
  return load;
}

double InterceptorRecord::MeanConcurrency(double busy_seconds, int64_t concurrency,
                                          const Poll& poll) const {
  // We know the time between two readings only to within their round trips. Of the means that this
  // allows we take the nearest to the count itself: twelve steady requests must read 12, since
  // 12.02 would round up to one more replica.
  const auto count = static_cast<double>(concurrency);
  const double busy = std::max(busy_seconds, 0.0);
  const double longest = ToSeconds(poll.answered - asked_);
  const double shortest = ToSeconds(poll.asked - answered_);
  if (longest <= 0) return count;
  const double at_most = shortest > 0 ? std::min(count, busy / shortest) : count;
  return std::max(at_most, busy / longest);
}

void InterceptorRecord::OnPush(std::span<const queue::RouteCounts> routes, MonoTime now,
                               std::vector<std::string>& touched) {
  for (const auto& [key, counts, woken_by] : routes) {
    const auto found = entries_.find(key);
    const int64_t known_count = found == entries_.end() ? 0 : found->second.counts.request_count;
    const bool has_new_requests = has_answered() && counts.request_count > known_count;
    if (counts.concurrency == 0 && !has_new_requests) continue;

    Entry& entry = entries_[key];
    if (!entry.InUse()) in_use_.push_back(key);
    entry.push = Traffic{.concurrency = static_cast<double>(counts.concurrency),
                         .busy = counts.concurrency > 0,
                         .waiting = counts.concurrency > 0 && counts.waiting > 0,
                         .last_request = now,
                         .woken_by = entry.Share(woken_by),
                         .load = LoadAt(counts)};
    touched.push_back(key);
  }
}

Traffic InterceptorRecord::Read(std::string_view key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? Traffic() : found->second.WithPush();
}

Traffic InterceptorRecord::ReadTotal() const {
  Traffic total;
  for (const std::string& key : in_use_) total += Read(key);
  return total;
}

Arrivals InterceptorRecord::TakeArrivals(std::string_view key) {
  const auto found = entries_.find(key);
  return found == entries_.end() ? Arrivals() : std::exchange(found->second.arrivals, {});
}

std::optional<MonoTime> InterceptorRecord::QuietSince(std::string_view key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? std::nullopt : found->second.quiet_since;
}

}  // namespace kedahttp::scaling
