#include "operator/intercept/steps.h"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "kedahttp/api/sleep_label.h"
#include "kedahttp/base/text.h"
#include "operator/intercept/layout.h"
#include "operator/intercept/service_writes.h"

namespace kedahttp::controller {
namespace {

// An upgrade takes the key out once. A controller that mends its Service does so each time.
constexpr size_t kMostKeyLosses = 10;
constexpr Duration kKeyLossWindow = std::chrono::minutes(1);
constexpr int kMostKeyLossesForSleep = 3;
constexpr Duration kContestedSelectorPause = std::chrono::minutes(10);

/// Every step looks only at what has been observed, and the first write that is proposed is sent.
class InterceptPlanner {
 public:
  InterceptPlanner(const InterceptFacts& facts, const InterceptOptions& options,
                   InterceptState& state, MonoTime now)
      : facts_(facts), options_(options), state_(state), now_(now), service_(facts.service) {}

  InterceptPlan Run() && {
    if (service_ != nullptr && !service_->managed_fields.empty()) {
      Propose(DisownSelector(*service_, state_.selector_owners));
    }
    SortObjects();
    plan_.ports.emplace();
    if (service_ == nullptr) {
      state_ = {};
      if (facts_.route != nullptr) Wait("its Service, which does not exist");
      return std::move(plan_);
    }
    if (facts_.route == nullptr) state_.setback.reset();
    facts_.route != nullptr&& MayTakeOver() ? TakeOver() : LetGo();
    if (plan_.phase != Phase::kInPlace) state_.covered_since.reset();
    if (!plan_.problem) plan_.problem = state_.setback;
    if (facts_.fleet != nullptr) FollowInterceptors();
    return std::move(plan_);
  }

 private:
  using Phase = InterceptPlan::Phase;
  using Role = SliceObject::Role;
  using Ports = std::vector<api::ReservedPort>;

  void Propose(std::optional<Write> write) {
    if (!plan_.write) plan_.write = std::move(write);
  }
  void Delete(const ServiceObject& twin) { Propose(Write::Delete(twin.Path(), twin.version)); }
  /// One that a finalizer holds would keep its ports from every other Service, so it loses them.
  void Delete(const SliceObject& slice) {
    if (!slice.deleted) return Propose(Write::Delete(slice.Path(), slice.version));
    if (slice.listeners.empty()) return;
    Json patch;
    patch.At("ports") = nullptr;
    Propose(Write::Patch(slice.Path(), std::move(patch), slice.version));
  }
  void Wait(std::string what) {
    plan_.phase = Phase::kTakingOver;
    plan_.waits_for = std::move(what);
  }
  bool HasPassed(MonoTime time) {
    if (now_ < time) plan_.recheck_at = std::min(plan_.recheck_at.value_or(time), time);
    return now_ >= time;
  }
  /// Counts from the first call since `since` was reset.
  bool HasLasted(std::optional<MonoTime>& since, Duration period) {
    if (!since) since = now_;
    return HasPassed(*since + period);
  }
  [[nodiscard]] bool IsEntry() const { return !facts_.route->spec.intercept->only_while_not_ready; }

  /// What was made for an earlier Service of this name goes at once.
  void SortObjects() {
    const auto is_stray = [this](const auto& object) {
      return service_ == nullptr || object.owner_uid != service_->uid;
    };
    for (const SliceObject* slice : facts_.slices) {
      if (slice->IsOurs()) {
        is_stray(*slice) ? Delete(*slice) : ours_.push_back(slice);
      } else if (slice->role == Role::kOwn && !is_stray(*slice)) {
        own_ready_ += slice->ready;
        own_listed_ += slice->listed;
      }
    }
    if (facts_.twin == nullptr || facts_.twin->twin_of.empty()) return;
    if (is_stray(*facts_.twin)) return Delete(*facts_.twin);
    twin_ = facts_.twin;
    for (const SliceObject* slice : facts_.slices) {
      if (slice->role != Role::kTwin || slice->owner_uid != twin_->uid) continue;
      twin_slices_.push_back(slice);
      twin_ready_ += slice->ready;
      twin_lingering_ += slice->lingering;
    }
  }

