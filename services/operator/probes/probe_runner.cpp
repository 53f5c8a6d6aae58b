#include "operator/probes/probe_runner.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <string_view>
#include <utility>

#include "kedahttp/base/text.h"

namespace kedahttp::controller {
namespace {

/// A probe that takes longer would keep a pod's other probes waiting.
constexpr Duration kLongestProbe = std::chrono::seconds(5);
constexpr size_t kLargestProbeAnswer = size_t{256} << 10;
constexpr int kMostProbeRedirects = 3;

net::ClientRequest ProbeRequest(const PodProbe& probe) {
  net::ClientRequest request{
      .target = probe.target, .headers = probe.headers, .max_bytes = kLargestProbeAnswer};
  // Apps and sidecars know a probe by the start of its User-Agent.
  for (const auto& [name, value] : {std::pair("User-Agent", "kube-probe/kedahttp"),
                                    std::pair("Accept", "*/*"), std::pair("Connection", "close")}) {
    if (!net::FindHeader(request.headers, name)) request.headers.emplace_back(name, value);
  }
  std::erase_if(request.headers, [](const auto& header) {
    return header.second.empty() && EqualsIgnoreCase(header.first, "Accept");
  });
  return request;
}

/// The kubelet checks no certificate either.
std::optional<net::TlsContext> ProbeTls() {
  static const auto context = net::TlsContext::ForClient({.skip_verify = true});
  return context.ok() ? std::optional(*context) : std::nullopt;
}

}  // namespace

ProbeOutcome OutcomeOfFailure(const absl::Status& failure) {
  return net::IsRefused(failure) ? ProbeOutcome::kRefused : ProbeOutcome::kUnknown;
}

ProbeRunner::ProbeRunner(net::Loop& loop, GrpcProber grpc)
    : loop_(loop), grpc_(std::move(grpc)), deadline_(loop) {}

void ProbeRunner::Run(const std::string& address, const PodProbe& probe, OnProbeOutcome on_done) {
  using Kind = PodProbe::Kind;
  Cancel();
  on_done_ = std::move(on_done);
  const std::optional<net::TlsContext> tls = probe.tls ? ProbeTls() : std::nullopt;
  const bool can_run =
      probe.port != 0 && (!probe.tls || tls) && (probe.kind != Kind::kGrpc || grpc_);
  deadline_.After(can_run ? std::min(probe.timeout, kLongestProbe) : Duration(),
                  [this] { Finish(ProbeOutcome::kUnknown); });
  if (!can_run) return;
  const net::HostPort server{address, probe.port};
  if (probe.kind == Kind::kGrpc) {
    grpc_call_ = grpc_(loop_, address, probe, [this](ProbeOutcome outcome) { Finish(outcome); });
  } else if (probe.kind == Kind::kHttp) {
    client_.emplace(loop_,
                    net::ClientOptions{.server = server, .tls = tls, .max_idle_connections = 0});
    Fetch(ProbeRequest(probe), 0);
  } else {
    socket_.emplace(loop_).Connect(server, {}, [this](const absl::Status& status) {
      Finish(status.ok() ? ProbeOutcome::kPassed : OutcomeOfFailure(status));
    });
  }
}

void ProbeRunner::Fetch(net::ClientRequest request, int redirects) {
  const auto on_done = [this, request, redirects](const absl::StatusOr<net::Response>& response) {
    if (!response.ok()) return Finish(OutcomeOfFailure(response.status()));
    if (response->status / 100 != 3) {
      return Finish(response->status / 100 == 2 ? ProbeOutcome::kPassed : ProbeOutcome::kFailed);
    }
    // The kubelet follows any redirect to the same host. We follow those to another path.
    const std::string_view path = net::FindHeader(response->headers, "Location").value_or("");
    if (redirects == kMostProbeRedirects || !path.starts_with('/') || path.starts_with("//")) {
      return Finish(ProbeOutcome::kUnknown);
    }
    net::ClientRequest next = request;
    next.target = path.substr(0, path.find('#'));
    Fetch(std::move(next), redirects + 1);
  };
  call_ = client_->Fetch(std::move(request), on_done);
}

void ProbeRunner::Cancel() {
  on_done_ = nullptr;
  deadline_.Cancel();
  socket_.reset();
  client_.reset();
  grpc_call_.reset();
}

void ProbeRunner::Finish(ProbeOutcome outcome) {
  const OnProbeOutcome on_done = std::move(on_done_);
  Cancel();
  on_done(outcome);
}

}  // namespace kedahttp::controller
