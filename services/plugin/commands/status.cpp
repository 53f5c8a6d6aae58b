// `status` and `why`.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <list>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "kedahttp/kube/informer.h"
#include "plugin/cluster/apps.h"
#include "plugin/commands/commands.h"
#include "plugin/commands/describe.h"
#include "plugin/output/table.h"

namespace kedahttp::plugin {
namespace {

constexpr Duration kWatchRound = std::chrono::milliseconds(200);

Cell StateCell(status::State state) {
  constexpr std::array<Colour, 6> kColours = {Colour::kGreen, Colour::kYellow, Colour::kBlue,
                                              Colour::kRed,   Colour::kRed,    Colour::kNone};
  return {std::string(NameOf(state)), kColours.at(static_cast<size_t>(state))};
}

/// A workload with several Services counts once.
std::string ReadyOf(const App& app) {
  std::map<std::string, const status::Stored*> workloads;
  for (const Part& part : app.parts) {
    if (part.stored.replicas)
      workloads.emplace(api::WorkloadKey(*part.route).value_or(""), &part.stored);
  }
  int64_t ready = 0;
  int64_t replicas = 0;
  for (const auto& workload : workloads) {
    ready += workload.second->ready_replicas.value_or(0);
    replicas += workload.second->replicas.value_or(0);
  }
  return workloads.empty() ? "-" : fmt::format("{}/{}", ready, replicas);
}

class StatusPrinter {
 public:
  StatusPrinter(const Scope& scope, const Arguments& arguments)
      : arguments_(arguments), all_namespaces_(scope.ns.empty()), table_(WantsColour()) {}

  void Show(std::vector<App> apps, WallTime now) {
    if (arguments_.unused) {
      std::erase_if(apps, [&](const App& app) { return app.UnusedFor(now) < *arguments_.unused; });
    }
    if (arguments_.WantsData()) return ShowData(apps, now);
    std::vector<Row> rows;
    if (!apps.empty() && !std::exchange(has_headings_, true)) {
      rows.push_back(Trimmed({{"NAMESPACE"},
                              {"NAME"},
                              {"STATE"},
                              {"READY"},
                              {"LAST-USED"},
                              {"ASLEEP"},
                              {"CORE-HOURS"},
                              {"GIB-HOURS"},
                              {"KIND"},
                              {"ROUTES"},
                              {"MESSAGE"}}));
    }
    for (const App& app : apps) rows.push_back(Trimmed(RowOf(app, now)));
    Print(table_.Render(std::move(rows)));
  }

  [[nodiscard]] bool has_shown_any() const { return has_headings_ || arguments_.WantsData(); }

 private:
  void ShowData(const std::vector<App>& apps, WallTime now) const {
    Json items = Json::Array{};
    for (const App& app : apps) items.Append(AppJson(app, now));
    if (!arguments_.watch)
      return Print(RenderData(Json::Object{{"items", items}}, arguments_.output));
    for (const Json& item : items.Items()) {
      Print((arguments_.output == "yaml" ? "---\n" : "") + RenderData(item, arguments_.output));
    }
  }

  static Row RowOf(const App& app, WallTime now) {
    const status::Saved saved = app.Saved(now);
    const Hours hours(saved);
    std::string used = app.LastUsed() ? Age(app.UnusedFor(now)) : "never";
    if (app.InUse()) used = "now";
    return {{app.ns},
            {app.name},
            StateCell(app.state()),
            {ReadyOf(app)},
            {used},
            {Age(FromSeconds(static_cast<double>(saved.seconds)))},
            {Amount(hours.core)},
            {Amount(hours.gib)},
            {app.kind},
            {std::to_string(app.parts.size())},
            {app.Gravest().stored.message}};
  }

  [[nodiscard]] Row Trimmed(Row row) const {
    constexpr size_t kWideColumns = 3;
    if (arguments_.output != "wide") row.resize(row.size() - kWideColumns);
    if (!all_namespaces_) row.erase(row.begin());
    return row;
  }

