// A page's own script and style, which its Content-Security-Policy allows by their hashes.
#pragma once

#include <string>
#include <string_view>

namespace kedahttp::proxy {

struct InlinePage {
  /// `shell` has an empty element for each of the two, unless there is no script.
  InlinePage(std::string_view shell, std::string_view script, std::string_view style);

  std::string html;
  std::string policy;
};

/// Puts `text`, as it is, in place of the first `mark`.
inline void Fill(std::string& page, std::string_view mark, std::string_view text) {
  page.replace(page.find(mark), mark.size(), text);
}

/// A page for visitors, with the marks <!--title--> and <!--noscript-->.
InlinePage VisitorPage(std::string_view body, std::string_view script);

}  // namespace kedahttp::proxy
