#pragma once

#include "sim/scenario/text/json_text.hpp"

namespace clustersim {

/// A whole calibration that an earlier release wrote, as one of today's; anything else is left alone.
/// Constants at that release's defaults are dropped, so that today's take their place. Those that were fitted
/// stay.
void migrate_calibration(Json& calibration);

/// A whole stack that an earlier release wrote gets the later traits of the preset that it came from.
void migrate_stack(Json& stack);

}  // namespace clustersim
