#pragma once

#include <string>
#include <vector>

#include "sim/scenario/load.hpp"
#include "sim/simulation/simulate.hpp"

namespace clustersim::testing {

inline Result result_of(const char* scenario, const std::vector<std::string>& sets = {},
                        const Options& options = {}) {
  return simulate(parse_scenario(scenario, sets), options);
}

}  // namespace clustersim::testing
