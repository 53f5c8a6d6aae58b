// Where request threads leave finished spans: a bounded queue that takes no lock.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "kedahttp/base/metrics.h"
#include "kedahttp/base/time.h"
#include "kedahttp/otlp/trace_context.h"

namespace kedahttp::otlp {

struct Span {
  /// Longer values are cut, and a longer trace state is left out.
  static constexpr size_t kMaxTextBytes = 512;
  /// OTLP's numbers.
  enum class Kind : uint8_t { kInternal = 1, kServer = 2 };

  /// `key` is a literal. An empty text is left out.
  void Set(std::string_view key, std::string_view text);
  void Set(std::string_view key, int64_t number) { attributes.emplace_back(key, number); }
  /// Takes each `tracestate` line in turn.
  void AddTraceState(std::string_view line);

  SpanContext context;
  std::string name;
  Kind kind = Kind::kServer;
  WallTime began;
  WallTime ended;
  /// Empty unless it failed.
  std::string error;
  std::string trace_state;
  std::vector<std::pair<std::string_view, std::variant<std::string, int64_t>>> attributes;
};

class Tracer {
 public:
  /// `on_batch` runs on a recording thread, when the queue reaches `batch_size`.
  Tracer(Sampler sampler, size_t capacity, size_t batch_size, std::function<void()> on_batch);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer();

  /// These two are for any thread. A span that finds the queue full is dropped.
  [[nodiscard]] SpanContext Begin(std::string_view traceparent) const {
    return sampler_.Begin(traceparent);
  }
  void Record(Span span);

  /// For one thread. At most a batch, oldest first.
  std::vector<Span> TakeBatch();
  [[nodiscard]] bool has_full_batch() const { return size_ >= batch_size_; }
  [[nodiscard]] size_t size() const { return size_; }

  void CountDropped(size_t spans) { dropped_ += spans; }
  [[nodiscard]] uint64_t dropped() const { return dropped_; }
  [[nodiscard]] MetricFamily DroppedMetric() const;

 private:
  struct Node {
    Span span;
    Node* next = nullptr;
  };

  const Sampler sampler_;
  const size_t capacity_;
  const size_t batch_size_;
  const std::function<void()> on_batch_;
  std::atomic<size_t> size_ = 0;
  std::atomic<uint64_t> dropped_ = 0;
  /// Newest first.
  std::atomic<Node*> arrived_ = nullptr;
  /// Oldest first, and the taker's alone.
  Node* ordered_ = nullptr;
};

}  // namespace kedahttp::otlp
