// The user's connection to the API server. Each call runs the loop until it has its answer, and
// each failure says what to do about it.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "kedahttp/api/route.h"
#include "kedahttp/kube/client.h"

namespace kedahttp::plugin {

struct Scope {
  /// Empty for all.
  std::string ns;
  /// Of routes' labels.
  std::string selector;
  std::string field_selector;

  /// "namespace shop" or "the cluster".
  [[nodiscard]] std::string Describe() const;
};

/// As kubectl finds it: the flag, KUBECONFIG, ~/.kube/config, and last a pod's ServiceAccount.
absl::StatusOr<kube::Config> LoadUserConfig(const std::string& kubeconfig,
                                            const std::string& context);

kube::Resource ResourceOf(api::RouteKind kind);

class Session {
 public:
  Session(kube::Config config, kube::Client client, Scope scope)
      : config_(std::move(config)), client_(std::move(client)), scope_(std::move(scope)) {}

  [[nodiscard]] const kube::Config& config() const { return config_; }
  [[nodiscard]] const kube::Client& client() const { return client_; }
  [[nodiscard]] const Scope& scope() const { return scope_; }

  [[nodiscard]] absl::StatusOr<Json> Get(std::string path) const;
  absl::Status Patch(std::string path, const Json& patch) const;
  /// Page by page. kNotFound if the kind is not served.
  absl::Status ForEach(const kube::Resource& resource, const Scope& scope,
                       const std::function<void(const Json& object)>& visit) const;

  /// Of both kinds.
  [[nodiscard]] absl::StatusOr<std::vector<api::RoutePtr>> Routes(const Scope& scope) const;
  /// How far the API server's clock is ahead of ours at least, or negative if it is behind. Zero if
  /// it does not say.
  [[nodiscard]] Duration ClockSkew() const;
  void Pause(Duration duration) const;

 private:
  [[nodiscard]] absl::StatusOr<Json> Send(kube::Request request) const;

  kube::Config config_;
  kube::Client client_;
  Scope scope_;
};

}  // namespace kedahttp::plugin
