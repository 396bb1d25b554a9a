#pragma once

#include "sim/engine/options.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/simulation/result.hpp"

namespace clustersim {

struct Recording;

/// Simulates a scenario's job, from one step to the whole run. It has no global state, so many threads may
/// call it. Throws InputError past a limit, and Infeasible where the design cannot work.
/// A `recording` is filled in, and changes no figure; with several jobs it is left empty.
Result simulate(const Scenario& scenario, const Options& options = {}, Recording* recording = nullptr);

}  // namespace clustersim
