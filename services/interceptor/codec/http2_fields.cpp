#include "interceptor/codec/http2_fields.h"

#include <utility>

namespace kedahttp::codec {
namespace {

/// What the same field costs in HTTP/1.1 besides its name and value, so that limits agree.
constexpr size_t kFieldOverhead = 4;
constexpr size_t kMaxKeptBlockBytes = 4096;

thread_local std::vector<nghttp2_nv> outgoing_pairs;

void SetPseudoField(Head& head, std::string_view name, std::string_view value) {
  if (name == ":method") {
    head.method = value;
  } else if (name == ":path") {
    head.target = value;
  } else if (name == ":authority") {
    head.authority = value;
  } else if (name == ":status") {
    head.status = static_cast<int>(ParseInt(value).value_or(0));
  } else if (name == ":protocol") {
    head.upgrade = value;
  }
}

uint8_t* BytesOf(std::string_view text) {
  return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
}

}  // namespace

void HeaderBlock::Add(std::string_view name, std::string_view value) {
  seen_bytes_ += name.size() + value.size() + kFieldOverhead;
  if (seen_bytes_ > max_bytes_ || sizes_.size() > Head::kMaxFields) return;
  if (name != "cookie") return Keep(name, value);
  cookies_.append(cookies_.empty() ? "" : "; ").append(value);
}

void HeaderBlock::Keep(std::string_view name, std::string_view value) {
  text_.append(name).append(value);
  sizes_.push_back({static_cast<uint32_t>(name.size()), static_cast<uint32_t>(value.size())});
}

bool HeaderBlock::Fill(Head& head, bool ends_stream) {
  if (!cookies_.empty()) Keep("cookie", cookies_);
  head.Clear();
  head.source = text_;
  head.has_body = !ends_stream;
  const char* at = text_.data();
  for (const Sizes sizes : sizes_) {
    const std::string_view name(at, sizes.name);
    const std::string_view value(at + sizes.name, sizes.value);
    at += sizes.name + sizes.value;
    name.starts_with(':') ? SetPseudoField(head, name, value) : head.Add(name, value);
  }
  for (const Field& field : head.local_fields) {
    if (field.name == "te") head.accepts_trailers = true;
    if (field.name == "content-length") head.length = ParseInt(field.value);
  }
  // HTTP/1.1 carries trailers only after chunks.
  if (head.has_body && head.Has(Known::kTrailer)) head.length.reset();
  return seen_bytes_ <= max_bytes_ && sizes_.size() <= Head::kMaxFields;
}

void HeaderBlock::Clear() {
  text_.clear();
  sizes_.clear();
  cookies_.clear();
  if (std::exchange(seen_bytes_, 0) <= kMaxKeptBlockBytes) return;
  text_.shrink_to_fit();
  sizes_.shrink_to_fit();
  cookies_.shrink_to_fit();
}

FieldList::FieldList() : pairs_(outgoing_pairs) { pairs_.clear(); }

void FieldList::Add(std::string_view name, std::string_view value) {
  pairs_.push_back({BytesOf(name), BytesOf(value), name.size(), value.size(), 0});
}

void FieldList::Add(Fields fields) {
  for (const Field& field : fields) Add(field.name, field.value);
}

void FieldList::AddLength(uint64_t length) {
  length_ = std::to_string(length);
  Add("content-length", length_);
}

}  // namespace kedahttp::codec
