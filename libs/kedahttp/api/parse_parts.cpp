#include "kedahttp/api/parse_parts.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "kedahttp/api/sleep_policy.h"
#include "kedahttp/api/syntax.h"
#include "kedahttp/base/text.h"

namespace kedahttp::api {
namespace {

constexpr size_t kMaxHostBytes = 253;
constexpr size_t kMaxPathBytes = 4096;
constexpr size_t kMaxBodyCharacters = 32'768;
constexpr size_t kMaxResponseHeaderBytes = 65'536;

/// A name that goes into a DNS query or a path of the API.
std::string ObjectName(const Field& field, std::string_view punctuation) {
  std::string name = field.Text();
  if (name.empty()) return name;
  if (name.size() > 253 || !IsMadeOf(name, punctuation) || !IsAlphanumeric(name.front())) {
    field.Reject(fmt::format("{} is not a valid name", Quote(name)));
  }
  return name;
}

std::string CanonicalHost(const Field& field) {
  const std::string written = field.Text();
  std::string host = ToLower(BareHost(written));
  if (host.empty()) field.Warn(R"(is empty, which matches every host, as "*" does)");
  if (host.empty() || host == "*") return "*";
  const std::string_view name = std::string_view(host).substr(host.starts_with("*.") ? 2 : 0);
  const bool ipv6 = std::ranges::count(name, ':') >= 2 && name.size() == host.size();
  if (!IsMadeOf(name, ipv6 ? ":." : "-._~") || host.size() > kMaxHostBytes) {
    field.Reject(fmt::format(R"({} is not a host name, "*.domain" or "*")", Quote(written)));
  }
  return host;
}

std::string CanonicalPath(const Field& field) {
  const std::string written = field.Text();
  if (written.size() > kMaxPathBytes) {
    field.Reject(fmt::format("is longer than {} bytes", kMaxPathBytes));
  }
  if (HasControlByte(written)) field.Reject("has a control character");
  if (written.find_first_of("*?") != std::string::npos ||
      written.find("://") != std::string::npos || Trim(written) != written) {
    field.Reject(fmt::format(
        R"({} is not a path prefix: write it like "/api", or "/" for all, with no wildcard or query)",
        Quote(written)));
  } else if (PercentDecode(written).value_or(written) != written) {
    field.Warn("is compared with decoded paths: write it without percent-escapes");
  }
  const size_t first = written.find_first_not_of('/');
  if (first == std::string::npos) return "/";
  return "/" + written.substr(first, written.find_last_not_of('/') + 1 - first);
}

std::string CanonicalPathValue(const Field& item) {
  return CanonicalPath(item["value"].Required());
}

/// Each item is a part. Leaves `out` as it is when there are none.
void ReadDistinct(const Field& list, std::string (*read)(const Field&),
                  std::vector<std::string>& out) {
  const std::vector<Field> items = list.Items();
  if (items.empty()) return;
  out.clear();
  std::unordered_set<std::string> seen;
  for (const Field& item : items) {
    if (item.AppendPart(out, read) && !seen.insert(out.back()).second) out.pop_back();
  }
  // An empty list would match everything.
  if (out.empty()) list.Reject("has no item that can be used");
}

std::vector<HeaderMatch> ParseHeaderMatches(const Field& field) {
  std::vector<HeaderMatch> matches;
  for (const Field& item : field.Items()) {
    const Field name = item["name"].Required();
    if (!IsToken(name.Text())) {
      name.Reject(fmt::format("{} is not a header name", Quote(name.Text())));
    }
    matches.push_back({ToLower(name.Text()), item["value"].OptionalText()});
  }
  std::ranges::sort(matches, [](const HeaderMatch& a, const HeaderMatch& b) {
    return std::tie(a.name, a.value) < std::tie(b.name, b.value);
  });
  matches.erase(std::unique(matches.begin(), matches.end()), matches.end());
  return matches;
}

std::vector<std::pair<std::string, std::string>> ParseResponseHeaders(const Field& field) {
  std::vector<std::pair<std::string, std::string>> headers;
  size_t bytes = 0;
  for (const auto& member : field.Members()) {
    const std::string& name = member.first;
    if (IsConnectionField(name)) continue;
    const bool kept = member.second.AppendPart(headers, [&](const Field& header) {
      const std::string value(Trim(header.Text()));
      if (!IsToken(name)) header.Reject("is not a header name");
      if (HasControlByte(value)) header.Reject("has a line break or another control character");
      if (bytes + name.size() + value.size() + 4 > kMaxResponseHeaderBytes) {
        header.Reject(fmt::format("makes the headers longer than {} bytes together",
                                  kMaxResponseHeaderBytes));
      }
      return std::pair(name, value);
    });
    if (kept) bytes += name.size() + headers.back().second.size() + 4;
  }
  std::ranges::sort(headers);
  return headers;
}

int64_t TargetValue(const Field& metric, bool has_default) {
  const Field field = metric["targetValue"];
  if (!has_default) field.Required();
  return field.Int(1).value_or(100);
}

/// All but the target.
RateMetric ParseRateWindow(const Field& field) {
  RateMetric rate;
  // Go clients write "0s" for a duration that they leave unset.
  const auto read = [](const Field& duration, Duration& value) {
    if (duration.Time().value_or(Duration::zero()) == Duration::zero()) return;
    value = duration.Time(RateMetric::kMinGranularity).value_or(value);
  };
  read(field["window"], rate.window);
  read(field["granularity"], rate.granularity);
  if (rate.window < rate.granularity) {
    field["window"].Reject(
        fmt::format("is shorter than the granularity, {}", FormatDuration(rate.granularity)));
  } else if (rate.window / rate.granularity > RateMetric::kMaxBuckets) {
    field["granularity"].Reject(
        fmt::format("cuts the window into more than {} buckets", RateMetric::kMaxBuckets));
  }
  return rate;
}

ConfigMapRef ParseConfigMapRef(const Field& field) {
  return {ObjectName(field["name"].Required(), "-."), field["key"].Text()};
}

/// The two kinds differ only in how they write paths.
Rule ReadRule(const Field& field, std::string_view paths, std::string (*read_path)(const Field&)) {
  Rule rule;
  ReadDistinct(field["hosts"], CanonicalHost, rule.hosts);
  ReadDistinct(field[paths], read_path, rule.paths);
  rule.headers = ParseHeaderMatches(field["headers"]);
  return rule;
}

Rule ParseRule(const Field& field) { return ReadRule(field, "paths", CanonicalPathValue); }

std::string CanonicalMethod(const Field& field) {
  std::string method = field.Text();
  if (!IsToken(method)) field.Reject(fmt::format("{} is not a method", Quote(method)));
  for (char& letter : method) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return method;
}

NoWakeRule ParseNoWakeRule(const Field& field) {
  const Field agent = field["userAgentContains"];
  NoWakeRule rule{.user_agent_contains = ToLower(agent.Text())};
  if (rule.user_agent_contains.find('*') != std::string::npos) {
    agent.Reject(fmt::format(R"({} is not a pattern: write the text itself, with no "*")",
                             Quote(agent.Text())));
  }
  ReadDistinct(field["methods"], CanonicalMethod, rule.methods);
  ReadDistinct(field["paths"], CanonicalPathValue, rule.match.paths);
  rule.match.headers = ParseHeaderMatches(field["headers"]);
  if (rule == NoWakeRule()) {
    field.Reject("would match every request: give it methods, paths, headers or userAgentContains");
  }
  return rule;
}

Dependency ParseDependency(const Field& field) {
  field["scaleTargetRef"].Required()["name"].Required();
  Dependency dependency{.target = ParseScaleTargetRef(field["scaleTargetRef"])};
  field["service"].ReadPart(dependency.service,
                            [](const Field& service) { return ObjectName(service, "-."); });
  field["startFirst"].ReadPart(dependency.start_first, [&dependency](const Field& first) {
    const bool wanted = first.Bool().value_or(false);
    if (wanted && dependency.service.empty())
      first.Reject("needs a service, to tell when it is ready");
    return wanted;
  });
  return dependency;
}

void ReadIdleAfter(const Field& field, Autoscaling& scaling) {
  const std::optional<std::string> text = field.OptionalText();
  if (!text) return;
  const absl::StatusOr<IdleAfter> idle = ParseIdleAfter(*text);
  if (!idle.ok()) return field.Reject(Message(idle.status()));
  if (scaling.scaledown_seconds) return field.Warn("changes nothing beside scaledownPeriod");
  scaling.learned_idle = idle->learned;
  if (!idle->learned) scaling.scaledown_seconds = static_cast<int32_t>(idle->period.count());
}

}  // namespace

ServiceRef ParseServiceRef(const Field& field, std::string_view name_field, bool needs_port) {
  ServiceRef ref{.service = ObjectName(field[name_field].Required(), "-."),
                 .port_name = field["portName"].Text()};
  ref.port =
      static_cast<uint16_t>(field["port"].Int(ref.port_name.empty() ? 1 : 0, 65535).value_or(0));
  if ((ref.port == 0) == ref.port_name.empty() && (needs_port || ref.HasPort())) {
    field.Reject("must have exactly one of port and portName");
  }
  return ref;
}

Rule ParseRuleOfScaledObject(const Field& spec) {
  return ReadRule(spec, "pathPrefixes", CanonicalPath);
}

std::vector<Rule> ParseRules(const Field& field) {
  std::vector<Rule> rules;
  for (const Field& item : field.Items()) item.AppendPart(rules, ParseRule);
  return rules;
}

void CheckRuleCount(const Field& field, const std::vector<Rule>& rules) {
  size_t entries = 0;
  for (const Rule& rule : rules) entries += rule.hosts.size() * rule.paths.size();
  if (entries > RouteSpec::kMaxEntries) {
    field.Reject(fmt::format("make {} pairs of a host and a path, and the limit is {}", entries,
                             RouteSpec::kMaxEntries));
  }
}

StaticResponse ParseStaticResponse(const Field& field, int default_status) {
  StaticResponse response{.status_code = field["statusCode"].Int(100, 599).value_or(default_status),
                          .body = field["body"].Text(),
                          .headers = ParseResponseHeaders(field["headers"])};
  // As the API server counts for `maxLength`.
  if (CountCharacters(response.body) > kMaxBodyCharacters) {
    field["body"].Reject(fmt::format("is longer than {} characters", kMaxBodyCharacters));
  }
  const Field source = field["bodyFromConfigMap"];
  if (source.present() && !response.body.empty()) {
    field.Reject("must not have both body and bodyFromConfigMap");
  }
  source.ReadPart(response.body_from_config_map, ParseConfigMapRef);
  return response;
}

SessionPersistence ParseSessionPersistence(const Field& field, std::string_view route_key) {
  if (const Field type = field["type"].Required(); type.Text() != "Cookie") {
    type.RejectValue(type.Text(), "be Cookie");
  }
  const Field name = field["cookie"]["name"];
  SessionPersistence session{name.Text(), field["absoluteTimeout"].Time(std::chrono::seconds(1))};
  if (session.cookie_name.empty()) {
    session.cookie_name = fmt::format("keda-session-{:016x}", StableHash(route_key));
  } else if (!IsToken(session.cookie_name)) {
    name.Reject(fmt::format("{} is not a cookie name", Quote(session.cookie_name)));
  }
  return session;
}

ScalingMetric ParseScalingMetric(const Field& field, bool targets_have_defaults) {
  ScalingMetric metric;
  if (const Field concurrency = field["concurrency"]; concurrency.present()) {
    metric.concurrency_target = TargetValue(concurrency, targets_have_defaults);
  }
  if (const Field rate = field["requestRate"]; rate.present()) {
    metric.rate.emplace();
    rate.ReadPart(metric.rate, ParseRateWindow, "the rate's window and granularity");
    metric.rate->target = TargetValue(rate, targets_have_defaults);
  }
  return metric;
}

ScaleTargetRef ParseScaleTargetRef(const Field& field) {
  ScaleTargetRef target{.api_version = ObjectName(field["apiVersion"], "-./"),
                        .kind = ObjectName(field["kind"], "-"),
                        .name = ObjectName(field["name"], "-._:")};
  if (const std::string& version = target.api_version;
      std::ranges::count(version, '/') > 1 || version.ends_with('/')) {
    field["apiVersion"].Reject(fmt::format(R"({} is not like "apps/v1")", Quote(version)));
  }
  // kubectl takes these in any case, and in the plural.
  constexpr std::array<std::string_view, 3> kKinds = {"Deployment", "StatefulSet", "ReplicaSet"};
  for (const std::string_view kind : kKinds) {
    const bool is_meant = EqualsIgnoreCase(target.kind, kind) ||
                          EqualsIgnoreCase(target.kind, std::string(kind) + "s");
    if (is_meant && target.ApiVersion().starts_with("apps/")) target.kind = kind;
  }
  return target;
}

Autoscaling ParseAutoscaling(const Field& field, ScaleTargetRef target) {
  Autoscaling scaling{.target = std::move(target),
                      .min_replicas = field["replicas"]["min"].Int(0),
                      .max_replicas = field["replicas"]["max"].Int(0),
                      .scaledown_seconds = field["scaledownPeriod"].Int(0),
                      .initial_cooldown_seconds = field["initialCooldownPeriod"].Int(0)};
  ReadIdleAfter(field["idleAfter"], scaling);
  if (scaling.Min() > scaling.Max()) {
    field["replicas"]["max"].Reject(
        fmt::format("is {}, but must not be below min, {}", scaling.Max(), scaling.Min()));
    scaling.max_replicas = std::max(scaling.Min(), Autoscaling().Max());
  }
  // As unwritten, it would give way to another route's smaller one.
  if (field["replicas"]["max"].present()) scaling.max_replicas = scaling.Max();
  return scaling;
}

std::vector<Dependency> ParseDependencies(const Field& field) {
  std::vector<Dependency> dependencies;
  for (const Field& item : field.Items(Dependency::kMaxPerRoute)) {
    item.AppendPart(dependencies, ParseDependency);
  }
  return dependencies;
}

NoWake ParseNoWake(const Field& field) {
  NoWake no_wake{.status_code = field["statusCode"].Int(200, 599)};
  for (const Field& item : field["rules"].Items(NoWake::kMaxRules)) {
    item.AppendPart(no_wake.rules, ParseNoWakeRule);
  }
  return no_wake;
}

WaitingPage ParseWaitingPage(const Field& field) {
  WaitingPage page;
  page.after = field["after"].Time().value_or(page.after);
  field["bodyFromConfigMap"].ReadPart(page.body_from_config_map, [](const Field& source) {
    source["key"].Required();
    return ParseConfigMapRef(source);
  });
  return page;
}

std::optional<FastStart> ParseFastStart(const Field& field) {
  return field.OneOf<FastStart>({"Disabled", "Nudge", "Probe", "SkipInitialDelay"});
}

}  // namespace kedahttp::api
