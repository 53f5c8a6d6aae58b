// A hash trie whose copies share their nodes.
//
// The builder numbers the periods between its snapshots. A node made in the current period is seen
// by nobody else and is edited in place; an older one is copied first, along with its parents.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "kedahttp/base/text.h"

namespace kedahttp::routing {

using Period = uint64_t;

/// The node, made or copied if need be, so that editing it disturbs no snapshot.
template <typename Node>
Node& Editable(std::shared_ptr<Node>& node, Period period) {
  if (!node) {
    node = std::make_shared<Node>();
  } else if (node->period != period) {
    node = std::make_shared<Node>(*node);
  }
  node->period = period;
  return *node;
}

/// `Value` has a `name`, which is its key, and a `period`.
template <typename Value, bool IgnoreCase>
class SharedMap {
 public:
  [[nodiscard]] bool empty() const { return !root_; }

  [[nodiscard]] const Value* Find(std::string_view name) const {
    const Node* node = root_.get();
    if (node == nullptr) return nullptr;
    const uint64_t hash = Hash(name);
    for (unsigned shift = 0; !node->children.empty(); shift += kBits) {
      node = node->children[Branch(hash, shift)].get();
      if (node == nullptr) return nullptr;
    }
    for (const Item& item : node->items) {
      if (item.Is(hash, name)) return item.value.get();
    }
    return nullptr;
  }

  /// Adds it if it is not there.
  Value& Edit(std::string_view name, Period period) {
    const uint64_t hash = Hash(name);
    Node* node = &Editable(root_, period);
    for (unsigned shift = 0;; shift += kBits) {
      if (node->items.size() >= kLeafItems && shift < 64) Split(*node, shift, period);
      if (node->children.empty()) break;
      node = &Editable(node->children[Branch(hash, shift)], period);
    }
    for (Item& item : node->items) {
      if (item.Is(hash, name)) return Editable(item.value, period);
    }
    Value& added = Editable(node->items.emplace_back(Item{hash, nullptr}).value, period);
    added.name = name;
    return added;
  }

  void Erase(std::string_view name, Period period) {
    EraseBelow(root_, Hash(name), name, 0, period);
  }

  /// In no order.
  [[nodiscard]] std::vector<const Value*> Values() const {
    std::vector<const Value*> values;
    Collect(root_.get(), values);
    return values;
  }

 private:
  static constexpr unsigned kBits = 4;
  static constexpr size_t kLeafItems = 8;

  struct Item {
    uint64_t hash;
    std::shared_ptr<Value> value;

    [[nodiscard]] bool Is(uint64_t other_hash, std::string_view name) const {
      return hash == other_hash &&
             (value->name == name || (IgnoreCase && EqualsIgnoreCase(value->name, name)));
    }
  };

  /// Has children or items, never both.
  struct Node {
    std::vector<std::shared_ptr<Node>> children;
    std::vector<Item> items;
    Period period = 0;
  };

  static size_t Branch(uint64_t hash, unsigned shift) { return (hash >> shift) % (1U << kBits); }

  /// Eight bytes a step. Setting bit 5 makes the two cases of a letter alike.
  static uint64_t Hash(std::string_view name) {
    uint64_t hash = name.size();
    const auto mix = [&hash](uint64_t word) {
      hash = (hash ^ (IgnoreCase ? word | 0x2020202020202020 : word)) * 0x9E3779B97F4A7C15;
      hash ^= hash >> 32;
    };
    uint64_t word = 0;
    if (name.size() < sizeof word) {
      for (const char c : name) word = word << 8 | static_cast<unsigned char>(c);
    } else {
      const size_t last = name.size() - sizeof word;
      for (size_t at = 0; at < last; at += sizeof word) {
        std::memcpy(&word, name.data() + at, sizeof word);
        mix(word);
      }
      std::memcpy(&word, name.data() + last, sizeof word);
    }
    mix(word);
    mix(0);
    return hash;
  }

  static void Split(Node& leaf, unsigned shift, Period period) {
    leaf.children.resize(1U << kBits);
    for (Item& item : std::exchange(leaf.items, {})) {
      Node& child = Editable(leaf.children[Branch(item.hash, shift)], period);
      child.items.push_back(std::move(item));
    }
  }

  static void EraseBelow(std::shared_ptr<Node>& pointer, uint64_t hash, std::string_view name,
                         unsigned shift, Period period) {
    if (!pointer) return;
    Node& node = Editable(pointer, period);
    std::erase_if(node.items, [&](const Item& item) { return item.Is(hash, name); });
    if (!node.children.empty()) {
      EraseBelow(node.children[Branch(hash, shift)], hash, name, shift + kBits, period);
    }
    for (const auto& child : node.children) {
      if (child) return;
    }
    if (node.items.empty()) pointer.reset();
  }

  static void Collect(const Node* node, std::vector<const Value*>& values) {
    if (node == nullptr) return;
    for (const Item& item : node->items) values.push_back(item.value.get());
    for (const auto& child : node->children) Collect(child.get(), values);
  }

  std::shared_ptr<Node> root_;
};

}  // namespace kedahttp::routing
