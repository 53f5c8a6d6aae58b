#include "interceptor/http/exchange.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "interceptor/http/sticky_session.h"
#include "interceptor/io/socket.h"
#include "kedahttp/routing/path.h"

namespace kedahttp::proxy {
namespace {

constexpr size_t kMaxSpareExchanges = 2048;
constexpr size_t kMaxSpareBytes = size_t{8} << 10;
constexpr std::string_view kReservedPaths = "/.kedahttp/";

Failure FailureOf(routing::Verdict verdict) {
  if (verdict == routing::Verdict::kBadPath) return Failure::kBadPath;
  return verdict == routing::Verdict::kAmbiguousPath ? Failure::kAmbiguousPath : Failure::kNoRoute;
}

struct StaticMatch {
  const StaticRule* rule = nullptr;
  /// Another way to read the path picks another rule, or none.
  bool ambiguous = false;
};

StaticMatch FindStaticRule(const RouteConfig& config, Request& request) {
  if (config.static_rules.empty()) return {};
  return request.ForRouting([&](const routing::Request& view) -> StaticMatch {
    const auto first = [&](std::string_view reading) -> const StaticRule* {
      for (const StaticRule& rule : config.static_rules) {
        if (rule.matcher.MatchesReading(view, reading)) return &rule;
      }
      return nullptr;
    };
    const auto path = routing::RequestPath::Parse(view.path);
    if (!path) return {};
    const StaticRule* rule = first(path->literal());
    return {rule, path->AnyOtherReading([&](std::string_view one) { return first(one) != rule; })};
  });
}

bool MustNotWake(Request& request, const NoWakeList* own, const NoWakeList* clusters) {
  if (own == nullptr && clusters == nullptr) return false;
  return request.ForRouting([&](const routing::Request& view) {
    const std::string_view method = request.head().method;
    return (own != nullptr && own->Matches(method, view)) ||
           (clusters != nullptr && clusters->Matches(method, view));
  });
}

template <typename Object>
void Prefetch(const Object& object) {
  constexpr size_t kCacheLine = 64;
  const auto* bytes = reinterpret_cast<const char*>(&object);
  for (size_t at = 0; at < sizeof(Object); at += kCacheLine) __builtin_prefetch(bytes + at);
  __builtin_prefetch(bytes + sizeof(Object) - 1);
}

/// Among thousands of busy routes none of this is in the cache. Asked for at once, the misses
/// overlap.
WorkerRoute* Prefetched(WorkerRoute& route) {
  Prefetch(route);
  Prefetch(*route.config);
  Prefetch(*route.counter);
  Prefetch(route.config->load->callers);
  if (!route.tally.series.empty()) {
    const Tally::Series& first = route.tally.series.front();
    Prefetch(first);
    Prefetch(first.seconds.counts().front());
  }
  return &route;
}

/// What a connection like this client's holds with no buffer.
size_t BareBytes(const codec::ClientInfo& client) {
  return io::Channel::kOwnBytes + (client.tls ? io::Channel::kTlsBytes : 0);
}

/// The buffer in which a large head came together is about to be freed, or to hold the body.
size_t KeptBytes(const RequestContext& context) {
  return context.request.footprint() +
         std::min(context.client->footprint(), BareBytes(*context.client_info));
}

bool NamesThisPod(std::string_view authority, const Policy& policy) {
  const std::string_view host = authority.starts_with('[')
                                    ? authority.substr(1, authority.find(']') - 1)
                                    : authority.substr(0, authority.find(':'));
  const auto address = io::Address::Parse(std::string(host), 0);
  return address && policy.pod_addresses.contains(address->Ip());
}

/// A load balancer's. A health path outside /.kedahttp/ may be an app's too, so then the method
/// must be safe, and no route may match, or only a catch-all while the Host is this pod's address.
bool IsHealthCheck(Request& request, const Policy& policy, const routing::Table& table) {
  const std::string_view target = request.head().target;
  const std::string_view path = policy.health_path;
  if (!target.starts_with(path) || target.substr(0, target.find('?')) != path) return false;
  if (path.starts_with(kReservedPaths)) return true;
  // A 200 would tell a client whose route is missing that its write has been taken.
  const std::string_view method = request.head().method;
  if (method != "GET" && method != "HEAD" && method != "OPTIONS") return false;
  const routing::Match match =
      request.ForRouting([&table](const routing::Request& view) { return table.Find(view); });
  if (match.entry == nullptr) return true;
  return match.entry->host == "*" && NamesThisPod(request.head().authority, policy);
}

}  // namespace

Exchange& Exchange::Begin(WorkerState& state, codec::Stream& stream, const codec::ClientInfo& info,
                          const codec::Head& head) {
  auto& spares = state.spare_exchanges;
  if (spares.empty()) spares.emplace_back(new Exchange(state));
  auto& exchange = static_cast<Exchange&>(*spares.back().release());
  spares.pop_back();

  exchange.client = &stream;
  exchange.client_info = &info;
  exchange.request.Assign(head);
  exchange.ticket.Begin(info.address);
  exchange.attempt_.Reset();
  stream.Listen(exchange);
  const auto timeout = exchange.request.CallTimeout();
  exchange.call_deadline = timeout ? state.loop.now() + *timeout : io::kNever;
  return exchange;
}

void Exchange::Serve(WorkerState& state, codec::Stream& stream, const codec::ClientInfo& info,
                     const codec::Head& head, Failure failure) {
  Exchange& exchange = Begin(state, stream, info, head);
  if (failure != Failure::kNone) return exchange.Fail(failure, {});
  // On a reserved port every request is the app's.
  if (info.port) return exchange.Route();
  const bool asks_options = head.target == "*";
  if (!asks_options && !IsHealthCheck(exchange.request, state.policy, state.routes.table())) {
    return exchange.Route();
  }
  state.answer.SetEmpty(200);
  if (asks_options) return exchange.SendAnswer(200);
  // An interceptor that is not ready yet accepts no connection.
  exchange.reported_ = false;
  state.answer.head.Add("Cache-Control", "no-store");
  state.context.shutting_down ? exchange.Fail(Failure::kShuttingDown, {})
                              : exchange.SendAnswer(200);
}

// kShuttingDown gives it back to that interceptor.
void Exchange::ServePassed(WorkerState& state, codec::Stream& stream, const codec::ClientInfo& info,
                           const codec::Head& head, Failure failure) {
  codec::Head original = head;
  const std::optional<PeerHeader> header = PeerHeader::TakeFrom(original);
  Exchange& exchange = Begin(state, stream, info, original);
  exchange.reported_ = false;
  exchange.ticket.TakeOver(header ? header->age : Duration());
  if (failure != Failure::kNone) return exchange.Fail(failure, {});
  if (!header) return exchange.Fail(Failure::kMalformed, {});

  exchange.passed_client_ = std::make_unique<codec::ClientInfo>(
      codec::ClientInfo{std::string(header->client_address), header->tls, info.protocol});
  exchange.client_info = exchange.passed_client_.get();
  WorkerRoute* route = state.routes.FindLimited(header->route);
  if (route == nullptr) return exchange.Fail(Failure::kShuttingDown, {});
  if (exchange.Enter(*route)) exchange.Proceed();
}

WorkerRoute* Exchange::FindRoute() {
  if (const codec::PortLeasePtr& port = client_info->port) {
    return &worker.routes.AtPort(port->slot, client_info->address,
                                 client_info->protocol.starts_with("HTTP/2"));
  }
  const routing::Match match = request.ForRouting(
      [this](const routing::Request& view) { return worker.routes.table().Find(view); });
  if (match.entry != nullptr) return Prefetched(worker.routes.At(match.entry->slot));
  ticket.LeaveRoute();
  Fail(FailureOf(match.verdict), {});
  return nullptr;
}

void Exchange::Route() {
  WorkerRoute* route = FindRoute();
  if (route == nullptr || !Enter(*route)) return;
  if (config().request_timeout > Duration::zero()) {
    request_deadline = io::Later(ticket.times().began, config().request_timeout);
  }

  visitor_ = route->has_waiting_page ? VisitorOf(request.head()) : Visitor::kOther;
  const StaticMatch fixed = FindStaticRule(config(), request);
  if (fixed.ambiguous) return Fail(Failure::kAmbiguousPath, {});
  const Backend& primary = config().primary;
  if (const StaticRule* rule = fixed.rule) {
    if (rule->always || primary.ready_endpoints == 0) return AnswerPage(rule->page, false);
    ticket.SetSessionPod(0);
    return ForwardUncounted();
  }
  const bool own_pod = config().port && config().port->from_own_pod;
  // A rule for HEAD is meant for monitors, and not for a waiting page.
  if (!own_pod && visitor_ != Visitor::kQuestion &&
      MustNotWake(request, config().no_wake.get(), worker.no_wake.get())) {
    const bool asleep = !primary.available() && primary.availability() != Availability::kBroken;
    return asleep ? AnswerAsleep() : ForwardUncounted();
  }
  if (config().closed_until && !primary.available()) return AnswerClosed();
  if (!config().pause.empty()) return AnswerPaused();
  if (!ticket.counts()) return Admit();
  if (visitor_ != Visitor::kQuestion) {
    NoteCaller(config(), route->sampler, request.head(), now());
  } else if (!primary.available()) {
    NoteUnanswered(config(), now());
  }
  const bool was_idle = ticket.Count();
  Admit();
  if (was_idle) ticket.Announce();
}

bool Exchange::Enter(WorkerRoute& route) {
  if (!ticket.Enter(route, KeptBytes(*this) + BareBytes(*client_info))) {
    OnRefused(Refusal::kTooManyConnections);
    return false;
  }
  if (route.has_sessions) {
    ticket.SetSessionPod(
        SessionPod(request.head(), *config().route->spec.session_persistence, WallClock::now()));
  }
  return true;
}

void Exchange::ForwardUncounted() {
  const Backend& primary = config().primary;
  visitor_ = Visitor::kOther;
  if (!primary.available()) return Fail(primary.failure, primary.cause);
  Forward();
}

// Decides from the route as it is now, so it serves after every edit and every failed attempt.
void Exchange::Proceed() {
  if (ticket.passed() && (ticket.outdated() || config().pod_limit == 0)) {
    return Fail(Failure::kShuttingDown, {});
  }
  if (ticket.outdated()) {
    ticket.Withdraw();
    return Route();
  }
  Admit();
}

void Exchange::Admit() {
  if (visitor_ == Visitor::kQuestion) return AnswerQuestion();
  ticket.ChooseBackend();
  if (Forward()) return;
  const Backend& backend = ticket.backend();
  if (visitor() == Visitor::kNavigation && !ticket.to_fallback() && CannotStart(config(), now())) {
    return AnswerFailedStart();
  }
  if (backend.failure != Failure::kNone) return Fail(backend.failure, backend.cause);
  if (config().placeholder && !config().OverflowsToPlaceholder() && visitor() == Visitor::kOther) {
    return AnswerPage(*config().placeholder, true);
  }
  Hold();
  ticket.NoteColdStart();
}

bool Exchange::Forward() {
  if (!relay_.ReserveMemory()) {
    Hold();
    return true;
  }
  if (ticket.needs_seat()) return ForwardWithinLimit();
  ticket.LeaveSeat();
  if (!ticket.backend().available()) return false;
  attempt_.StartAtAnyTarget();
  return true;
}

bool Exchange::ForwardWithinLimit() {
  const bool available = config().primary.available();
  const PeerInterceptor* owner = worker.peer_pools.LimitOwnerOf(config().route->ns, now());
  if (owner != nullptr && ticket.passed()) {
    Fail(Failure::kShuttingDown, {});
    return true;
  }
  if (owner != nullptr && !attempt_.peer().GaveUpOn(*owner)) {
    ticket.LeaveSeat();
    if (!available || attempt_.StartAt(*owner)) return available;
  }
  // Before the first pod is ready too, so that the oldest of all workers gets it.
  const std::optional<PodLimiter::Seat> seat = ticket.TakeSeat();
  if (!seat && !available && !ticket.passed()) return false;
  seat ? attempt_.StartAt(*seat) : Hold();
  return true;
}

void Exchange::Hold() {
  // So much of a body may come before the pause holds it back.
  const uint64_t most = client->paused_capacity();
  const uint64_t body = request.ended() ? 0 : std::min(request.head().length.value_or(most), most);
  if (!ticket.Hold(KeptBytes(*this) + body)) return OnRefused(Refusal::kWaitingRoomFull);
  phase = Phase::kAdmitting;
  client->SetPaused(true);
  ArmTimer(std::min(ticket.hold_deadline(), VisitorDeadline()));
}

void Exchange::NoteOpen() {
  if (visitor_ != Visitor::kQuestion) config().load->callers.Note(request.head(), 0, now());
}

void Exchange::OnPeersChanged() {
  if (attempt_.peer().in_use()) return attempt_.OnPeersChanged();
  if (ticket.held()) Proceed();
}

void Exchange::OnTimer() {
  if (ticket.held() && VisitorDeadline() != io::kNever) return AnswerVisitor();
  if (now() >= call_deadline) return Fail(Failure::kCallDeadline, {});
  if (now() >= request_deadline) {
    return Fail(Failure::kRequestTimeout,
                "the request did not end in time: " + attempt_.WhyUnfinished());
  }
  ticket.held() ? OnHoldTimeout() : attempt_.OnTimer();
}

void Exchange::OnHoldTimeout() {
  if (ticket.waits_for() != Ticket::Need::kPod || !config().fallback) {
    return Fail(ticket.TimeoutFailure(), ticket.WhyTimedOut());
  }
  ticket.FallBack();
  Proceed();
}

void Exchange::OnLost(codec::Loss loss) {
  if (loss == codec::Loss::kMalformed) return Fail(Failure::kBadFraming, {});
  if (phase == Phase::kTunnel && !request.ended()) relay_.upstream()->SendEnd({});
  Finish();
}

size_t Exchange::footprint() const {
  return request.footprint() + (relay_.upstream() != nullptr ? relay_.upstream()->footprint() : 0);
}

void Exchange::Finish() {
  attempt_.End();
  relay_.End();
  ticket.End(/*failed=*/outcome.failure != Failure::kNone);
  phase = Phase::kFinished;
  timer.Cancel();
  if (reported_) {
    outcome.times = ticket.times();
    worker.reporter.Report(request.head(), *client_info, ticket.route(), outcome, now());
  }
  client->Close();
  request.ForgetBody();
  worker.loop.DisposeLater(*this);
}

void Exchange::Dispose() {
  std::unique_ptr<Pending> self(this);
  request.Release();
  relay_.Reset();
  ticket.LeaveRoute();
  phase = Phase::kAdmitting;
  request_deadline = io::kNever;
  outcome = {};
  visitor_ = Visitor::kOther;
  reported_ = true;
  if (worker.spare_exchanges.size() < kMaxSpareExchanges &&
      request.kept_bytes() <= kMaxSpareBytes) {
    worker.spare_exchanges.push_back(std::move(self));
  }
}

}  // namespace kedahttp::proxy
