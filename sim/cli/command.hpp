#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "sim/api/api.hpp"
#include "sim/batch/batch_runner.hpp"

namespace clustersim {

/// What the command line gave a command.
struct Arguments {
  std::vector<std::string> operands;
  std::string output;  // The file; empty for stdout.
  Sets sets;
  api::Style style;
  api::Context context;
  std::map<std::string, std::string> flags;  // The command's own that were given, by name with its dashes.
  std::map<std::string, std::vector<std::string>> lists;  // The same for those that repeat.
  std::vector<std::string> words;                         // As typed, after the program's name.
  std::filesystem::path program = "/proc/self/exe";       // An installation's files lie around it.
  bool renders_once = false;                              // Nobody will call `Outcome::render`.

  [[nodiscard]] bool has(const std::string& name) const { return flags.contains(name); }
  [[nodiscard]] api::Text flag(const std::string& name) const {
    return has(name) ? api::Text(flags.at(name)) : std::nullopt;
  }
  [[nodiscard]] std::string operand(std::size_t at = 0) const {
    return at < operands.size() ? operands[at] : "";
  }
  [[nodiscard]] api::ScenarioRequest scenario() const { return {operand(), sets}; }
};

struct Outcome {
  api::Output output;
  std::vector<std::pair<std::string, std::string>> files;  // More to write: each path and its text.
  std::function<api::Output(const api::Style&)> render;    // The same result in another format.
};

template <class Answer>
Outcome shown(Answer answer, const api::Style& style) {
  const auto kept = std::make_shared<const Answer>(std::move(answer));
  return {.output = api::render(*kept, style),
          .render = [kept](const api::Style& other) { return api::render(*kept, other); }};
}

struct Flag {
  std::string name;
  std::string value_name;  // Empty for a switch.
  std::string help;
  bool required = false;
  bool repeats = false;
  bool writes = false;  // It names an output.
};

/// A subcommand, described without the parser's types.
struct Command {
  enum class Batch { never, on_request, always };

  std::string name;
  std::string help;
  std::string operand = "SCENARIO";
  std::string operand_help = "A scenario file, or - for stdin";
  int fewest_operands = 1;
  int most_operands = 1;
  std::vector<std::string> formats = {"text", "json"};  // The first is the default.
  bool takes_sets = true;
  bool simulates = true;       // Takes --seed, --exact and their like.
  Batch batch = Batch::never;  // When its tasks go through a journal, and may be shared out.
  std::vector<Flag> flags;
  Outcome (*run)(const Arguments&) = nullptr;
};

std::vector<Command> all_commands();

api::JobFlags job_of(const Arguments& given);

// The commands that take more than a line.
Outcome run_scenario(const Arguments& given);
Outcome check_scenarios(const Arguments& given);
Outcome write_starting_scenario(const Arguments& given);
Outcome import_given_files(const Arguments& given);
Outcome calibrate_constants(const Arguments& given);
Outcome write_completion(const Arguments& given);
Outcome write_manual(const Arguments& given);

/// --work-dir, --shard, --merge, --slurm and their like.
std::vector<Flag> batch_flags();
/// Throws InputError.
BatchPlan batch_plan(const Arguments& given);

struct FlagHelp {
  std::vector<std::string> names;  // With their dashes; the longest comes last.
  std::string value_name;          // Empty for a switch.
  std::string help;
  bool repeats = false;
};

/// What the parser knows of a command, for the manual page, the shells' completion and Python.
struct CommandHelp {
  std::string name;
  std::string help;
  std::string operands;  // As in a synopsis: "[SCENARIO]", "FILE...".
  std::string operand_help;
  std::vector<std::string> formats;
  std::vector<FlagHelp> flags;
};

inline constexpr const char* program_summary =
    "Simulates a GPU training cluster: its MFU, where every GPU-second goes, and the cost.";
inline constexpr const char* exit_code_summary =
    "0 success, 1 a check or rule failed, 2 bad input, 3 the design cannot work, 70 internal error.";

CommandHelp help_of(const Command& command);
std::vector<CommandHelp> command_help();

// The steps of a command, which Python shares. Each throws InputError.
/// `words` are those that follow the command's name.
void parse_arguments(const Command& command, std::vector<std::string> words, Arguments& arguments);
/// Refuses an output that cannot be written, before any work is spent on it.
void reserve_outputs(const Command& command, const Arguments& arguments);
/// Nothing is written unless all of it can be, with no input and no other output lost.
void write_all(const Outcome& outcome, const InputFiles& inputs);

/// What `work` gives, or the exit code and the message of what it throws.
api::Output catching_errors(const std::function<api::Output()>& work, const Options& options);

/// Parses the arguments, runs the command, and turns errors into messages. Returns the exit code.
int run_command_line(int argc, const char* const* argv);

}  // namespace clustersim
