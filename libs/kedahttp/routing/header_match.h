// A rule's header matches against a request's fields.
#pragma once

#include <algorithm>
#include <span>

#include "kedahttp/api/spec.h"
#include "kedahttp/base/text.h"
#include "kedahttp/routing/request.h"

namespace kedahttp::routing {

/// The first that no single line satisfies, or null when all match.
inline const api::HeaderMatch* FirstUnmatched(std::span<const api::HeaderMatch> matches,
                                              std::span<const HeaderField> fields) {
  for (const api::HeaderMatch& match : matches) {
    const auto satisfies = [&match](const HeaderField& field) {
      return EqualsIgnoreCase(field.name, match.name) &&
             (!match.value || field.value == *match.value);
    };
    if (std::ranges::none_of(fields, satisfies)) return &match;
  }
  return nullptr;
}

}  // namespace kedahttp::routing
