#include "operator/jobs/cron_job_keeper.h"

#include <algorithm>
#include <functional>

#include "kedahttp/api/sleep_label.h"
#include "operator/jobs/marks.h"
#include "operator/model/keys.h"

namespace kedahttp::controller {

CronJobKeeper::CronJobKeeper(const Context& context, EnvironmentWatcher& environments,
                             WriteGroup& writes, const kube::Client& client)
    : environments_(environments),
      cron_jobs_(writes, "cronjob", context.options.scaled_object_writes.On(client),
                 {{.resource = {"batch/v1", "cronjobs"},
                   .in_namespace = context.options.watch_namespace,
                   .keep_managed_fields = true},
                  Parse,
                  [](const CronJob& cron_job) { return NamespaceInKey(cron_job.key); }},
                 {.plan = std::bind_front(&CronJobKeeper::Plan, this),
                  .on_start = [] {},
                  .on_change = [](auto... /*change*/) {},
                  .on_state = [] {}}) {}

std::optional<CronJobKeeper::CronJob> CronJobKeeper::Parse(const Json& object) {
  return CronJob{kube::KeyOf(object),
                 object["metadata"]["labels"][api::kSleepLabel].StringOr("") == "false",
                 SuspendCronJob(object), ResumeCronJob(object)};
}

void CronJobKeeper::OnEnvironment(const std::string& ns) {
  for (const CronJob* cron_job : cron_jobs_.FindAll(ns)) cron_jobs_.Add(cron_job->key);
}

std::optional<Write> CronJobKeeper::Plan(const std::string& key, const CronJob* cron_job) {
  if (cron_job == nullptr) return std::nullopt;
  const Environment* environment = environments_.Find(NamespaceInKey(key));
  if (environment == nullptr || cron_job->opts_out ||
      !api::SuspendsCronJobs(*environment->lead_route)) {
    return cron_job->resume;
  }
  if (environment->IsAsleep()) return cron_job->suspend;
  // A resumed CronJob makes up its last run, so a new leader must not resume one by mistake.
  const auto is_unknown = [](const auto& part) {
    return part.second.state == Environment::Part::State::kUnknown;
  };
  return std::ranges::any_of(environment->parts, is_unknown) ? std::nullopt : cron_job->resume;
}

}  // namespace kedahttp::controller
