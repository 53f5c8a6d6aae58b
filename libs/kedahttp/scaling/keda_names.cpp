#include "kedahttp/scaling/keda_names.h"

#include <fmt/core.h>

#include "kedahttp/base/text.h"

namespace kedahttp::scaling {

std::string ScaledObjectMetricName(std::string_view ns, std::string_view name) {
  std::string escaped = "http-";
  for (const char c : fmt::format("{}/{}", ns, name)) {
    const bool is_letter = ToLower(c) >= 'a' && ToLower(c) <= 'z';
    if (is_letter || (c >= '0' && c <= '9') || c == '-' || c == '.') {
      escaped += c;
    } else {
      escaped += fmt::format("_{:04X}", static_cast<unsigned char>(c));
    }
  }
  return escaped;
}

std::string RouteMetricName(std::string_view name, std::string_view source) {
  return fmt::format("http_{}_{}", name, source);
}

}  // namespace kedahttp::scaling
