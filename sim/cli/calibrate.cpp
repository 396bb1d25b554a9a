#include "sim/study/calibrate/calibrate.hpp"

#include <algorithm>

#include "sim/cli/commands.hpp"
#include "sim/cli/measured_files.hpp"
#include "sim/cli/output.hpp"
#include "sim/cli/progress.hpp"
#include "sim/report/calibration_report.hpp"
#include "sim/scenario/load.hpp"

namespace clustersim {
namespace {

Outcome run_calibrate(const Arguments& arguments) {
  const MeasuredScenario base{arguments.flag("--scenario"), arguments.sets};
  const std::optional<std::string> save = arguments.flag("--save");
  if (save) check_output(*save);
  for (const std::string& output : {arguments.output, save.value_or("")}) {
    check_apart(output, base.file.value_or(""));
    for (const std::string& input : arguments.operands) check_apart(output, input);
  }
  const std::vector<Measurement> measurements = measurements_in(arguments.operands, base);
  Calibration start;
  if (!arguments.flag("--from-priors")) {
    const auto step = std::ranges::find(measurements, Measured::step, &Measurement::kind);
    start = step != measurements.end() ? step->scenario->calibration
            : base.file
                ? load_scenario(*base.file, base.sets).calibration
                : parse_scenario(R"({"cluster": {"nodes": 1, "node": {"gpu": "h100-sxm"}}})").calibration;
  }
  ProgressBar bar("rounds");
  const CalibrationStudy study =
      calibrate(measurements, start, [&](std::size_t done, std::size_t all) { bar.show(done, all); });

  if (save) write_output(*save, calibration_json(study));
  if (arguments.format == "catalog") return {calibration_catalog(study)};
  if (arguments.json()) return {calibration_json(study)};
  // A .json file is for a scenario to use, so the account in words goes to the terminal instead.
  const std::string text = calibration_text(study, arguments.terminal);
  if (arguments.output.ends_with(".json")) return {calibration_json(study), exit_fine, text};
  return {
      text, exit_fine,
      save
          ? ""
          : R"(to use these constants, add --save FILE.json, and give a scenario "calibration": "FILE.json")"};
}

}  // namespace

Command calibrate_command() {
  return {.name = "calibrate",
          .help = "Fit the simulator's constants to measurements",
          .operand = "MEASUREMENTS",
          .operand_help = "nccl-tests output, training logs with their launch script, or CSV files of times",
          .most_operands = 100,
          .formats = {"text", "json", "catalog"},
          .simulates = false,
          .flags = {{"--scenario", "FILE", "Fills in what the rows leave out"},
                    {"--save", "FILE", "Write the constants to a .json file that a scenario can use"},
                    {"--from-priors", "", "Start from the unfitted priors, not the catalog's constants"}},
          .run = run_calibrate};
}

}  // namespace clustersim
