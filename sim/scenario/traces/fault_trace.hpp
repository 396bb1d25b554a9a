#pragma once

#include <string>
#include <vector>

#include "models/reliability/reliability_spec.hpp"
#include "models/units/errors.hpp"

namespace clustersim {

/// Reads a CSV file whose columns are the fields of an event, for a job of `nodes` nodes. A time has its unit
/// in each cell ("36 h") or in its column's name (`at_h`). Throws InputError, with the lines at fault.
std::vector<FaultEvent> parse_fault_trace(const std::string& text, const std::string& file, int nodes);

/// What is wrong with one event, by the name of its field.
Problems event_problems(const FaultEvent& event, int nodes);

}  // namespace clustersim
