#pragma once

#include "sim/scenario/text/csv_table.hpp"
#include "sim/study/calibrate/measurements.hpp"

namespace clustersim {

/// The scenario that a row of measured runs describes. Throws InputError.
Scenario scenario_of_row(const CsvTable& table, const CsvRow& row, const MeasuredScenario& base);

/// Refuses a column that would have no effect, such as a misspelt one.
void check_step_columns(const CsvTable& table);

}  // namespace clustersim
