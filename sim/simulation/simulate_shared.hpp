#pragma once

#include "sim/simulation/simulate.hpp"

namespace clustersim {

/// What simulate() does with a scenario of several jobs. The result's `step` is that of a job that does not
/// fit in memory, if there is one.
Result simulate_shared(const Scenario& scenario, const Options& options);

}  // namespace clustersim
