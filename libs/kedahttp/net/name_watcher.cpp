#include "kedahttp/net/name_watcher.h"

#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <set>
#include <system_error>
#include <thread>
#include <utility>

namespace kedahttp::net {

Resolution LookUpName(const std::string& name) {
  if (in_addr ignored{}; inet_pton(AF_INET, name.c_str(), &ignored) == 1) return std::vector{name};
  return SearchName(name.ends_with('.') ? name : name + '.');
}

Resolution SearchName(const std::string& name) {
  constexpr size_t kMaxAddresses = 32;
  const addrinfo hints{.ai_flags = AI_ADDRCONFIG, .ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  if (const int error = getaddrinfo(name.c_str(), nullptr, &hints, &list); error != 0) {
    const bool none = error == EAI_NONAME || error == EAI_NODATA;
    return Error(none ? absl::StatusCode::kNotFound : absl::StatusCode::kUnavailable, "{}",
                 gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(list, freeaddrinfo);
  std::set<std::string> distinct;
  for (const addrinfo* item = list; item != nullptr; item = item->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (getnameinfo(item->ai_addr, item->ai_addrlen, text.data(), text.size(), nullptr, 0,
                    NI_NUMERICHOST) == 0) {
      distinct.emplace(text.data());
    }
  }
  if (distinct.empty()) return absl::NotFoundError("the name has no address");
  std::vector<std::string> addresses(distinct.begin(), distinct.end());
  addresses.resize(std::min(addresses.size(), kMaxAddresses));
  return addresses;
}

/// A look-up cannot be interrupted, so its thread may outlive the watcher and the loop.
struct NameWatcher::Mailbox : std::enable_shared_from_this<Mailbox> {
  void Deliver(const std::string& name, Resolution answer) {
    const std::lock_guard lock(mutex);
    if (watcher == nullptr) return;
    watcher->loop_.Post([self = shared_from_this(), name, answer = std::move(answer)] {
      if (self->watcher != nullptr) self->watcher->OnAnswer(name, answer);
    });
  }

  std::mutex mutex;
  NameWatcher* watcher = nullptr;
};

NameWatcher::NameWatcher(Loop& loop, std::function<void(const std::string& name)> on_change,
                         NameWatcherOptions options)
    : loop_(loop),
      on_change_(std::move(on_change)),
      options_(std::move(options)),
      mailbox_(std::make_shared<Mailbox>()) {
  mailbox_->watcher = this;
}

NameWatcher::~NameWatcher() {
  const std::lock_guard lock(mailbox_->mutex);
  mailbox_->watcher = nullptr;
}

std::optional<Resolution> NameWatcher::Follow(const std::string& name) {
  const auto [place, is_new] = names_.try_emplace(name, loop_);
  if (is_new) {
    place->second.timer.After(options_.patience, [this, name] {
      Record(name, Unavailable("no answer within {}", FormatDuration(options_.patience)));
    });
    Enqueue(name);
  }
  return place->second.latest;
}

void NameWatcher::Forget(const std::string& name) {
  std::erase(due_, name);
  names_.erase(name);
}

void NameWatcher::Enqueue(const std::string& name) {
  due_.push_back(name);
  StartLookUps();
}

void NameWatcher::StartLookUps() {
  while (!due_.empty() && threads_ < options_.max_threads) {
    const std::string name = std::move(due_.front());
    due_.pop_front();
    ++threads_;
    try {
      std::thread([mailbox = mailbox_, look_up = options_.look_up, name] {
        mailbox->Deliver(name, look_up(name));
      }).detach();
    } catch (const std::system_error& error) {
      mailbox_->Deliver(name, Unavailable("no thread for the look-up: {}", error.what()));
    }
  }
}

void NameWatcher::OnAnswer(const std::string& name, Resolution answer) {
  --threads_;
  StartLookUps();
  const auto found = names_.find(name);
  if (found == names_.end()) return;
  found->second.timer.After(options_.period, [this, name] { Enqueue(name); });
  Record(name, std::move(answer));
}

void NameWatcher::Record(const std::string& name, Resolution answer) {
  std::optional<Resolution>& latest = names_.at(name).latest;
  const bool outage = !answer.ok() && !absl::IsNotFound(answer.status());
  if (latest && (*latest == answer || (outage && latest->ok()))) return;
  latest = std::move(answer);
  on_change_(std::string(name));  // It may forget the name, and with it the timer that holds it.
}

}  // namespace kedahttp::net
