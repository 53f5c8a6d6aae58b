// The parts of a spec that both resources have, or that one has in several places.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kedahttp/api/field.h"
#include "kedahttp/api/spec.h"

namespace kedahttp::api {

// What returns an object with a mistake in it must be read as a part.

/// `name_field` is the member that names the Service; `port` and `portName` stand beside it.
ServiceRef ParseServiceRef(const Field& field, std::string_view name_field, bool needs_port = true);

/// An HTTPScaledObject's, whose fields stand at the top of its spec.
Rule ParseRuleOfScaledObject(const Field& spec);
/// An InterceptorRoute's list of rules.
std::vector<Rule> ParseRules(const Field& field);
/// Complains if they make more than RouteSpec::kMaxEntries.
void CheckRuleCount(const Field& field, const std::vector<Rule>& rules);

StaticResponse ParseStaticResponse(const Field& field, int default_status);
SessionPersistence ParseSessionPersistence(const Field& field, std::string_view route_key);

/// A `targetValue` is required where there is no default for it.
ScalingMetric ParseScalingMetric(const Field& field, bool targets_have_defaults);
ScaleTargetRef ParseScaleTargetRef(const Field& field);
/// `field` holds `replicas` and the two periods.
Autoscaling ParseAutoscaling(const Field& field, ScaleTargetRef target);
std::vector<Dependency> ParseDependencies(const Field& field);

/// A route's `noWake`, or the cluster's file.
NoWake ParseNoWake(const Field& field);
WaitingPage ParseWaitingPage(const Field& field);
std::optional<FastStart> ParseFastStart(const Field& field);

/// The scaling fields: the top of an HTTPScaledObject's spec, or an InterceptorRoute's
/// `autoscaling`. `metric` is what the route measures by itself. Parts with a mistake are left out.
ScalingPlan ParsePlan(const Field& field, const ScalingMetric& metric);
/// "cpu, memory, ...", for messages.
std::string OwnTriggerTypes();

/// All but the name. Nothing for a type that is not ours. `feeds_modifiers`: its own target goes
/// unused.
std::optional<Trigger> ParseTrigger(const Field& field, bool feeds_modifiers);
/// All but the name.
Calculator ParseCalculator(const Field& field);

}  // namespace kedahttp::api
