// Follows the addresses of DNS names that tenants choose.
//
// Each look-up has a thread of its own. Asio's resolver has one for all, so a name whose server is
// silent would hold up every other, the API server's among them.
#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kedahttp/base/status.h"
#include "kedahttp/base/text.h"
#include "kedahttp/base/time.h"
#include "kedahttp/net/loop.h"

namespace kedahttp::net {

/// Numeric and sorted. kNotFound is the server's word that there are none.
using Resolution = absl::StatusOr<std::vector<std::string>>;

/// Blocks. `name` is an address or a whole name: no search domain is tried. Gives 32 at most.
Resolution LookUpName(const std::string& name);
/// The same with the search domains, which in a pod complete "service.namespace".
Resolution SearchName(const std::string& name);

struct NameWatcherOptions {
  /// From one answer to the next look-up.
  Duration period = std::chrono::seconds(10);
  /// A first answer that takes longer is reported as a failure, until it comes.
  Duration patience = std::chrono::seconds(5);
  size_t max_threads = 16;
  std::function<Resolution(const std::string& name)> look_up = LookUpName;
};

class NameWatcher {
 public:
  /// `on_change` may call Follow and Forget, but not destroy the watcher.
  NameWatcher(Loop& loop, std::function<void(const std::string& name)> on_change,
              NameWatcherOptions options = {});
  NameWatcher(const NameWatcher&) = delete;
  NameWatcher& operator=(const NameWatcher&) = delete;
  ~NameWatcher();

  /// Starts following `name`, if it is new. Empty until the first answer. While the server fails,
  /// the last addresses stay.
  std::optional<Resolution> Follow(const std::string& name);
  void Forget(const std::string& name);

 private:
  struct Name {
    explicit Name(Loop& loop) : timer(loop) {}
    std::optional<Resolution> latest;
    Timer timer;
  };
  struct Mailbox;

  void Enqueue(const std::string& name);
  void StartLookUps();
  void OnAnswer(const std::string& name, Resolution answer);
  void Record(const std::string& name, Resolution answer);

  Loop& loop_;
  const std::function<void(const std::string& name)> on_change_;
  const NameWatcherOptions options_;
  const std::shared_ptr<Mailbox> mailbox_;
  StringMap<Name> names_;
  std::deque<std::string> due_;
  size_t threads_ = 0;
};

}  // namespace kedahttp::net
