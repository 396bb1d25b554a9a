#pragma once

#include <string>
#include <vector>

#include "sim/study/diagnose/shortfall.hpp"

namespace clustersim {

/// One line for each note.
std::string notes_text(const std::vector<ImportNote>& notes);

/// Measured beside expected, with a verdict on each table and each stretch of steps.
std::string shortfalls_text(const Shortfalls& shortfalls);
std::string shortfalls_json(const Shortfalls& shortfalls, const std::vector<ImportNote>& notes);
/// As `calibrate` reads it. Throws InputError where both kinds of measurement would share the file.
std::string measurements_csv(const Shortfalls& shortfalls);

}  // namespace clustersim
