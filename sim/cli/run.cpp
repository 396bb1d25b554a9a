#include "sim/cli/commands.hpp"
#include "sim/cli/distribution.hpp"
#include "sim/cli/job_flags.hpp"
#include "sim/cli/progress.hpp"
#include "sim/cli/trace_files.hpp"
#include "sim/metrics/recording.hpp"
#include "sim/report/html/html_report.hpp"
#include "sim/report/result_report.hpp"
#include "sim/report/shared_report.hpp"
#include "sim/study/check/verdict.hpp"

namespace clustersim {
namespace {

Result simulate_with_progress(const Scenario& scenario, Options options, Recording* recording) {
  ProgressBar bar("replicas");
  options.progress = [&](int done, int all) { bar.show(done, all); };
  return simulate(scenario, options, recording);
}

Outcome run_with(const Arguments& arguments, const Scenario& scenario, const Options& options) {
  const bool traced = check_trace_files(arguments, scenario);
  const bool html = arguments.format == "html";
  Recording recording;
  Result result = simulate_with_progress(scenario, options, traced || html ? &recording : nullptr);
  warn_of_breaches(scenario, result, result_json);
  Outcome outcome{html                        ? run_html(scenario, result, recording, options)
                  : arguments.json()          ? result_json(result)
                  : arguments.format == "csv" ? shared_csv(result)
                                              : result_text(scenario, result, arguments.terminal)};
  if (traced) outcome.message = write_trace_files(arguments, result, recording);
  if (!result.step.fits_in_memory) {
    outcome.exit_code = exit_infeasible;
    outcome.message += scenario.file + ": " + out_of_memory_text(result);
  }
  return outcome;
}

Outcome run_scenario(const Arguments& arguments) {
  const Scenario scenario = scenario_or_flags(arguments);
  if (arguments.format == "csv" && !scenario.shared.any())
    throw InputError("--format", "csv lists the jobs of a shared cluster; for one job, use json");
  if (!wants_distribution(arguments)) return run_with(arguments, scenario, arguments.options);
  return run_distributed(arguments, [&](const StudyRunner& runner) {
    return run_with(arguments, scenario, runner.with_replicas_as_tasks(scenario));
  });
}

}  // namespace

Command run_command() {
  std::vector<Flag> flags = job_flags();
  for (const Flag& flag : trace_flags()) flags.push_back(flag);
  return {
      .name = "run",
      .help = "How fast is it, where does the time go, and what does it cost?",
      .operand_help = "A scenario file, or - for stdin; without one, --model, --gpu and --gpus stand for it",
      .fewest_operands = 0,
      .formats = {"text", "json", "html", "csv"},
      .flags = with_distribution_flags(flags),
      .run = run_scenario};
}

}  // namespace clustersim
