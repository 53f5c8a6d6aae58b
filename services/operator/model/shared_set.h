// A sorted set of texts that shares its memory with the sets that differ from it in one text. On a
// cycle each workload needs all but itself, so sets of their own would grow with the square.
#pragma once

#include <cstddef>
#include <memory>
#include <set>
#include <string>

namespace kedahttp::controller {

class SharedSet {
 public:
  using Texts = std::set<std::string>;

  /// Sets share only with those that were assigned through the same pool. They may outlive it.
  class Pool {
    friend class SharedSet;
    struct ByTexts {
      bool operator()(const auto& a, const auto& b) const { return *a < *b; }
    };
    std::set<std::shared_ptr<const Texts>, ByTexts> known_;
  };

  class Iterator {
   public:
    using difference_type = std::ptrdiff_t;
    using value_type = std::string;

    Iterator() = default;
    Iterator(const SharedSet& set, Texts::const_iterator at);

    const std::string& operator*() const { return *at_; }
    Iterator& operator++();
    Iterator operator++(int);
    bool operator==(const Iterator& other) const { return at_ == other.at_; }

   private:
    const SharedSet* set_ = nullptr;
    Texts::const_iterator at_;
  };

  /// It then holds `texts`. `own` is the one that it lacks and its likes have, or empty.
  void Assign(Texts texts, const std::string& own, Pool& pool);

  [[nodiscard]] bool empty() const { return stored_ == nullptr; }
  [[nodiscard]] bool contains(const std::string& text) const;
  [[nodiscard]] Iterator begin() const;
  [[nodiscard]] Iterator end() const;

 private:
  std::shared_ptr<const Texts> stored_;
  /// The one of them that is not in this set, or null.
  const std::string* hidden_ = nullptr;
};

}  // namespace kedahttp::controller
