#pragma once

#include <vector>

#include "sim/study/runner/measure.hpp"

namespace clustersim {

/// The chance that each of these working designs is really the best of them, under their forecasts. Empty for
/// a measure on which the forecast says nothing.
std::vector<double> win_chances(const std::vector<const Trial*>& designs, const Measure& measure);

}  // namespace clustersim
