#include "interceptor/answers/inline_page.h"

#include <array>

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <openssl/sha.h>

#include "embedded/frame.html.h"
#include "embedded/waiting.css.h"

namespace kedahttp::proxy {
namespace {

/// Returns the hash by which a policy allows the element.
std::string FillElement(std::string& page, std::string_view name, std::string_view content) {
  page.insert(page.find(fmt::format("</{}>", name)), content);
  std::array<char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(content.data()), content.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return fmt::format("'sha256-{}'", absl::Base64Escape({digest.data(), digest.size()}));
}

}  // namespace

InlinePage::InlinePage(std::string_view shell, std::string_view script, std::string_view style)
    : html(shell) {
  policy = "default-src 'none'";
  if (!script.empty()) policy += "; script-src " + FillElement(html, "script", script);
  policy += "; style-src " + FillElement(html, "style", style);
  policy += "; connect-src 'self'; img-src data:";
}

InlinePage VisitorPage(std::string_view body, std::string_view script) {
  std::string shell(embedded::kFrameHtml);
  Fill(shell, "<!--body-->", body);
  return {shell, script, embedded::kWaitingCss};
}

}  // namespace kedahttp::proxy