  const Arguments& arguments_;
  const bool all_namespaces_;
  bool has_headings_ = false;
  Table table_;
};

/// Prints each app, and again whenever it changes. It ends when nobody reads any more.
void WatchApps(const Session& session, const Arguments& arguments, StatusPrinter& printer) {
  const Scope& scope = session.scope();
  std::map<std::pair<api::RouteKind, std::string>, api::RoutePtr> routes;
  bool changed = false;
  std::list<kube::Informer> informers;
  for (const auto kind : {api::RouteKind::kInterceptorRoute, api::RouteKind::kHttpScaledObject}) {
    const auto on_update = [&, kind](const std::string& key, const Json& object) {
      routes[{kind, key}] = std::make_shared<const api::Route>(api::ParseRoute(kind, object));
    };
    informers.emplace_back(session.client(),
                           kube::InformerOptions{ResourceOf(kind), scope.ns, scope.selector},
                           kube::InformerCallbacks{.on_update = on_update,
                                                   .on_delete =
                                                       [&routes, kind](const std::string& key) {
                                                         routes.erase({kind, key});
                                                       },
                                                   .on_settled = [&changed] { changed = true; }});
  }
  // By App::Key(), without what time alone changes.
  std::map<std::string, Json> shown;
  while (std::ferror(stdout) == 0) {
    session.Pause(kWatchRound);
    if (!std::exchange(changed, false)) continue;
    std::vector<api::RoutePtr> all;
    all.reserve(routes.size());
    for (const auto& route : routes) all.push_back(route.second);
    const WallTime now = WallClock::now();
    std::vector<App> news;
    auto before = std::exchange(shown, {});
    for (const App& app :
         SelectApps(GroupApps(all, now), arguments.name, scope).value_or(std::vector<App>())) {
      Json gist = AppJson(app, now)["routes"];
      const auto old = before.extract(app.Key());
      if (!old || old.mapped() != gist) news.push_back(app);
      shown.emplace(app.Key(), std::move(gist));
    }
    printer.Show(std::move(news), now);
    for (const auto& gone : before) Warn(gone.first + " was deleted");
  }
}

/// The mistakes in labels that bear on the name asked for. They may have left it without a route.
std::vector<std::string> LabelWarnings(const Session& session, const Arguments& arguments,
                                       const std::vector<App>& apps) {
  std::vector<std::string> warnings;
  if (session.scope().ns.empty()) return warnings;
  const auto problems = FindLabelProblems(session, arguments);
  // Whoever may read only routes still gets their part of the answer.
  if (!problems.ok()) return warnings;
  const std::string name = arguments.name.substr(arguments.name.rfind('/') + 1);
  for (const LabelProblem& problem : *problems) {
    const auto has_it = [&](const App& app) {
      return std::ranges::count(app.Names(), problem.name) > 0;
    };
    if (name.empty() || problem.name.empty() || problem.name == name ||
        std::ranges::any_of(apps, has_it)) {
      warnings.push_back(problem.sentence);
    }
  }
  return warnings;
}

}  // namespace

absl::Status RunStatus(const Session& session, const Arguments& arguments) {
  // Also before a watch, which would wait out every failure.
  KEDAHTTP_ASSIGN_OR_RETURN(std::vector<App> apps, FindApps(session, arguments.name));
  StatusPrinter printer(session.scope(), arguments);
  if (arguments.watch) {
    WatchApps(session, arguments, printer);
    return absl::OkStatus();
  }
  printer.Show(std::move(apps), WallClock::now());
  if (!printer.has_shown_any())
    Warn(fmt::format(
        "No such routes in {}. If it is labelled, `kubectl kedahttp why` has the cause.",
        session.scope().Describe()));
  return absl::OkStatus();
}

absl::Status RunWhy(const Session& session, const Arguments& arguments) {
  const absl::StatusOr<std::vector<App>> found = FindApps(session, arguments.name);
  if (!found.ok() && !absl::IsNotFound(found.status())) return found.status();
  const std::vector<App> apps = found.value_or(std::vector<App>());
  const std::vector<std::string> warnings = LabelWarnings(session, arguments, apps);
  if (apps.empty() && warnings.empty()) {
    if (!found.ok()) return found.status();
    return Error(absl::StatusCode::kNotFound,
                 "{} has no routes, so nothing sleeps: `kubectl kedahttp check` says what a label "
                 "does there",
                 session.scope().Describe());
  }
  RouteEvents events;
  for (const std::string_view reason : RouteEvents::kReasons) {
    const absl::Status read = session.ForEach(
        {"v1", "events"},
        {.ns = session.scope().ns, .field_selector = fmt::format("reason={}", reason)},
        [&events](const Json& event) { events.Add(event); });
    if (read.ok()) continue;
    Warn(fmt::format("The waking request and changes of size are left out: {}", Message(read)));
    break;
  }
  const WallTime now = WallClock::now();
  Json items = Json::Array{};
  for (const App& app : apps) {
    Json item = AppJson(app, now);
    if (&app != &apps.front() && !arguments.WantsData()) Say("");
    for (const std::string& line : Explain(app, events, now)) {
      item.At("why").Append(line);
      if (!arguments.WantsData()) Say(line);
    }
    items.Append(std::move(item));
  }
  Json data = Json::Object{{"items", items}};
  for (const std::string& warning : warnings) {
    data.At("warnings").Append(warning);
    if (!arguments.WantsData()) Say(warning);
  }
  if (arguments.WantsData()) Print(RenderData(data, arguments.output));
  const auto is_failing = [](const App& app) { return IsFailing(app.Gravest()); };
  return !warnings.empty() || std::ranges::any_of(apps, is_failing) ? Unwell("") : absl::OkStatus();
}

}  // namespace kedahttp::plugin
