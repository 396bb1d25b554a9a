#pragma once

#include <map>

#include "sim/api/api.hpp"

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
};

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

// The commands that take more than a line.
Outcome run_scenario(const Arguments& given);
Outcome check_scenarios(const Arguments& given);
Outcome write_starting_scenario(const Arguments& given);
Outcome import_given_files(const Arguments& given);
Outcome calibrate_constants(const Arguments& given);
Outcome write_completion(const Arguments& given);
Outcome write_manual(const Arguments& given);

}  // namespace clustersim
