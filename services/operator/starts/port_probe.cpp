#include "operator/starts/port_probe.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace kedahttp::controller {
namespace {

/// A pod with no probe of that port is ready before it listens there.
constexpr Duration kBetweenPortProbes = std::chrono::seconds(4);
constexpr Duration kPortProbeTime = std::chrono::seconds(1);
constexpr int kSilentPortProbes = 3;

}  // namespace

std::optional<net::HostPort> UndeclaredTarget(const api::Endpoints& pods, const api::Port& port,
                                              const std::vector<uint16_t>& declared) {
  const auto pod = std::ranges::find(pods.all, true, &api::Endpoint::ready);
  if (declared.empty() || pod == pods.all.end() || pod->pod_uid.empty()) return std::nullopt;
  const std::optional<uint16_t> number = pod->FindPort(port.name);
  if (!number || std::ranges::count(declared, *number) > 0) return std::nullopt;
  return net::HostPort{pod->address, *number};
}

PortProbe::PortProbe(net::Loop& loop, net::HostPort target, std::vector<uint16_t> declared,
                     std::function<void()> on_change)
    : loop_(loop),
      target_(std::move(target)),
      declared_(std::move(declared)),
      on_change_(std::move(on_change)),
      timer_(loop) {
  timer_.After(kBetweenPortProbes, [this] { Try(); });
}

void PortProbe::Try() {
  accepted_ = refused_ = false;
  witness_.reset();
  timer_.After(kPortProbeTime, [this] { Judge(); });
  sockets_.emplace_back(loop_).Connect(target_, {}, [this](const absl::Status& status) {
    accepted_ = status.ok();
    refused_ = net::IsRefused(status);
    if (!refused_ || open_port_) return;
    for (const uint16_t port : declared_) {
      sockets_.emplace_back(loop_).Connect({target_.host, port}, {},
                                           [this, port](const absl::Status& other) {
                                             if (other.ok())
                                               witness_ = std::min(witness_.value_or(port), port);
                                           });
    }
  });
}

void PortProbe::Judge() {
  sockets_.clear();
  const std::optional<uint16_t> before = open_port_;
  if (accepted_) open_port_.reset();
  if (refused_ && witness_) open_port_ = witness_;
  if (open_port_ || (!accepted_ && ++rounds_ < kSilentPortProbes)) {
    timer_.After(kBetweenPortProbes, [this] { Try(); });
  }
  if (open_port_ != before) on_change_();
}

}  // namespace kedahttp::controller
