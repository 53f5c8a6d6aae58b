// Random edits and requests, against a matcher that looks at every rule of every route.
#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#include "kedahttp/base/text.h"
#include "kedahttp/routing/table.h"
#include "kedahttp/testing/catch.h"

namespace kedahttp::routing {
namespace {

using Model = std::map<std::string, api::RoutePtr>;

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  size_t Below(size_t limit) { return engine_() % limit; }

  std::string Words(size_t count, std::string_view separator) {
    std::vector<std::string> words;
    for (size_t i = 0; i < count; ++i)
      words.emplace_back(Below(3) == 0 ? "ab" : Below(2) ? "a" : "b");
    return Join(words, separator);
  }

  std::string Key() { return fmt::format("n{}/r{}", Below(2), Below(15)); }

  api::RoutePtr Route() {
    api::Route route{.key = Key(), .created = WallTime(std::chrono::seconds(Below(3)))};
    route.ns = route.key.substr(0, 2);
    route.name = route.key.substr(3);
    for (size_t rules = Below(4); rules > 0; --rules) {
      api::Rule rule{{Host()}, {"/" + Words(Below(4), "/")}};
      if (const std::string host = Host(); host != rule.hosts[0]) rule.hosts.push_back(host);
      for (const char* name : {"x", "y"}) {
        if (Below(4) != 0) continue;
        rule.headers.push_back({name, Below(2) ? std::optional(Words(1, "")) : std::nullopt});
      }
      route.spec.rules.push_back(rule);
    }
    return std::make_shared<const api::Route>(route);
  }

 private:
  std::string Host() {
    if (Below(8) == 0) return "*";
    return Below(3) == 0 ? "*." + Words(1 + Below(2), ".") : Words(1 + Below(3), ".");
  }

  std::mt19937 engine_;
};

std::vector<Entry> AllEntries(const Model& model) {
  std::vector<Entry> entries;
  for (const auto& [key, route] : model) {
    for (uint32_t rule = 0; rule < route->spec.rules.size(); ++rule) {
      for (const std::string& host : route->spec.rules[rule].hosts) {
        entries.push_back({route.get(), 0, rule, host, route->spec.rules[rule].paths[0]});
      }
    }
  }
  return entries;
}

/// The greatest wins.
auto Rank(const Entry& entry) {
  const auto values = std::ranges::count_if(entry.headers(), [](auto& h) { return !!h.value; });
  return std::tuple(entry.host[0] != '*', entry.host.size(), entry.path.size(),
                    entry.headers().size(), values, -entry.route->created.time_since_epoch(),
                    entry.route->ns, entry.route->name);
}

bool NaivelyMatches(const Entry& entry, const Request& request) {
  const bool host = entry.host[0] == '*' ? request.host.ends_with(entry.host.substr(1))
                                         : request.host == entry.host;
  if (!host) return false;
  const std::string path = std::string(request.path) + "/";
  if (entry.path != "/" && !path.starts_with(std::string(entry.path) + "/")) return false;
  return std::ranges::all_of(entry.headers(), [&](const api::HeaderMatch& match) {
    return std::ranges::any_of(request.headers, [&](const HeaderField& field) {
      return field.name == match.name && (!match.value || *match.value == field.value);
    });
  });
}

template <typename Test>
const api::Route* Best(const std::vector<Entry>& entries, const Test& test) {
  const Entry* best = nullptr;
  for (const Entry& entry : entries) {
    if (test(entry) && (best == nullptr || Rank(entry) > Rank(*best))) best = &entry;
  }
  return best != nullptr ? best->route : nullptr;
}

void CheckRequests(const Table& table, const Model& model, Dice& dice) {
  const std::vector<Entry> entries = AllEntries(model);
  REQUIRE(table.entry_count() == entries.size());
  for (int i = 0; i < 10; ++i) {
    const std::string host = dice.Words(1 + dice.Below(4), ".");
    const std::string path = "/" + dice.Words(dice.Below(5), "/");
    std::vector<HeaderField> fields(dice.Below(4));
    for (HeaderField& field : fields)
      field = {dice.Below(2) ? "x" : "y", dice.Below(2) ? "a" : "b"};
    const Request request{host, path, fields};
    const Entry* found = table.Find(request).entry;
    CAPTURE(host, path);
    REQUIRE((found != nullptr ? found->route : nullptr) ==
            Best(entries, [&](const Entry& entry) { return NaivelyMatches(entry, request); }));
  }
}

std::map<std::string, std::vector<Conflict>> NaiveConflicts(const Model& model) {
  const std::vector<Entry> entries = AllEntries(model);
  std::map<std::string, std::vector<Conflict>> conflicts;
  for (const Entry& entry : entries) {
    const api::Route* winner = Best(entries, [&](const Entry& other) {
      return other.host == entry.host && other.path == entry.path &&
             other.headers() == entry.headers();
    });
    if (winner == entry.route) continue;
    conflicts[entry.route->key].push_back(
        {entry.rule, std::string(entry.host), std::string(entry.path), winner->kind, winner->key});
  }
  return conflicts;
}

TEST_CASE("the table agrees with a naive matcher") {
  const unsigned seed = GENERATE(1U, 2U, 3U, 4U);
  Dice dice(seed);
  TableBuilder builder;
  Model model;
  Model old_model;
  TablePtr old_table = builder.Snapshot();
  // As an operator would keep them: refreshed only for the routes that an edit names.
  std::map<std::string, std::vector<Conflict>> statuses;
  size_t conflicts_seen = 0;

  for (int step = 0; step < 250; ++step) {
    CAPTURE(seed, step);
    std::vector<std::string> affected;
    const api::RoutePtr route = dice.Route();
    if (dice.Below(4) == 0) {
      builder.Remove(route->key, &affected);
      model.erase(route->key);
    } else {
      builder.Put(route, 0, &affected);
      model[route->key] = route;
    }
    affected.push_back(route->key);
    for (const std::string& key : affected) statuses[key] = builder.Conflicts(key);
    std::erase_if(statuses, [](const auto& status) { return status.second.empty(); });
    conflicts_seen += statuses.size();

    if (dice.Below(2) == 0) continue;
    REQUIRE(statuses == NaiveConflicts(model));
    CheckRequests(*old_table, old_model, dice);
    old_table = builder.Snapshot();
    old_model = model;
    CheckRequests(*old_table, model, dice);
  }
  CHECK(conflicts_seen > 0);
  for (const auto& [key, route] : model) builder.Remove(key);
  CHECK(builder.Snapshot()->List().empty());
}

}  // namespace
}  // namespace kedahttp::routing
