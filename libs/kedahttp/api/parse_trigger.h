// The triggers and calculators that the scaler reads itself.
#pragma once

#include <optional>
#include <string>

#include "kedahttp/api/field.h"
#include "kedahttp/api/scaling_plan.h"

namespace kedahttp::api {

/// "cpu, memory, ...", for messages.
std::string OwnTriggerTypes();

/// All but the name. Nothing for a type that is not ours. `feeds_modifiers`: its own target goes
/// unused.
std::optional<Trigger> ParseTrigger(const Field& field, bool feeds_modifiers);
/// All but the name.
Calculator ParseCalculator(const Field& field);

}  // namespace kedahttp::api
