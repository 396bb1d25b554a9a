#include <algorithm>

#include "sim/cli/commands.hpp"
#include "sim/cli/study_output.hpp"
#include "sim/report/study/sweep_report.hpp"

namespace clustersim {
namespace {

Outcome run_sweep(const Arguments& arguments) {
  const SweepPlan plan{parse_axes(arguments.lists.at("--vary")), arguments.flag("--by")};
  const ScenarioSource source = ScenarioSource::read(arguments.operands.front(), arguments.sets);
  return run_distributed(arguments, [&](const StudyRunner& runner) -> Outcome {
    const Sweep result = sweep(source, plan, runner);
    const bool any_works =
        std::ranges::any_of(result.points, [](const SweepPoint& point) { return point.trial.works(); });
    return {study_output(arguments, result, sweep_page, sweep_json, sweep_csv),
            any_works ? exit_fine : exit_infeasible};
  });
}

}  // namespace

Command sweep_command() {
  return {.name = "sweep",
          .help = "Where is the knee?",
          .formats = study_formats(),
          .flags = with_distribution_flags(
              {{.name = "--vary",
                .value_name = "PATH=V1,V2",
                .help = "Values, or ranges: 1..8, 64..512:64, 8..512:x2. Several make a grid; & pairs them",
                .required = true,
                .repeats = true},
               {"--by", "PATH", "The result path whose knee and best are marked"}}),
          .run = run_sweep};
}

}  // namespace clustersim
