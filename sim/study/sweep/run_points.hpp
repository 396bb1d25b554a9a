#pragma once

#include <string>
#include <vector>

#include "sim/study/sweep/sweep.hpp"

namespace clustersim {

/// The result paths that a sweep shows for points that only read from storage.
std::vector<std::string> storage_paths_of(const ScenarioOutline& outline);

/// One task a point, which reads its scenario only when its turn comes and keeps no more than `plan.detail`.
/// The last point with a result keeps all of it, from which a mistaken `plan.by` gets its hint. Throws
/// InputError if no point is a valid scenario.
std::vector<SweepPoint> run_points(const ScenarioSource& source, const SweepPlan& plan,
                                   const StudyRunner& runner);

}  // namespace clustersim
