#include "sim/cli/commands.hpp"
#include "sim/cli/study_output.hpp"
#include "sim/report/study/compare_report.hpp"

namespace clustersim {
namespace {

Outcome run_compare(const Arguments& arguments) {
  std::vector<ScenarioSource> sources;
  sources.reserve(arguments.operands.size());
  for (const std::string& path : arguments.operands)
    sources.push_back(ScenarioSource::read(path, arguments.sets));
  const Comparison comparison = compare(sources, arguments.flag("--by"), local_runner(arguments));
  const bool any_works = comparison.designs[comparison.ranking.front()].trial.works();
  return {study_output(arguments, comparison, compare_page, compare_json, compare_csv),
          any_works ? exit_fine : exit_infeasible};
}

}  // namespace

Command compare_command() {
  return {.name = "compare",
          .help = "Which design wins, by how much, and why?",
          .operand_help = "Two or more scenario files",
          .fewest_operands = 2,
          .most_operands = 1000,
          .formats = study_formats(),
          .flags = {{"--by", "PATH", "Rank by this result path, not by the cost of equal work"}},
          .run = run_compare};
}

}  // namespace clustersim
