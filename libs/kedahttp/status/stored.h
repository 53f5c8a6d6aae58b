// A route's state and history, as the operator stores them in `status` and everyone else reads
// them.
//
//   const Stored stored = Stored::Read(route.status.stored, now);
//   const int64_t seconds_asleep = stored.saved.At(now).total.seconds;
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "kedahttp/base/json.h"
#include "kedahttp/base/time.h"
#include "kedahttp/status/idle.h"
#include "kedahttp/status/savings.h"
#include "kedahttp/status/state.h"

namespace kedahttp::status {

// Reason Paused (status.reason): An annotation, or a maximum of 0, keeps requests from waking it.
inline constexpr std::string_view kPaused = "Paused";
// Reason NotScaled (status.reason): The route scales nothing, so something else must start a pod.
inline constexpr std::string_view kNotScaled = "NotScaled";

/// The annotations of an Event `Woke` that a request caused: when that came, and what it was.
inline constexpr std::string_view kRequestTimeAnnotation = "http.keda.sh/request-time";
inline constexpr std::string_view kRequestAnnotation = "http.keda.sh/request";

struct Wake {
  struct Step {
    std::string name;
    double seconds = 0;

    bool operator==(const Step&) const = default;
  };

  WallTime time;
  /// Such as "a request came". A client's text is only in the Event, which expires.
  std::string cause;
  /// Empty until it has ended.
  std::vector<Step> steps;
  /// The one change that would save most, with no capital or full stop. May be empty.
  std::string advice;

  /// Such as "3.5s: scheduling 0.1s, image 3.4s".
  [[nodiscard]] std::string Durations() const;

  bool operator==(const Wake&) const = default;
};

/// Something other than its own requests that keeps a workload up.
struct Keeper {
  /// "route", "trigger", "annotation" or "minimum". Show one that you do not know all the same.
  std::string kind;
  std::string name;

  bool operator==(const Keeper&) const = default;
  bool operator<(const Keeper& other) const {
    return std::tie(kind, name) < std::tie(other.kind, other.name);
  }
};

struct Stored {
  /// Of `kept_awake_by` and of a wake's steps.
  static constexpr size_t kMostItems = 16;
  /// A time that is further ahead of the reader's clock is dropped.
  static constexpr Duration kLargestSkew = std::chrono::minutes(5);

  /// Also kUnknown until the operator has seen the route.
  State state = State::kUnknown;
  /// That of the condition Ready if it is false; else kPaused, kNotScaled or empty.
  std::string reason;
  /// Why it is in that state, with no capital or full stop. Unlike a condition's message it quotes
  /// nothing that may be secret.
  std::string message;
  std::optional<int32_t> replicas;
  std::optional<int32_t> ready_replicas;
  /// Nothing while it is in use, since traffic causes no writes that would keep this current.
  std::optional<WallTime> last_used;
  /// In its place meanwhile: the last request as of the last write.
  std::optional<WallTime> in_use_at;
  std::optional<WallTime> asleep_since;
  std::optional<Wake> last_wake;
  /// The Services that requests are held for.
  std::vector<std::string> waits_for;
  std::vector<Keeper> kept_awake_by;
  Savings saved;
  /// Only with `idleAfter: auto`, and as of the last write.
  std::optional<Idle> idle;

  /// Never fails: it leaves out what is damaged or lies in the future.
  static Stored Read(const Json& status, WallTime now);
  /// For a reader that goes through every route.
  static State ReadState(const Json& status);
  /// `message` as a sentence for a page, or why there is none.
  [[nodiscard]] std::string Why() const;
  /// The fields of `status`, with a null for each that should be absent.
  [[nodiscard]] Json ToJson() const;

  bool operator==(const Stored&) const = default;
};

}  // namespace kedahttp::status
