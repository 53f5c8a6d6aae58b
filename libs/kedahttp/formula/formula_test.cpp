#include "kedahttp/formula/formula.h"

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "kedahttp/testing/catch.h"

namespace kedahttp::formula {
namespace {

using Table = std::vector<std::pair<std::string, std::string>>;

absl::StatusOr<Formula> CompileExample(const std::string& text) {
  return Formula::Compile(text, {"a", "b", "gone", "my-trigger"});
}

/// The result or the error, as text.
std::string Shown(const absl::StatusOr<Variable>& result) {
  if (!result.ok()) return std::string(Message(result.status()));
  if (!*result) return "nil";
  return std::isnan(**result) ? "nan" : fmt::format("{}", **result);
}

std::string Computed(const std::string& text) {
  const absl::StatusOr<Formula> formula = CompileExample(text);
  if (!formula.ok()) return fmt::format("refused: {}", Message(formula.status()));
  return Shown(formula->Evaluate({{"a", 7}, {"b", 2}, {"gone", std::nullopt}, {"my-trigger", 5}}));
}

void CheckResults(const Table& table) {
  for (const auto& row : table) {
    CAPTURE(row.first);
    CHECK(Computed(row.first) == row.second);
  }
}

void CheckRefusals(const Table& table) {
  for (const auto& row : table) CheckResults({{row.first, "refused: " + row.second}});
}

void CheckConditions(const std::vector<std::string>& conditions, bool hold) {
  for (const std::string& each : conditions) CheckResults({{each + " ? 1 : 0", hold ? "1" : "0"}});
}

std::string Repeated(const std::string& piece, size_t times) {
  std::string text;
  for (size_t i = 0; i < times; ++i) text += piece;
  return text;
}

TEST_CASE("literals, names and comments") {
  CheckResults({
      {"1_000", "1000"},
      {"0x10 + 0b11 + 0o10 + 010", "37"},
      {"0x1e+1", "31"},
      {".5 + 1.", "1.5"},
      {"1e3 + 25E-2", "1000.25"},
      {"$env[\"my-trigger\"] + $env['a'] + $env.b", "14"},
      {"a /* times */\n* b // twice\n", "14"},
      {"gone", "nil"},
  });
}

TEST_CASE("arithmetic and its precedence") {
  CheckResults({
      {"1 + 2 * 3", "7"},
      {"(1 + 2) * 3", "9"},
      {"10 - 3 - 2", "5"},
      {"12 / 3 / 2", "2"},
      {"7/2", "3.5"},
      {"a/0", "inf"},
      {"0/0", "nan"},
      {"-2**2", "-4"},
      {"2**3^2", "512"},
      {"2**-1", "0.5"},
      {"2 * 3**2", "18"},
      {"- -a + +b", "9"},
      {"int(a) % 2", "1"},
      {"-7 % 3", "-1"},
      {"7 % -3", "1"},
      {"(2 * 5 - 1) % 5", "4"},
      {"9007199254740993 % 2", "1"},
      {"(-9223372036854775807 - 1) % -1", "0"},
      {"gone ?? 3", "3"},
      {"gone ?? gone ?? b", "2"},
      {"1 + gone ?? 2", "3"},
      {"1 + a ?? 2", "8"},
      {"-gone ?? 2", "-2"},
      {"(gone ?? 1) + 2", "3"},
  });
}

TEST_CASE("conditions") {
  CheckConditions({"a == 7",
                   "7 == 7.0",
                   "a != b",
                   "1 < a < 9",
                   "9 > a >= 7 > b",
                   "b <= 2",
                   "gone == nil",
                   "a != nil",
                   "gone != 0",
                   "a in [1, 7]",
                   "a not in [1, 2]",
                   "a in 1..3+4",
                   "a in 0..1000000000",
                   "nil in [gone]",
                   "[a, [b]] == [7, [2]]",
                   "not (a < 1)",
                   "!false",
                   "true or true and false",
                   "true || gone > 1",
                   "not false and true",
                   "1 < 2 == true"},
                  true);
  CheckConditions({"1 < a < 7", "9 < a < gone", "false && gone > 1", "7.5 in 1..9", "a in 9..1",
                   "gone in 1..9", "a in []", "[1] == [1, 2]", "0/0 == 0/0", "not true and false",
                   "9007199254740993 == 9007199254740992"},
                  false);
}

TEST_CASE("branches and let") {
  CheckResults({
      {"a > 9 ? 1 : a > 5 ? 2 : 3", "2"},
      {"a > 5 ? b > 5 ? 1 : 2 : 3", "2"},
      {"a > 5 ?.5:1", "0.5"},
      {"if a > 9 { 1 } else if a > 5 { 2 } else { 3 }", "2"},
      {"1 + (if a > 9 { 1 } else { let x = b; x })", "3"},
      {"gone == nil ? nil : gone * 2", "nil"},
      {"let x = a + 1; let y = x * 2; y - x", "8"},
      {"(let x = 1; x) + (let x = 2; x)", "3"},
  });
}

TEST_CASE("functions of numbers") {
  CheckResults({
      {"abs(b - a)", "5"},
      {"abs(-7) % 4", "3"},
      {"ceil(a / b)", "4"},
      {"floor(-a / b)", "-4"},
      {"round(2.5)", "3"},
      {"round(-2.5)", "-3"},
      {"int(-3.9)", "-3"},
      {"float(3)", "3"},
      {"min(a, b, 3)", "2"},
      {"max(1, [b, [a]])", "7"},
      {"max(5, 3) % 3", "2"},
      {"max([])", "nil"},
      {"min(1, 0/0)", "nan"},
      {"max(0/0, 1)", "nan"},
      {"mean(a, b)", "4.5"},
      {"mean([])", "0"},
      {"median([a, 100, b])", "7"},
      {"median(1, a, 100, b)", "4.5"},
  });
}

TEST_CASE("lists, predicates and pipes") {
  CheckResults({
      {"[a, b,][0]", "7"},
      {"[a, b][-1]", "2"},
      {"[4, 5, 6][b]", "6"},
      {"len(1..3+1)", "4"},
      {"len(3..1)", "0"},
      {"first([a, b]) - last([a, b])", "5"},
      {"first([]) ?? 9", "9"},
      {"sort([a, 3, b])[1]", "3"},
      {"sum(1..4)", "10"},
      {"sum([a, b], # * 2)", "18"},
      {"count([a, b], {# > 1})", "2"},
      {"count([a > 3, b > 3])", "1"},
      {"sum(filter([a, gone, b], # != nil))", "9"},
      {"sum(map([a, b], # * #index))", "2"},
      {"sum(1..3, sum(1..#, #) * #)", "25"},
      {"reduce([a, b], #acc + #, 1)", "10"},
      {"reduce([a, b], #acc - #)", "5"},
      {"reduce(1..2, #acc + sum(1..2, # * #acc), 1)", "16"},
      {"a + 1 | min(5)", "5"},
      {"[a, b, gone] | map(# ?? 1) | filter(# > 1) | sum()", "9"},
      {"[a, b] | sum() > 8 ? 1 : 0", "1"},
  });
  CheckConditions({"all([a, b], # > 1)", "all([], false)", "any([a, gone], # > 5)",
                   "none([a, b], # > 7)", "one([a, b], # > 5)"},
                  true);
  CheckConditions({"all([a, b], # > 2)", "any([a, b], # > 7)", "none([a, b], # > 5)",
                   "one([a, b], # > 1)", "one([], true)"},
                  false);
}

TEST_CASE("a syntax error names its place and cause") {
  CheckRefusals({
      {"", "column 1: expected a value, found the end"},
      {"a +", "column 4: expected a value, found the end"},
      {"a b", R"(column 3: expected an operator, found "b")"},
      {"(a", "column 3: expected \")\", found the end"},
      {"[a b]", R"(column 4: expected "," or "]", found "b")"},
      {"a +\n  * b", R"(line 2, column 3: expected a value, found "*")"},
      {"/* é */ a @ b", R"(column 11: unexpected character "@")"},
      {"a × b", "column 3: unexpected character outside ASCII"},
      {"a /* b", "column 3: the comment is not closed"},
      {"$env['a]", "column 6: the string is not closed"},
      {"'a'", "column 1: a string can stand only in $env[]"},
      {"2x", R"(column 1: "2x" is not a number)"},
      {"1e", R"(column 1: "1e" is not a number)"},
      {"1e999", R"(column 1: "1e999" is out of range)"},
      {"9223372036854775808", R"(column 1: "9223372036854775808" is out of range)"},
      {"a ?? 1 + 2", R"(column 8: "+" cannot follow "??" without parentheses)"},
      {"if a > 1 { 1 }", R"(column 15: expected "else", found the end)"},
      {"let a = 1; a", R"(column 5: "a" already has a value)"},
      {"let x = 1; let x = 2; x", R"(column 16: "x" already has a value)"},
      {"let max = 1; 2", R"(column 5: "max" names a function)"},
      {"round(a, 2)", R"(column 1: "round" takes 1 argument, not 2)"},
      {"max()", R"(column 1: "max" takes at least 1 argument, not 0)"},
  });
  CHECK(Computed("sum([a], #acc)").starts_with(R"(refused: column 10: "#acc" has no value here)"));
}

TEST_CASE("an unknown name lists the known ones") {
  const std::string known = R"(; the known ones are: "a", "b", "gone", "my-trigger")";
  CheckRefusals({
      {"a + c", R"(column 5: unknown name "c")" + known},
      {"$env['c']", R"(column 7: unknown name "c")" + known},
      {"(let x = 1; x) + x", R"(column 18: unknown name "x")" + known},
      {"my-trigger", R"(column 1: unknown name "my")" + known + R"(; write $env["my-trigger"])"},
  });
  CHECK(Computed("sqrt(a)").starts_with(
      R"(refused: column 1: unknown function "sqrt"; the known ones are: abs, all, )"));
}

TEST_CASE("what can never work is refused") {
  CheckRefusals({
      {"a > 1", "column 3: the result must be a number, not a boolean"},
      {"let x = a; [x]", "column 12: the result must be a number, not a list"},
      {"nil", "column 1: the result must be a number, not nil"},
      {"a % 2", R"(column 3: "%" needs an integer, not a float; convert it with int())"},
      {"ceil(a) % 2", R"(column 9: "%" needs an integer, not a float; convert it with int())"},
      {"sum([a]) % 2", R"(column 10: "%" needs an integer, not a float; convert it with int())"},
      {"len(1..a)", R"(column 6: ".." needs an integer, not a float; convert it with int())"},
      {"not a > 1 ? 1 : 0", R"(column 1: "not" needs a boolean, not a float)"},
      {"a ? 1 : 0", R"(column 3: "?" needs a boolean, not a float)"},
      {"a > 1 and 2 ? 1 : 0", R"(column 7: "and" needs a boolean, not an integer)"},
      {"a > 1 ? 1 : a + true", R"(column 15: "+" needs a number, not a boolean)"},
      {"a + nil", R"(column 3: "+" needs a number, not nil)"},
      {"1 < a < [9] ? 1 : 0", R"(column 7: "<" needs a number, not a list)"},
      {"a == true ? 1 : 0", "column 3: cannot compare a float with a boolean"},
      {"sum(a, b)", R"(column 1: "sum" needs a list, not a float)"},
      {"count([a], # + 1)", R"(column 1: "count" needs a boolean, not a float)"},
      {"max([a > 1])", R"(column 1: "max" needs a number, not a boolean)"},
      {"a[0]", R"(column 2: "[" needs a list, not a float)"},
      {"[a, b][2]", "column 7: index 2 is outside a list of 2"},
      {"int(a) % 0", "column 8: remainder of a division by zero"},
      {"9223372036854775807 + 1", "column 21: the integer overflows"},
  });
}

TEST_CASE("what fails only on some values compiles, and fails when it runs") {
  CheckResults({
      {"gone + 1", R"(column 6: "+" needs a number, not nil)"},
      {"gone > 1 ? 1 : 0", R"(column 6: ">" needs a number, not nil)"},
      {"max(a, gone)", R"(column 1: "max" needs a number or a list, not nil)"},
      {"max([a, gone])", R"(column 1: "max" needs a number, not nil)"},
      {"sum([a, gone])", R"(column 1: "sum" needs a number, not nil)"},
      {"[1, 2][int(a)]", "column 7: index 7 is outside a list of 2"},
      {"5 % int(b - 2)", "column 3: remainder of a division by zero"},
      {"int(a / 0)", "column 1: inf does not fit an integer"},
      {"a > 1 ? true : 1", "column 7: the result must be a number, not a boolean"},
      {"reduce(filter([a], # < 0), #acc + #)", "column 1: an empty list needs an initial value"},
      {"a > 1 ? a : [a][5]", "7"},
      // KEDA tries a formula with every variable at -1, and would refuse these.
      {"10 % int(a + 1)", "2"},
      {"[1, 2, 3][int(b) * 4 - 7]", "2"},
  });
}

TEST_CASE("other names can be looked up when it runs") {
  const auto formula = Formula::Compile("a + late", {"a"}, Formula::OtherNames::kLookedUpWhenRun);
  REQUIRE(formula.ok());
  CHECK(Shown(formula->Evaluate({{"a", 1}, {"late", 2}, {"a", 10}})) == "12");
  CHECK(Shown(formula->Evaluate({{"a", 1}})) ==
        R"(column 5: unknown name "late"; the known ones are: "a")");
}

TEST_CASE("every kind of nesting and of chain ends at depth 64") {
  CHECK(Computed(Repeated("(", 64) + "a" + Repeated(")", 64)) == "7");
  CHECK(Computed("a" + Repeated("+1", 64)) == "71");
  CHECK(Computed(Repeated("abs(", 64) + "a" + Repeated(")", 64)) == "7");

  const Table around = {
      {"(", ")"},       {"[", "]"},           {"abs(", ")"},   {"-", ""},       {"!", ""},
      {"", "+1"},       {"", "**1"},          {"", "??1"},     {"", "<1"},      {"", "[0]"},
      {"a[", "]"},      {"", "|abs()"},       {"true?1:", ""}, {"true?", ":1"}, {"sum(a,", ")"},
      {"let x=", ";1"}, {"if a{1}else ", ""},
  };
  for (const auto& pair : around) {
    for (const size_t times : {size_t{65}, 4095 / (pair.first.size() + pair.second.size())}) {
      const std::string result =
          Computed(Repeated(pair.first, times) + "a" + Repeated(pair.second, times));
      CAPTURE(pair.first, pair.second, times, result);
      CHECK(result.ends_with("nested or chained more than 64 deep"));
    }
  }
}

TEST_CASE("length, lists and steps are bounded") {
  CheckResults({
      {"a" + Repeated(" ", 4095), "7"},
      {"a/*" + Repeated("é", 4091) + "*/", "7"},
      {"a" + Repeated(" ", 4096), "refused: it has 4097 characters, and may have 4096 at most"},
      {"len(1..1000)", "1000"},
      {"len(0..1000)", "refused: column 6: a list may have 1000 items at most"},
      {"len([" + Repeated("a,", 1001) + "])",
       "refused: column 5: a list may have 1000 items at most"},
      {"len(int(-a * 1e18)..int(a * 1e18))", "column 19: a list may have 1000 items at most"},
      {"len(reduce(1..99, [#acc], a))", "column 19: lists are nested more than 64 deep"},
  });
  for (const char* text :
       {"a + sum(1..999, sum(1..999, sum(1..999)))", "max(reduce(1..60, [#acc, #acc], a))",
        "let x = reduce(1..60, [#acc, #acc], a); x == x ? 1 : 0"}) {
    CAPTURE(text);
    CHECK(Computed(text).ends_with("it takes more than 20000 steps"));
  }
}

}  // namespace
}  // namespace kedahttp::formula
