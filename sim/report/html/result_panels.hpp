#pragma once

#include <string>
#include <vector>

#include "sim/engine/options.hpp"
#include "sim/report/html/charts.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/study/runner/trial.hpp"

// The parts of a page that need only a result's headline, so that the studies can show them too.

namespace clustersim {

Html tile(const Html& label, const Html& value, const std::vector<Html>& lines);
/// Time, cost, MFU and the step, each with what is uncertain about it. `prefix` says where the result stands
/// in the command's JSON.
Html headline_tiles(const Scenario& scenario, const Headline& result, const std::string& prefix = "");
/// From the GPUs' peak to what they deliver, with the price of each loss.
Html waterfall_panel(const Headline& result);
Html bill_panel(const Headline& result, const std::vector<Fact>& facts = {});
Html assumptions_panel(const Headline& result);
/// The resolved scenario, behind its name.
Html folded_scenario(const std::string& name, const Scenario& scenario);
Html reproduce_panel(const Options& options, const Html& scenarios);

}  // namespace clustersim
