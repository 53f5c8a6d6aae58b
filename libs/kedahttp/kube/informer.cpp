#include "kedahttp/kube/informer.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "kedahttp/base/log.h"
#include "kedahttp/base/text.h"
#include "kedahttp/kube/rate_limiter.h"

namespace kedahttp::kube {

class Informer::State {
 public:
  State(const Client& client, InformerOptions options, InformerCallbacks callbacks)
      : client_(client),
        options_(std::move(options)),
        callbacks_(std::move(callbacks)),
        timer_(client.loop()),
        settle_timer_(client.loop()) {
    Resume();
  }

  [[nodiscard]] bool IsComplete() const {
    return state == InformerState::kSynced || state == InformerState::kAbsent;
  }

  InformerState state = InformerState::kStarting;

 private:
  static constexpr Duration kLongestPause = std::chrono::seconds(2);
  // An API server that is starting answers 404 and 403 until its own caches are filled.
  static constexpr Duration kDoubtAbsent = std::chrono::seconds(3);
  static constexpr Duration kDoubtForbidden = std::chrono::seconds(15);
  static constexpr int64_t kMostInAPage = 500;
  /// The most of a page's text, and of what is held back from the pages before it.
  static constexpr size_t kPageBytes = size_t{8} << 20;
  static constexpr size_t kUnpagedBytes = size_t{32} << 20;
  static constexpr size_t kEventBytes = size_t{16} << 20;

  /// By hashes, since several informers may each have one for every object of a large cluster.
  struct Known {
    static Known Of(const Json& metadata, uint64_t list) {
      return {StableHash(metadata["uid"].StringOr("")),
              StableHash(metadata["resourceVersion"].StringOr("")), list};
    }

    uint64_t uid = 0;
    uint64_t version = 0;
    uint64_t last_list = 0;
  };

  void Resume() { version_.empty() ? BeginList(/*paged=*/true) : Watch(); }

  [[nodiscard]] std::string PathWith(net::Query query) const {
    if (!options_.label_selector.empty())
      query.emplace_back("labelSelector", options_.label_selector);
    if (!options_.field_selector.empty())
      query.emplace_back("fieldSelector", options_.field_selector);
    return options_.resource.Path(options_.in_namespace) + net::FormatQuery(query);
  }

  [[nodiscard]] std::string Accept(std::string_view suffix) const {
    if (!options_.metadata_only) return "application/json";
    return fmt::format(
        "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1,application/json", suffix);
  }

  void BeginList(bool paged) {
    ++list_number_;
    TakeHeldBack();
    ListPage(paged, "");
  }

  void ListPage(bool paged, const std::string& token) {
    net::Query query;
    if (paged) query.emplace_back("limit", std::to_string(page_length_));
    if (!token.empty()) query.emplace_back("continue", token);
    Request request{.path = PathWith(std::move(query)),
                    .timeout = std::chrono::minutes(1),
                    .max_retries = 0,
                    .accept = Accept("List")};
    // One object can be no larger than the API server stores.
    if (!paged || page_length_ > 1) request.max_bytes = paged ? kPageBytes : kUnpagedBytes;
    call_ = client_.Send(std::move(request), [this, paged, token](absl::StatusOr<Json> page) {
      if (page.ok()) return OnPage(*page);
      const absl::Status& cause = page.status();
      if (IsTooLarge(cause) && (!paged || page_length_ > 1)) {
        if (paged) page_length_ = std::max<int64_t>(page_length_ / 16, 1);
        return ListPage(/*paged=*/true, token);
      }
      // Paging took longer than the server keeps a snapshot.
      if (!token.empty() && absl::IsOutOfRange(cause)) return BeginList(/*paged=*/false);
      // Starting again would add to a busy server's load, and might never reach the last page.
      const bool is_busy =
          RetryAfterOf(cause) || absl::IsResourceExhausted(cause) || absl::IsUnavailable(cause);
      if (!is_busy) return OnFailure(cause);
      RetryLater(cause, [this, paged, token] { ListPage(paged, token); });
    });
  }

