#include "operator/observe/demand_stream.h"

#include <grpcpp/client_context.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <condition_variable>
#include <mutex>
#include <utility>

#include "kedahttp/kube/rate_limiter.h"
#include "kedahttp/scaling/keda_names.h"
#include "kedahttp/scaling/plan.h"
#include "kedahttp/v1/scaler.grpc.pb.h"

namespace kedahttp::controller {
namespace {

constexpr size_t kMostUnhandledUpdates = 16;
constexpr int kLargestUpdateBytes = 64 << 20;

std::string WorkloadKeyOf(const v1::WorkloadRef& ref) {
  return fmt::format("{}/{}/{}/{}", ref.namespace_(), ref.group(), ref.kind(), ref.name());
}

}  // namespace

/// Blocks in gRPC on a thread of its own, and hands what it reads to the loop.
class DemandStream::Reader : public std::enable_shared_from_this<Reader> {
 public:
  Reader(DemandStream& owner, net::Loop& loop, std::string in_namespace, std::string proof)
      : owner_(owner),
        loop_(loop),
        in_namespace_(std::move(in_namespace)),
        proof_(std::move(proof)) {}

  void Run(const std::string& address) {
    while (true) {
      const std::string cause = ReadStream(address);
      Hand([cause](DemandStream& owner) { owner.Lose(cause); });
      std::unique_lock lock(mutex_);
      if (changed_.wait_for(lock, backoff_.Next(), [this] { return stopping_; })) return;
    }
  }

  void CancelIfSilent() {
    const std::lock_guard lock(mutex_);
    if (call_ != nullptr && MonoClock::now() - heard_at_ > kLongestSilence) call_->TryCancel();
  }

  /// Another one than before begins a new stream.
  void UseProof(const std::string& proof) {
    const std::lock_guard lock(mutex_);
    if (std::exchange(proof_, proof) != proof && call_ != nullptr) call_->TryCancel();
  }

  void Stop() {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    if (call_ != nullptr) call_->TryCancel();
    changed_.notify_all();
  }

 private:
  /// Returns why the stream ended.
  std::string ReadStream(const std::string& address) {
    // A channel of its own for each attempt: a shared one would add gRPC's own back-off and keep a
    // connection that has gone silent.
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
    arguments.SetMaxReceiveMessageSize(kLargestUpdateBytes);
    const auto stub = v1::Scaler::NewStub(grpc::CreateCustomChannel(
        "dns:///" + address, grpc::InsecureChannelCredentials(), arguments));

    grpc::ClientContext call;
    Track(&call);
    v1::WatchWorkloadsRequest request;
    request.set_namespace_(in_namespace_);
    const auto stream = stub->WatchWorkloads(&call, request);
    for (v1::WorkloadUpdate message; stream->Read(&message);) {
      backoff_.Reset();
      Hand([update = Convert(message)](DemandStream& owner) { owner.Apply(update); });
    }
    const grpc::Status status = stream->Finish();
    Track(nullptr);
    if (status.ok()) return "it is shutting down";
    if (status.error_code() == grpc::StatusCode::CANCELLED) return "it does not answer";
    if (status.error_code() == grpc::StatusCode::UNIMPLEMENTED) return "it is not kedahttp's";
    return status.error_message();
  }