  bool MayTakeOver() {
    const Fleet& fleet = *facts_.fleet;
    plan_.problem = ObjectionTo(*service_, facts_.twin, *facts_.route->spec.intercept);
    if (!plan_.problem) plan_.problem = SharedAddress();
    if (!plan_.problem) plan_.problem = facts_.policy.problem;
    // Its ports may be a way around that policy, and no load balancer follows an inner Service.
    if (facts_.policy.problem && !IsEntry()) plan_.linger = options_.SettlingTime();
    if (plan_.problem) return false;
    ports_ = InterceptedPorts(*service_, *facts_.route);
    if (fleet.other_ports) {
      layout_ = LayoutOf(*service_, ports_, facts_.ingresses, options_.ports, *fleet.other_ports);
      plan_.problem = layout_.problem ? layout_.problem : MissingFamily();
      if (plan_.problem) return false;
      plan_.ports = ports_;
    } else {
      plan_.ports.reset();
    }
    plan_.problem = facts_.no_ports;
    NoteLostKey();
    return !plan_.problem && (!state_.setback || HasPassed(state_.retry_at));
  }

  /// Outside a labelled namespace, the interceptors know own pods only by the Service's endpoints.
  [[nodiscard]] std::optional<Problem> SharedAddress() const {
    if (!facts_.on_host_network ||
        api::LabelOf(*facts_.route, api::kGeneratedFromLabel) == "Namespace") {
      return std::nullopt;
    }
    return Problem{"UnsupportedService",
                   fmt::format("the pods of Service {} or of a dependency have hostNetwork, so all "
                               "calls from their nodes would look like their own: label the "
                               "namespace instead",
                               Quote(service_->name))};
  }

  [[nodiscard]] std::optional<Problem> MissingFamily() const {
    const auto& pods = facts_.fleet->pods;
    for (const std::string& family : service_->families) {
      const auto has_it = [&family](const auto& pod) {
        return pod.second.addresses.contains(family);
      };
      if (pods.empty() || std::ranges::any_of(pods, has_it)) continue;
      return Problem{"UnsupportedService",
                     fmt::format("Service {} has {}, and the interceptors' Service {} has not: set "
                                 "its ipFamilyPolicy to PreferDualStack",
                                 Quote(service_->name), family, options_.admin_service)};
    }
    return std::nullopt;
  }

  void NoteLostKey() {
    if (!std::exchange(state_.had_key, service_->has_key && IsEntry()) || service_->has_key) return;
    std::erase_if(state_.key_lost_at, [this](MonoTime at) { return now_ - at > kKeyLossWindow; });
    state_.key_lost_at.push_back(now_);
    if (state_.key_lost_at.size() < kMostKeyLosses) return;
    state_.setback = Problem{
        "SelectorOwned",
        fmt::format("something keeps taking {} out of the selector of Service {}: have it ignore "
                    "that key",
                    api::kInterceptedKey, Quote(service_->name))};
    state_.retry_at = now_ + kContestedSelectorPause;
  }

  void TakeOver() {
    if (ports_.empty()) {
      LetGo();
      plan_.phase = Phase::kInPlace;
      plan_.may_sleep = true;
      state_.setback.reset();
      return;
    }
    state_.letting_go_since.reset();
    if (IsEntry() && twin_ != nullptr) Propose(ReconcileTwin(*service_, twin_));
    if (!facts_.fleet->other_ports) return WaitForListeners();
    if (!FillListeners(ports_, facts_.reserved)) {
      if (!facts_.policy.pending) return Wait("a port of the interceptors to be recorded");
      // An interceptor would listen on it before a policy has closed it.
      plan_.ports.reset();
      return Wait("the interceptors' NetworkPolicy");
    }
    if (IsEntry() && twin_ == nullptr) Propose(ReconcileTwin(*service_, nullptr));
    if (IsEntry() && twin_slices_.empty()) return Wait("Kubernetes to list the twin's pods");
    for (const std::string& family : service_->families) {
      if (Listening(family, ListenersOf(ports_), {}).empty()) return WaitForListeners();
    }
    // An operator that has just started is still reading policies, which must wake nothing.
    if (facts_.policy.pending && ours_.empty()) return Wait("the interceptors' NetworkPolicy");
    IsEntry() ? CoverEntry() : CoverInnerService();
  }

