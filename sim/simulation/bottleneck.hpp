#pragma once

#include "sim/scenario/scenario.hpp"
#include "sim/simulation/result.hpp"

namespace clustersim {

inline constexpr double least_stall_share = 0.02;
inline constexpr const char* no_stall = "No stall takes as much as 2% of the time.";

/// None if it takes less than that share of the time.
std::optional<Cause> largest_stall(const Breakdown& breakdown, Seconds wall_time);

/// The largest stall of a finished result, with one sentence on it.
Bottleneck bottleneck_of(const Scenario& scenario, const Result& result);

}  // namespace clustersim
