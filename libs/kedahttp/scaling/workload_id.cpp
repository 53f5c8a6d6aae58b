#include "kedahttp/scaling/workload_id.h"

namespace kedahttp::scaling {

WorkloadId WorkloadId::Of(std::string_view ns, std::string_view api_version, std::string_view kind,
                          std::string_view name) {
  const size_t slash = api_version.find('/');
  const std::string_view group = api_version.substr(0, slash == std::string_view::npos ? 0 : slash);
  return {std::string(ns), std::string(group), std::string(kind), std::string(name)};
}

std::optional<WorkloadId> WorkloadId::Parse(std::string_view ns, std::string_view reference) {
  const size_t slash = reference.find('/');
  if (slash == std::string_view::npos) return std::nullopt;
  const std::string_view type = reference.substr(0, slash);
  const std::string_view name = reference.substr(slash + 1);
  const size_t dot = type.find('.');
  const std::string_view kind = type.substr(0, dot);
  const std::string_view group = dot == std::string_view::npos ? "" : type.substr(dot + 1);
  if (kind.empty() || name.empty()) return std::nullopt;
  return WorkloadId{std::string(ns), std::string(group), std::string(kind), std::string(name)};
}

std::string WorkloadId::Reference() const {
  return kind + (group.empty() ? "" : ".") + group + "/" + name;
}

}  // namespace kedahttp::scaling
