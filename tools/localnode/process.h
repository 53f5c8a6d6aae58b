// A child process, watched from the loop.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>

#include "kedahttp/net/loop.h"

namespace kedahttp::localnode {

/// Its process group ends with it, and it ends with this object.
class Process {
 public:
  /// `on_exit` gets waitpid's status, and may destroy this object.
  Process(net::Loop& loop, pid_t pid, std::function<void(int status)> on_exit);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  void Signal(int number) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace kedahttp::localnode
