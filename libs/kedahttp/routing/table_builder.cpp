#include <algorithm>
#include <utility>

#include "kedahttp/base/text.h"
#include "kedahttp/routing/host_index.h"
#include "kedahttp/routing/table.h"

namespace kedahttp::routing {
namespace {

struct CompiledRoute {
  api::RoutePtr route;
  std::vector<Entry> entries;
};

std::shared_ptr<const CompiledRoute> Compile(api::RoutePtr route, uint32_t slot) {
  auto compiled = std::make_shared<CompiledRoute>();
  uint32_t index = 0;
  for (const api::Rule& rule : route->spec.rules) {
    for (const std::string& host : rule.hosts) {
      for (const std::string& path : rule.paths) {
        compiled->entries.push_back({route.get(), slot, index, host, path});
      }
    }
    ++index;
  }
  compiled->route = std::move(route);
  return compiled;
}

uint64_t HeadersHash(const Entry& entry) {
  uint64_t hash = 0;
  for (const auto& [name, value] : entry.headers()) {
    hash = (hash * 31 + StableHash(name) * 7 + (value ? StableHash(*value) : 0)) | 1;
  }
  return hash;
}

/// Tells which neighbours of an entry match exactly the requests that it does.
auto TwinOf(const Entry& entry) {
  return [&entry, hash = HeadersHash(entry)](const Candidate& other) {
    return other.headers_hash == hash && other.entry->headers() == entry.headers();
  };
}

void SortAndDropRepeats(std::vector<std::string>* keys) {
  if (keys == nullptr) return;
  std::ranges::sort(*keys);
  keys->erase(std::unique(keys->begin(), keys->end()), keys->end());
}

}  // namespace

struct TableBuilder::State {
  HostIndex index;
  StringMap<std::shared_ptr<const CompiledRoute>> routes;
  size_t entries = 0;
  Period period = 1;

  /// The first of its twins, which may be the entry itself.
  [[nodiscard]] const Entry& Winner(const Entry& entry) const {
    return *std::ranges::find_if(index.Neighbours(entry), TwinOf(entry))->entry;
  }

  /// Only the winner's coming or going changes what the others have lost to.
  void NoteLosers(const Entry& entry, std::vector<std::string>* affected) const {
    if (affected == nullptr || &Winner(entry) != &entry) return;
    const auto is_twin = TwinOf(entry);
    for (const Candidate& other : index.Neighbours(entry)) {
      if (is_twin(other) && other.entry->route != entry.route) {
        affected->push_back(other.entry->route->key);
      }
    }
  }
};

TableBuilder::TableBuilder() : state_(std::make_unique<State>()) {}
TableBuilder::~TableBuilder() = default;

void TableBuilder::Put(api::RoutePtr route, uint32_t slot, std::vector<std::string>* affected) {
  Remove(route->key, affected);
  const std::shared_ptr<const CompiledRoute> compiled = Compile(std::move(route), slot);
  for (const Entry& entry : compiled->entries) {
    state_->index.Insert({{compiled, &entry}, HeadersHash(entry)}, state_->period);
    state_->NoteLosers(entry, affected);
  }
  state_->entries += compiled->entries.size();
  state_->routes.emplace(compiled->route->key, compiled);
  SortAndDropRepeats(affected);
}

void TableBuilder::Remove(std::string_view key, std::vector<std::string>* affected) {
  const auto found = state_->routes.find(key);
  if (found == state_->routes.end()) return;
  for (const Entry& entry : found->second->entries) {
    state_->NoteLosers(entry, affected);
    state_->index.Erase(entry, state_->period);
  }
  state_->entries -= found->second->entries.size();
  state_->routes.erase(found);
  SortAndDropRepeats(affected);
}

TablePtr TableBuilder::Snapshot() const {
  ++state_->period;
  return std::make_shared<const Table>(std::make_shared<const HostIndex>(state_->index),
                                       state_->routes.size(), state_->entries);
}

std::vector<Conflict> TableBuilder::Conflicts(std::string_view key) const {
  const auto found = state_->routes.find(key);
  if (found == state_->routes.end()) return {};
  std::vector<Conflict> conflicts;
  for (const Entry& entry : found->second->entries) {
    const api::Route* winner = state_->Winner(entry).route;
    if (winner == entry.route) continue;
    conflicts.push_back(
        {entry.rule, std::string(entry.host), std::string(entry.path), winner->kind, winner->key});
  }
  return conflicts;
}

}  // namespace kedahttp::routing
