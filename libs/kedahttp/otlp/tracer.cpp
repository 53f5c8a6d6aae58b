#include "kedahttp/otlp/tracer.h"

#include <algorithm>

namespace kedahttp::otlp {

void Span::Set(std::string_view key, std::string_view text) {
  if (!text.empty()) attributes.emplace_back(key, std::string(text.substr(0, kMaxTextBytes)));
}

void Span::AddTraceState(std::string_view line) {
  if (line.empty() || trace_state.size() + line.size() > kMaxTextBytes) return;
  trace_state.append(trace_state.empty() ? "" : ",").append(line);
}

Tracer::Tracer(Sampler sampler, size_t capacity, size_t batch_size, std::function<void()> on_batch)
    : sampler_(sampler),
      capacity_(capacity),
      batch_size_(std::min(batch_size, capacity)),
      on_batch_(std::move(on_batch)) {}

Tracer::~Tracer() {
  while (size_ > 0) TakeBatch();
}

void Tracer::Record(Span span) {
  size_t before = size_;
  do {
    if (before >= capacity_) return CountDropped(1);
  } while (!size_.compare_exchange_weak(before, before + 1));
  auto* node = new Node{std::move(span), arrived_};
  while (!arrived_.compare_exchange_weak(node->next, node)) {
  }
  if (before + 1 == batch_size_) on_batch_();
}

std::vector<Span> Tracer::TakeBatch() {
  std::vector<Span> batch;
  while (batch.size() < batch_size_) {
    if (ordered_ == nullptr) {
      for (Node* node = arrived_.exchange(nullptr); node != nullptr;) {
        Node* const older = std::exchange(node->next, ordered_);
        ordered_ = std::exchange(node, older);
      }
      if (ordered_ == nullptr) break;
    }
    const std::unique_ptr<Node> oldest(std::exchange(ordered_, ordered_->next));
    batch.push_back(std::move(oldest->span));
  }
  size_ -= batch.size();
  return batch;
}

MetricFamily Tracer::DroppedMetric() const {
  return {.name = "otlp.spans.dropped",
          .type = MetricFamily::Type::kCounter,
          .help = "Spans that found the queue full, or whose export failed.",
          .samples = {{.value = static_cast<double>(dropped())}}};
}

}  // namespace kedahttp::otlp
