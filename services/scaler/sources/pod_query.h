// One question to the Kubernetes API about a workload or some pods, asked again at every poll.
#pragma once

#include <compare>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kedahttp/base/status.h"
#include "kedahttp/base/time.h"
#include "kedahttp/kube/client.h"
#include "kedahttp/kube/discovery.h"
#include "kedahttp/kube/rate_limiter.h"
#include "kedahttp/net/call.h"
#include "kedahttp/net/loop.h"
#include "scaler/sources/options.h"
#include "scaler/sources/resource_usage.h"

namespace kedahttp::scaler {

struct PodQuestion {
  enum class About {
    /// The workload's /scale.
    kScale,
    /// That, its pods and their metrics.
    kUsage,
    /// The pods of `selector`.
    kPods,
  };

  About about = About::kScale;
  std::string ns;
  std::string api_version;
  std::string kind;
  std::string name;
  std::string selector;
  /// For all its requests together, from when its turn under the rate limit has come.
  Duration timeout{};

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the generated comparison with 0.
  std::strong_ordering operator<=>(const PodQuestion&) const = default;
};

class PodQuery;

/// What all queries share. It outlives them.
class PodQueries {
 public:
  PodQueries(const kube::Client& client, const SourceOptions& options);

  /// Those who have the same question get the same query.
  std::shared_ptr<PodQuery> Find(const PodQuestion& question);

 private:
  friend class PodQuery;

  /// Has no limit: `limiter_` admits whole reads, so that one that has begun never queues again.
  kube::Client client_;
  kube::RateLimiter limiter_;
  kube::Discovery discovery_;
  std::map<PodQuestion, std::weak_ptr<PodQuery>> queries_;
};

class PodQuery : public std::enable_shared_from_this<PodQuery> {
 public:
  using Listener = std::function<void(const absl::StatusOr<PodSnapshot>&)>;

  PodQuery(PodQueries& shared, PodQuestion question);
  PodQuery(const PodQuery&) = delete;
  PodQuery& operator=(const PodQuery&) = delete;
  ~PodQuery();

  /// Joins the read that is under way, or starts one. `listener` is called once, if it still lives.
  void Ask(std::weak_ptr<Listener> listener);

 private:
  using Step = std::function<void(absl::StatusOr<Json>)>;

  void Begin();
  void ReadScale(const kube::KindInfo& kind);
  void ListPods(const std::string& selector);
  void ListMetrics(const std::string& selector);
  void Get(std::string path, Step next);
  void Fail(std::string_view action, const absl::Status& failure);
  void Finish(const absl::StatusOr<PodSnapshot>& result);
  void RefundTokens();

  PodQueries& shared_;
  PodQuestion question_;
  std::vector<std::weak_ptr<Listener>> listeners_;
  PodSnapshot snapshot_;
  /// Reserved, and not yet spent.
  int tokens_ = 0;
  std::string awaited_;
  net::Call call_;
  net::Timer timer_;
};

}  // namespace kedahttp::scaler
