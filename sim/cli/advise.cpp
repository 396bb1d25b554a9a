#include "sim/cli/commands.hpp"
#include "sim/cli/study_output.hpp"
#include "sim/report/study/advise_report.hpp"

namespace clustersim {
namespace {

Outcome run_advise(const Arguments& arguments) {
  const Advice advice =
      advise(ScenarioSource::read(arguments.operands.front(), arguments.sets), local_runner(arguments));
  return {study_output(arguments, advice, advise_page, advise_json, advise_csv)};
}

}  // namespace

Command advise_command() {
  return {.name = "advise", .help = "Which change pays most?", .formats = study_formats(), .run = run_advise};
}

}  // namespace clustersim
