// The values of a running formula, and their types. Private to this folder.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "kedahttp/formula/syntax.h"

namespace kedahttp::formula {

struct List;
using Value = std::variant<std::monostate, bool, int64_t, double, std::shared_ptr<const List>>;

struct List {
  std::vector<Value> items;
  int depth = 1;
};

/// A set of Value's alternatives, a bit each in their order.
using Kinds = uint64_t;
inline constexpr Kinds kNilKind = 1;
inline constexpr Kinds kBooleanKind = 2;
inline constexpr Kinds kIntegerKind = 4;
inline constexpr Kinds kFloatKind = 8;
inline constexpr Kinds kListKind = 16;
inline constexpr Kinds kNumberKinds = kIntegerKind | kFloatKind;
inline constexpr Kinds kAllKinds = 31;

inline Kinds KindOf(const Value& value) { return Kinds{1} << value.index(); }
/// Null for any other kind.
const List* AsList(const Value& value);

/// What each operand of `op` must be, if that is the same for all.
Kinds OperandKinds(Op op);
std::string WrongOperand(Span span, Kinds wanted, Kinds found);
std::string WrongResult(Kinds found);
std::string Describe(Kinds kinds);

// These take only numbers.
double ToFloat(const Value& number);
bool Holds(Op relation, const Value& left, const Value& right);
/// With NaN last.
void SortNumbers(std::vector<Value>& numbers);
/// An operator or a function of one number, or of two. An error has no column yet.
absl::StatusOr<Value> Apply(Op op, const Value& number);
absl::StatusOr<Value> Apply(Op op, const Value& left, const Value& right);
/// min, max, mean or median.
Value Aggregate(Op op, std::vector<Value> numbers);

}  // namespace kedahttp::formula
