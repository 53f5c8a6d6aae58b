#include "replay/polled_route.h"

namespace kedahttp::replay {

bool PolledRoute::Read(const queue::Counter& counter, MonoTime now) {
  queue::RouteCounts& route = poll_.routes.front();
  const bool is_poll = next_poll_ == now;
  const bool ends_silence = !next_poll_ && counter.concurrency() > 0;
  const bool begins_waiting = counter.waiting() > 0 && !meter_.demand().waiting;
  if (!is_poll && !ends_silence && !begins_waiting) return false;

  // The last of the polls that were skipped.
  if (ends_silence) Poll(NextMultiple(now, tick_) - tick_);
  route.counts = counter.Read(now).ToCounts(MonoTime(), now);
  is_poll ? Poll(now) : record_.OnPush(poll_.routes, now, touched_);
  touched_.clear();
  const scaling::Traffic traffic = record_.Read(route.key);
  meter_.Update(traffic, /*complete=*/true, now);
  next_poll_.reset();
  if (traffic.concurrency > 0) next_poll_ = NextMultiple(now, tick_);
  return true;
}

void PolledRoute::Poll(MonoTime at) {
  poll_.asked = poll_.answered = at;
  record_.OnPoll(poll_, touched_);
}

}  // namespace kedahttp::replay
