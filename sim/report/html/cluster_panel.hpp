#pragma once

#include "sim/report/html/markup.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/simulation/result.hpp"

namespace clustersim {

/// The GPUs, the fabric and the storage, with how full each hop is.
Html cluster_panel(const Scenario& scenario, const Result& result);
/// What one GPU of each stage holds at its peak.
Html memory_panel(const StepResult& step);
Html power_panel(const EnergyResult& energy);

}  // namespace clustersim
