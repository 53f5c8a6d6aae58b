// Reading an object's fields with checks. The first complaint is kept, with the field's path, and
// reading goes on with a harmless value, so that a parser is a plain list of fields.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kedahttp/base/json.h"
#include "kedahttp/base/status.h"
#include "kedahttp/base/time.h"

namespace kedahttp::api {

/// Every reader gives nothing for an absent field, and complains about one of the wrong type.
class Field {
 public:
  static constexpr int64_t kMaxInt = std::numeric_limits<int32_t>::max();

  /// `value` and `problem` outlive the field and its children.
  Field(const Json& value, std::string path, absl::Status& problem)
      : value_(&value), path_(std::move(path)), problem_(&problem) {}

  [[nodiscard]] bool present() const { return !value_->IsNull(); }
  void Reject(std::string_view why) const;
  /// Complains if it is absent or an empty string.
  Field Required() const;  // NOLINT(modernize-use-nodiscard)

  Field operator[](std::string_view name) const;
  [[nodiscard]] std::vector<Field> Items() const;
  [[nodiscard]] std::vector<std::pair<std::string, Field>> Members() const;

  [[nodiscard]] std::optional<std::string> OptionalText() const;
  [[nodiscard]] std::string Text() const { return OptionalText().value_or(""); }
  [[nodiscard]] std::optional<int32_t> Int(int64_t min, int64_t max = kMaxInt) const;
  /// An empty string counts as absent.
  [[nodiscard]] std::optional<Duration> Time(Duration min = Duration::zero()) const;
  /// Whether it is `other`, as opposed to `usual` or absent.
  [[nodiscard]] bool Chooses(std::string_view other, std::string_view usual) const;

 private:
  const Json* value_;
  std::string path_;
  absl::Status* problem_;
};

}  // namespace kedahttp::api
