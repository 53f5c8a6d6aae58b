#include "scaler/grpc/workload_service.h"

#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "scaler/grpc/loop_stream.h"

namespace kedahttp::scaler {
namespace {

void Write(const scaling::WorkloadId& id, v1::WorkloadRef& ref) {
  ref.set_namespace_(id.ns);
  ref.set_group(id.group);
  ref.set_kind(id.kind);
  ref.set_name(id.name);
}

void Write(const queue::Waker& waker, v1::WakingRequest& request) {
  request.set_time(FormatTime(waker.time, 3));
  request.set_method(waker.method);
  request.set_path(waker.path);
  request.set_user_agent(waker.user_agent);
}

void Write(const scaling::Demand& demand, MonoTime now, v1::WorkloadDemand& message) {
  message.set_active(demand.active);
  message.set_only_keeps_awake(demand.active && !demand.wakes);
  message.set_waiting(demand.waiting);
  message.set_replicas(demand.LowerBound());
  message.set_idle_seconds(ToSeconds(now - demand.idle_since.value_or(now)));
  if (demand.last_request) message.set_seconds_since_request(ToSeconds(now - *demand.last_request));
  message.set_complete(demand.complete);
  message.set_fallback_replicas(demand.fallback_replicas());
  message.set_source(demand.source);
  message.set_needed_by(demand.needed_by);
  message.set_waits_for(demand.waits_for);
  message.set_replicas_by_others(demand.wanted_by_others);
  if (!demand.requests) return;
  v1::RequestLoad& requests = *message.mutable_requests();
  requests.set_running(demand.requests->running);
  requests.set_waiting(demand.requests->waiting);
  requests.set_arriving(demand.requests->arriving);
  requests.set_ending(demand.requests->ending);
  requests.set_limited(demand.requests->limited);
  requests.set_guessed_seconds(demand.requests->guessed_seconds);
}

void WriteHealth(const std::string& key, const scaling::RouteMeter& meter,
                 v1::WorkloadDemand& message) {
  const std::vector<scaling::SourceHealth> sources = meter.Health();
  if (sources.empty()) return;
  v1::RouteHealth& route = *message.add_health();
  route.set_name(key.substr(key.find('/') + 1));
  for (const scaling::SourceHealth& source : sources) {
    v1::SourceHealth& written = *route.add_sources();
    written.set_name(source.name);
    written.set_failing(source.failing);
    written.set_obstacle(source.obstacle);
  }
}

}  // namespace

/// Remembers only which workloads its reader has yet to hear of, and looks up their state as it
/// writes.
class WorkloadService::Feed final : public LoopStream<v1::WorkloadUpdate> {
 public:
  Feed(WorkloadService& owner, std::string ns, std::string proof)
      : LoopStream(owner.loop_), owner_(owner), ns_(std::move(ns)), proof_(std::move(proof)) {}

  void SetLocal(bool local) { local_ = local; }

  /// Its reader is one of our services, or a port-forward.
  bool IsTrusted(MonoTime now) {
    return local_ || owner_.token_.Accepts(proof_, net::kScalerAudience, now);
  }

  void Tell(const std::vector<scaling::WorkloadId>& changed) {
    if (!owner_.readings_.ready()) return;
    const auto& workloads = owner_.readings_.board().workloads();
    if (began_) {
      for (const scaling::WorkloadId& id : changed) Enqueue(id);
    } else {
      began_ = true;
      for (const auto& [id, workload] : workloads) Enqueue(id);
      left_of_snapshot_ = in_order_.size();
    }
    if (in_order_.size() > workloads.size() + kMaxMissedRemovals) {
      return End({grpc::StatusCode::RESOURCE_EXHAUSTED, "the reader fell too far behind"});
    }
    Flush();
  }

 private:
  void OnWritable() override { Flush(); }
  void OnEnd() override {
    owner_.feeds_.erase(this);
    in_order_.clear();
    untold_.clear();
  }

  void Enqueue(const scaling::WorkloadId& id) {
    if (!ns_.empty() && id.ns != ns_) return;
    const auto [place, is_new] = untold_.insert(id);
    if (is_new) in_order_.push_back(place);
  }

