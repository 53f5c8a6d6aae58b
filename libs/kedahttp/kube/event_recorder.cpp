#include "kedahttp/kube/event_recorder.h"

#include <algorithm>
#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "kedahttp/base/log.h"
#include "kedahttp/base/text.h"
#include "kedahttp/kube/rate_limiter.h"
#include "kedahttp/kube/resource.h"

namespace kedahttp::kube {

class EventRecorder::State {
 public:
  State(const Client& client, std::string component, Duration spacing)
      : client_(client), component_(std::move(component)), spacing_(spacing) {}

  void Record(const ObjectReference& object, EventType type, std::string_view reason,
              std::string_view message, const Json& annotations) {
    if (waiting_.size() >= kMaxWaiting) return Warn("too many are waiting");
    History& history = HistoryOf(object);
    const auto series = SeriesOf(history, object, type, reason, message.substr(0, 1024));
    series->annotations = annotations;
    ++series->count;
    series->last = WallClock::now();
    if (series->waiting || !history.allowance.TryTake(MonoClock::now())) return;
    series->waiting = true;
    waiting_.push_back(series);
    WriteNext();
  }

 private:
  static constexpr size_t kMaxWaiting = 1000;
  static constexpr size_t kMaxObjects = 4096;
  static constexpr size_t kMaxSeriesPerObject = 8;

  // The repeats of one event.
  struct Series {
    ObjectReference object;
    EventType type;
    std::string reason;
    std::string message;
    std::string name;
    WallTime first;
    WallTime last;
    int64_t count = 0;
    bool waiting = false;
    bool created = false;
    Json annotations;
  };

  struct History {
    RateLimiter allowance;
    std::vector<std::shared_ptr<Series>> series;
  };

  History& HistoryOf(const ObjectReference& object) {
    const std::string key =
        fmt::format("{}/{}/{}/{}", object.kind, object.in_namespace, object.name, object.uid);
    const auto found = histories_.try_emplace(key, History{{1 / ToSeconds(spacing_), 25}});
    if (found.second) oldest_first_.push_back(key);
    if (oldest_first_.size() > kMaxObjects) {
      histories_.erase(oldest_first_.front());
      oldest_first_.pop_front();
    }
    return found.first->second;
  }

  std::shared_ptr<Series> SeriesOf(History& history, const ObjectReference& object, EventType type,
                                   std::string_view reason, std::string_view message) {
    for (const auto& old : history.series) {
      if (old->type == type && old->reason == reason && old->message == message) return old;
    }
    if (history.series.size() == kMaxSeriesPerObject) history.series.erase(history.series.begin());
    const WallTime now = WallClock::now();
    serial_ = std::max<int64_t>(serial_ + 1, Duration(now.time_since_epoch()).count());
    // A name has at most 253 characters, and its parts end with a letter or digit.
    std::string stem = object.name.substr(0, 230);
    while (stem.ends_with('.') || stem.ends_with('-')) stem.pop_back();
    return history.series.emplace_back(
        std::make_shared<Series>(Series{object, type, std::string(reason), std::string(message),
                                        fmt::format("{}.{:x}", stem, serial_), now}));
  }

  [[nodiscard]] Json EventFor(const Series& series) const {
    const ObjectReference& object = series.object;
    return Json::Object{
        {"apiVersion", "v1"},
        {"kind", "Event"},
        {"metadata", Json::Object{{"name", series.name}, {"annotations", series.annotations}}},
        {"involvedObject", Json::Object{{"apiVersion", object.api_version},
                                        {"kind", object.kind},
                                        {"namespace", object.in_namespace},
                                        {"name", object.name},
                                        {"uid", object.uid}}},
        {"type", series.type == EventType::kNormal ? "Normal" : "Warning"},
        {"reason", series.reason},
        {"message", series.message},
        {"source", Json::Object{{"component", component_}}},
        {"reportingComponent", component_},
        {"firstTimestamp", FormatTime(series.first)},
        {"lastTimestamp", FormatTime(series.last)},
        {"count", series.count}};
  }

  void WriteNext() {
    if (call_.active() || waiting_.empty()) return;
    const auto series = std::move(waiting_.front());
    waiting_.pop_front();
    series->waiting = false;
    Write(series);
  }

  void Write(const std::shared_ptr<Series>& series) {
    const Resource events{"v1", "events"};
    const std::string& where = series->object.in_namespace;
    const std::string in_namespace = where.empty() ? "default" : where;
    auto on_done = [this, series](const absl::StatusOr<Json>& result) {
      // The API server forgets an Event after an hour.
      if (absl::IsNotFound(result.status()) && std::exchange(series->created, false)) {
        return Write(series);
      }
      if (result.ok() || absl::IsAlreadyExists(result.status())) series->created = true;
      if (!result.ok()) Warn(Message(result.status()));
      WriteNext();
    };
    const Json patch =
        Json::Object{{"count", series->count}, {"lastTimestamp", FormatTime(series->last)}};
    call_ = series->created
                ? client_.MergePatch(events.Path(in_namespace, series->name), patch, on_done)
                : client_.Post(events.Path(in_namespace), EventFor(*series), on_done);
  }

  void Warn(std::string_view cause) {
    warnings_.Warn("event", fmt::format("dropped an Event: {}", cause));
  }

  Client client_;
  std::string component_;
  Duration spacing_;
  net::Call call_;
  LogThrottle warnings_;
  StringMap<History> histories_;
  std::deque<std::string> oldest_first_;
  std::deque<std::shared_ptr<Series>> waiting_;
  int64_t serial_ = 0;
};

EventRecorder::EventRecorder(const Client& client, std::string component, Duration spacing)
    : state_(std::make_unique<State>(client, std::move(component), spacing)) {}
EventRecorder::~EventRecorder() = default;

void EventRecorder::Record(const ObjectReference& object, EventType type, std::string_view reason,
                           std::string_view message, const Json& annotations) {
  state_->Record(object, type, reason, message, annotations);
}

}  // namespace kedahttp::kube
