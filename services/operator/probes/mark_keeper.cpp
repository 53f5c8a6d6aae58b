#include "operator/probes/mark_keeper.h"

#include <functional>
#include <utility>

#include "kedahttp/api/interception.h"
#include "kedahttp/api/service.h"
#include "operator/model/keys.h"

namespace kedahttp::controller {
namespace {

kube::Resource MarkResource() { return {"discovery.k8s.io/v1", "endpointslices"}; }

}  // namespace

MarkKeeper::MarkKeeper(const Context& context, WriteGroup& writes, const kube::Client& client)
    : context_(context),
      slices_(writes, "probedmark", context.options.nudges.On(client),
              {{MarkResource(), context.options.watch_namespace,
                fmt::format("{}={}", api::kSliceManagerLabel, api::ProbedMark::kLabelValue)},
               Parse},
              {.plan = std::bind_front(&MarkKeeper::Plan, this),
               .on_start =
                   [this] {
                     for (const auto& mark : wanted_) slices_.Add(mark.first);
                   },
               .on_change = [](auto... /*change*/) {},
               .on_state = [] {}}) {}

std::optional<MarkKeeper::Stored> MarkKeeper::Parse(const Json& slice) {
  const std::optional<api::ProbedMark> mark = api::ProbedMark::Parse(slice);
  if (!mark || !slice["metadata"]["deletionTimestamp"].IsNull()) return std::nullopt;
  return Stored{std::string(slice["metadata"]["resourceVersion"].StringOr("")), mark->until};
}

void MarkKeeper::Set(const PodId& pod, bool wanted) {
  const std::string key = fmt::format("{}/{}{}", pod.ns, api::ProbedMark::kNamePrefix, pod.uid);
  if (wanted ? wanted_.try_emplace(key, pod).second : wanted_.erase(key) > 0) slices_.Add(key);
}

std::optional<Write> MarkKeeper::Plan(const std::string& key, const Stored* stored) {
  const std::string ns = NamespaceInKey(key);
  const std::string name = key.substr(ns.size() + 1);
  const std::string path = MarkResource().Path(ns, name);
  const auto wanted = wanted_.find(key);
  if (wanted == wanted_.end()) {
    return stored != nullptr ? std::optional(Write::Delete(path, stored->version)) : std::nullopt;
  }
  const WallTime now = context_.clock.wall();
  constexpr Duration kLifetime = api::ProbedMark::kLifetime;
  if (stored != nullptr && stored->until > now + kLifetime / 2) {
    slices_.AddAfter(key, stored->until - kLifetime / 2 - now);
    return std::nullopt;
  }
  Json slice;
  slice.At("metadata").At("annotations").At(api::ProbedMark::kUntilAnnotation) =
      FormatTime(now + kLifetime, 3);
  if (stored != nullptr) return Write::Patch(path, std::move(slice), stored->version);

  slice.At("addressType") = "IPv4";
  Json& metadata = slice.At("metadata");
  metadata.At("ownerReferences")
      .Append(Json::Object{{"apiVersion", "v1"},
                           {"kind", "Pod"},
                           {"name", wanted->second.name},
                           {"uid", wanted->second.uid}});
  Json& labels = metadata.At("labels");
  labels.At(api::kServiceNameLabel) = api::ProbedMark::kLabelValue;
  labels.At(api::kSliceManagerLabel) = api::ProbedMark::kLabelValue;
  // Or kube-proxy would spend a sync on it, and be late for the pod's readiness.
  labels.At("service.kubernetes.io/headless") = "";
  return Write::Create(MarkResource(), "EndpointSlice", ns, name, std::move(slice));
}

}  // namespace kedahttp::controller
