#pragma once

#include <string>

#include "sim/report/terminal.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/simulation/result.hpp"

namespace clustersim {

std::string result_json(const Result& result);
std::string result_text(const Scenario& scenario, const Result& result, Terminal terminal);
/// The first sentence of a report.
std::string verdict_text(const Result& result);
std::string layout_text(const Scenario& scenario, const ModelFigures& model);
/// Why a job does not fit, and what would.
std::string out_of_memory_text(const Result& result);

}  // namespace clustersim
