#include "operator/starts/start_cause.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "kedahttp/base/json_time.h"
#include "kedahttp/base/text.h"
#include "operator/model/scale_fields.h"

namespace kedahttp::controller {
namespace {

constexpr size_t kMostStartCauses = 3;

/// A reason is one CamelCase word by custom only.
std::string ReasonWord(const Json& state) {
  constexpr size_t kLongestWord = 64;
  const std::string_view reason = state["reason"].StringOr("Unknown");
  const auto is_letter = [](char c) { return ToLower(c) >= 'a' && ToLower(c) <= 'z'; };
  const bool is_word = reason.size() <= kLongestWord && std::ranges::all_of(reason, is_letter);
  return is_word ? std::string(reason) : Quote(reason);
}

std::string ReasonAndMessage(const Json& state) {
  const std::string_view message = state["message"].StringOr("");
  return message.empty() ? ReasonWord(state) : ReasonWord(state) + " " + Quote(message);
}

/// Without the container's last words, which may be its log.
std::string DescribeExit(const Json& terminated) {
  return fmt::format("exited with code {} ({})", terminated["exitCode"].AsInt().value_or(0),
                     ReasonWord(terminated));
}

Fault::Kind KindOfWait(std::string_view reason) {
  if (reason == "CrashLoopBackOff") return Fault::Kind::kCrash;
  if (reason == "ErrImagePull" || reason == "ImagePullBackOff" || reason == "InvalidImageName" ||
      reason == "ErrImageNeverPull") {
    return Fault::Kind::kImage;
  }
  const bool unmade = reason == "CreateContainerConfigError" || reason == "CreateContainerError" ||
                      reason == "RunContainerError";
  return unmade ? Fault::Kind::kContainer : Fault::Kind::kNone;
}

std::string DescribeWait(const Json& waiting) {
  switch (KindOfWait(waiting["reason"].StringOr(""))) {
    case Fault::Kind::kCrash:  // Its message has only the pod's name and the pause.
      return "keeps crashing (CrashLoopBackOff)";
    case Fault::Kind::kImage:
      return fmt::format("cannot get its image ({})", ReasonAndMessage(waiting));
    case Fault::Kind::kContainer:
      return fmt::format("cannot be set up ({})", ReasonAndMessage(waiting));
    case Fault::Kind::kNone:
    case Fault::Kind::kNoPod:
      break;
  }
  return "is in " + ReasonAndMessage(waiting);
}

std::string DescribeCreateFailure(const Json& condition) {
  return fmt::format("its pods cannot be created ({})", ReasonAndMessage(condition));
}

/// Empty for a container that holds nothing up.
std::string ContainerCause(const Json& container, bool is_init) {
  if (container["ready"].AsBool().value_or(false)) return "";
  const std::string subject =
      fmt::format("{}container {}", is_init ? "init " : "", Quote(container["name"].StringOr("")));
  const Json& state = container["state"];
  const Json& last_exit = container["lastState"]["terminated"];
  const std::string before = last_exit.IsNull() ? "" : ", and last " + DescribeExit(last_exit);
  if (const Json& waiting = state["waiting"]; !waiting.IsNull()) {
    if (ReasonWord(waiting) == "PodInitializing" && !is_init) return "";
    return fmt::format("{} {}{}", subject, DescribeWait(waiting), before);
  }
  if (const Json& exit = state["terminated"]; !exit.IsNull()) {
    return is_init && exit["exitCode"].AsInt() == 0 ? "" : subject + " " + DescribeExit(exit);
  }
  if (is_init) return subject + " still runs" + before;
  return fmt::format("{} runs, but has not passed its {} probe{}", subject,
                     container["started"].AsBool().value_or(true) ? "readiness" : "startup",
                     before);
}

std::string PodCause(const Json& pod) {
  if (!pod["metadata"]["deletionTimestamp"].IsNull() ||
      ConditionIn(pod, "Ready", "True") != nullptr) {
    return "";
  }
  const Json& status = pod["status"];
  if (const Json* unplaced = ConditionIn(pod, "PodScheduled", "False")) {
    return "a pod is " + ReasonAndMessage(*unplaced);
  }
  if (!status["reason"].IsNull()) return "a pod has failed: " + ReasonAndMessage(status);
  for (const bool is_init : {true, false}) {
    for (const Json& container :
         status[is_init ? "initContainerStatuses" : "containerStatuses"].Items()) {
      if (std::string cause = ContainerCause(container, is_init); !cause.empty()) return cause;
    }
  }
  if (const Json* unready = ConditionIn(pod, "Ready", "False")) {
    return "a pod is not ready: " + ReasonAndMessage(*unready);
  }
  return pod["spec"]["nodeName"].IsNull() ? "a pod has no node yet"
                                          : "a pod's node has not started it";
}

bool Mentions(std::string_view message, std::initializer_list<std::string_view> phrases) {
  const std::string text = ToLower(message);
  return std::ranges::any_of(
      phrases, [&text](std::string_view phrase) { return text.find(phrase) != std::string::npos; });
}

/// The runtime's message alone tells a registry's refusal from its outage, and a container that
/// cannot be made from a node that is too busy to make it.
bool IsFinal(Fault::Kind kind, const Json& waiting) {
  const std::string_view message = waiting["message"].StringOr("");
  if (kind == Fault::Kind::kContainer) {
    return !Mentions(message, {"deadline exceeded", "timed out", "is reserved"});
  }
  const std::string_view reason = waiting["reason"].StringOr("");
  return kind != Fault::Kind::kImage || reason == "InvalidImageName" ||
         reason == "ErrImageNeverPull" ||
         Mentions(message,
                  {"not found", "manifest unknown", "name unknown", "no match for platform",
                   "denied", "unauthorized", "forbidden", "authorization failed"});
}

Fault ContainerFault(const Json& container, bool is_init, int64_t restarts) {
  const Json& state = container["state"];
  const std::string cause = ContainerCause(container, is_init);
  // Newer kubelets leave a container as terminated for much of its pause.
  const bool exited = !state["terminated"].IsNull();
  const Fault::Kind kind =
      exited ? Fault::Kind::kCrash : KindOfWait(state["waiting"]["reason"].StringOr(""));
  if (cause.empty() || kind == Fault::Kind::kNone ||
      (kind == Fault::Kind::kCrash && container["restartCount"].AsInt() < restarts)) {
    return {};
  }
  return {kind, exited ? cause + ", and keeps crashing" : cause, IsFinal(kind, state["waiting"])};
}

Fault PodFault(const Json& pod, int64_t restarts) {
  Fault fault;
  int64_t seen = 0;
  for (const bool is_init : {true, false}) {
    for (const Json& container :
         pod["status"][is_init ? "initContainerStatuses" : "containerStatuses"].Items()) {
      seen += ReplicaCount(container["restartCount"]);
      if (fault.kind == Fault::Kind::kNone) fault = ContainerFault(container, is_init, restarts);
    }
  }
  fault.restarts = seen;
  return fault;
}

bool LacksOwnData(const Json& event) {
  const std::string_view message = event["message"].StringOr("");
  const bool is_missing =
      Mentions(message, {"secret \"", "configmap \""}) && Mentions(message, {"\" not found"});
  return event["reason"].StringOr("") == "FailedMount" &&
         (is_missing || Mentions(message, {"references non-existent"}));
}

/// Every pod has a projected volume with its token and the cluster's certificate.
bool NamesOwnData(const Json& volume) {
  const auto names = [](const Json& source) {
    return source["secret"].IsObject() || source["configMap"].IsObject();
  };
  return names(volume) || (!volume["name"].StringOr("").starts_with("kube-api-access-") &&
                           std::ranges::any_of(volume["projected"]["sources"].Items(), names));
}

std::vector<const Json*> NewestPodsFirst(const Json& list) {
  std::vector<const Json*> pods;
  for (const Json& pod : list["items"].Items()) pods.push_back(&pod);
  std::ranges::stable_sort(pods, std::ranges::greater(), [](const Json* pod) {
    return (*pod)["metadata"]["creationTimestamp"].StringOr("");
  });
  return pods;
}

/// The newest first.
std::vector<const Json*> LivePods(const Json& list) {
  std::vector<const Json*> pods = NewestPodsFirst(list);
  std::erase_if(pods, [](const Json* pod) {
    return !(*pod)["metadata"]["deletionTimestamp"].IsNull() ||
           (*pod)["status"]["phase"].StringOr("") == "Failed";
  });
  return pods;
}

}  // namespace

std::string PodSelectorOf(const Json& workload) {
  const Json& selector = workload["spec"]["selector"];
  std::vector<std::string> terms;
  for (const auto& label : selector["matchLabels"].Members()) {
    terms.push_back(fmt::format("{}={}", label.first, label.second.StringOr("")));
  }
  for (const Json& expression : selector["matchExpressions"].Items()) {
    const std::string_view key = expression["key"].StringOr("");
    const std::string relation = ToLower(expression["operator"].StringOr(""));
    if (relation == "exists" || relation == "doesnotexist") {
      terms.push_back(fmt::format("{}{}", relation == "exists" ? "" : "!", key));
      continue;
    }
    std::vector<std::string> values;
    for (const Json& value : expression["values"].Items()) values.emplace_back(value.StringOr(""));
    terms.push_back(fmt::format("{} {} ({})", key, relation, Join(values, ",")));
  }
  return Join(terms, ",");
}

std::string DescribeStartCause(const Json& workload, const absl::StatusOr<Json>& pods) {
  std::vector<std::string> causes;
  const auto add = [&causes](const std::string& cause) {
    if (!cause.empty() && causes.size() < kMostStartCauses &&
        std::ranges::find(causes, cause) == causes.end()) {
      causes.push_back(cause);
    }
  };
  if (const Json* failure = ConditionIn(workload, "ReplicaFailure", "True")) {
    add(DescribeCreateFailure(*failure));
  }
  if (const Json* stall = ConditionIn(workload, "Progressing", "False")) {
    add(ReasonAndMessage(*stall));
  }
  if (pods.ok()) {
    for (const Json* pod : NewestPodsFirst(*pods)) add(PodCause(*pod));
    if (causes.empty() && (*pods)["items"].Items().empty()) add("it has no pod");
  } else if (absl::IsPermissionDenied(pods.status())) {
    add("for its pods' reasons the operator needs the component start-failures");
  } else {
    add("its pods could not be listed");
  }
  return Join(causes, ", and ");
}

Fault FindFault(const Json& workload, const absl::StatusOr<Json>& pods, int64_t restarts) {
  const Json* failure = ConditionIn(workload, "ReplicaFailure", "True");
  if (failure != nullptr && workload["status"]["replicas"].AsInt().value_or(0) == 0) {
    return {Fault::Kind::kNoPod, DescribeCreateFailure(*failure)};
  }
  if (!pods.ok()) return {};
  const std::vector<const Json*> live = LivePods(*pods);
  if (live.empty()) return {};
  // Only the newest, since an older one may be of the template that has just been mended.
  Fault fault = PodFault(*live.front(), restarts);
  fault.is_final =
      std::ranges::all_of(live, [&](const Json* pod) { return PodFault(*pod, restarts).is_final; });
  fault.is_trying = std::ranges::any_of(
      live, [&](const Json* pod) { return PodFault(*pod, restarts).kind == Fault::Kind::kNone; });
  return fault;
}

const Json* PodInDoubt(const Json& pods, const Fault& fault) {
  const std::vector<const Json*> live = LivePods(pods);
  if (live.empty()) return nullptr;
  const auto may_await_volumes = [](const Json* pod) {
    return !(*pod)["spec"]["nodeName"].IsNull() && (*pod)["status"]["podIP"].IsNull() &&
           std::ranges::any_of((*pod)["spec"]["volumes"].Items(), NamesOwnData);
  };
  const bool in_doubt =
      fault.kind == Fault::Kind::kImage ||
      (fault.kind == Fault::Kind::kNone && std::ranges::all_of(live, may_await_volumes));
  return in_doubt ? live.front() : nullptr;
}

Fault AmendFault(Fault fault, const Json& pod, const Json& events, WallTime now) {
  constexpr Duration kSlack = std::chrono::seconds(3);
  const WallTime created = AsTime(pod["metadata"]["creationTimestamp"]).value_or(now);
  WallTime pulling;
  WallTime failed;
  for (const Json& event : events["items"].Items()) {
    const WallTime last = AsTime(event["lastTimestamp"]).value_or(WallTime());
    if (event["reason"].StringOr("") == "Pulling") pulling = std::max(pulling, last);
    if (Mentions(event["message"].StringOr(""), {"failed to pull"}))
      failed = std::max(failed, last);
    // The kubelet doubles its pause. When the next failure is overdue, the mount has worked.
    if (fault.kind == Fault::Kind::kNone && LacksOwnData(event) &&
        now - last <= last - created + kSlack) {
      return {Fault::Kind::kContainer,
              fmt::format("a pod cannot be set up ({})", ReasonAndMessage(event)), true};
    }
  }
  fault.is_trying = fault.is_trying || pulling > failed;
  return fault;
}

}  // namespace kedahttp::controller
