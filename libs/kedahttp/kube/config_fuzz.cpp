// What people write: single values, settings, secrets, kubeconfigs and Kubernetes objects.
#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "kedahttp/api/drain.h"
#include "kedahttp/api/interception.h"
#include "kedahttp/api/no_wake_file.h"
#include "kedahttp/api/route.h"
#include "kedahttp/api/service.h"
#include "kedahttp/api/sleep_policy.h"
#include "kedahttp/api/syntax.h"
#include "kedahttp/base/quantity.h"
#include "kedahttp/base/secret_file.h"
#include "kedahttp/kube/config.h"
#include "kedahttp/kube/exec_plugin.h"
#include "kedahttp/kube/yaml.h"
#include "kedahttp/otlp/options.h"
#include "kedahttp/routing/claims.h"
#include "kedahttp/routing/table.h"
#include "kedahttp/scaling/idle_learner.h"
#include "kedahttp/schedule/window.h"
#include "kedahttp/testing/fuzz.h"
#include "kedahttp/testing/temporary_folder.h"

namespace kedahttp::kube {
namespace {

/// A refusal must have a message that is safe in a log.
bool Accepted(const absl::Status& status) {
  REQUIRE(status.ok() || (!Message(status).empty() && !api::HasControlByte(Message(status))));
  return status.ok();
}

void FuzzDuration(std::string_view text) {
  const auto duration = ParseDuration(text);
  if (Accepted(duration.status())) REQUIRE(ParseDuration(FormatDuration(*duration)) == duration);
}

void FuzzTime(std::string_view text) {
  const auto time = ParseTime(text);
  if (!Accepted(time.status())) return;
  const std::string written = FormatTime(*time, 9);
  // An offset can carry it out of the years that are read.
  if (written > "1678" && written < "2262") REQUIRE(ParseTime(written) == time);
}

void FuzzQuantity(std::string_view text) {
  const auto quantity = ParseQuantity(text);
  if (!Accepted(quantity.status())) return;
  REQUIRE(std::isfinite(*quantity));
  if (text[0] >= '0' && text[0] <= '9') {
    REQUIRE(ParseQuantity("-" + std::string(text)).value() == -*quantity);
  }
}

void FuzzCron(std::string_view text) {
  const std::string_view start = fuzz::TakeUntil(text, '|');
  const auto cron = schedule::Cron::Parse(start);
  if (!Accepted(cron.status())) return;
  const absl::CivilMinute from(2026, 3, 29, 0, 30);
  const absl::CivilMinute last = cron->LastUpTo(from);
  REQUIRE(last <= from && cron->LastUpTo(last) == last && cron->LastUpTo(last - 1) < last);
  const auto window = schedule::Window::Parse("UTC", start, text);
  if (!Accepted(window.status())) return;
  const auto end = schedule::Cron::Parse(text);
  const WallTime time(std::chrono::minutes(from - absl::CivilMinute(1970)));
  REQUIRE(window->Contains(time) == (end.value().LastUpTo(from) <= last));
}

void FuzzUrl(std::string_view text) {
  const auto url = net::Url::Parse(text);
  if (!Accepted(url.status())) return;
  const auto again = net::Url::Parse("http://" + url->server.ToString() + url->target);
  REQUIRE(again.ok() && again->server == url->server && again->target == url->target);
}

void FuzzEscapes(std::string_view text) {
  REQUIRE(PercentDecode(PercentEncode(text)) == text);
  REQUIRE(!api::HasControlByte(Quote(text)));
  if (const auto query = net::ParseQuery(text); query && !query->empty()) {
    REQUIRE(net::ParseQuery(net::FormatQuery(*query).substr(1)) == query);
  }
  if (const auto pairs = otlp::ParsePairs(text); Accepted(pairs.status())) {
    REQUIRE(std::ssize(*pairs) <= std::ranges::count(text, '='));
  }
}

/// Json::Parse may miss the nearest double by its last bits. All else must be equal.
bool Alike(const Json& one, const Json& other) {
  if (one.Dump() == other.Dump()) return true;
  if (one.AsDouble() && other.AsDouble()) {
    const double error = std::abs(*one.AsDouble() - *other.AsDouble());
    return one.Dump().find_first_of(".e") != std::string::npos &&
           error <= std::abs(*one.AsDouble()) * 1e-14 + std::numeric_limits<double>::min();
  }
  if (!one.Items().empty()) return std::ranges::equal(one.Items(), other.Items(), Alike);
  return !one.Members().empty() &&
         std::ranges::equal(one.Members(), other.Members(), [](const auto& a, const auto& b) {
           return a.first == b.first && Alike(a.second, b.second);
         });
}

void FuzzJson(std::string_view text) {
  const auto json = Json::Parse(text);
  if (!Accepted(json.status())) return;
  const auto again = Json::Parse(json->Dump());
  REQUIRE(again.ok() && json->Dump().find('\n') == std::string::npos);
  REQUIRE(Alike(*again, Json::Parse(again->Dump()).value()));
}

void FuzzSettings(std::string_view text) {
  const std::string variable(fuzz::TakeUntil(text, '|'));
  std::vector<std::string> arguments, list;
  while (!text.empty()) arguments.emplace_back(fuzz::TakeUntil(text, '|'));
  Settings settings("program", "");
  bool on = false;
  uint16_t port = 1;
  int64_t count = 1;
  Duration wait = std::chrono::seconds(1);
  std::string ns, mode = "a";
  settings.AddBool("KEDA_HTTP_ON", on, "");
  settings.AddPort("KEDA_HTTP_PORT", port, "");
  settings.AddInt("KEDA_HTTP_COUNT", count, 1, 9, "");
  settings.AddDuration("KEDA_HTTP_WAIT", wait, "", wait);
  settings.AddNamespace("KEDA_HTTP_NS", ns, "");
  settings.AddChoice("KEDA_HTTP_MODE", mode, {"a", "b"}, "");
  settings.AddList("KEDA_HTTP_LIST", list, "");
  const auto environment = [&](const std::string& name) {
    const bool named = variable.starts_with(name + "=");
    return named ? std::optional(variable.substr(name.size() + 1)) : std::nullopt;
  };
  if (!Accepted(settings.Load(arguments, environment))) return;
  REQUIRE(count >= 1 && count <= 9 && wait >= std::chrono::seconds(1));
  REQUIRE((mode == "a" || mode == "b") && (ns.empty() || IsMadeOf(ns, "-")));
}

/// A kubeconfig names files to read. These must stay in its own folder.
bool CouldNameAnotherFolder(std::string_view text) {
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view before = text.substr(0, at);
    const bool harmless =
        before.ends_with("https:") || before.ends_with("https:/") || before.ends_with(".k8s.io");
    if (text[at] == '\\' || (text[at] == '/' && !harmless)) return true;
  }
  return false;
}

void FuzzKubeconfig(std::string_view text) {
  if (CouldNameAnotherFolder(text)) return;
  static const testing::TemporaryFolder kFolder;
  const auto config = LoadKubeconfig(kFolder.Write("config", text));
  REQUIRE(config.ok() ? !config->server.server.host.empty() && !config->default_namespace.empty()
                      : !Message(config.status()).empty());
}

void FuzzNoWakeFile(std::string_view text) {
  const auto content = ParseYamlMapping(std::string(text), YamlRepeats::kRefuse);
  if (!Accepted(content.status())) return;
  const auto list = api::ParseNoWakeFile(*content);
  if (!Accepted(list.status())) return;
  REQUIRE(list->rules.size() == (*content)["rules"].Items().size());
  REQUIRE(list->status_code.value_or(200) >= 200 && list->status_code.value_or(200) <= 599);
  for (const api::NoWakeRule& rule : list->rules) REQUIRE(rule != api::NoWakeRule());
}

void FuzzPluginOutput(std::string_view text) {
  const auto given = ParseExecCredential(text);
  if (!Accepted(given.status())) return;
  REQUIRE(!given->token.empty() || (!given->certificate.empty() && !given->key.empty()));
}

void FuzzSecretFile(std::string_view text) {
  const auto secret = SecretIn(text, "file");
  const auto token = TokenIn(text, "file");
  if (!Accepted(secret.status())) return REQUIRE(token.status() == secret.status());
  REQUIRE(text.find(*secret) <= 3 && !secret->ends_with('\n') && !secret->ends_with('\r'));
  // One message for every content, so that it gives none away.
  if (!Accepted(token.status())) return REQUIRE(token.status() == TokenIn("a\nb", "file").status());
  REQUIRE(!api::HasControlByte(*token) && TokenIn(*token + "\r\n", "file") == token);
}

void FuzzSharing(std::string_view text) {
  const std::string key(routing::kShareAnnotation);
  const routing::Sharing sharing =
      routing::ReadSharing({.annotations = {{key, std::string(text)}}});
  Accepted(sharing.problem);
  REQUIRE(sharing.patterns.size() <= routing::kMaxSharePatterns);
  for (const std::string& pattern : sharing.patterns) {
    std::string ns = pattern;
    std::ranges::replace(ns, '*', 'x');
    REQUIRE(IsMadeOf(ns, "-") && routing::SharesWith({&pattern, 1}, ns));
    REQUIRE(ns != pattern || !routing::SharesWith({&pattern, 1}, ns + "x"));
  }
}

void RequireRoutable(const api::RoutePtr& route) {
  routing::TableBuilder builder;
  builder.Put(route);
  const routing::TablePtr table = builder.Snapshot();
  for (const api::Rule& rule : route->spec.rules) {
    REQUIRE(!rule.hosts.empty() && !rule.paths.empty());
    for (const std::string& host : rule.hosts) REQUIRE(host == ToLower(host) && !host.empty());
    for (const std::string& path : rule.paths) {
      REQUIRE(path == "/" || (path.starts_with('/') && !path.ends_with('/')));
    }
  }
  REQUIRE((table->entry_count() > 0) == !route->spec.rules.empty());
  builder.Remove(route->key);
  REQUIRE(builder.Snapshot()->entry_count() == 0);
}

template <api::RouteKind kKind>
void FuzzRoute(std::string_view text) {
  const auto spec = Json::Parse(text);
  if (!spec.ok()) return;
  const Json object = Json::Object{{"metadata", Json::Object{{"namespace", "ns"}, {"name", "app"}}},
                                   {"spec", *spec},
                                   {"status", (*spec)["status"]}};
  const auto route = std::make_shared<const api::Route>(ParseRoute(kKind, object));
  Accepted(route->plan_problem);
  if (!Accepted(route->problem)) return REQUIRE(route->spec.rules.empty());
  Accepted(CheckForBuiltin(*route));
  REQUIRE(route->findings.mistakes.size() <= api::Findings::kMost);
  for (const api::Rule& rule : route->spec.rules)
    REQUIRE(!rule.hosts.empty() && !rule.paths.empty());
  // Otherwise every resync would look like an edit.
  REQUIRE(ParseRoute(kKind, object).spec == route->spec);
  if (const auto& scaling = route->spec.autoscaling) {
    REQUIRE(scaling->Min() >= 0 && scaling->Min() <= scaling->Max());
  }
  if (const auto& page = route->spec.cold_start.placeholder) {
    for (const auto& [name, value] : page->headers) {
      REQUIRE(api::IsToken(name) && !api::IsConnectionField(name) && !api::HasControlByte(value));
    }
  }
  RequireRoutable(route);
}

void FuzzDrain(std::string_view text) {
  const auto order = api::DrainOrder::Parse(text);
  if (Accepted(order.status())) REQUIRE(api::DrainOrder::Parse(order->Dump()).ok());
  const auto answer = api::DrainAnswer::Parse(text);
  if (Accepted(answer.status())) REQUIRE(api::DrainAnswer::Parse(answer->Dump()).ok());
}

void FuzzIdleHistory(std::string_view text) {
  const WallTime now(std::chrono::hours(500'000));
  const auto history = status::IdleHistory::Read(Json::Parse(text).value_or(Json()), now);
  const api::IdleBounds bounds;
  const scaling::IdleAdvice advice = scaling::IdleLearner(bounds, history).Advise({}, now);
  REQUIRE(advice.period >= bounds.least);
  REQUIRE(advice.period <= bounds.most);
  REQUIRE(advice.recheck_at.value_or(WallTime::max()) > now);
}

void FuzzSleepPolicy(std::string_view text) {
  const auto idle = api::ParseIdleTime(text);
  if (Accepted(idle.status())) REQUIRE(*idle >= std::chrono::seconds(1));
  const auto after = api::ParseIdleAfter(text);
  if (Accepted(after.status()) && after->learned) {
    REQUIRE(after->learned->least <= after->learned->most);
  }
  const auto spec = Json::Parse(text);
  if (!spec.ok()) return;
  const auto policy = api::ParseSleepPolicy(Json::Object{{"spec", *spec}});
  if (!Accepted(policy.status())) return;
  REQUIRE(policy->awake || !policy->closes);
  const WallTime now(std::chrono::hours(500'000));
  if (policy->awake) REQUIRE(policy->awake->window.NextChange(now) > now);
}

void FuzzEndpoints(std::string_view text) {
  const auto object = Json::Parse(text);
  if (!object.ok()) return;
  for (const api::Port& port : api::ParseService(*object).ports) REQUIRE(port.port != 0);
  api::PortTable ports;
  for (const uint16_t listener : ports.Put("a", api::ParsePortReservation(*object))) {
    REQUIRE(listener != 0 && ports.Find(listener) != nullptr);
  }
  if (const auto listeners = api::Listeners::Parse(text); listeners.ok()) {
    REQUIRE(api::Listeners::Parse(listeners->Dump()).ok());
  }
  const api::EndpointSlice slice = api::ParseEndpointSlice(*object);
  const std::vector<const api::EndpointSlice*> slices = {&slice, &slice};
  const api::Endpoints united = api::Unite(slices);
  REQUIRE(united.all.size() <= slice.endpoints.size() && united.ready <= united.all.size());
  for (const api::Endpoint& one : united.all) REQUIRE(!one.ready || !one.terminating);
}

}  // namespace
}  // namespace kedahttp::kube

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace kube = kedahttp::kube;
  using kedahttp::api::RouteKind;
  return kedahttp::fuzz::Choose(data, size,
                                {{'d', kube::FuzzDuration},
                                 {'t', kube::FuzzTime},
                                 {'q', kube::FuzzQuantity},
                                 {'c', kube::FuzzCron},
                                 {'u', kube::FuzzUrl},
                                 {'x', kube::FuzzEscapes},
                                 {'j', kube::FuzzJson},
                                 {'s', kube::FuzzSettings},
                                 {'k', kube::FuzzKubeconfig},
                                 {'n', kube::FuzzNoWakeFile},
                                 {'p', kube::FuzzPluginOutput},
                                 {'f', kube::FuzzSecretFile},
                                 {'a', kube::FuzzSharing},
                                 {'i', kube::FuzzRoute<RouteKind::kInterceptorRoute>},
                                 {'h', kube::FuzzRoute<RouteKind::kHttpScaledObject>},
                                 {'y', kube::FuzzSleepPolicy},
                                 {'r', kube::FuzzDrain},
                                 {'l', kube::FuzzIdleHistory},
                                 {'e', kube::FuzzEndpoints}});
}
