#include "kedahttp/base/json.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "kedahttp/base/text.h"

namespace kedahttp {
namespace {

const Json::Object::value_type* FindMember(const Json::Object& members, std::string_view key) {
  for (const auto& member : members) {
    if (member.first == key) return &member;
  }
  return nullptr;
}

}  // namespace

Json::Json() = default;
Json::Json(std::nullptr_t) {}
Json::Json(bool value) : value_(value) {}
Json::Json(Integer integer) : value_(integer.value) {}
Json::Json(double value) : value_(value) {}
Json::Json(const char* value) : value_(std::string(value)) {}
Json::Json(std::string_view value) : value_(std::string(value)) {}
Json::Json(std::string value) : value_(std::move(value)) {}
Json::Json(Array value) : value_(std::move(value)) {}
Json::Json(Object value) : value_(std::move(value)) {}
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json::~Json() = default;

// Both go through a temporary, since `other` may be a part of this value.
Json& Json::operator=(const Json& other) {
  *this = Json(other);
  return *this;
}
Json& Json::operator=(Json&& other) noexcept {
  auto taken = std::move(other.value_);
  value_ = std::move(taken);
  return *this;
}

bool Json::IsNull() const { return std::holds_alternative<std::monostate>(value_); }
bool Json::IsArray() const { return std::holds_alternative<Array>(value_); }
bool Json::IsObject() const { return std::holds_alternative<Object>(value_); }

std::optional<bool> Json::AsBool() const {
  if (const auto* value = std::get_if<bool>(&value_)) return *value;
  return std::nullopt;
}

std::optional<int64_t> Json::AsInt() const {
  if (const auto* value = std::get_if<int64_t>(&value_)) return *value;
  const auto* real = std::get_if<double>(&value_);
  if (real == nullptr || std::trunc(*real) != *real || std::abs(*real) >= 0x1p63) return {};
  return static_cast<int64_t>(*real);
}

std::optional<double> Json::AsDouble() const {
  if (const auto* value = std::get_if<double>(&value_)) return *value;
  if (const auto* value = std::get_if<int64_t>(&value_)) return static_cast<double>(*value);
  return std::nullopt;
}

std::optional<std::string_view> Json::AsString() const {
  if (const auto* value = std::get_if<std::string>(&value_)) return *value;
  return std::nullopt;
}

std::string_view Json::StringOr(std::string_view fallback) const {
  return AsString().value_or(fallback);
}

const Json::Array& Json::Items() const {
  static const Array kNone;
  const auto* items = std::get_if<Array>(&value_);
  return items != nullptr ? *items : kNone;
}

const Json::Object& Json::Members() const {
  static const Object kNone;
  const auto* members = std::get_if<Object>(&value_);
  return members != nullptr ? *members : kNone;
}

const Json& Json::operator[](std::string_view key) const {
  static const Json kNull;
  const auto* member = FindMember(Members(), key);
  return member != nullptr ? member->second : kNull;
}

Json& Json::At(std::string_view key) {
  if (!IsObject()) value_ = Object();
  auto& members = std::get<Object>(value_);
  for (auto& member : members) {
    if (member.first == key) return member.second;
  }
  return members.emplace_back(key, Json()).second;
}

void Json::Append(Json item) {
  if (!IsArray()) value_ = Array();
  std::get<Array>(value_).push_back(std::move(item));
}

void Json::Erase(std::string_view key) {
  if (auto* members = std::get_if<Object>(&value_)) {
    std::erase_if(*members, [key](const auto& member) { return member.first == key; });
  }
}

bool Json::operator==(const Json& other) const {
  if (IsObject() && other.IsObject()) {
    return Members().size() == other.Members().size() &&
           std::all_of(Members().begin(), Members().end(), [&other](const auto& member) {
             const auto* twin = FindMember(other.Members(), member.first);
             return twin != nullptr && twin->second == member.second;
           });
  }
  if (value_.index() != other.value_.index()) return AsInt() && AsInt() == other.AsInt();
  return value_ == other.value_;
}

std::string Json::Dump() const {
  std::string out;
  DumpTo(out);
  // Caches keep objects in this form, and growing has left up to half of it unused.
  out.shrink_to_fit();
  return out;
}

void Json::DumpTo(std::string& out) const {
  if (const auto* text = std::get_if<std::string>(&value_)) {
    AppendJsonString(out, *text);
  } else if (const auto* integer = std::get_if<int64_t>(&value_)) {
    out += std::to_string(*integer);
  } else if (const auto* truth = std::get_if<bool>(&value_)) {
    out += *truth ? "true" : "false";
  } else if (const auto* items = std::get_if<Array>(&value_)) {
    out += '[';
    for (const Json& item : *items) {
      if (&item != items->data()) out += ',';
      item.DumpTo(out);
    }
    out += ']';
  } else if (const auto* members = std::get_if<Object>(&value_)) {
    out += '{';
    for (const auto& member : *members) {
      if (&member != members->data()) out += ',';
      AppendJsonString(out, member.first);
      out += ':';
      member.second.DumpTo(out);
    }
    out += '}';
  } else if (const auto* real = std::get_if<double>(&value_); real && std::isfinite(*real)) {
    fmt::format_to(std::back_inserter(out), "{}", *real);
  } else {
    out += "null";
  }
}

int64_t SizeOf(const Json& value) {
  constexpr int64_t kValueBytes = 32;
  int64_t bytes = kValueBytes + std::ssize(value.StringOr(""));
  for (const Json& item : value.Items()) bytes += SizeOf(item);
  for (const auto& [key, member] : value.Members()) bytes += std::ssize(key) + SizeOf(member);
  return bytes;
}

void AppendJsonString(std::string& out, std::string_view text) {
  out += '"';
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text.front());
    size_t length = 1;
    if (byte == '"' || byte == '\\') {
      out += '\\';
      out += text.front();
    } else if (byte == '\n') {
      out += "\\n";
    } else if (byte < 0x20 || byte == 0x7f) {
      fmt::format_to(std::back_inserter(out), "\\u{:04x}", byte);
    } else if (byte < 0x80) {
      out += text.front();
    } else {
      while (length < text.size() && (text[length] & 0x80) != 0) ++length;
      out += RepairUtf8(text.substr(0, length));
    }
    text.remove_prefix(length);
  }
  out += '"';
}

}  // namespace kedahttp
