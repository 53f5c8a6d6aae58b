// Keeps an api::ProbedMark for each pod that is to have one, and deletes all others.
#pragma once

#include <optional>
#include <string>

#include "kedahttp/api/probed_mark.h"
#include "kedahttp/base/text.h"
#include "operator/observe/context.h"
#include "operator/writes/object_keeper.h"

namespace kedahttp::controller {

struct PodId {
  std::string ns;
  std::string name;
  std::string uid;
};

class MarkKeeper {
 public:
  MarkKeeper(const Context& context, WriteGroup& writes, const kube::Client& client);

  void Set(const PodId& pod, bool wanted);

 private:
  struct Stored {
    std::string version;
    WallTime until;
  };

  static std::optional<Stored> Parse(const Json& slice);
  std::optional<Write> Plan(const std::string& key, const Stored* stored);

  const Context& context_;
  /// By the key of its slice.
  StringMap<PodId> wanted_;
  ObjectKeeper<Stored> slices_;
};

}  // namespace kedahttp::controller
