// Objects that sources with the same settings share, for as long as one of them holds on.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include "kedahttp/base/text.h"

namespace kedahttp::scaler {

template <typename Value>
class SharedByKey {
 public:
  /// Null if nobody holds one.
  [[nodiscard]] std::shared_ptr<Value> Find(const std::string& key) const {
    const auto found = values_.find(key);
    return found == values_.end() ? nullptr : found->second.lock();
  }

  template <typename... Args>
  std::shared_ptr<Value> Add(const std::string& key, Args&&... args) {
    if (values_.size() >= prune_at_) {
      std::erase_if(values_, [](const auto& entry) { return entry.second.expired(); });
      prune_at_ = 2 * values_.size() + 8;
    }
    auto value = std::make_shared<Value>(std::forward<Args>(args)...);
    values_[key] = value;
    return value;
  }

 private:
  StringMap<std::weak_ptr<Value>> values_;
  size_t prune_at_ = 0;
};

}  // namespace kedahttp::scaler
