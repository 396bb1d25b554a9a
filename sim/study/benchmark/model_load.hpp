#pragma once

#include "sim/study/benchmark/storage_load.hpp"

namespace clustersim {

/// Throws Infeasible where the weights do not fit on their tier.
StorageLoadResult run_model_load(const Scenario& scenario);

}  // namespace clustersim
