// The local cluster's stand-in for the scheduler and the kubelet: it runs every Pod as processes.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>

#include "kedahttp/base/text.h"
#include "kedahttp/kube/client.h"
#include "kedahttp/kube/informer.h"
#include "localnode/context.h"
#include "localnode/pod.h"

namespace kedahttp::localnode {

class Node {
 public:
  Node(kube::Client client, NodeOptions options);

 private:
  void OnPod(const std::string& key, const Json& object);
  void OnPodGone(const std::string& key);
  kube::InformerCallbacks Keep(StringMap<Sources::Data>& store);
  void SyncNeighboursOf(const std::string& key);

  kube::Client client_;
  NodeOptions options_;
  Sources sources_;
  StringMap<std::unique_ptr<Pod>> pods_;
  std::set<uint16_t> numbers_in_use_;
  uint16_t last_number_ = 1;
  kube::Informer config_maps_, secrets_, pod_informer_;
};

}  // namespace kedahttp::localnode
