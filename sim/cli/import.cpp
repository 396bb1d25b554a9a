#include "sim/import/import.hpp"

#include <fmt/format.h>

#include "models/fields/codec.hpp"
#include "sim/cli/commands.hpp"
#include "sim/cli/job_flags.hpp"
#include "sim/cli/output.hpp"
#include "sim/report/import_report.hpp"
#include "sim/scenario/text/text_file.hpp"

namespace clustersim {
namespace {

ImportOptions options_of(const Arguments& arguments) {
  ImportOptions options{.sets = job_sets(arguments), .gpus = gpus_flag(arguments)};
  for (const std::string& variable : arguments.lists.at("--env")) {
    const std::size_t equals = variable.find('=');
    if (equals == variable.npos || equals == 0) {
      throw InputError("--env", fmt::format(R"(got "{:.80}", expected NAME=VALUE)", variable));
    }
    options.environment[variable.substr(0, equals)] = decoded_text(variable.substr(equals + 1), "--env");
  }
  try {
    if (const auto op = arguments.flag("--op")) options.op = Codec<CollectiveOp>::read(*op, {});
  } catch (const BadValue& error) {
    throw InputError("--op", error.what());
  }
  return options;
}

Outcome import_given_files(const Arguments& arguments) {
  const ImportOptions options = options_of(arguments);
  std::vector<InputFile> files;
  files.reserve(arguments.operands.size());
  for (const std::string& path : arguments.operands) files.push_back({path, read_text_file(path)});
  for (const InputFile& file : files) {
    if (would_replace(arguments.output, file.path) && !is_scenario(file))
      check_apart(arguments.output, file.path);
  }
  const Imported imported = import_files(std::move(files), options);
  const std::string notes = notes_text(imported.notes);
  if (imported.nccl_tables.empty() && imported.logged_steps.empty()) {
    if (arguments.format == "csv")
      throw InputError("--format", "csv is for measurements, and these files hold none");
    return {imported.scenario, exit_fine, notes};
  }
  const Shortfalls shortfalls = find_shortfalls(imported);
  if (arguments.json()) return {shortfalls_json(shortfalls, imported.notes)};
  const bool for_a_reader = arguments.format == "auto" && is_terminal(arguments.output);
  if (arguments.format == "text" || for_a_reader) return {shortfalls_text(shortfalls), exit_fine, notes};
  return {measurements_csv(shortfalls), exit_fine, notes + shortfalls_text(shortfalls)};
}

}  // namespace

Command import_command() {
  std::vector<Flag> flags = job_flags();
  flags.push_back({.name = "--env",
                   .value_name = "NAME=VALUE",
                   .help = "A variable that a launch script reads; 1, 2, ... are its arguments",
                   .repeats = true});
  flags.push_back({"--op", "OP", "The collective of nccl-tests output that does not name it"});
  return {.name = "import",
          .help = "Make a scenario from my own files, or measurements from my logs",
          .operand = "FILE",
          .operand_help = "A model config, launch script, trainer config, Slurm topology, log or scenario",
          .most_operands = 1000,
          .formats = {"auto", "text", "json", "csv"},
          .simulates = false,
          .flags = flags,
          .run = import_given_files};
}

}  // namespace clustersim
