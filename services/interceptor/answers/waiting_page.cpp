#include "interceptor/answers/waiting_page.h"

#include <cmath>

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include "embedded/waiting.html.h"
#include "embedded/waiting.js.h"
#include "interceptor/answers/inline_page.h"
#include "kedahttp/base/text.h"

namespace kedahttp::proxy {
namespace {

const InlinePage& WaitingShell() {
  static const InlinePage shell = VisitorPage(embedded::kWaitingHtml, embedded::kWaitingJs);
  return shell;
}

std::string UsualWait(Duration wait) {
  if (wait == Duration::zero()) return "";
  const double seconds = ToSeconds(wait);
  if (seconds < 5) return "This usually takes a few seconds. ";
  if (seconds < 100)
    return fmt::format("This usually takes about {} seconds. ", std::lround(seconds));
  return fmt::format("This usually takes about {} minutes. ", std::lround(seconds / 60));
}

std::string ReadyParts(const RouteConfig& config) {
  std::string parts = config.has_ready_pod ? "1" : "0";
  for (const Part& part : config.parts) parts += part.awaited ? '0' : '1';
  return parts;
}

/// At a URL with a fragment Chromium takes a refresh for a jump within the page, and loads nothing.
/// A frameset is exempt, so without JavaScript the page is shown in one.
std::string InFrameset(std::string_view page, std::string_view head) {
  return fmt::format(
      R"(<noscript><meta name="viewport" content="width=device-width, initial-scale=1">{})"
      R"(<frameset><frame title="Waiting" src="data:text/html;charset=utf-8;base64,{}">)"
      "</frameset></noscript>",
      head, absl::Base64Escape({page.data(), page.size()}));
}

}  // namespace

Visitor VisitorOf(const codec::Head& request) {
  const bool get = request.method == "GET";
  if (request.has_body || !request.upgrade.empty()) return Visitor::kOther;
  // Some caches turn a HEAD into a GET.
  if ((get || request.method == "HEAD") && request.Find(kProgressField) != nullptr) {
    return Visitor::kQuestion;
  }
  return get && WantsPage(request) ? Visitor::kNavigation : Visitor::kOther;
}

bool WantsPage(const codec::Head& request) {
  if (const codec::Field* mode = request.Find("sec-fetch-mode")) return mode->value == "navigate";
  const codec::Field* accept = request.Find("accept");
  // Older Java asks for HTML by default, in these words.
  return accept != nullptr && codec::HasItem(accept->value, "text/html") &&
         accept->value.find("image/gif, image/jpeg, *") == std::string_view::npos;
}

bool CannotStart(const RouteConfig& config, MonoTime now) {
  if (config.primary.available()) return false;
  if (config.cannot_start || config.primary.failure != codec::Failure::kNone) return true;
  // There may be no operator to say so.
  const MonoTime first = config.load->unanswered_since.load(std::memory_order_relaxed);
  return first != MonoTime() && now - first >= config.route->spec.startup_deadline;
}

std::string ProgressOf(const RouteConfig& config, MonoTime now) {
  if (config.primary.available()) return "ready";
  if (!config.pause.empty()) return "paused";
  return CannotStart(config, now) ? "failed" : ReadyParts(config);
}

std::string RenderWaitingPage(const RouteConfig& config, std::string_view progress) {
  const std::string ready_parts = ReadyParts(config);
  std::string parts;
  for (size_t i = 0; i < ready_parts.size(); ++i) {
    const bool ready = ready_parts[i] == '1';
    std::string name = i == 0 ? "The app" : "Supporting service";
    if (i != 0 && ready_parts.size() > 2) name += fmt::format(" {}", i);
    parts += fmt::format(R"(<li class="{}">{} <span>{}</span></li>)", ready ? "ready" : "", name,
                         ready ? "ready" : "starting");
  }
  const std::string_view state = IsWaking(progress) ? "waking" : progress;
  std::string page = WaitingShell().html;
  Fill(page, "<!--title-->",
       state == "waking" ? "Waking up" : (state == "paused" ? "Paused" : "Could not start"));
  Fill(page, "<body>", fmt::format(R"(<body class="{}">)", state));
  Fill(page, "<!--usual-->", UsualWait(config.usual_wait));
  Fill(page, "<!--parts-->", parts);
  Fill(page, "<!--noscript-->", InFrameset(page, R"(<meta http-equiv="refresh" content="5">)"));
  return page;
}

std::string WithReloading(std::string_view page) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  constexpr std::string_view kScript =
      R"(<script>location.href.includes("#")&&setTimeout(()=>location.reload(),2000)</script>)";
  const std::string start = ToLower(page.substr(0, 1024));
  const size_t doctype_end = start.find('>', start.find("<!doctype"));
  size_t at = page.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  if (doctype_end != std::string::npos) at = doctype_end + 1;
  return fmt::format("{}{}{}{}", page.substr(0, at), InFrameset(page, ""), kScript,
                     page.substr(at));
}

std::string_view WaitingPagePolicy() {
  static const std::string policy = WaitingShell().policy + "; frame-src data:";
  return policy;
}

}  // namespace kedahttp::proxy
