
#include <algorithm>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/api/campaign_table.hpp"
#include "sim/api/job_flags.hpp"
#include "sim/report/command_reports.hpp"
#include "sim/scenario/document.hpp"
#include "sim/scenario/load.hpp"
#include "sim/scenario/spec_json.hpp"
#include "sim/scenario/text/text_scan.hpp"
#include "sim/scenario/validate/validate.hpp"

namespace clustersim::api {
namespace {

bool is_table(const InputFile& file) {
  constexpr std::size_t within_header = 1 << 14;
  const std::string start = folded_name(std::string_view(file.text).substr(0, within_header));
  const std::string name = folded_name(file.path);
  const bool names_times = start.find("steptimes") != start.npos || start.find("timeus") != start.npos;
  return name.ends_with(".csv") || name.ends_with(".tsv") || (names_times && !name.ends_with(".json"));
}

void check_described(const Shortfalls& shortfalls, const Context& context) {
  for (const StepShortfall& found : shortfalls.steps) {
    if (!found.scenario) refuse_file(found.measured.file, found.verdict);
  }
  for (const NcclShortfall& found : shortfalls.collectives) {
    if (found.gpu.empty())
      refuse_file(found.measured.file, "its GPU is not a preset; name one with --set cluster.node.gpu=NAME");
    if (!found.nics_assumed || !context.note) continue;
    context.note("warning: " + found.measured.file +
                 ": the reference server's NICs are assumed. If yours differ, the fit is wrong: state "
                 "cluster.node.nics, in the --scenario or with --set");
  }
}

/// Reads each table, and imports the other files together: logs, and what describes the runs that they are
/// of.
std::vector<Measurement> measurements_in(const std::vector<std::string>& paths, const MeasuredScenario& base,
                                         const Context& context, std::vector<Campaign>* campaigns = nullptr) {
  std::vector<Measurement> all;
  std::vector<InputFile> others;
  for (const std::string& path : paths) {
    InputFile file{path, base.files.read(path)};
    if (campaigns && is_campaign_table(file.text)) {
      append(*campaigns, parse_campaigns(file.text, path, [&](const JobFlags& job) {
        return scenario_of({}, job, {base.files});
      }));
    } else if (is_table(file)) {
      append(all, parse_measurements(file.text, path, base));
    } else {
      others.push_back(std::move(file));
    }
  }
  if (others.empty()) return all;

  const std::string first = shown_path(others.front().path);
  if (base.file) others.insert(others.begin(), {*base.file, base.files.read(*base.file)});
  Imported imported = import_files(std::move(others), {.sets = base.sets, .files = base.files});
  std::erase_if(imported.notes, [](const ImportNote& note) { return note.kind == ImportNote::Kind::read; });
  if (context.note) context.note(notes_text(imported.notes));
  const Shortfalls found = find_shortfalls(imported, base.files);
  if (found.collectives.empty() && found.steps.empty())
    refuse_file(first, "holds no measurement; add a training log or nccl-tests output");
  check_described(found, context);
  // The rows hold all that the scenario gave them but for its constants, from which the fit starts.
  if (!found.collectives.empty())
    append(all, parse_measurements(measurements_csv({.collectives = found.collectives}), first, {}));
  if (!found.steps.empty())
    append(all, parse_measurements(measurements_csv({.steps = found.steps}), first, base));
  return all;
}

/// The scenario, or without one the last row's, with the sets of --target.
Scenario target_of(const MeasuredScenario& base, Sets target, const std::vector<Measurement>& rows) {
  if (!base.file) return parse_scenario(scenario_text(*rows.back().scenario), target, "--target", base.files);
  target.insert(target.begin(), base.sets.begin(), base.sets.end());
  Scenario scenario = load_scenario(*base.file, target, base.files);
  refuse_phases(scenario, "a diagnosis");
  if (scenario.job) return scenario;
  return target_of({.files = base.files}, {}, rows);
}

/// The constants would take the blame for it.
void refuse_waits_for_data(const Diagnosis& diagnosis, const FittedTable& steps) {
  constexpr double notable = 1.05;
  for (std::size_t index = 0; index < steps.rows.size(); ++index) {
    const DiagnosedRow& row = diagnosis.rows[index];
    const Seconds step = row.measured * (1 + steps.rows[index].errors.before);
    if (row.expected < step * notable || row.measured < (step + row.expected) / 2) continue;
    throw InputError(
        "job.data",
        R"(makes a step of {} take {} with the wait for data, so row "{:.80}" does not measure the step)"
        " itself; measure on synthetic data, and --set job.data=null",
        readable(step), readable(row.expected), row.id);
  }
}

/// The forecast then takes the step of such jobs as measured. A fit can only blame its constants, so the
/// other things that would explain the runs are kept beside it.
void note_own_runs(const std::vector<Measurement>& rows, const MeasuredScenario& base, const Sets& target,
                   CalibrationStudy& study, const TaskProgress& progress) {
  constexpr std::size_t most_rows_diagnosed = 16;
  std::vector<Measurement> steps = rows;
  std::erase_if(steps, [](const Measurement& row) { return row.kind != Measured::step; });
  if (steps.empty()) return;
  Validation& validated = study.calibration.validated;
  validated.rival_causes.clear();
  for (const Measurement& row : steps) {
    const OwnRun own = OwnRun::of(row.scenario->cluster.node.gpu, *row.scenario->job);
    if (!contains(validated.own_runs, own)) validated.own_runs.push_back(own);
  }
  const FittedTable& fitted = *std::ranges::find(study.tables, Measured::step, &FittedTable::kind);
  if (steps.size() > most_rows_diagnosed) {
    if (fitted.errors.before > validated.pair_bands.same_gpu)
      add_text(study.warnings,
               "With more than {} rows, calibrate does not look for causes other than the constants; "
               "`clustersim diagnose` does.",
               most_rows_diagnosed);
    return;
  }
  Diagnosis diagnosis = diagnose(steps, target_of(base, target, steps), progress);
  refuse_waits_for_data(diagnosis, fitted);
  const bool network_measured = std::ranges::count(rows, Measured::collective, &Measurement::kind) > 0;
  if (network_measured)
    std::erase_if(diagnosis.causes, [](const RivalCause& cause) { return cause.area == FaultArea::network; });
  for (const RivalCause& cause : diagnosis.causes) {
    if (cause.area != FaultArea::kernels) validated.rival_causes.push_back({cause.summary, cause.sets});
  }
  if (!validated.rival_causes.empty()) study.rivals = std::move(diagnosis);
}

}  // namespace

Import import_files(const ImportRequest& request, const Context& context) {
  refuse_task(request.job);
  if (request.job.racks)
    throw InputError(
        "--racks",
        "a launch script sets the number of training GPUs; give --gpus, and `run` the result with --racks");
  ImportOptions options{
      .sets = sets_of(request.job, context.files), .gpus = gpus_of(request.job), .files = context.files};
  for (const std::string& variable : request.env) {
    const std::size_t equals = variable.find('=');
    if (equals == variable.npos || equals == 0)
      throw InputError("--env", R"(got "{:.80}", expected NAME=VALUE)", variable);
    options.environment[variable.substr(0, equals)] = decoded_text(variable.substr(equals + 1), "--env");
  }
  if (request.op) options.op = read_value("--op", [&] { return Codec<CollectiveOp>::read(*request.op, {}); });
  std::vector<InputFile> files = mapped(
      request.paths, [&](const std::string& path) { return InputFile{path, context.files.read(path)}; });
  Import result{import_files(std::move(files), options)};
  if (!result.imported.nccl_tables.empty() || !result.imported.logged_steps.empty())
    result.measured = find_shortfalls(result.imported, context.files);
  return result;
}

CalibrationStudy calibrate(const CalibrateRequest& request, const Context& context) {
  if (request.paths.empty()) throw InputError("MEASUREMENTS", "is missing; give one or more files");
  if (request.scenario) add_named_inputs(*request.scenario, request.sets, context.files);
  std::vector<std::string> warnings;
  const MeasuredScenario base{request.scenario, request.sets, context.files,
                              [&](const std::string& note) { warnings.push_back(note); }};
  std::vector<Campaign> campaigns;
  const std::vector<Measurement> measurements = measurements_in(request.paths, base, context, &campaigns);
  Calibration start;
  if (!request.from_priors) {
    const auto step =
        std::ranges::find_if(measurements, [](const Measurement& row) { return row.scenario != nullptr; });
    start = step != measurements.end() ? step->scenario->calibration
            : request.scenario
                ? resolve({*request.scenario, request.sets}, context).calibration
                : parse_scenario(R"({"cluster": {"nodes": 1, "node": {"gpu": "h100-sxm"}}})").calibration;
  }
  CalibrationStudy study = calibrate(measurements, start, [&](std::size_t done, std::size_t all) {
    if (context.progress) context.progress("derivatives", done, all);
  });
  refuse_absurd_fit(study, joined_by(mapped(request.paths, shown_path), ", "));
  study.warnings = std::move(warnings);
  append(study.warnings, doubtful_rows(study));
  if (!campaigns.empty()) fit_team_gaps(campaigns, study, context.progress);
  if (!request.from_priors) note_own_runs(measurements, base, request.target, study, context.progress);
  if (!request.target.empty() && !study.rivals)
    study.warnings.emplace_back("--target has no effect, since no other causes are listed.");
  return study;
}

Diagnosis diagnose(const DiagnoseRequest& request, const Context& context) {
  if (request.paths.empty())
    throw InputError("MEASUREMENTS", "is missing; give a training log, or a CSV file of step times");
  const ScenarioRequest& scenario = request.scenario;
  if (scenario.path == "-")
    throw InputError("SCENARIO", "cannot be stdin, since it is read again for each row; give a file");
  add_named_inputs(scenario.path, scenario.sets, context.files);
  const MeasuredScenario base{scenario.path, scenario.sets, context.files, context.note};
  const std::vector<Measurement> rows = measurements_in(request.paths, base, context);
  if (std::ranges::any_of(rows, [](const Measurement& row) { return row.kind != Measured::step; }))
    throw InputError("MEASUREMENTS",
                     "only training steps are diagnosed; `clustersim import` judges nccl-tests output, and "
                     "`calibrate` fits generation and RL");
  Diagnosis diagnosis = diagnose(rows, target_of(base, request.target, rows), context.progress);
  const auto unfitted = [](const DiagnosedRow& row) {
    return FittedRow{.errors = {row.expected / row.measured - 1}};
  };
  if (diagnosis.causes.empty())
    refuse_absurd_fit({.tables = {{.rows = mapped(diagnosis.rows, unfitted)}}},
                      joined_by(mapped(request.paths, shown_path), ", "));
  return diagnosis;
}

}  // namespace clustersim::api
