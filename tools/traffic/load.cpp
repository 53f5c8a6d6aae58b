#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <deque>
#include <random>
#include <vector>

#include <fmt/format.h>
#include <openssl/ssl.h>

#include "interceptor/codec/websocket.h"
#include "traffic/caller.h"
#include "traffic/traffic.h"

namespace kedahttp::traffic {
namespace {

/// So few that opening many connections makes a proxy open few of its own.
constexpr size_t kOpeningAtOnce = 16;
constexpr Duration kPatience = std::chrono::seconds(60);

std::string HeadFor(const Json& order, std::string_view host, const Script& script) {
  std::string head =
      fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\n", script.upload.empty() ? "GET" : "PUT",
                  order["path"].StringOr("/"), host);
  for (const Json& field : order["fields"].Items())
    head += fmt::format("{}\r\n", field.StringOr(""));
  if (script.reconnects) head += "Connection: close\r\n";
  if (!script.upload.empty()) head += fmt::format("Content-Length: {}\r\n", script.upload.size());
  if (script.websocket) {
    head += "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n";
    head += fmt::format("Sec-WebSocket-Key: {}\r\n", codec::NewWebSocketKey());
  }
  return head + "\r\n";
}

double CpuSecondsOf(const Json& pids) {
  double seconds = 0;
  for (const Json& pid : pids.Items()) {
    clockid_t clock{};
    timespec used{};
    Require(clock_getcpuclockid(static_cast<pid_t>(pid.AsInt().value_or(-1)), &clock) == 0 &&
                clock_gettime(clock, &used) == 0,
            "a process to be measured is gone");
    seconds += static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
  }
  return seconds;
}

class Generator final : private io::Watcher {
 public:
  explicit Generator(const Json& order)
      : order_(order),
        script_{.loop = loop_,
                .address = AddressOf(order),
                .tls = order["tls"] == Json(true) ? tls_.get() : nullptr,
                .reconnects = order["reconnects"] == Json(true),
                .websocket = order["websocket"] == Json(true),
                .upload = FileNamed(order["upload"]),
                .expected = FileNamed(order["expected"])},
        random_(order["seed"].AsInt().value_or(1)) {
    // What browsers offer, whatever this system's OpenSSL prefers.
    Require(SSL_CTX_set1_groups_list(tls_.get(), "X25519") == 1, "OpenSSL has no X25519");
    // "{}" in the host stands for each number below `hosts`.
    for (int64_t number = 0; number < order["hosts"].AsInt().value_or(1); ++number) {
      const std::string host = fmt::format(fmt::runtime(order["host"].StringOr("")), number);
      heads_.push_back(HeadFor(order, host, script_));
    }
    script_.next_head = [this, in_turn = order["in_turn"] == Json(true)] {
      return std::string_view(heads_[(in_turn ? asked_++ : random_()) % heads_.size()]);
    };
  }

  void Open() {
    const auto wanted = static_cast<size_t>(order_["connections"].AsInt().value_or(1));
    script_.on_answer = [this](Caller& caller) { free_.push_back(&caller); };
    Await([&] {
      while (callers_.size() < std::min(wanted, free_.size() + kOpeningAtOnce)) {
        callers_.emplace_back(script_).Ask(loop_.now());
      }
      return free_.size() == wanted;
    });
  }

  /// From rest to rest, so that every request's whole cost is in the time.
  Json Run(Duration time) {
    const int64_t rate = order_["rate"].AsInt().value_or(0);
    const double cpu_before = CpuSecondsOf(order_["pids"]);
    const MonoTime began = MonoClock::now();
    next_due_ = began;
    end_ = began + time;
    interval_ = rate > 0 ? Duration(std::chrono::seconds(1)) / rate : Duration::zero();
    latencies_.clear();
    script_.on_answer = [this](Caller& caller) {
      const MonoTime now = MonoClock::now();
      latencies_.push_back(now - caller.due());
      free_.push_back(&caller);
      AskWhatIsDue(now);
    };
    if (rate > 0) StartTicking();
    AskWhatIsDue(began);
    Await([&] { return next_due_ >= end_ && free_.size() == callers_.size(); });
    ticker_.Reset();

    const double cpu_seconds = CpuSecondsOf(order_["pids"]) - cpu_before;
    const double seconds = ToSeconds(MonoClock::now() - began);
    std::ranges::sort(latencies_);
    const auto millis = [this](size_t percent) {
      return latencies_.empty() ? 0
                                : 1e3 * ToSeconds(latencies_[latencies_.size() * percent / 100]);
    };
    return Json::Object{{"requests", latencies_.size()},
                        {"seconds", seconds},
                        {"p50_ms", millis(50)},
                        {"p99_ms", millis(99)},
                        {"cpu_seconds", cpu_seconds}};
  }

 private:
  // At a fixed rate a request that finds no free connection keeps its time, so a stall shows in
  // every request that it delays.
  void AskWhatIsDue(MonoTime now) {
    if (interval_ == Duration::zero()) next_due_ = now;
    for (; next_due_ <= now && next_due_ < end_ && !free_.empty(); next_due_ += interval_) {
      Caller* caller = free_.back();
      free_.pop_back();
      caller->Ask(next_due_);
    }
  }

  void StartTicking() {
    ticker_.Reset(timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK));
    const timespec period{0, std::clamp<int64_t>(interval_.count(), 50'000, 1'000'000)};
    const itimerspec ticks{period, period};
    Require(timerfd_settime(ticker_.get(), 0, &ticks, nullptr) == 0 &&
                loop_.Watch(ticker_.get(), EPOLLIN, *this),
            "cannot make a timer");
  }

  void OnEvents(uint32_t /*events*/) override {
    uint64_t ticks = 0;
    if (read(ticker_.get(), &ticks, sizeof ticks) > 0) AskWhatIsDue(MonoClock::now());
  }

  void Await(const std::function<bool()>& done) {
    const MonoTime deadline = std::max(MonoClock::now(), end_) + kPatience;
    while (!done()) {
      Require(loop_.now() < deadline, "a request got no answer");
      loop_.Turn(std::chrono::milliseconds(100));
    }
  }

  const Json& order_;
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> tls_{SSL_CTX_new(TLS_client_method()),
                                                               SSL_CTX_free};
  io::EventLoop loop_;
  Script script_;
  std::vector<std::string> heads_;
  std::minstd_rand random_;
  size_t asked_ = 0;
  std::deque<Caller> callers_;
  std::vector<Caller*> free_;
  std::vector<Duration> latencies_;
  UniqueFd ticker_;
  Duration interval_{};
  MonoTime next_due_;
  MonoTime end_;
};

}  // namespace

void Load(const Json& order) {
  constexpr Duration kWarmUp = std::chrono::milliseconds(60);
  const Duration time = FromSeconds(order["seconds"].AsDouble().value_or(0));
  Generator generator(order);
  generator.Open();
  const Json warm_up = generator.Run(std::min(time, kWarmUp));
  Json result = generator.Run(time);
  result.At("warm_up_requests") =
      order["connections"].AsInt().value_or(1) + warm_up["requests"].AsInt().value_or(0);
  fmt::print("{}\n", result.Dump());
  std::fflush(stdout);
  while (std::getchar() != EOF) {
  }
}

}  // namespace kedahttp::traffic
