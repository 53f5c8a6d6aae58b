// The expression language of `scalingModifiers.formula`.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kedahttp/base/status.h"

namespace kedahttp::formula {

/// Without a value, `nil`.
using Variable = std::optional<double>;
using Variables = std::vector<std::pair<std::string, Variable>>;

/// Immutable, and cheap to copy.
class Formula {
 public:
  enum class OtherNames { kRefused, kLookedUpWhenRun };

  /// The error names the column and the cause, and for an unknown name the known ones.
  static absl::StatusOr<Formula> Compile(std::string text, const std::vector<std::string>& names,
                                         OtherNames others = OtherNames::kRefused);

  /// A number, which may be negative or not finite, or `nil`. Of two variables with one name the
  /// later counts.
  [[nodiscard]] absl::StatusOr<Variable> Evaluate(const Variables& variables) const;

  [[nodiscard]] const std::string& text() const;
  bool operator==(const Formula& other) const { return text() == other.text(); }

 private:
  struct Program;
  explicit Formula(std::shared_ptr<const Program> program) : program_(std::move(program)) {}

  std::shared_ptr<const Program> program_;
};

}  // namespace kedahttp::formula
