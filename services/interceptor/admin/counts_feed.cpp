#include "interceptor/admin/counts_feed.h"

#include <algorithm>
#include <optional>
#include <random>
#include <utility>

#include <fmt/format.h>

#include "interceptor/admin/views.h"
#include "kedahttp/queue/wire.h"

namespace kedahttp::interceptor {
namespace {

/// A worker stamps a request with the time at which its turn began, which may be a little earlier.
constexpr Duration kStampSlack = std::chrono::seconds(1);
constexpr Duration kRecentWake = std::chrono::seconds(30);

std::optional<queue::Waker> RecentWaker(const proxy::RouteConfig& config,
                                        const queue::Reading& reading, MonoTime now) {
  const bool asleep = !config.primary.available();
  const bool holds = asleep && reading.waiting > 0;
  // A poll passes over most routes without taking their lock.
  const MonoTime latest = asleep ? reading.last_activity : config.awake_since;
  if (!holds && now - latest >= kRecentWake) return std::nullopt;
  std::optional<queue::Waker> waker = config.load->callers.Read().woken_by;
  if (waker && !holds && WallClock::now() - waker->time >= kRecentWake) return std::nullopt;
  return waker;
}

void WriteRoute(const proxy::RouteLoad& load, const queue::Reading& reading, MonoTime now,
                const std::optional<queue::Waker>& waker, queue::Writer& writer) {
  const queue::Counts counts = reading.ToCounts(load.known_since, now);
  if (waker) return writer.Add(load.key, counts, *waker);
  writer.Add(load.key, counts);
}

}  // namespace

CountsFeed::CountsFeed(std::string internal_token_file)
    : number_prefix_(fmt::format("{:010}", std::random_device()())),
      token_(std::move(internal_token_file)) {}

void CountsFeed::Apply(const std::vector<proxy::Update::Change>& changes) {
  synced_ = true;
  const MonoTime now = MonoClock::now();
  for (const auto& [slot, config] : changes) {
    if (slot >= by_slot_.size()) by_slot_.resize(slot + 1);
    Route& route = by_slot_[slot];
    if (route.config) slots_.erase(route.config->load.get());
    if (config) slots_[config->load.get()] = slot;
    if (!route.config || !config || route.config->load != config->load) route.added = now;
    route.config = config;
  }
}

bool CountsFeed::MaySeeWakers(const Credentials& credentials) {
  return credentials.local || token_.Accepts(credentials.proof, credentials.audience);
}

std::string CountsFeed::Render(MonoTime changed_since, MonoTime now, bool with_wakers) const {
  queue::Writer writer;
  for (const Route& route : by_slot_) {
    if (!route.config) continue;
    const proxy::RouteLoad& load = *route.config->load;
    const queue::Reading reading = load.Read(now);
    if (reading.concurrency > 0 ||
        std::max(reading.last_activity + kStampSlack, route.added) >= changed_since) {
      WriteRoute(load, reading, now,
                 with_wakers ? RecentWaker(*route.config, reading, now) : std::nullopt, writer);
    }
  }
  return std::move(writer).Finish();
}

void CountsFeed::Serve(const net::ServerRequest& request, const net::Responder& responder) {
  if (request.method != "GET") return responder.Send(net::TextResponse(405, "use GET\n"));
  if (!synced_) return responder.Send(NoRoutesYet());

  const MonoTime now = MonoClock::now();
  const auto since = request.Parameter("since");
  const int64_t micros = since && since->starts_with(number_prefix_)
                             ? ParseInt(since->substr(number_prefix_.size())).value_or(-1)
                             : -1;
  const int64_t now_micros = now.time_since_epoch() / std::chrono::microseconds(1);
  const bool partial = micros >= 0 && micros <= now_micros;
  Credentials credentials{
      .local = request.IsLocal(),
      .proof = std::string(net::FindHeader(request.headers, net::kProofHeader).value_or("")),
      .audience = net::InterceptorAudience(request.local_address)};
  net::Response response{.headers = {{"Content-Type", "application/json"}},
                         .body = Render(MonoTime(std::chrono::microseconds(partial ? micros : 0)),
                                        now, MaySeeWakers(credentials))};

  if (!request.Parameter("watch")) {
    if (partial || !since) {
      response.headers.emplace_back(queue::kAnswerNumberHeader,
                                    fmt::format("{}{}", number_prefix_, now_micros));
    }
    return responder.Send(std::move(response));
  }
  std::erase_if(watchers_, [](const Watcher& watcher) { return !watcher.stream.open(); });
  if (watchers_.size() >= kMaxWatchers) {
    return responder.Send(net::TextResponse(503, "there are too many watchers\n"));
  }
  watchers_.push_back({responder.Stream(response), std::move(credentials)});
}

void CountsFeed::Announce(proxy::RouteLoad& load) {
  // First, so that whatever happens after the reading is announced again.
  load.announced.exchange(false);
  const auto slot = slots_.find(&load);
  if (slot == slots_.end()) return;
  const MonoTime now = MonoClock::now();
  const queue::Reading reading = load.Read(now);
  const proxy::RouteConfig& config = *by_slot_[slot->second].config;
  const std::optional<queue::Waker> waker = RecentWaker(config, reading, now);
  // Each is made when a watcher first needs it.
  std::string counts_only;
  std::string with_waker;
  std::erase_if(watchers_, [&](const Watcher& watcher) {
    const bool tells_waker = waker && MaySeeWakers(watcher.credentials);
    std::string& line = tells_waker ? with_waker : counts_only;
    if (line.empty()) {
      queue::Writer writer;
      WriteRoute(load, reading, now, tells_waker ? waker : std::nullopt, writer);
      line = std::move(writer).Finish();
    }
    return !watcher.stream.Write(line);
  });
}

}  // namespace kedahttp::interceptor
