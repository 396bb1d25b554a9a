#pragma once

#include <vector>

#include "models/compute/compute_constants.hpp"
#include "sim/components/step/streams.hpp"

namespace clustersim {

/// The step that one rank of each stage would make of its program's first sequence, if no two calls ever met
/// on a link. A slower call never makes an op end sooner, so the simulated step takes at least as long.
Seconds rehearse(const std::vector<Program>& programs, const CallTime& call_time,
                 const ComputeConstants& constants);

}  // namespace clustersim
