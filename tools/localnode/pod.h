// One Pod, from binding to deletion.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kedahttp/base/json.h"
#include "kedahttp/kube/client.h"
#include "kedahttp/net/loop.h"
#include "localnode/container.h"
#include "localnode/context.h"
#include "localnode/network.h"
#include "localnode/pod_spec.h"

namespace kedahttp::localnode {

class Pod {
 public:
  /// `number` is unique on the node, and gives the Pod its address and user id. The references
  /// outlive the Pod.
  Pod(const kube::Client& client, const NodeOptions& node, const Sources& sources, uint16_t number);
  Pod(const Pod&) = delete;
  Pod& operator=(const Pod&) = delete;
  /// Kills what still runs.
  ~Pod();

  void Update(const Json& object);
  /// Brings processes, files and status in line with the object and the sources, soon.
  void Sync();

  [[nodiscard]] uint16_t number() const { return number_; }

 private:
  void SyncNow();
  absl::Status Prepare();
  absl::Status WriteVolumes();
  absl::Status CreateContainers();
  /// False if all are fresh.
  bool RequestToken();
  void Terminate();
  [[nodiscard]] Json Status() const;
  /// False if the API server has it already.
  bool ReportStatus();

  /// Keeps one write in flight, and syncs again after it.
  void Write(std::string method, std::string path, const Json& body,
             std::function<void(const Json&)> on_success);
  [[nodiscard]] std::string Path(std::string_view subresource = {}) const;

  const kube::Client& client_;
  const NodeOptions& node_;
  const Sources& sources_;
  uint16_t number_;
  PodFacts facts_;
  std::string start_time_;

  std::optional<PodNetwork> network_;
  Variables tokens_;
  std::map<std::string, MonoTime> token_renewals_;
  std::map<std::string, Files> volumes_;
  std::vector<std::unique_ptr<Container>> containers_;
  /// Why the containers have not been created.
  absl::Status obstacle_;

  Json reported_;
  bool bound_ = false;
  bool deleted_ = false;
  net::Timer next_sync_;
  net::Call write_;
};

}  // namespace kedahttp::localnode
