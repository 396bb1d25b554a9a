#pragma once

#include <vector>

#include "sim/study/calibrate/calibrate.hpp"
#include "sim/study/calibrate/least_squares.hpp"

// What the fits of constants and of team gaps share.

namespace clustersim {

inline constexpr std::size_t fewest_sources_to_hold_out = 3;

/// Of each of a source's rows. Among many sources each counts for less than its rows, and one of a few rows,
/// which has their noise too, for less still.
constexpr double weight_among_sources(double rows) { return 4 / (rows + 2); }

FitErrors errors_in(const Solution& solution, std::size_t row);
/// With the means by source, and over the sources.
FittedTable table_of(std::vector<FittedRow> rows, Measured kind);

}  // namespace clustersim