  static Update Convert(const v1::WorkloadUpdate& message) {
    Update update{.heard_at = MonoClock::now()};
    for (const v1::WorkloadDemand& item : message.workloads()) {
      const scaling::ReplicaDemand demand{item.replicas(), item.active(),
                                          FromSeconds(item.idle_seconds()), item.complete(),
                                          item.fallback_replicas()};
      Demand heard{demand, item.waiting(), update.heard_at, item.source()};
      heard.only_keeps_awake = item.only_keeps_awake();
      if (item.has_seconds_since_request()) {
        heard.last_request = update.heard_at - FromSeconds(item.seconds_since_request());
      }
      heard.from_trigger = !heard.source.empty() && heard.source != scaling::kAwakeUntilSource &&
                           heard.source != scaling::kConcurrencySource &&
                           heard.source != scaling::kRateSource;
      if (const v1::RequestLoad& load = item.requests(); item.has_requests()) {
        heard.requests = {load.running(), load.waiting(), load.arriving(),
                          load.ending(),  load.limited(), load.guessed_seconds()};
      }
      heard.wanted_by_others = item.replicas_by_others();
      heard.needed_by = item.needed_by();
      heard.waits_for = item.waits_for();
      if (const v1::WakingRequest& waker = item.woken_by(); item.has_woken_by()) {
        const absl::StatusOr<WallTime> time = ParseTime(waker.time());
        if (time.ok()) heard.woken_by = {*time, waker.method(), waker.path(), waker.user_agent()};
      }
      for (const v1::RouteHealth& route : item.health()) {
        for (const v1::SourceHealth& source : route.sources()) {
          heard.health[route.name()].push_back(
              {source.name(), source.failing(), source.obstacle()});
        }
      }
      update.demands.emplace_back(WorkloadKeyOf(item.workload()), std::move(heard));
    }
    for (const v1::WorkloadRef& ref : message.removed()) {
      update.removed.push_back(WorkloadKeyOf(ref));
    }
    return update;
  }

  void Track(grpc::ClientContext* call) {
    const std::lock_guard lock(mutex_);
    call_ = call;
    if (call != nullptr && !proof_.empty())
      call->AddMetadata(std::string(net::kProofHeader), proof_);
    heard_at_ = MonoClock::now();
    if (stopping_ && call != nullptr) call->TryCancel();
  }

  /// Waits while the loop is behind, which makes the scaler skip to the newest state.
  void Hand(std::function<void(DemandStream&)> task) {
    {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return stopping_ || unhandled_ < kMostUnhandledUpdates; });
      if (stopping_) return;
      ++unhandled_;
      heard_at_ = MonoClock::now();
    }
    loop_.Post([self = shared_from_this(), task = std::move(task)] {
      if (self->TakeOne()) task(self->owner_);
    });
  }

  /// False once the owner may be gone.
  bool TakeOne() {
    const std::lock_guard lock(mutex_);
    --unhandled_;
    changed_.notify_all();
    return !stopping_;
  }

  DemandStream& owner_;
  net::Loop& loop_;
  const std::string in_namespace_;
  kube::Backoff backoff_{std::chrono::milliseconds(50), std::chrono::seconds(1)};

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string proof_;
  grpc::ClientContext* call_ = nullptr;
  MonoTime heard_at_;
  size_t unhandled_ = 0;
  bool stopping_ = false;
};

DemandStream::DemandStream(net::Loop& loop, std::string address, std::string in_namespace,
                           std::string internal_token_file, DemandCache& cache)
    : address_(std::move(address)),
      token_(std::move(internal_token_file)),
      cache_(cache),
      reader_(std::make_shared<Reader>(*this, loop, std::move(in_namespace),
                                       token_.ProofFor(net::kScalerAudience))),
      watchdog_(loop),
      thread_([reader = reader_, target = address_] { reader->Run(target); }) {
  watchdog_.Every(std::chrono::seconds(1), [this] {
    reader_->CancelIfSilent();
    reader_->UseProof(token_.ProofFor(net::kScalerAudience));
    warnings_.Flush(MonoClock::now());
  });
}

DemandStream::~DemandStream() {
  reader_->Stop();
  thread_.join();
}

void DemandStream::Apply(const Update& update) {
  if (!cache_.connected()) LogInfo("following the scaler at {}", address_);
  ever_heard_ = true;
  cache_.Apply(update);
}

void DemandStream::Lose(const std::string& cause) {
  const MonoTime now = MonoClock::now();
  // The services of an installation start in any order.
  if (!ever_heard_ && !cache_.IsLongLost(now)) {
    if (!std::exchange(said_waiting_, true)) LogInfo("waiting for the scaler at {}", address_);
    return;
  }
  warnings_.Warn("lost", fmt::format("no stream from the scaler at {}: {}", address_, cause), now);
  cache_.Lose(now);
}

}  // namespace kedahttp::controller
