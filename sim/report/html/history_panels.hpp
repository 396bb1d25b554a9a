#pragma once

#include "sim/metrics/recording.hpp"
#include "sim/report/html/markup.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/simulation/result.hpp"

// The parts of a run's page that need a recording.

namespace clustersim {

Html step_panel(const StepRecording& step);
Html run_panel(const Result& result, const Recording& recording, const std::vector<Fact>& facts);
/// The spread of finishing times.
Html finish_panel(const JobSpec& job, const Result& result, const std::vector<double>& wall_times_s);

}  // namespace clustersim
