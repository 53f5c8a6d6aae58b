#include "operator/observe/scale.h"

#include <fmt/core.h>

#include <utility>

#include "kedahttp/api/route.h"

namespace kedahttp::controller {

kube::Request ScaleRequest(std::string path, int32_t replicas) {
  Json patch;
  patch.At("spec").At("replicas") = replicas;
  return {"PATCH", std::move(path), "application/merge-patch+json", patch.Dump()};
}

kube::Request ScaleFromZeroRequest(std::string path, int32_t replicas) {
  // A Scale leaves out a zero.
  return {"PATCH", std::move(path), "application/json-patch+json",
          fmt::format(R"([{{"op":"test","path":"/spec","value":{{}}}},)"
                      R"({{"op":"add","path":"/spec/replicas","value":{}}}])",
                      replicas)};
}

bool LacksReplicas(const absl::Status& failure) {
  return absl::IsInternal(failure) &&
         Message(failure).find("the spec replicas field") != std::string_view::npos;
}

void ScaleRaiser::Raise(const std::string& ns, const api::ScaleTargetRef& target, Choose choose,
                        Done done) {
  const std::string workload = api::WorkloadKey(ns, target);
  const Done finish = [this, workload,
                       done = std::move(done)](absl::StatusOr<std::optional<int32_t>> result) {
    calls_.erase(workload);
    done(std::move(result));
  };
  calls_[workload] = discovery_.Find(
      target.ApiVersion(), target.Kind(),
      [this, workload, ns, name = target.name, choose = std::move(choose),
       finish](const absl::StatusOr<kube::KindInfo>& kind) {
        if (!kind.ok()) return finish(kind.status());
        if (!kind->scalable || !kind->namespaced) {
          return finish(absl::NotFoundError("its kind has no /scale in a namespace"));
        }
        ReadAndWrite(workload, kind->resource.Path(ns, name, "scale"), choose, finish);
      });
}

void ScaleRaiser::ReadAndWrite(const std::string& workload, const std::string& path,
                               const Choose& choose, const Done& done) {
  calls_[workload] =
      client_.Get(path, [this, workload, path, choose, done](const absl::StatusOr<Json>& scale) {
        if (!scale.ok() && !LacksReplicas(scale.status())) return done(scale.status());
        std::optional<int32_t> current;
        if (scale.ok()) current = ReplicaCount((*scale)["spec"]["replicas"]);
        const int32_t wanted = choose(current);
        if (wanted <= current.value_or(0)) return done(std::optional<int32_t>());
        calls_[workload] = client_.Send(ScaleRequest(path, wanted),
                                        [wanted, done](const absl::StatusOr<Json>& written) {
                                          if (!written.ok()) return done(written.status());
                                          done(std::optional(wanted));
                                        });
      });
}

}  // namespace kedahttp::controller
