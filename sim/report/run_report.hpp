#pragma once

#include <vector>

#include "sim/report/terminal.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/simulation/result.hpp"

namespace clustersim {

/// The lines on checkpoints, failures, spares, the forecast and the deadline; only those that apply.
std::vector<Fact> run_facts(const Scenario& scenario, const Result& result);

/// The invoice with its items, the unit cost, and what has no price.
std::vector<Fact> cost_facts(const CostResult& cost);

}  // namespace clustersim
