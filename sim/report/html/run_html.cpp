#include "sim/report/html/html_report.hpp"
#include "sim/report/html/panels.hpp"
#include "sim/report/result_parts.hpp"
#include "sim/report/result_report.hpp"

namespace clustersim {
namespace {

Html one_job_panels(const Scenario& scenario, const Result& result, const Recording& recording,
                    const Html& waterfall) {
  const Html memory = memory_panel(result.step);
  const bool fits = result.step.fits_in_memory;
  const Html finish =
      finish_panel(*scenario.job, result, recording.wall_times_s, forecast_facts(scenario, result));
  const Html history = run_panel(result, recording, run_facts(scenario, result));
  if (!result.phases.empty()) {
    return joined({fits ? Html{} : memory, finish,
                   section_panels({"", {{"Phases", phase_table(result), phase_alignment}}}, 0), waterfall,
                   history});
  }
  return joined({fits ? Html{} : memory, finish, waterfall, cluster_panel(scenario, result),
                 recording.step ? step_panel(*recording.step) : Html{}, history, fits ? memory : Html{}});
}

}  // namespace

std::string run_html(const Scenario& scenario, const Result& result, const Recording& recording,
                     const Options& options) {
  const Headline shown = headline_of(result);
  std::vector<std::string> lead = lead_sentences(result);
  if (result.step.model && scenario.job && result.phases.empty())
    lead.push_back(layout_text(scenario, *result.step.model) + ".");
  const Html waterfall = waterfall_panel(shown);
  const Html panels =
      result.shared
          ? joined({waterfall, jobs_panel(*result.shared), run_panel(result, recording, queue_facts(result)),
                    cluster_panel(scenario, result)})
          : one_job_panels(scenario, result, recording, waterfall);
  return html_document(
      {.command = "run",
       .name = result.name,
       .verdict = result.shared ? shared_verdict(result) : verdict_text(result),
       .alarming = !result.step.fits_in_memory,
       .lead = lead,
       .body = joined({headline_tiles(scenario, shown), panel("Warnings", {}, html_list(result.warnings)),
                       panels, bill_panel(shown, cost_facts(result.cost)), power_panel(result.energy),
                       assumptions_panel(shown),
                       reproduce_panel(options, folded_scenario("The resolved scenario", scenario))})});
}

}  // namespace clustersim
