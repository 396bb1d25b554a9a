#pragma once

#include <vector>

#include "sim/components/run/run_plan.hpp"
#include "sim/simulation/forecasting.hpp"
#include "sim/simulation/simulate.hpp"

namespace clustersim {

struct SimulatedJob {
  Result result;                     // Without its forecast, or the warnings on the run's length and cost.
  std::vector<double> wall_times_s;  // Of the replicas.
  ForecastInputs doubts;
};

/// A job that has no phases.
SimulatedJob simulate_job(const Scenario& scenario, const Options& options, Recording* recording,
                          PhaseStart phase = {});
/// Each phase as a job of its own, and then their sum, on one bill.
SimulatedJob simulate_phases(const Scenario& scenario, const Options& options, Recording* recording);

}  // namespace clustersim
