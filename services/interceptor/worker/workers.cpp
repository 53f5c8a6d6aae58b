#include "interceptor/worker/workers.h"

#include <fcntl.h>
#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <iterator>
#include <mutex>
#include <system_error>
#include <utility>

#include "interceptor/worker/worker.h"

namespace kedahttp::proxy {
namespace {

UniqueFd CopyOf(const UniqueFd& listener) {
  if (!listener.valid()) return {};
  UniqueFd copy(fcntl(listener.get(), F_DUPFD_CLOEXEC, 0));
  if (!copy.valid()) throw std::system_error(errno, std::generic_category(), "cannot share a port");
  return copy;
}

}  // namespace

Workers::Workers(const Policy& policy, size_t count, const Listeners& listeners,
                 OnActivity on_activity)
    : shared_(new Shared{policy, count, std::move(on_activity)}) {
  for (size_t index = 0; index < count; ++index) {
    Listeners copies{CopyOf(listeners.plain), CopyOf(listeners.tls), CopyOf(listeners.peer)};
    team_.push_back(std::make_unique<Worker>(*shared_, index, team_, std::move(copies)));
  }
  try {
    for (const auto& worker : team_) {
      threads_.emplace_back([&worker] { worker->Run(); });
      pthread_setname_np(threads_.back().native_handle(), "worker");
    }
  } catch (const std::system_error&) {
    Stop();
    throw;
  }
}

Workers::~Workers() { Stop(); }

void Workers::Stop() {
  PostToAll([](Worker& worker) { worker.loop().Stop(); });
  for (std::thread& thread : threads_) thread.join();
}

void Workers::PostToAll(const std::function<void(Worker&)>& task) {
  for (const auto& worker : team_) worker->loop().Post([&worker, task] { task(*worker); });
}

void Workers::Publish(Update update) {
  shared_->pod_limiter.Apply(update);
  PostToAll([update = std::make_shared<const Update>(std::move(update))](Worker& worker) {
    worker.state().routes.Apply(*update);
  });
}

void Workers::UseTls(const std::shared_ptr<const io::TlsSource>& source) {
  PostToAll([source](Worker& worker) { worker.state().context.tls = source; });
}

void Workers::UsePeers(const std::shared_ptr<const PeerInterceptors>& peers) {
  PostToAll([peers](Worker& worker) { worker.UsePeers(peers); });
}

void Workers::UseNoWake(const std::shared_ptr<const NoWakeList>& list) {
  PostToAll([list](Worker& worker) { worker.state().no_wake = list; });
}

void Workers::StartAccepting() { PostToAll(&Worker::StartAccepting); }

void Workers::Listen(uint16_t port, UniqueFd listener, codec::PortLeasePtr lease) {
  Worker& worker = *team_[port % size()];
  worker.loop().Post(
      [&worker, port, listener = std::make_shared<UniqueFd>(std::move(listener)),
       lease = std::move(lease)] { worker.Listen(port, std::move(*listener), lease); });
}

void Workers::StopListening(uint16_t port) {
  Worker& worker = *team_[port % size()];
  worker.loop().Post([&worker, port] { worker.StopListening(port); });
}

void Workers::CollectTallies(std::function<void(Tallies)> on_done) {
  struct Collection {
    std::function<void(Tallies)> on_done;
    size_t missing;
    std::mutex mutex;
    Tallies all;
  };
  const std::shared_ptr<Collection> collection(new Collection{std::move(on_done), size()});
  PostToAll([collection](Worker& worker) {
    Tallies own = worker.state().routes.CopyTallies();
    const std::lock_guard lock(collection->mutex);
    std::move(own.begin(), own.end(), std::back_inserter(collection->all));
    if (--collection->missing == 0) collection->on_done(std::move(collection->all));
  });
}

void Workers::CountLoads(PodLoads loads, std::function<void(const PodLoads&)> on_done) {
  struct Count {
    PodLoads loads;
    std::function<void(const PodLoads&)> on_done;
    size_t missing;
    std::mutex mutex;
  };
  const std::shared_ptr<Count> count(new Count{std::move(loads), std::move(on_done), size()});
  PostToAll([count](Worker& worker) {
    const std::lock_guard lock(count->mutex);
    worker.state().pools.AddLoads(count->loads);
    if (--count->missing == 0) count->on_done(count->loads);
  });
}

void Workers::AskClientsToLeave() {
  PostToAll([](Worker& worker) { worker.state().context.shutting_down = true; });
}

void Workers::Drain() { PostToAll(&Worker::Drain); }

void Workers::RefusePending() { PostToAll(&Worker::RefusePending); }

bool Workers::TakePortCalled() {
  return shared_->port_called.exchange(false, std::memory_order_relaxed);
}

bool Workers::drained() const {
  const auto empty = [](const auto& worker) { return worker->connections() == 0; };
  // Twice, since a closing listener may hand a connection to a worker that was already looked at.
  return std::all_of(team_.begin(), team_.end(), empty) &&
         std::all_of(team_.begin(), team_.end(), empty);
}

}  // namespace kedahttp::proxy
