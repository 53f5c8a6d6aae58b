#include "kedahttp/net/loop.h"

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

namespace kedahttp::net {

namespace asio = boost::asio;

struct Loop::State {
  asio::io_context context{1};
  asio::executor_work_guard<asio::io_context::executor_type> work{context.get_executor()};
};

Loop::Loop() : state_(std::make_unique<State>()) {}
Loop::~Loop() = default;

void Loop::Run() {
  state_->context.run();
  state_->context.restart();
}

bool Loop::RunUntil(const std::function<bool()>& done, Duration limit) {
  // In slices, since another thread may be what makes `done` true.
  constexpr Duration kSlice = std::chrono::milliseconds(20);
  const MonoTime start = MonoClock::now();
  while (!done()) {
    const Duration left = limit - (MonoClock::now() - start);
    if (left <= Duration::zero()) return false;
    if (state_->context.stopped()) {
      state_->context.restart();
      return false;
    }
    state_->context.run_one_for(std::min(left, kSlice));
  }
  return true;
}

void Loop::Stop() { state_->context.stop(); }
void Loop::Post(std::function<void()> task) { asio::post(state_->context, std::move(task)); }
asio::io_context& Loop::context() { return state_->context; }

struct Timer::State : std::enable_shared_from_this<State> {
  explicit State(Loop& owner) : loop(owner) {}

  void Arm(MonoTime time) {
    due = time;
    // Asio cannot call back a wait that has already ended, so each carries its number.
    auto fire = [weak = weak_from_this(), number = ++armings] {
      if (const auto self = weak.lock(); self && self->armings == number) self->Fire();
    };
    if (time <= MonoClock::now()) return loop.Post(std::move(fire));
    if (!timer) timer = std::make_unique<asio::steady_timer>(loop.context());
    timer->expires_at(time);
    timer->async_wait([fire](boost::system::error_code) { fire(); });
  }

  void Fire() {
    if (period == Duration::zero()) return std::exchange(task, nullptr)();
    const MonoTime now = MonoClock::now();
    Arm(due + period > now ? due + period : now + period);
    const auto copy = task;  // It may replace itself.
    copy();
  }

  Loop& loop;
  /// Null once cancelled: each of thousands of sleeping workloads has timers that do not run.
  std::unique_ptr<asio::steady_timer> timer;
  std::function<void()> task;
  MonoTime due;
  Duration period{};
  uint64_t armings = 0;
};

Timer::Timer(Loop& loop) : state_(std::make_shared<State>(loop)) {}
Timer::~Timer() = default;

void Timer::After(Duration delay, std::function<void()> task) {
  const MonoTime now = MonoClock::now();
  At(delay < MonoTime::max() - now ? now + delay : MonoTime::max(), std::move(task));
}

void Timer::At(MonoTime time, std::function<void()> task) {
  state_->period = Duration::zero();
  state_->Arm(time);
  state_->task.swap(task);
}

void Timer::Every(Duration period, std::function<void()> task) {
  After(period, std::move(task));
  state_->period = std::max(period, Duration(1));
}

void Timer::Cancel() {
  ++state_->armings;
  state_->timer.reset();
  const auto dropped = std::exchange(state_->task, nullptr);  // It may own this timer.
}

bool Timer::pending() const { return state_->task != nullptr; }

struct StopSignals::State : std::enable_shared_from_this<State> {
  State(Loop& loop, std::function<void()> callback)
      : signals(loop.context(), SIGTERM, SIGINT), on_signal(std::move(callback)) {}

  void Wait() {
    signals.async_wait([weak = weak_from_this()](boost::system::error_code error, int) {
      const auto self = weak.lock();
      if (error || !self) return;
      self->Wait();
      self->on_signal();
    });
  }

  asio::signal_set signals;
  std::function<void()> on_signal;
};

StopSignals::StopSignals(Loop& loop, std::function<void()> on_signal)
    : state_(std::make_shared<State>(loop, std::move(on_signal))) {
  std::signal(SIGPIPE, SIG_IGN);
  state_->Wait();
}

StopSignals::~StopSignals() = default;

}  // namespace kedahttp::net
