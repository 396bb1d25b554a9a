#pragma once

#include <string>
#include <vector>

#include "sim/report/terminal.hpp"
#include "sim/study/benchmark/collective.hpp"
#include "sim/study/calibrate/calibrate.hpp"
#include "sim/study/diagnose/shortfall.hpp"

namespace clustersim {

/// The constants under `calibration`, where a scenario finds them, and the account of the fit under `fit`.
std::string calibration_json(const CalibrationStudy& study);
std::string calibration_text(const CalibrationStudy& study, Terminal terminal);
/// The catalog's file of constants.
std::string calibration_catalog(const CalibrationStudy& study);

std::string collective_json(const CollectiveStudy& study);
std::string collective_csv(const CollectiveStudy& study);
/// The columns of nccl-tests, in its units.
std::string collective_text(const CollectiveStudy& study, Terminal terminal);

/// One line for each note.
std::string notes_text(const std::vector<ImportNote>& notes);

/// Measured beside expected, with a verdict on each table and each stretch of steps.
std::string shortfalls_text(const Shortfalls& shortfalls);
std::string shortfalls_json(const Shortfalls& shortfalls, const std::vector<ImportNote>& notes);
/// As `calibrate` reads it. Throws InputError where both kinds of measurement would share the file.
std::string measurements_csv(const Shortfalls& shortfalls);

/// The fields at or under a dotted path, or all of them for "". Both throw InputError if there is none.
std::string field_reference_markdown(const std::string& path);
std::string field_reference_text(const std::string& path, const Terminal& terminal);

}  // namespace clustersim
