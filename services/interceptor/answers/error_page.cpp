#include "interceptor/answers/error_page.h"

#include <algorithm>

#include <fmt/chrono.h>
#include <fmt/format.h>

#include "embedded/error.html.h"
#include "interceptor/answers/inline_page.h"
#include "interceptor/codec/head.h"

namespace kedahttp::proxy {
namespace {

using codec::Failure;

struct ErrorWords {
  std::string_view title;
  std::string_view advice;
};

const InlinePage& ErrorShell() {
  static const InlinePage shell = VisitorPage(embedded::kErrorHtml, "");
  return shell;
}

bool IsOfStart(Failure failure) { return std::ranges::count(codec::kStartFailures, failure) > 0; }

ErrorWords WordsFor(Failure failure) {
  constexpr std::string_view kRetry = "Try again in a moment. If this lasts, tell whoever runs it.";
  constexpr std::string_view kTell = "Tell whoever runs it.";
  if (failure == Failure::kNoRoute)
    return {"There is no app at this address", "Check the address."};
  if (failure == Failure::kPaused) return {"The app is paused", "Whoever runs it can resume it."};
  if (IsOfStart(failure)) return {"The app could not start", kRetry};
  if (failure == Failure::kReadinessTimeout) return {"The app did not start in time", kRetry};
  if (failure == Failure::kUnknownPort || failure == Failure::kMissingBody) {
    return {"The app is not set up correctly", kTell};
  }
  if (failure == Failure::kConnectTimeout) return {"The app cannot be reached", kRetry};
  switch (FactsOf(failure).status) {
    case 502:
      return {"The app cannot be reached", kRetry};
    case 503:
      return {"The app is not available just now", kRetry};
    case 504:
      return {"The app did not answer in time", kRetry};
    case 408:
      return {"The request did not arrive in time", "Check your connection, and try again."};
    case 431:
      return {"The request is too large", "Deleting this site’s cookies may help."};
    default:
      return {"The request cannot be served", "Check the address."};
  }
}

std::string RenderWords(const ErrorWords& words, Failure failure) {
  const codec::FailureFacts facts = FactsOf(failure);
  std::string page = ErrorShell().html;
  Fill(page, "<!--title-->", words.title);
  Fill(page, "<!--noscript-->\n", "");
  Fill(page, "<!--heading-->", words.title);
  Fill(page, "<!--advice-->", words.advice);
  // Like the waiting page, it does not show visitors why an app cannot start.
  const std::string cause = IsOfStart(failure) ? "" : fmt::format(" ({})", facts.word);
  Fill(page, "<!--code-->",
       fmt::format("{} {}{}", facts.status, codec::ReasonPhrase(facts.status), cause));
  return page;
}

}  // namespace

std::string RenderErrorPage(Failure failure) { return RenderWords(WordsFor(failure), failure); }

std::string RenderClosedPage(WallTime until) {
  const std::string advice = fmt::format("It sleeps until {:%A, %d %B %Y, %H:%M} UTC.",
                                         fmt::gmtime(WallClock::to_time_t(until)));
  return RenderWords({"The app is closed for now", advice}, Failure::kClosed);
}

std::string_view ErrorPagePolicy() { return ErrorShell().policy; }

}  // namespace kedahttp::proxy
