#pragma once

#include <string>

#include "models/units/errors.hpp"
#include "sim/scenario/scenario.hpp"

namespace clustersim {

/// The rules of one tier, apart from the tiers that it names. Fills in the defaults of its kind.
void validate_tier(Scenario& scenario, const std::string& name, Problems& problems);

}  // namespace clustersim
