#include "kedahttp/api/probed_mark.h"

#include "kedahttp/api/service.h"
#include "kedahttp/base/json_time.h"

namespace kedahttp::api {

std::optional<ProbedMark> ProbedMark::Parse(const Json& slice) {
  const Json& metadata = slice["metadata"];
  const std::string_view name = metadata["name"].StringOr("");
  if (metadata["labels"][kServiceNameLabel].StringOr("") != kLabelValue ||
      !name.starts_with(kNamePrefix)) {
    return std::nullopt;
  }
  const std::optional<WallTime> until = AsTime(metadata["annotations"][kUntilAnnotation]);
  const bool deleted = !metadata["deletionTimestamp"].IsNull();
  return ProbedMark{.ns = std::string(metadata["namespace"].StringOr("")),
                    .pod_uid = std::string(name.substr(kNamePrefix.size())),
                    .until = deleted ? WallTime() : until.value_or(WallTime())};
}

}  // namespace kedahttp::api
