#pragma once

#include "sim/study/optimize/optimize.hpp"

namespace clustersim {

/// The scenario, even if its layout does not suit its cluster or its batch. Throws InputError for anything
/// else.
Scenario read_with_any_layout(const ScenarioSource& source);

/// Sets that hold the batch where the scenario leaves it to follow the cluster, and apply the deadline.
Sets fixed_by(const OptimizePlan& plan, const ScenarioSource& source);

/// Each cluster to try. A deadline or a budget brings node counts of its own unless an axis gives them.
std::vector<Sets> cluster_choices(const OptimizePlan& plan, const ScenarioSource& source);

}  // namespace clustersim
