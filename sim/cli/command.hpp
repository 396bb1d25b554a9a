#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim/report/terminal.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/simulation/simulate.hpp"

namespace clustersim {

enum ExitCode {
  exit_fine = 0,
  exit_failed = 1,
  exit_bad_input = 2,
  exit_infeasible = 3,
  exit_our_fault = 70
};

/// What the command line gave a command.
struct Arguments {
  std::vector<std::string> operands;
  std::string format = "text";
  std::string output;  // The file; empty for stdout.
  std::vector<std::string> sets;
  Options options;
  std::map<std::string, std::string> flags;  // The command's own that were given, by name with its dashes.
  std::map<std::string, std::vector<std::string>> lists;  // The same for those that repeat.
  std::vector<std::string> words;                         // As typed, after the program's name.
  Terminal terminal;

  [[nodiscard]] bool json() const { return format == "json"; }
  [[nodiscard]] std::optional<std::string> flag(const std::string& name) const;
  /// Throws InputError unless the flag, if given, is a whole number from `min` to `max`.
  [[nodiscard]] std::optional<int> whole_number(const std::string& name, int min, int max) const;
  /// The scenario that an operand names, with every --set applied.
  [[nodiscard]] Scenario scenario(std::size_t operand = 0) const;
};

struct Outcome {
  std::string output;  // For stdout or --output.
  ExitCode exit_code = exit_fine;
  std::string message;     // For stderr.
  bool has_output = true;  // A shard has none, and leaves --output alone.
  std::function<void()> once_written;
};

struct Flag {
  std::string name;
  std::string value_name;  // Empty for a switch.
  std::string help;
  bool required = false;
  bool repeats = false;
};

/// A subcommand, described without the parser's types so that only one file compiles those.
struct Command {
  std::string name;
  std::string help;
  std::string operand = "SCENARIO";
  std::string operand_help = "A scenario file, or - for stdin";
  int fewest_operands = 1;
  int most_operands = 1;
  std::vector<std::string> formats = {"text", "json"};  // The first is the default.
  bool takes_sets = true;
  bool simulates = true;  // Takes --seed, --exact and their like.
  std::vector<Flag> flags;
  Outcome (*run)(const Arguments&) = nullptr;
};

}  // namespace clustersim