  void WaitForListeners() {
    plan_.awaits_listeners = true;
    const std::string& trouble = facts_.fleet->trouble;
    Wait("an interceptor that is ready and listens" +
         (trouble.empty() ? "" : " (" + trouble + ")"));
  }

  void CoverEntry() {
    state_.unneeded_since.reset();
    if (!KeepSlices()) return Wait("its EndpointSlice to be written");
    if (!service_->has_key) {
      if (!plan_.write) ChangeSelector(true);
      return Wait("the key in its selector");
    }
    if (own_listed_ > 0) return Wait("Kubernetes to take its pods out of its own EndpointSlices");
    plan_.phase = Phase::kInPlace;
    NoteCovered();
  }

  void CoverInnerService() {
    plan_.phase = Phase::kInPlace;
    const bool loses_pods =
        facts_.asks_to_sleep || facts_.scaled_to_zero ||
        (state_.slept_at && !HasPassed(*state_.slept_at + kPodsMayOutliveSleep));
    const bool may_divert = MayDivert();
    const bool diverts = may_divert && NeedsDiverting(loses_pods);
    if (!diverts && service_->has_key) ChangeSelector(false);
    if (!diverts && twin_ != nullptr && !service_->has_key && !AwaitsOwnSlices()) Delete(*twin_);

    // After a setback, only a slice that is written shows that the next one will be.
    if (own_ready_ == 0 || loses_pods || state_.setback) {
      state_.unneeded_since.reset();
    } else if (ours_.empty() || HasLasted(state_.unneeded_since, options_.SettlingTime())) {
      for (const SliceObject* slice : ours_) Delete(*slice);
      return state_.covered_since.reset();
    }
    if (!KeepSlices()) return state_.covered_since.reset();
    if (diverts) Divert();
    const bool calls_reach_pods = own_ready_ > 0 || (!diverts && twin_ready_ > 0);
    if (!may_divert || !calls_reach_pods) return NoteCovered();
    if (!plan_.write) state_.setback.reset();
    state_.covered_since.reset();
  }

  /// If not, an inner Service sleeps with our slice alone.
  bool MayDivert() {
    const bool had_key = std::exchange(state_.had_key_for_sleep, service_->has_key);
    if (had_key && !service_->has_key) ++state_.keys_lost_for_sleep;
    if (!facts_.asks_to_sleep) state_.keys_lost_for_sleep = 0;
    return state_.keys_lost_for_sleep < kMostKeyLossesForSleep && service_->controller.empty() &&
           (facts_.twin == nullptr || facts_.twin->twin_of == service_->name);
  }

  /// A pod can exit before kube-proxy has dropped it, so it must be dropped before it is told to.
  [[nodiscard]] bool NeedsDiverting(bool loses_pods) const {
    if (!service_->has_key) return facts_.asks_to_sleep && own_ready_ > 0;
    return facts_.asks_to_sleep || (loses_pods && twin_ready_ + twin_lingering_ > 0);
  }

  /// As for an entry: by the twin, the interceptors still find its pods.
  void Divert() {
    Propose(ReconcileTwin(*service_, twin_));
    if (!service_->has_key && twin_ready_ > 0 && !plan_.write) ChangeSelector(true);
  }

  void NoteCovered() {
    if (!plan_.write) state_.setback.reset();
    plan_.may_sleep = HasLasted(state_.covered_since, options_.SettlingTime());
  }

  void ChangeSelector(bool add_key) {
    if (service_->managed_fields.empty()) state_.selector_owners = service_->selector_owners;
    if (!add_key) state_.had_key = false;
    Propose(SetSelectorKey(*service_, add_key));
  }

