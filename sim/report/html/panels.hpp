#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "sim/engine/options.hpp"
#include "sim/metrics/recording.hpp"
#include "sim/report/html/charts.hpp"
#include "sim/report/html/markup.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/simulation/result.hpp"
#include "sim/study/runner/measure.hpp"
#include "sim/study/runner/trial.hpp"

namespace clustersim {

// The parts of a page that need only a result's headline, so that the studies can show them too.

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
/// The `run` command for a resolved scenario.
Html reproduce_panel(const Options& options, const Html& scenarios);
/// A study's own command and files, and then the `run` command for its resolved scenarios.
Html reproduce_panel(const Invocation& invocation, const Options& options, const Html& scenarios);

/// The GPUs, the fabric and the storage, with how full each hop is.
Html cluster_panel(const Scenario& scenario, const Result& result);
/// The peak memory of one GPU in each stage.
Html memory_panel(const StepResult& step);
Html power_panel(const EnergyResult& energy);

// The parts of a run's page that need a recording.

Html step_panel(const StepRecording& step);
Html run_panel(const Result& result, const Recording& recording, const std::vector<Fact>& facts);
/// The spread of finishing times.
Html finish_panel(const JobSpec& job, const Result& result, const std::vector<double>& wall_times_s,
                  const std::vector<Fact>& facts = {});

struct SharedResult;

/// When each job of a shared cluster ran, and where its time went.
Html jobs_panel(const SharedResult& shared);

// What the pages of the studies share.

/// Bars past this many are left to the table.
inline constexpr std::size_t most_designs_drawn = 30;

ChartAxis axis_of(const Measure& measure);
/// The wall time, stacked by cause.
BarRow breakdown_row(const std::string& label, const Headline& headline);
/// A panel for each section from `first` on.
Html section_panels(const Page& page, std::size_t first);

/// One design of a study: its tiles, and what closes the page.
struct Featured {
  Html tiles;
  Html closing;
};
/// `prefix` says where its result is in the study's JSON.
Featured featured(const Trial& trial, const std::string& prefix, const std::string& which);

}  // namespace clustersim
