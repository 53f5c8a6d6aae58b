// Events for `kubectl describe`. They are a courtesy: one that cannot be written is dropped.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "kedahttp/base/json.h"
#include "kedahttp/base/time.h"
#include "kedahttp/kube/client.h"

namespace kedahttp::kube {

struct ObjectReference {
  std::string api_version;
  std::string kind;
  std::string in_namespace;
  std::string name;
  std::string uid;
};

enum class EventType { kNormal, kWarning };

/// A repeat raises the count of the first. An object gets 25, then one every `spacing`. Writes
/// go one at a time under the rate limit of `client`, and at most 1,000 wait.
class EventRecorder {
 public:
  EventRecorder(const Client& client, std::string component,
                Duration spacing = std::chrono::minutes(5));
  EventRecorder(const EventRecorder&) = delete;
  EventRecorder& operator=(const EventRecorder&) = delete;
  ~EventRecorder();

  /// `reason` is one CamelCase word. `annotations` give programs what `message` gives people.
  void Record(const ObjectReference& object, EventType type, std::string_view reason,
              std::string_view message, const Json& annotations = {});

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace kedahttp::kube
