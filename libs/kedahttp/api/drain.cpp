#include "kedahttp/api/drain.h"

#include <utility>

#include "kedahttp/base/json.h"
#include "kedahttp/base/text.h"

namespace kedahttp::api {

absl::StatusOr<DrainOrder> DrainOrder::Parse(std::string_view text) {
  KEDAHTTP_ASSIGN_OR_RETURN(const Json document, Json::Parse(text));
  if (!document.IsObject()) return Invalid("expected a JSON object");
  DrainOrder order;
  for (const auto& [service, pods] : document.Members()) {
    if (!pods.IsArray()) return Invalid("{}: expected a list of pods", Quote(service));
    std::set<std::string>& uids = order.leaving[service];
    for (const Json& pod : pods.Items()) {
      if (pod.StringOr("").empty()) return Invalid("{}: expected a pod's UID", Quote(service));
      uids.emplace(pod.StringOr(""));
    }
  }
  return order;
}

std::string DrainOrder::Dump() const {
  Json::Object document;
  for (const auto& [service, pods] : leaving) {
    document.emplace_back(service, Json::Array(pods.begin(), pods.end()));
  }
  return Json(std::move(document)).Dump();
}

absl::StatusOr<DrainAnswer> DrainAnswer::Parse(std::string_view text) {
  KEDAHTTP_ASSIGN_OR_RETURN(const Json document, Json::Parse(text));
  if (!document.IsObject()) return Invalid("expected a JSON object");
  DrainAnswer answer;
  for (const auto& [pod, value] : document.Members()) {
    const int64_t count = value.AsInt().value_or(-1);
    if (count < 0 || !std::in_range<int32_t>(count)) {
      return Invalid("{}: expected a count", Quote(pod));
    }
    answer.requests[pod] = static_cast<int32_t>(count);
  }
  return answer;
}

std::string DrainAnswer::Dump() const {
  return Json(Json::Object(requests.begin(), requests.end())).Dump();
}

}  // namespace kedahttp::api
