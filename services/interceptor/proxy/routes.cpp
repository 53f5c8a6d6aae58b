#include "interceptor/proxy/routes.h"

namespace kedahttp::proxy {

void Routes::Apply(const Update& update) {
  table_ = update.table;
  io::List<Pending> affected;
  for (const auto& [slot, config] : update.changes) {
    if (slot >= by_slot_.size()) by_slot_.resize(slot + 1);
    RouteStatePtr& state = by_slot_[slot];
    if (state) affected.splice(affected.end(), state->waiting_room);
    if (state && (!config || config->load != state->config->load)) {
      state->removed = true;
      state->primary = state->fallback = {};
      state.reset();
    }
    if (!config) continue;
    if (!state) state = new RouteState;
    state->config = config;
    state->counter = &config->load->counters[worker_];
    state->primary.Update(config->primary, peers_);
    state->fallback.Update(config->fallback.value_or(Backend{}), peers_);
  }
  // Only now, since a request whose route is gone looks for another.
  io::TakeEach(affected, [](Pending& request) { request.OnRouteChanged(); });
}

void Routes::Shutdown() {
  for (const RouteStatePtr& state : by_slot_) {
    if (state) io::TakeEach(state->waiting_room, [](Pending& request) { request.OnShutdown(); });
  }
}

Tallies Routes::CopyTallies() const {
  Tallies tallies = {{"", unrouted}};
  for (const RouteStatePtr& state : by_slot_) {
    if (state && !state->tally.series.empty()) {
      tallies.emplace_back(state->config->load->key, state->tally);
    }
  }
  return tallies;
}

}  // namespace kedahttp::proxy
