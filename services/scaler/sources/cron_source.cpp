#include "scaler/sources/cron_source.h"

#include <utility>

#include "kedahttp/schedule/window.h"

namespace kedahttp::scaler {
namespace {

class CronSource final : public Source {
 public:
  CronSource(net::Loop& loop, const api::CronTrigger& spec)
      : window_(schedule::Window::Parse(spec.time_zone, spec.start, spec.end)),
        replicas_(spec.replicas),
        timer_(loop) {}

  void Read(Callback on_done) override {
    timer_.After(Duration::zero(), [this, on_done = std::move(on_done)] { on_done(Look()); });
  }

 private:
  [[nodiscard]] absl::StatusOr<scaling::Sample> Look() const {
    if (!window_.ok()) return window_.status();
    const bool open = window_->Contains(WallClock::now());
    return scaling::Sample{.value = open ? replicas_ : 0, .active = open};
  }

  absl::StatusOr<schedule::Window> window_;
  double replicas_;
  net::Timer timer_;
};

}  // namespace

std::unique_ptr<Source> MakeCronSource(net::Loop& loop, const api::CronTrigger& spec) {
  return std::make_unique<CronSource>(loop, spec);
}

}  // namespace kedahttp::scaler
