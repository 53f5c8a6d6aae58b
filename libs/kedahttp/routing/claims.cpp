#include "kedahttp/routing/claims.h"

#include <fnmatch.h>

#include <algorithm>

#include "kedahttp/base/json_time.h"
#include "kedahttp/base/text.h"

namespace kedahttp::routing {
namespace {

bool IsNamespacePattern(std::string_view text) {
  constexpr size_t kMaxNamespaceBytes = 63;
  return text.size() <= kMaxNamespaceBytes && !text.starts_with('-') && !text.ends_with('-') &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-*") == std::string_view::npos;
}

}  // namespace

void DeclareHostOwnership(Settings& settings, HostOwnership& target) {
  const auto parse = [&target](std::string_view text) {
    target = text == "namespace" ? HostOwnership::kNamespace : HostOwnership::kShared;
    return text == "namespace" || text == "shared";
  };
  settings
      .AddCustom("KEDA_HTTP_HOST_OWNERSHIP", parse, "one of shared, namespace",
                 "Whether any namespace may use any host, or a host belongs to the first namespace "
                 "that served it. Set it alike on the interceptor and the operator.")
      .DefaultText("shared");
}

bool CanBeOwned(std::string_view host) {
  return !host.starts_with('*') || std::ranges::count(host, '.') >= 2;
}

Sharing ReadSharing(const api::Route& object) {
  Sharing sharing;
  const auto annotation = object.annotations.find(std::string(kShareAnnotation));
  if (annotation == object.annotations.end()) return sharing;
  for (const std::string_view item : SplitList(annotation->second)) {
    if (sharing.patterns.size() == kMaxSharePatterns) {
      sharing.problem.Update(
          Invalid("annotation {}: has more than {} items", kShareAnnotation, kMaxSharePatterns));
      break;
    }
    if (IsNamespacePattern(item)) {
      sharing.patterns.emplace_back(item);
    } else if (sharing.problem.ok()) {
      sharing.problem = Invalid(
          R"(annotation {}: {} is not a namespace or a pattern; write them like "shop, pr-*")",
          kShareAnnotation, Quote(item));
    }
  }
  return sharing;
}

bool SharesWith(std::span<const std::string> patterns, const std::string& ns) {
  return std::ranges::any_of(patterns, [&ns](const std::string& pattern) {
    return fnmatch(pattern.c_str(), ns.c_str(), 0) == 0;
  });
}

std::vector<HostRecord> ReadRecords(const api::Route& object) {
  return ParseRecords(object.status.stored[kRecordField]);
}

std::vector<HostRecord> ParseRecords(const Json& items) {
  std::vector<HostRecord> records;
  for (const Json& item : items.Items()) {
    const std::string_view host = item["host"].StringOr("");
    const std::optional<WallTime> since = AsTime(item["since"]);
    if (since && !host.empty() && CanBeOwned(host)) {
      records.push_back({std::string(host), *since});
    }
  }
  return records;
}

Json WriteRecords(std::span<const HostRecord> records) {
  Json items;
  for (const HostRecord& record : records) {
    items.Append(Json::Object{{"host", record.host}, {"since", FormatTime(record.since, 6)}});
  }
  return items;
}

}  // namespace kedahttp::routing
