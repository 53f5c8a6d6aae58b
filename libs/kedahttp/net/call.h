// A handle on work in progress. Dropping it cancels the work, so a callback may capture its owner.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace kedahttp::net {

class [[nodiscard]] Call {
 public:
  /// What a Call refers to. It keeps itself alive until it ends.
  class Operation {
   public:
    virtual ~Operation() = default;
    /// No callback runs after this.
    virtual void Cancel() = 0;
    [[nodiscard]] virtual bool active() const = 0;
  };

  Call() = default;
  explicit Call(std::weak_ptr<Operation> operation) : operation_(std::move(operation)) {}
  Call(Call&& other) noexcept = default;
  Call& operator=(Call&& other) noexcept;
  ~Call() { Cancel(); }

  void Cancel();
  /// Lets the work go on without a handle, until it ends or its client is destroyed.
  void Detach() { operation_.reset(); }
  /// False from the moment that its last callback begins.
  [[nodiscard]] bool active() const;

 private:
  std::weak_ptr<Operation> operation_;
};

/// Any number of calls that are cancelled together. Those that have ended are forgotten.
class CallGroup {
 public:
  void Add(Call call);
  void Cancel() { calls_.clear(); }

 private:
  std::vector<Call> calls_;
  size_t prune_at_ = 0;
};

}  // namespace kedahttp::net
