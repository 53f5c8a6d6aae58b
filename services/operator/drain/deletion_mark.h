// Our mark on a pod that a scale-in is to remove. Each function takes a pod's metadata.
#pragma once

#include <string>
#include <string_view>

#include "kedahttp/base/json.h"

namespace kedahttp::controller {

inline constexpr const char* kDeletionCostAnnotation = "controller.kubernetes.io/pod-deletion-cost";
/// By it we know our marks, also an earlier leader's. The admission policy allows no other.
inline constexpr const char* kOurDeletionCost = "-7411";
inline constexpr const char* kAcceptOnlyMetadata =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

inline bool HasDeletionMark(const Json& metadata) {
  return metadata["deletionTimestamp"].IsNull() &&
         metadata["annotations"][kDeletionCostAnnotation].StringOr("") == kOurDeletionCost;
}

inline Json DeletionMarkPatch(bool marked) {
  Json patch;
  patch.At("metadata").At("annotations").At(kDeletionCostAnnotation) =
      marked ? Json(kOurDeletionCost) : Json();
  return patch;
}

inline std::string_view TemplateHashOfPod(const Json& metadata) {
  return metadata["labels"]["pod-template-hash"].StringOr("");
}

/// By its ReplicaSet's name. Empty for a pod of anything else, such as a Job.
inline std::string_view DeploymentOfPod(const Json& metadata) {
  const std::string suffix = "-" + std::string(TemplateHashOfPod(metadata));
  for (const Json& owner : metadata["ownerReferences"].Items()) {
    const std::string_view name = owner["name"].StringOr("");
    if (owner["controller"].AsBool().value_or(false) && name.ends_with(suffix)) {
      return name.substr(0, name.size() - suffix.size());
    }
  }
  return {};
}

}  // namespace kedahttp::controller
