
#include <algorithm>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "sim/api/job_flags.hpp"
#include "sim/report/command_reports.hpp"
#include "sim/scenario/document.hpp"
#include "sim/scenario/load.hpp"
#include "sim/scenario/text/text_scan.hpp"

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
      refuse_file(found.measured.file, "its GPU is no preset; name one with --set cluster.node.gpu=NAME");
    if (!found.nics_assumed || !context.note) continue;
    context.note(
        "warning: " + found.measured.file +
        ": the NICs are taken to be the reference server's. If they are not, the fit is wrong: state "
        "cluster.node.nics, in the --scenario or with --set");
  }
}

/// Reads each table, and imports the other files together: logs, and what describes the runs that they are
/// of.
std::vector<Measurement> measurements_in(const std::vector<std::string>& paths, const MeasuredScenario& base,
                                         const Context& context) {
  std::vector<Measurement> all;
  std::vector<InputFile> others;
  for (const std::string& path : paths) {
    InputFile file{path, base.files.read(path)};
    if (is_table(file)) {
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

}  // namespace

Import import_files(const ImportRequest& request, const Context& context) {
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
  const std::vector<Measurement> measurements =
      measurements_in(request.paths, {request.scenario, request.sets, context.files}, context);
  Calibration start;
  if (!request.from_priors) {
    const auto step = std::ranges::find(measurements, Measured::step, &Measurement::kind);
    start = step != measurements.end() ? step->scenario->calibration
            : request.scenario
                ? resolve({*request.scenario, request.sets}, context).calibration
                : parse_scenario(R"({"cluster": {"nodes": 1, "node": {"gpu": "h100-sxm"}}})").calibration;
  }
  return calibrate(measurements, start, [&](std::size_t done, std::size_t all) {
    if (context.progress) context.progress("rounds", done, all);
  });
}

}  // namespace clustersim::api