  [[nodiscard]] bool AwaitsOwnSlices() const { return own_ready_ == 0 && twin_ready_ > 0; }

  void LetGo() {
    if (!service_->has_key && ours_.empty() && twin_ == nullptr) {
      state_.unneeded_since.reset();
      return state_.letting_go_since.reset();
    }
    plan_.phase = Phase::kLettingGo;
    if (AwaitsPods() && !HasLasted(state_.letting_go_since, kLongestWaitToLetGo)) {
      return state_.unneeded_since.reset();
    }
    if (service_->has_key) {
      ChangeSelector(false);
      return state_.unneeded_since.reset();
    }
    if (AwaitsOwnSlices() && !service_->selector.empty() && !service_->external_name &&
        !HasLasted(state_.letting_go_since, 2 * kLongestWaitToLetGo)) {
      return state_.unneeded_since.reset();
    }
    if (!HasLasted(state_.unneeded_since, options_.SettlingTime())) return;
    for (const SliceObject* slice : ours_) Delete(*slice);
    if (twin_ != nullptr) Delete(*twin_);
  }

  /// Meanwhile the interceptors hold its calls, if there are any to.
  [[nodiscard]] bool AwaitsPods() const {
    const auto holds = [](const SliceObject* slice) {
      return slice->role == Role::kInterceptors && slice->ready > 0;
    };
    const bool would_see_them =
        !service_->selector.empty() && !service_->external_name &&
        (!service_->has_key || (twin_ != nullptr && twin_->selector == service_->selector));
    return facts_.expects_pods && own_ready_ + twin_ready_ == 0 && would_see_them &&
           std::ranges::any_of(ours_, holds);
  }

  /// True if each port leads to an interceptor. A port is added to one slice before it leaves
  /// another.
  bool KeepSlices() {
    Ports shown = ports_;
    std::erase_if(shown,
                  [this](const auto& port) { return !layout_.shown.contains(port.port_name); });
    std::set<std::string> names;
    bool complete = true;
    for (const std::string& family : service_->families) {
      if (shown.size() < ports_.size()) complete &= KeepSlice(family, ports_, false, names);
      if (!shown.empty()) complete &= KeepSlice(family, shown, true, names);
    }
    for (const SliceObject* source : twin_slices_) KeepDirectSlice(*source, names);
    for (const SliceObject* slice : ours_) {
      if (!names.contains(slice->name)) Delete(*slice);
    }
    return complete;
  }

  bool KeepSlice(const std::string& family, const Ports& ports, bool shown,
                 std::set<std::string>& names) {
    WantedSlice wanted{.name = SliceName(*service_, family, shown), .sizes = facts_.sizes};
    names.insert(wanted.name);
    const SliceObject* stored = FindOurs(wanted.name);
    const Json before = stored != nullptr ? stored->Content() : Json();
    wanted.content.At("addressType") = family;
    for (const auto& port : ports) wanted.content.At("ports").Append(SlicePort(*service_, port));
    const bool has_ports = stored != nullptr && before["ports"] == wanted.content["ports"];
    if (!has_ports || stored->sizes != wanted.sizes) {
      wanted.content.At("endpoints") =
          Listening(family, ListenersOf(ports), has_ports ? before["endpoints"] : Json());
      Propose(PutSlice(*service_, wanted, stored));
      plan_.sizes_behind = plan_.sizes_behind || has_ports;
    }
    return has_ports && stored->ready > 0;
  }

  void KeepDirectSlice(const SliceObject& source, std::set<std::string>& names) {
    if (ports_.size() == service_->ports.size()) return;
    WantedSlice wanted{.name = SliceName(*service_, source.name, layout_.shows_direct),
                       .direct = true,
                       .content = source.Content()};
    Json::Array direct = wanted.content["ports"].Items();
    std::erase_if(direct, [this](const Json& port) {
      return std::ranges::count(ports_, port["name"].StringOr(""), &api::ReservedPort::port_name) >
             0;
    });
    if (direct.empty()) return;
    wanted.content.At("ports") = std::move(direct);
    names.insert(wanted.name);
    const SliceObject* stored = FindOurs(wanted.name);
    if (stored == nullptr || stored->Content() != wanted.content) {
      Propose(PutSlice(*service_, wanted, stored));
    }
  }

