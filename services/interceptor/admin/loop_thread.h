// A control loop on a thread of its own.
#pragma once

#include <pthread.h>

#include <thread>

#include "kedahttp/net/loop.h"

namespace kedahttp::interceptor {

/// What uses the loop is set up before Start(), and destroyed after Stop().
class LoopThread {
 public:
  LoopThread() = default;
  LoopThread(const LoopThread&) = delete;
  LoopThread& operator=(const LoopThread&) = delete;
  ~LoopThread() { Stop(); }

  net::Loop& loop() { return loop_; }

  /// Throws std::system_error without threads.
  void Start(const char* name) {
    thread_ = std::thread([this] { loop_.Run(); });
    pthread_setname_np(thread_.native_handle(), name);
  }
  /// Waits for the task that is running. Those that are posted later never run.
  void Stop() {
    loop_.Stop();
    if (thread_.joinable()) thread_.join();
  }

 private:
  net::Loop loop_;
  std::thread thread_;
};

}  // namespace kedahttp::interceptor
