#include "kedahttp/routing/rule_matcher.h"

#include <utility>

namespace kedahttp::routing {

RuleMatcher::RuleMatcher(std::vector<api::Rule> rules) : rules_(std::move(rules)) {}

}  // namespace kedahttp::routing
