// Cuts a formula into tokens. Private to this folder.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "kedahttp/base/status.h"
#include "kedahttp/formula/syntax.h"

namespace kedahttp::formula {

struct Token {
  enum class Kind { kEnd, kInteger, kFloat, kWord, kString, kSymbol };

  Kind kind = Kind::kEnd;
  /// A string's has its quotes.
  Span span;
  int64_t integer = 0;
  double real = 0;
};

/// The last is kEnd.
absl::StatusOr<std::vector<Token>> Tokenize(std::string_view text);

}  // namespace kedahttp::formula
