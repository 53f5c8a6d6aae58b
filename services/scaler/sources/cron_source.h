// The trigger that is active at certain times of the wall clock.
#pragma once

#include <memory>

#include "kedahttp/api/scaling_plan.h"
#include "kedahttp/net/loop.h"
#include "scaler/sources/source.h"

namespace kedahttp::scaler {

std::unique_ptr<Source> MakeCronSource(net::Loop& loop, const api::CronTrigger& spec);

}  // namespace kedahttp::scaler
