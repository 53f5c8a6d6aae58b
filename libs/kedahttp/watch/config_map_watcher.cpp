#include "kedahttp/watch/config_map_watcher.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "kedahttp/base/json_time.h"
#include "kedahttp/base/log.h"

namespace kedahttp::watch {
namespace {

constexpr int64_t kBytesOfAConfigMap = 4096;
constexpr int64_t kBytesOfAConfigMapKey = 128;
constexpr Duration kLongestWaitForConfigMaps = std::chrono::seconds(15);

kube::Resource ConfigMaps() { return {"v1", "configmaps"}; }

std::set<std::string> ConfigMapKeysOf(const api::Route* route) {
  std::set<std::string> keys;
  if (route == nullptr) return keys;
  const auto add = [&](const std::optional<api::ConfigMapRef>& ref) {
    if (ref) keys.insert(api::ObjectKey(route->ns, ref->name));
  };
  const api::RouteSpec& spec = route->spec;
  if (spec.cold_start.placeholder) add(spec.cold_start.placeholder->body_from_config_map);
  for (const api::StaticRoute& rule : spec.static_routes) add(rule.response.body_from_config_map);
  if (spec.waiting_page) add(spec.waiting_page->body_from_config_map);
  return keys;
}

}  // namespace

ConfigMapWatcher::ConfigMapWatcher(const kube::Client& client, std::string in_namespace, Keep keep,
                                   Callbacks callbacks)
    : client_(client),
      in_namespace_(std::move(in_namespace)),
      keep_(keep),
      callbacks_(std::move(callbacks)),
      quota_({kMaxBytesOfANamespace}),
      patience_(client.loop()),
      reader_(client, ConfigMaps(),
              {.is_wanted =
                   [this](const std::string& key) {
                     if (!NeedsReading(key)) return false;
                     Known& known = known_.at(key);
                     known.asked_at = known.version;
                     return true;
                   },
               .on_read = [this](const std::string& key,
                                 const Json& object) { OnRead(key, object); }}) {}

kube::InformerCallbacks ConfigMapWatcher::InformerCallbacks() {
  return {.on_update = [this](const std::string& key,
                              const Json& object) { OnMetadata(key, object["metadata"]); },
          .on_delete =
              [this](const std::string& key) {
                known_.erase(key);
                Reconsider(key);
              },
          .on_settled = [this] { Settle(); },
          .on_state =
              [this](kube::InformerState /*state*/) {
                for (const auto& named : users_) FollowQuota(named.first);
                Settle();
              }};
}

void ConfigMapWatcher::OnRoute(const api::RouteChange& change) {
  const std::set<std::string> named = ConfigMapKeysOf(change.after.get());
  for (const std::string& key : ConfigMapKeysOf(change.before.get())) {
    if (named.contains(key)) continue;
    std::set<std::string>& users = users_[key];
    users.erase(change.key);
    if (!users.empty()) continue;
    users_.erase(key);
    Reconsider(key);
  }
  for (const std::string& key : named) {
    std::set<std::string>& users = users_[key];
    if (users.insert(change.key).second && users.size() == 1) Reconsider(key);
  }
  if (named.empty() || informer_) return;
  informer_.emplace(client_,
                    kube::InformerOptions{.resource = ConfigMaps(),
                                          .in_namespace = in_namespace_,
                                          .label_selector = "http.keda.sh/response-body=true",
                                          .metadata_only = true},
                    InformerCallbacks());
}

void ConfigMapWatcher::OnMetadata(const std::string& key, const Json& metadata) {
  Known& known = known_[key];
  known.created = AsTime(metadata["creationTimestamp"]).value_or(WallTime());
  known.version = metadata["resourceVersion"].StringOr("");
  // It may have shrunk.
  if (!quota_.Admits(key) && known.version != known.read_at) known.bytes = 0;
  Reconsider(key);
}

void ConfigMapWatcher::OnRead(const std::string& key, const Json& object) {
  const auto found = known_.find(key);
  // The informer is about to tell of one that is gone.
  if (found == known_.end() || object.IsNull() || !quota_.Admits(key)) return;
  Known& known = found->second;
  auto data = std::make_shared<StringMap<std::string>>();
  known.bytes = kBytesOfAConfigMap;
  for (const auto& [name, text] : object["data"].Members()) {
    known.bytes += kBytesOfAConfigMapKey + std::ssize(name) + std::ssize(text.StringOr(""));
    data->emplace(name, keep_ == Keep::kData ? text.StringOr("") : "");
  }
  known.data = std::move(data);
  known.read_at = known.asked_at;
  Reconsider(key);
  if (!quota_.Admits(key)) {
    LogWarning("not using ConfigMap {}: those that a namespace's routes name may have {} MiB", key,
               kMaxBytesOfANamespace >> 20);
  }
  Settle();
}

void ConfigMapWatcher::Reconsider(const std::string& key) {
  const auto found = known_.find(key);
  std::vector<std::string> moved;
  if (found != known_.end() && users_.contains(key)) {
    const Known& known = found->second;
    moved = quota_.Put(key, {.amounts = {known.bytes}, .created = known.created});
  } else {
    if (found != known_.end()) found->second.bytes = 0;
    moved = quota_.Remove(key);
  }
  moved.push_back(key);
  for (const std::string& one : moved) FollowQuota(one);
}

void ConfigMapWatcher::FollowQuota(const std::string& key) {
  const auto found = known_.find(key);
  const bool admitted = quota_.Admits(key);
  if (found != known_.end() && !admitted) found->second.data.reset();
  if (NeedsReading(key)) reader_.Add(key, found->second.created);
  if (admitted && !found->second.data) {
    if (awaited_.empty()) patience_.After(kLongestWaitForConfigMaps, [this] { Settle(); });
    awaited_.insert(key);
  } else {
    awaited_.erase(key);
  }
  if (const auto users = users_.find(key); users != users_.end()) {
    for (const std::string& route : users->second) callbacks_.on_change(route);
  }
}

bool ConfigMapWatcher::NeedsReading(const std::string& key) const {
  if (!quota_.Admits(key)) return false;
  const Known& known = known_.at(key);
  return !known.data || known.read_at != known.version;
}

void ConfigMapWatcher::Settle() {
  if (callbacks_.on_settled) callbacks_.on_settled();
}

ConfigMapWatcher::Data ConfigMapWatcher::Find(const std::string& key) const {
  const auto found = known_.find(key);
  return found != known_.end() ? found->second.data : nullptr;
}

std::vector<std::string> ConfigMapWatcher::OverLimit(const api::Route& route) const {
  std::vector<std::string> names;
  for (const std::string& key : ConfigMapKeysOf(&route)) {
    if (quota_.Find(key) != nullptr && !quota_.Admits(key)) {
      names.push_back(key.substr(route.ns.size() + 1));
    }
  }
  return names;
}

std::optional<std::string> ConfigMapWatcher::Lacks(
    const std::string& ns, const std::optional<api::ConfigMapRef>& ref) const {
  if (!ref || !informer_ || !informer_->complete()) return std::nullopt;
  const auto found = known_.find(api::ObjectKey(ns, ref->name));
  if (found == known_.end()) {
    return fmt::format("there is no ConfigMap {} with the label http.keda.sh/response-body=true",
                       Quote(ref->name));
  }
  const Data& data = found->second.data;
  if (!data || ref->key.empty() || data->contains(ref->key)) return std::nullopt;
  return fmt::format("ConfigMap {} has no key {}", Quote(ref->name), Quote(ref->key));
}

// Without the right to read ConfigMaps only the routes that name one are broken.
bool ConfigMapWatcher::Listing() const {
  return informer_ && informer_->state() == kube::InformerState::kStarting;
}

bool ConfigMapWatcher::AwaitsAny() const {
  return Listing() || (patience_.pending() && !awaited_.empty());
}

bool ConfigMapWatcher::Awaits(const api::Route& route) const {
  return AwaitsAny() && std::ranges::any_of(ConfigMapKeysOf(&route), [this](const auto& key) {
           return Listing() || awaited_.contains(key);
         });
}

}  // namespace kedahttp::watch
