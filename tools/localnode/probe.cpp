#include "localnode/probe.h"

#include <algorithm>
#include <array>
#include <utility>

#include "localnode/asio.h"
#include "localnode/grpc_health.h"

namespace kedahttp::localnode {
namespace {

constexpr Duration kShortestPause = std::chrono::milliseconds(20);

/// Connects, and then makes the health call if there is one.
class SocketAttempt : public net::Call::Operation,
                      public std::enable_shared_from_this<SocketAttempt> {
 public:
  SocketAttempt(net::Loop& loop, std::unique_ptr<GrpcHealthCheck> check,
                std::function<void(bool)> on_done)
      : socket_(loop.context()), check_(std::move(check)), on_done_(std::move(on_done)) {}

  void Connect(const net::HostPort& server) {
    const asio::ip::tcp::endpoint endpoint(asio::ip::make_address(server.host), server.port);
    socket_.async_connect(endpoint, [self = shared_from_this()](boost::system::error_code error) {
      if (error || !self->check_) return self->Finish(!error);
      self->Exchange();
    });
  }

  void Cancel() override {
    on_done_ = nullptr;
    boost::system::error_code ignored;
    socket_.close(ignored);
  }

  [[nodiscard]] bool active() const override { return on_done_ != nullptr; }

 private:
  void Exchange() {
    // So little always fits the socket's buffer. A failure shows in the read.
    boost::system::error_code ignored;
    socket_.write_some(asio::buffer(check_->TakeOutput()), ignored);
    socket_.async_read_some(
        asio::buffer(input_),
        [self = shared_from_this()](boost::system::error_code error, size_t size) {
          if (error) return self->Finish(false);
          const auto serving = self->check_->Receive({self->input_.data(), size});
          if (serving) return self->Finish(*serving);
          self->Exchange();
        });
  }

  void Finish(bool passed) {
    if (const auto on_done = std::exchange(on_done_, nullptr)) on_done(passed);
  }

  asio::ip::tcp::socket socket_;
  std::unique_ptr<GrpcHealthCheck> check_;
  std::function<void(bool)> on_done_;
  std::array<char, 1024> input_{};
};

/// Zero, which nothing answers, for a name that the container lacks.
uint16_t ProbedPort(const Json& container, const Json& spec) {
  for (const char* handler : {"httpGet", "tcpSocket", "grpc"}) {
    const Json& port = spec[handler]["port"];
    if (const auto number = port.AsInt()) return static_cast<uint16_t>(*number);
    for (const Json& named : container["ports"].Items()) {
      if (!port.IsNull() && named["name"] == port) {
        return static_cast<uint16_t>(named["containerPort"].AsInt().value_or(0));
      }
    }
  }
  return 0;
}

}  // namespace

std::unique_ptr<Probe> Probe::Start(net::Loop& loop, const Json& container, Kind kind,
                                    const Target& target, std::function<void(bool)> on_verdict) {
  constexpr std::array kFields = {"startupProbe", "readinessProbe", "livenessProbe"};
  const Json& spec = container[kFields[static_cast<size_t>(kind)]];
  if (!spec.IsObject()) return nullptr;
  return std::make_unique<Probe>(loop, spec, kind, ProbedPort(container, spec), target,
                                 std::move(on_verdict));
}

Probe::Probe(net::Loop& loop, Json spec, Kind kind, uint16_t port, Target target,
             std::function<void(bool)> on_verdict)
    : loop_(loop),
      spec_(std::move(spec)),
      target_(std::move(target)),
      server_{target_.address, port},
      on_verdict_(std::move(on_verdict)),
      first_try_((target_.ticks_from ? target_.started : MonoClock::now()) +
                 Seconds("initialDelaySeconds")),
      eager_(kind != Kind::kLiveness && !target_.ticks_from),
      timer_(loop) {
  if (target_.ticks_from) {
    AwaitTick();
  } else {
    timer_.At(first_try_ + (eager_ ? kShortestPause : Seconds("periodSeconds")), [this] { Try(); });
  }
}

void Probe::AwaitTick() {
  const Duration period = Seconds("periodSeconds");
  const MonoTime from = target_.ticks_from.value_or(first_try_);
  const auto past = (std::max(MonoClock::now(), first_try_) - from) / period;
  timer_.At(from + (past + 1) * period, [this] { Try(); });
}

void Probe::Trigger() {
  if (!target_.ticks_from) return;
  target_.ticks_from = MonoClock::now();
  triggered_ = trying_;
  if (!trying_) MonoClock::now() < first_try_ ? AwaitTick() : Try();
}

Duration Probe::Seconds(const char* field) const {
  return std::chrono::seconds(spec_[field].AsInt().value_or(0));
}

void Probe::Try() {
  trying_ = true;
  timer_.After(Seconds("timeoutSeconds"), [this] { Count(false); });
  if (spec_["exec"].IsObject()) return TryCommand();
  if (spec_["httpGet"].IsObject()) return TryHttp();

  std::unique_ptr<GrpcHealthCheck> check;
  if (const Json& grpc = spec_["grpc"]; grpc.IsObject()) {
    check = std::make_unique<GrpcHealthCheck>(server_.ToString(), grpc["service"].StringOr(""));
  }
  const auto attempt = std::make_shared<SocketAttempt>(loop_, std::move(check),
                                                       [this](bool passed) { Count(passed); });
  attempt->Connect(server_);
  attempt_ = net::Call(attempt);
}

void Probe::TryCommand() {
  const absl::StatusOr<pid_t> pid = target_.run(spec_["exec"]["command"]);
  if (!pid.ok()) return;  // It fails at its timeout.
  command_ = std::make_unique<Process>(loop_, *pid, [this](int status) { Count(status == 0); });
}

void Probe::TryHttp() {
  const Json& get = spec_["httpGet"];
  if (!http_) {
    net::ClientOptions options = {.server = server_, .max_idle_connections = 0};
    if (get["scheme"].StringOr("") == "HTTPS") {
      if (auto tls = net::TlsContext::ForClient({.skip_verify = true}); tls.ok()) {
        options.tls = *std::move(tls);
      }
    }
    http_ = std::make_unique<net::Client>(loop_, std::move(options));
  }
  net::ClientRequest request = {.target = std::string(get["path"].StringOr("/")),
                                .headers = {{"User-Agent", "kube-probe/localnode"}},
                                .timeout = Seconds("timeoutSeconds")};
  if (!request.target.starts_with('/')) request.target.insert(0, "/");
  for (const Json& header : get["httpHeaders"].Items()) {
    request.headers.emplace_back(header["name"].StringOr(""), header["value"].StringOr(""));
  }
  attempt_ = http_->Fetch(std::move(request), [this](const absl::StatusOr<net::Response>& answer) {
    Count(answer.ok() && answer->status >= 200 && answer->status < 400);
  });
}

void Probe::Count(bool passed) {
  attempt_.Cancel();
  command_.reset();
  trying_ = false;
  streak_ = passed == last_passed_ ? streak_ + 1 : 1;
  last_passed_ = passed;
  eager_ = eager_ && !passed;

  const Duration period = Seconds("periodSeconds");
  const Duration elapsed = MonoClock::now() - first_try_;
  if (std::exchange(triggered_, false)) {
    timer_.After(Duration::zero(), [this] { Try(); });
  } else if (target_.ticks_from) {
    AwaitTick();
  } else {
    timer_.After(eager_ ? std::clamp(elapsed / 8, kShortestPause, period) : period,
                 [this] { Try(); });
  }

  // The extra tries must not use up the failures that are allowed.
  const int64_t count = eager_ ? elapsed / period : streak_;
  const auto needed = spec_[passed ? "successThreshold" : "failureThreshold"].AsInt().value_or(1);
  if (count >= needed && verdict_ != passed) {
    verdict_ = passed;
    on_verdict_(passed);
  }
}

}  // namespace kedahttp::localnode