  void OnPage(Json& page) {
    const std::string version(page["metadata"]["resourceVersion"].StringOr(""));
    const std::string token(page["metadata"]["continue"].StringOr(""));
    const std::string_view list_kind = page["kind"].StringOr("");
    // Taking some other answer for an empty list would delete everything.
    if (version.empty() || !list_kind.ends_with("List")) {
      return OnFailure(Unavailable("the answer is not a list"));
    }
    kind_ = list_kind.substr(0, list_kind.size() - 4);

    if (!token.empty()) {
      // A list counts only when it is whole. Until then its news waits as text, as far as it fits.
      for (const Json& item : page["items"].Items()) {
        if (!MarkListed(item)) continue;
        held_back_bytes_ += held_back_.emplace_back(Normalized(item).Dump()).size();
      }
      if (held_back_bytes_ > kPageBytes) DeliverHeldBack();
      constexpr auto kAimedAt = static_cast<int64_t>(kPageBytes / 4 * 3);
      page_length_ = std::clamp<int64_t>(page_length_ * kAimedAt / SizeOf(page), 1,
                                         std::min(4 * page_length_, kMostInAPage));
      return ListPage(/*paged=*/true, token);
    }
    DeliverHeldBack();
    for (const Json& item : page["items"].Items()) {
      if (MarkListed(item)) Update(Normalized(item));
    }
    DeleteUnlisted();
    version_ = version;
    listed_ = MonoClock::now();
    Watch();
    Settle();
    OnFollowing();
  }

  std::vector<std::string> TakeHeldBack() {
    held_back_bytes_ = 0;
    return std::exchange(held_back_, {});
  }

  void DeliverHeldBack() {
    for (std::string& text : TakeHeldBack()) {
      if (const auto item = Json::Parse(std::exchange(text, {})); item.ok()) Update(*item);
    }
  }

  /// True if it is new to us or changed.
  bool MarkListed(const Json& item) {
    const auto found = known_.find(KeyOf(item));
    if (found == known_.end()) return true;
    found->second.last_list = list_number_;
    const Known listed = Known::Of(item["metadata"], list_number_);
    return found->second.version != listed.version || found->second.uid != listed.uid;
  }

  [[nodiscard]] Json Normalized(Json object) const {
    if (!options_.keep_managed_fields) object.At("metadata").Erase("managedFields");
    if (object["kind"].IsNull()) object.At("kind") = kind_;
    if (object["apiVersion"].IsNull()) object.At("apiVersion") = options_.resource.api_version;
    return object;
  }

  void Update(const Json& object) {
    const Json& metadata = object["metadata"];
    if (metadata["name"].StringOr("").empty()) return;
    const std::string key = KeyOf(object);
    const Known now = Known::Of(metadata, list_number_);
    if (const auto old = known_.find(key); old != known_.end() && old->second.uid != now.uid)
      Delete(key);
    known_[key] = now;
    if (callbacks_.on_update) callbacks_.on_update(key, object);
  }

  void Delete(const std::string& key) {
    if (known_.erase(key) > 0 && callbacks_.on_delete) callbacks_.on_delete(key);
  }

  void DeleteUnlisted() {
    std::vector<std::string> gone;
    for (const auto& entry : known_) {
      if (entry.second.last_list != list_number_) gone.push_back(entry.first);
    }
    for (const std::string& key : gone) Delete(key);
  }

  void Watch() {
    const auto lifetime = std::chrono::duration_cast<std::chrono::seconds>(
        RandomBetween(std::chrono::minutes(5), std::chrono::minutes(10)));
    watch_opened_.reset();
    // A proxy on the way may answer TCP probes for a server that is gone.
    timer_.After(lifetime + std::chrono::seconds(30),
                 [this] { OnFailure(Unavailable("the watch outlived its timeout")); });
    Request request{.path = PathWith({{"watch", "1"},
                                      {"resourceVersion", version_},
                                      {"allowWatchBookmarks", "true"},
                                      {"timeoutSeconds", std::to_string(lifetime.count())}}),
                    .max_retries = 0,
                    .accept = Accept(""),
                    .max_bytes = kEventBytes,
                    .on_open = [this](const net::Response& /*head*/) { OnWatchOpen(); },
                    .on_line = [this](std::string_view line) { OnEvent(line); }};
    const auto on_end = [this](const absl::StatusOr<Json>& end) { OnWatchEnd(end.status()); };
    call_ = client_.WithOwnLimit(0, 0).Send(std::move(request), on_end);
  }

  void OnWatchOpen() {
    watch_opened_ = MonoClock::now();
    OnFollowing();
  }

  void OnEvent(std::string_view line) {
    auto event = Json::Parse(line);
    if (!event.ok()) return Relist(WithContext("a watch event", event.status()));
    const std::string type((*event)["type"].StringOr(""));
    Json object = std::move(event->At("object"));
    if (type == "ERROR") {
      return Relist(ApiError(static_cast<int>(object["code"].AsInt().value_or(500)), object));
    }
    const std::string_view version = object["metadata"]["resourceVersion"].StringOr("");
    if (version.empty()) return Relist(Unavailable("a watch event has no resourceVersion"));
    version_ = version;
    if (type == "BOOKMARK") return;
    type == "DELETED" ? Delete(KeyOf(object)) : Update(Normalized(std::move(object)));
    if (!settle_timer_.pending()) settle_timer_.At(next_settle_, [this] { Settle(); });
  }

