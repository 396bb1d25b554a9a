#pragma once

#include <vector>

#include "models/compute/compute_constants.hpp"
#include "models/workload/generation_spec.hpp"

namespace clustersim {

/// The lengths of `count` responses, shortest first: evenly spaced quantiles of a log-normal distribution
/// that is cut at the maximum, and scaled so that their mean is the stated one.
std::vector<int> response_lengths(const GenerationSpec& generation, const GenerationConstants& constants,
                                  int count);

}  // namespace clustersim