  /// In every phase: the address of an interceptor that has gone may be given to any pod.
  void FollowInterceptors() {
    for (const SliceObject* slice : ours_) {
      if (slice->role != Role::kInterceptors) continue;
      WantedSlice wanted{.name = slice->name, .content = slice->Content(), .sizes = slice->sizes};
      Json listening = Listening(std::string(wanted.content["addressType"].StringOr("")),
                                 slice->listeners, wanted.content["endpoints"]);
      if (listening == wanted.content["endpoints"]) continue;
      wanted.content.At("endpoints") = std::move(listening);
      Propose(PutSlice(*service_, wanted, slice));
    }
  }

  /// The ready interceptors that listen on all of `listeners` for this Service. Those in `listed`
  /// were once known to: they stay until they answer, and also when they are unready or
  /// terminating, as long as there is no other.
  Json::Array Listening(const std::string& family, const std::vector<uint16_t>& listeners,
                        const Json& listed) {
    const auto is_reserved = [this](uint16_t listener) {
      const auto port = std::ranges::find(facts_.reserved, listener, &api::ReservedPort::listener);
      return port != facts_.reserved.end() && port->service_uid == service_->uid;
    };
    if (!std::ranges::all_of(listeners, is_reserved)) return {};
    std::set<std::string_view> was_listed;
    for (const Json& item : listed.Items())
      was_listed.insert(item["targetRef"]["uid"].StringOr(""));
    Json::Array ready;
    Json::Array others;
    for (const auto& [uid, pod] : facts_.fleet->pods) {
      if (!pod.addresses.contains(family)) continue;
      const bool is_known = pod.listeners && Serves(*pod.listeners, listeners);
      plan_.awaits_listeners = plan_.awaits_listeners || (pod.ready && !is_known);
      if (pod.listeners ? is_known : was_listed.contains(uid)) {
        (pod.ready ? ready : others).push_back(SliceEndpoint(*facts_.fleet, uid, family));
      }
    }
    return ready.empty() ? others : ready;
  }

  [[nodiscard]] bool Serves(const api::Listeners& answer,
                            const std::vector<uint16_t>& listeners) const {
    return std::ranges::all_of(listeners, [&](uint16_t listener) {
      const auto found = answer.service_uids.find(listener);
      return found != answer.service_uids.end() && found->second == service_->uid;
    });
  }

  static std::vector<uint16_t> ListenersOf(const Ports& ports) {
    std::vector<uint16_t> listeners;
    for (const api::ReservedPort& port : ports) listeners.push_back(port.listener);
    return listeners;
  }

  [[nodiscard]] const SliceObject* FindOurs(const std::string& name) const {
    const auto found = std::ranges::find(ours_, name, &SliceObject::name);
    return found == ours_.end() ? nullptr : *found;
  }

  const InterceptFacts& facts_;
  const InterceptOptions& options_;
  InterceptState& state_;
  const MonoTime now_;
  const ServiceObject* const service_;
  InterceptPlan plan_;

  // Only what belongs to this very Service.
  const ServiceObject* twin_ = nullptr;
  std::vector<const SliceObject*> ours_;
  std::vector<const SliceObject*> twin_slices_;
  size_t own_ready_ = 0;
  size_t own_listed_ = 0;
  size_t twin_ready_ = 0;
  size_t twin_lingering_ = 0;

  Ports ports_;
  Layout layout_;
};

}  // namespace

InterceptPlan PlanIntercept(const InterceptFacts& facts, const InterceptOptions& options,
                            InterceptState& state, MonoTime now) {
  return InterceptPlanner(facts, options, state, now).Run();
}

}  // namespace kedahttp::controller
