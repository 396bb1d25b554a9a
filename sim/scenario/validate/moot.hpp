#pragma once

#include "sim/scenario/scenario.hpp"

namespace clustersim {

/// Warns of the fields of a valid scenario that nothing in it uses. It goes by values, so a field at its
/// default is never named, and a resolved scenario warns as its source did.
void warn_of_moot_fields(Scenario& scenario);

}  // namespace clustersim
