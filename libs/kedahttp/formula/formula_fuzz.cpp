// Any text compiles and runs within the limits, or fails with a message that says where.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "kedahttp/formula/formula.h"

namespace kedahttp::formula {
namespace {

void RequirePlace(const absl::Status& status) {
  const std::string_view message = Message(status);
  if (!status.ok() && !message.starts_with("column ") && !message.starts_with("line ") &&
      !message.starts_with("it has ")) {
    std::abort();
  }
}

void Try(const std::string& text) {
  const auto formula = Formula::Compile(text, {"a", "b"}, Formula::OtherNames::kLookedUpWhenRun);
  RequirePlace(formula.status());
  if (!formula.ok()) return;
  for (const Variable a : {Variable(), Variable(0), Variable(3.5), Variable(9e18)}) {
    RequirePlace(formula->Evaluate({{"a", a}, {"b", 2}}).status());
  }
}

}  // namespace
}  // namespace kedahttp::formula

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  kedahttp::formula::Try(std::string(data, data + size));
  return 0;
}
