// RapidJSON's reader, building a Json.
#include <limits>

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include "kedahttp/base/json.h"

namespace kedahttp {
namespace {

class JsonBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonBuilder> {
 public:
  bool Null() { return Add(Json()); }
  bool Bool(bool value) { return Add(value); }
  bool Int(int value) { return Add(value); }
  bool Uint(unsigned value) { return Add(value); }
  bool Int64(int64_t value) { return Add(value); }
  bool Uint64(uint64_t value) {
    return value > std::numeric_limits<int64_t>::max() ? Add(static_cast<double>(value))
                                                       : Add(value);
  }
  bool Double(double value) { return Add(value); }
  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    return Add(std::string(text, size));
  }
  bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    keys_.emplace_back(text, size);
    return true;
  }
  bool StartObject() { return ++depth_ <= Json::kMaxDepth; }
  bool StartArray() { return ++depth_ <= Json::kMaxDepth; }

  bool EndObject(rapidjson::SizeType count) {
    Json::Object members;
    members.reserve(count);
    for (size_t back = count; back > 0; --back) {
      members.emplace_back(std::move(keys_[keys_.size() - back]),
                           std::move(values_[values_.size() - back]));
    }
    keys_.resize(keys_.size() - count);
    return Close(count, std::move(members));
  }

  bool EndArray(rapidjson::SizeType count) {
    Json::Array items(std::make_move_iterator(values_.end() - count),
                      std::make_move_iterator(values_.end()));
    return Close(count, std::move(items));
  }

  Json TakeResult() { return std::move(values_.back()); }

 private:
  bool Add(Json value) {
    values_.push_back(std::move(value));
    return true;
  }
  bool Close(size_t count, Json container) {
    --depth_;
    values_.resize(values_.size() - count);
    return Add(std::move(container));
  }

  std::vector<Json> values_;
  std::vector<std::string> keys_;
  size_t depth_ = 0;
};

}  // namespace

absl::StatusOr<Json> Json::Parse(std::string_view text) {
  rapidjson::MemoryStream stream(text.data(), text.size());
  JsonBuilder builder;
  // Not kParseFullPrecisionFlag: in RapidJSON 1.1 it reads out of bounds on extreme exponents.
  const rapidjson::ParseResult result =
      rapidjson::Reader().Parse<rapidjson::kParseIterativeFlag>(stream, builder);
  if (result.Code() == rapidjson::kParseErrorTermination) {
    return Invalid("bad JSON at byte {}: nested deeper than {}", result.Offset(), kMaxDepth);
  }
  if (result.IsError()) {
    return Invalid("bad JSON at byte {}: {}", result.Offset(),
                   rapidjson::GetParseError_En(result.Code()));
  }
  // The reader takes a NUL byte for the end.
  if (stream.Tell() != text.size()) return Invalid("bad JSON at byte {}: NUL", stream.Tell());
  return builder.TakeResult();
}

}  // namespace kedahttp
