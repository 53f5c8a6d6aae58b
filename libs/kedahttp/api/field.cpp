#include "kedahttp/api/field.h"

#include "kedahttp/base/text.h"

namespace kedahttp::api {

void Field::Reject(std::string_view why) const {
  if (problem_->ok()) *problem_ = Invalid("{}: {}", path_, why);
}

Field Field::Required() const {
  if (!present() || value_->AsString() == "") Reject("is required");
  return *this;
}

Field Field::operator[](std::string_view name) const {
  if (present() && !value_->IsObject()) Reject("must be an object");
  return {(*value_)[name], fmt::format("{}.{}", path_, name), *problem_};
}

std::vector<Field> Field::Items() const {
  if (present() && !value_->IsArray()) Reject("must be a list");
  std::vector<Field> items;
  for (const Json& item : value_->Items()) {
    items.emplace_back(item, fmt::format("{}[{}]", path_, items.size()), *problem_);
  }
  return items;
}

std::vector<std::pair<std::string, Field>> Field::Members() const {
  if (present() && !value_->IsObject()) Reject("must be an object");
  std::vector<std::pair<std::string, Field>> members;
  for (const auto& [name, value] : value_->Members()) {
    members.emplace_back(name, Field(value, fmt::format("{}[{}]", path_, Quote(name)), *problem_));
  }
  return members;
}

std::optional<std::string> Field::OptionalText() const {
  if (const auto text = value_->AsString()) return std::string(*text);
  if (present()) Reject("must be a string");
  return std::nullopt;
}

std::optional<int32_t> Field::Int(int64_t min, int64_t max) const {
  if (!present()) return std::nullopt;
  const std::optional<int64_t> number = value_->AsInt();
  if (!number) {
    Reject("must be an integer");
  } else if (*number < min) {
    Reject(fmt::format("is {}, but must be at least {}", *number, min));
  } else if (*number > max) {
    Reject(fmt::format("is {}, but must be at most {}", *number, max));
  } else {
    return static_cast<int32_t>(*number);
  }
  return std::nullopt;
}

std::optional<Duration> Field::Time(Duration min) const {
  const std::string text = Text();
  if (text.empty()) return std::nullopt;
  const absl::StatusOr<Duration> duration = ParseDuration(text);
  if (!duration.ok()) {
    Reject(Message(duration.status()));
  } else if (*duration < min) {
    Reject(fmt::format("is {}, but must be at least {}", Quote(text), FormatDuration(min)));
  } else {
    return *duration;
  }
  return std::nullopt;
}

bool Field::Chooses(std::string_view other, std::string_view usual) const {
  const std::string text = Text();
  if (!text.empty() && text != other && text != usual) {
    Reject(fmt::format("is {}, but must be {} or {}", Quote(text), usual, other));
  }
  return text == other;
}

}  // namespace kedahttp::api
