// Seeded random formulas, against a model that computes them as it writes them.
#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <string>
#include <string_view>

#include "kedahttp/formula/formula.h"
#include "kedahttp/formula/syntax.h"
#include "kedahttp/testing/catch.h"

namespace kedahttp::formula {
namespace {

enum class Binding { kChoice, kSum, kProduct, kSign, kAtom };

struct Written {
  std::string text;
  double value;
  Binding binding = Binding::kAtom;

  /// With parentheses only where precedence needs them.
  [[nodiscard]] std::string In(Binding place) const {
    return binding < place ? "(" + text + ")" : text;
  }
};

class Writer {
 public:
  explicit Writer(unsigned seed) : random_(seed) {}

  size_t Below(size_t limit) { return random_() % limit; }

  Written Number(int depth) {
    if (depth == 0) {
      const size_t digit = Below(12);
      if (digit >= 10) return digit == 10 ? Written{"a", 2.5} : Written{"gone ?? a", 2.5, kLoose};
      return {std::to_string(digit), static_cast<double>(digit)};
    }
    const Written x = Number(depth - 1);
    const Written y = Number(static_cast<int>(Below(depth)));
    const auto infix = [&](const char* symbol, double value, Binding own, Binding tighter) {
      return Written{x.In(own) + symbol + y.In(tighter), value, own};
    };
    switch (Below(10)) {
      case 0:
        return infix("+", x.value + y.value, Binding::kSum, Binding::kProduct);
      case 1:
        return infix("-", x.value - y.value, Binding::kSum, Binding::kProduct);
      case 2:
        return infix(" * ", x.value * y.value, Binding::kProduct, Binding::kSign);
      case 3:
        return y.value == 0 ? x : infix("/", x.value / y.value, Binding::kProduct, Binding::kSign);
      case 4:
        return {"-" + x.In(Binding::kSign), -x.value, Binding::kSign};
      case 5:
        return {fmt::format("max({}, {})", x.text, y.text), std::max(x.value, y.value)};
      case 6:
        return {fmt::format("sum([{}, {}], #)", x.text, y.text), x.value + y.value};
      case 7:
        return {fmt::format("[{}, {}][-1]", x.text, y.text), y.value};
      case 8: {
        const std::string name = fmt::format("x{}", ++lets_);
        return {fmt::format("let {0} = {1}; {0} - {2}", name, x.text, y.In(Binding::kProduct)),
                x.value - y.value, kLoose};
      }
      default:
        return {fmt::format("{} < 3 ? a : {}", x.In(Binding::kSum), y.text),
                x.value < 3 ? 2.5 : y.value, kLoose};
    }
  }

  /// Well formed, with no regard for types.
  std::string Anything(int depth) {
    constexpr auto kLeaves = std::to_array<std::string_view>(
        {"a", "gone", "0", "2", "1.5", "nil", "true", "[]", "[a, 1]", "(1..3)"});
    constexpr auto kShapes = std::to_array<std::string_view>(
        {"(_+_)",     "(_*_)",      "(_%_)",        "(_??_)",
         "(_.._)",    "(_<_<=_)",   "(_?_:_)",      "(-_)",
         "(_ or _)",  "[_,_]",      "_[_]",         "abs(_)",
         "int(_)",    "max(_,_)",   "first(_)",     "sort(_)",
         "sum(_)",    "len(_)",     "map(_,[#,_])", "filter(_,#>_)",
         "median(_)", "count(_,_)", "min(_)",       "reduce(_,#acc+#,_)"});
    if (depth == 0 || Below(4) == 0) return std::string(kLeaves[Below(kLeaves.size())]);
    std::string text;
    for (const char c : kShapes[Below(kShapes.size())]) {
      text += c == '_' ? Anything(depth - 1) : std::string(1, c);
    }
    return text;
  }

 private:
  static constexpr Binding kLoose = Binding::kChoice;

  std::mt19937 random_;
  int lets_ = 0;
};

TEST_CASE("random formulas give what the model computes") {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    const Written written = Writer(seed).Number(4);
    CAPTURE(seed, written.text);
    const auto formula = Formula::Compile(written.text, {"a", "gone"});
    REQUIRE(Message(formula.status()).empty());
    const auto result = formula->Evaluate({{"a", 2.5}, {"gone", std::nullopt}});
    REQUIRE(result.ok());
    REQUIRE(result->value_or(NAN) == written.value);
  }
}

TEST_CASE("a damaged formula compiles, or is refused with a column inside it") {
  constexpr std::string_view kAlphabet = "()[]{}?:;,.#|!<=*/-_ 0ex'\xff";
  int refused = 0;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    Writer writer(seed);
    std::string text = writer.Number(3).text;
    text[writer.Below(text.size())] = kAlphabet[writer.Below(kAlphabet.size())];
    const absl::Status status = Formula::Compile(text, {"a", "gone"}).status();
    if (status.ok()) continue;
    ++refused;
    const std::string message(Message(status));
    CAPTURE(seed, text, message);
    REQUIRE(message.starts_with("column "));
    REQUIRE(std::stoul(message.substr(7)) - 1 <= text.size());
  }
  CHECK(refused > 500);
}

TEST_CASE("a formula that is refused for its result's type never gives a number") {
  int refused = 0;
  for (unsigned seed = 0; seed < 4000; ++seed) {
    const std::string text = Writer(seed).Anything(3);
    CAPTURE(seed, text);
    const auto tree = Parse(text, {"a", "gone"}, Formula::OtherNames::kRefused);
    REQUIRE(tree.ok());
    const absl::Status verdict = Check(*tree);
    // It runs whatever the verdict, since the evaluator must not rely on it.
    const auto result = Run(*tree, {{"a", 1}, {"gone", std::nullopt}}).result;
    if (Message(verdict).find("the result must be") == std::string_view::npos) continue;
    ++refused;
    REQUIRE_FALSE((result.ok() && result->has_value()));
  }
  CHECK(refused > 100);
}

}  // namespace
}  // namespace kedahttp::formula
