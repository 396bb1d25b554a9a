#pragma once

#include "sim/metrics/step_result.hpp"
#include "sim/simulation/replicas.hpp"

namespace clustersim {

RunResult summarise_run(const RunPlan& plan, const StepResult& step, const Replicas& replicas,
                        Seconds lead_time);

}  // namespace clustersim
