#include "localnode/node.h"

#include <utility>

namespace kedahttp::localnode {

Node::Node(kube::Client client, NodeOptions options)
    : client_(std::move(client)),
      options_(std::move(options)),
      // The first address is the node's, and the last is for broadcasts.
      numbers_in_use_{0, 1, UINT16_MAX},
      config_maps_(client_, {.resource = {"v1", "configmaps"}}, Keep(sources_.config_maps)),
      secrets_(client_, {.resource = {"v1", "secrets"}}, Keep(sources_.secrets)),
      pod_informer_(
          client_, {.resource = {"v1", "pods"}},
          {.on_update = [this](const std::string& key, const Json& pod) { OnPod(key, pod); },
           .on_delete = [this](const std::string& key) { OnPodGone(key); }}) {}

void Node::OnPod(const std::string& key, const Json& object) {
  if (object["spec"]["nodeName"].StringOr(options_.name) != options_.name) return OnPodGone(key);
  std::unique_ptr<Pod>& pod = pods_[key];
  if (!pod) {
    // In turn, so that an address is not soon someone else's.
    while (!numbers_in_use_.insert(last_number_).second) ++last_number_;
    pod = std::make_unique<Pod>(client_, options_, sources_, last_number_++);
  }
  pod->Update(object);
}

void Node::OnPodGone(const std::string& key) {
  if (const auto found = pods_.find(key); found != pods_.end()) {
    numbers_in_use_.erase(found->second->number());
    pods_.erase(found);
  }
}

kube::InformerCallbacks Node::Keep(StringMap<Sources::Data>& store) {
  return {.on_update =
              [this, &store](const std::string& key, const Json& object) {
                store[key] = DecodeData(object);
                SyncNeighboursOf(key);
              },
          .on_delete =
              [this, &store](const std::string& key) {
                store.erase(key);
                SyncNeighboursOf(key);
              }};
}

void Node::SyncNeighboursOf(const std::string& key) {
  const std::string prefix = key.substr(0, key.find('/') + 1);
  for (const auto& [pod_key, pod] : pods_) {
    if (pod_key.starts_with(prefix)) pod->Sync();
  }
}

}  // namespace kedahttp::localnode