  void OnWatchEnd(const absl::Status& status) {
    if (status.ok() && WatchHasLasted()) {
      backoff_.Reset();
      return Watch();
    }
    if (status.ok()) return OnFailure(Unavailable("the watch ended at once"));
    // A refusal or a broken connection says nothing against our version.
    const bool refused =
        !watch_opened_ && (absl::IsResourceExhausted(status) || absl::IsUnauthenticated(status) ||
                           absl::IsPermissionDenied(status));
    refused || absl::IsUnavailable(status) ? OnFailure(status) : Relist(status);
  }

  [[nodiscard]] bool WatchHasLasted() const {
    return watch_opened_ && MonoClock::now() - *watch_opened_ >= std::chrono::seconds(1);
  }

  void Relist(const absl::Status& cause) {
    version_.clear();
    // After an outage the pause is at its longest, and a second one would double the blind time.
    if (absl::IsOutOfRange(cause) && MonoClock::now() - listed_ > kLongestPause) backoff_.Reset();
    OnFailure(cause);
  }

  void OnFollowing() {
    if (std::exchange(warned_, false)) LogInfo("following {}", options_.resource.ToString());
    SetError(absl::OkStatus());
    SetState(InformerState::kSynced);
  }

  void OnFailure(const absl::Status& cause) {
    TakeHeldBack();
    RetryLater(cause, [this] { Resume(); });
  }

  void RetryLater(const absl::Status& cause, std::function<void()> retry) {
    const MonoTime now = MonoClock::now();
    call_.Cancel();
    if (WatchHasLasted()) backoff_.Reset();
    watch_opened_.reset();
    if (cause.code() != error_.code()) failing_since_ = now;
    SetError(cause);
    Report(cause, now);
    timer_.After(std::max(backoff_.Next(), RetryAfterOf(cause).value_or(Duration())),
                 std::move(retry));

    const Duration lasted = now - failing_since_;
    if (absl::IsNotFound(cause) && state != InformerState::kAbsent &&
        (known_.empty() || lasted >= kDoubtAbsent)) {
      ++list_number_;
      DeleteUnlisted();
      Settle();
      SetState(InformerState::kAbsent);
    } else if (absl::IsPermissionDenied(cause) && (!IsComplete() || lasted >= kDoubtForbidden)) {
      SetState(InformerState::kForbidden);
    }
  }

  void Report(const absl::Status& cause, MonoTime now) {
    const std::string name = options_.resource.ToString();
    if (absl::IsOutOfRange(cause)) return LogDebug("listing {} again: {}", name, Message(cause));
    if (absl::IsNotFound(cause)) {
      if (failing_since_ == now) LogInfo("will follow {} if it gets installed", name);
    } else {
      warnings_.Warn(absl::StatusCodeToString(cause.code()),
                     fmt::format("cannot follow {}: {}", name, Message(cause)), now);
    }
    warned_ = true;
  }

  // In a flood of events, rebuilding may take at most half of the time.
  void Settle() {
    settle_timer_.Cancel();
    const MonoTime began = MonoClock::now();
    if (callbacks_.on_settled) callbacks_.on_settled();
    const MonoTime ended = MonoClock::now();
    next_settle_ = ended + (ended - began);
  }

  void SetError(const absl::Status& next) {
    const bool changes = std::exchange(error_, next).ok() != next.ok();
    if (changes && callbacks_.on_following) callbacks_.on_following(next.ok());
  }

  void SetState(InformerState next) {
    if (std::exchange(state, next) != next && callbacks_.on_state) callbacks_.on_state(next);
  }

  Client client_;
  InformerOptions options_;
  InformerCallbacks callbacks_;
  net::Timer timer_;
  net::Timer settle_timer_;
  net::Call call_;
  Backoff backoff_{std::chrono::milliseconds(100), kLongestPause};
  LogThrottle warnings_;
  /// OK while it follows the API server.
  absl::Status error_ = Unavailable("not listed yet");
  StringMap<Known> known_;
  std::string kind_;
  /// Where a watch resumes. Empty: a list must come first.
  std::string version_;
  uint64_t list_number_ = 0;
  int64_t page_length_ = kMostInAPage;
  /// What was new or changed on the earlier pages of this list.
  std::vector<std::string> held_back_;
  size_t held_back_bytes_ = 0;
  std::optional<MonoTime> watch_opened_;
  MonoTime listed_;
  MonoTime failing_since_;
  MonoTime next_settle_;
  bool warned_ = false;
};

Informer::Informer(const Client& client, InformerOptions options, InformerCallbacks callbacks)
    : state_(std::make_unique<State>(client, std::move(options), std::move(callbacks))) {}
Informer::~Informer() = default;

InformerState Informer::state() const { return state_->state; }
bool Informer::complete() const { return state_->IsComplete(); }

}  // namespace kedahttp::kube