  void Flush() {
    if (!writable() || (in_order_.empty() && !left_of_snapshot_)) return;
    const auto& workloads = owner_.readings_.board().workloads();
    const MonoTime now = MonoClock::now();
    // Each time, since the token may come or change while the stream lasts.
    const bool with_wakers = IsTrusted(now);
    v1::WorkloadUpdate update;
    for (int count = 0; count < kWorkloadsPerUpdate && !in_order_.empty(); ++count) {
      const scaling::WorkloadId& id = *in_order_.front();
      if (const auto found = workloads.find(id); found == workloads.end()) {
        Write(id, *update.add_removed());
      } else {
        v1::WorkloadDemand& message = *update.add_workloads();
        Write(id, *message.mutable_workload());
        Write(found->second.demand, now, message);
        const scaling::WakerPtr& waker = found->second.demand.woken_by;
        if (waker && with_wakers) Write(*waker, *message.mutable_woken_by());
        for (const std::string& key : found->second.routes) {
          WriteHealth(key, *owner_.readings_.board().FindRoute(key), message);
        }
      }
      untold_.erase(in_order_.front());
      in_order_.pop_front();
      if (left_of_snapshot_ > 0) --*left_of_snapshot_;
    }
    if (left_of_snapshot_ == 0) {
      update.set_snapshot_end(true);
      left_of_snapshot_.reset();
    }
    Send(std::move(update));
  }

  WorkloadService& owner_;
  std::string ns_;
  std::string proof_;
  bool local_ = false;
  bool began_ = false;
  std::optional<size_t> left_of_snapshot_;
  std::set<scaling::WorkloadId> untold_;
  /// In order of arrival, so that busy workloads starve no other.
  std::deque<std::set<scaling::WorkloadId>::iterator> in_order_;
};

WorkloadService::WorkloadService(net::Loop& loop, const Readings& readings,
                                 std::string internal_token_file)
    : loop_(loop), readings_(readings), token_(std::move(internal_token_file)), heartbeat_(loop) {}

void WorkloadService::NoteConnection(int descriptor, bool is_port_forward) {
  const std::string peer = fmt::format("fd:{}", descriptor);
  port_forwards_.erase(peer);
  if (is_port_forward) port_forwards_.insert(peer);
}

grpc::ServerWriteReactor<v1::WorkloadUpdate>* WorkloadService::WatchWorkloads(
    grpc::CallbackServerContext* context, const v1::WatchWorkloadsRequest* request) {
  net::Headers metadata;
  for (const auto& [name, value] : context->client_metadata()) {
    metadata.emplace_back(std::string(name.data(), name.size()),
                          std::string(value.data(), value.size()));
  }
  auto* feed = new Feed(*this, request->namespace_(),
                        std::string(net::FindHeader(metadata, net::kProofHeader).value_or("")));
  loop_.Post([this, feed, peer = context->peer(), proxied = net::IsProxied(metadata)] {
    feed->SetLocal(port_forwards_.contains(peer) && !proxied);
    Add(*feed);
  });
  return feed;
}

void WorkloadService::Add(Feed& feed) {
  if (closed_) return feed.End(grpc::Status::OK);
  // Any pod may open one, and must not leave the operator without.
  const size_t limit = feed.IsTrusted(MonoClock::now()) ? 2 * kMaxStreams : kMaxStreams;
  if (feeds_.size() >= limit) {
    return feed.End({grpc::StatusCode::RESOURCE_EXHAUSTED,
                     fmt::format("the limit of {} open streams is reached", limit)});
  }
  feeds_.insert(&feed);
  feed.Tell({});
  if (!heartbeat_.pending()) heartbeat_.After(kHeartbeat, [this] { Beat(); });
}

void WorkloadService::Beat() {
  for (Feed* feed : feeds_) {
    if (feed->writable()) feed->Send({});
  }
  if (!feeds_.empty()) heartbeat_.After(kHeartbeat, [this] { Beat(); });
}

void WorkloadService::OnChanges(const scaling::DemandChanges& changes) {
  // A feed may leave the set as it is told.
  for (auto next = feeds_.begin(); next != feeds_.end();) (*next++)->Tell(changes.workloads);
}

void WorkloadService::Close() {
  closed_ = true;
  while (!feeds_.empty()) (*feeds_.begin())->End(grpc::Status::OK);
}

}  // namespace kedahttp::scaler
