#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace clustersim {

struct ShellCommand {
  std::vector<std::string> words;  // Expanded; they may hold the marks of shell_doubt.hpp.
  int line = 0;
  int undecided_line = 0;  // Of a condition that it depends on and that reading cannot settle.
  std::vector<std::vector<std::string>> launchers;  // The commands that hand it on, the outermost first.
  std::map<std::string, std::string> variables;     // Those that trainers' own launch scripts read.
};

/// What a script would do, worked out without running any of it or opening any file that it names.
struct ShellReading {
  std::vector<ShellCommand> commands;
  std::map<std::string, std::string> written_files;  // From here-documents.
  std::set<std::string> unset_names;
  std::set<std::string> environment_read;  // The names whose given value had a part in it.
  std::string submitted;                   // The first script that it gives to sbatch.
};

/// In `environment`, "1", "2" and so on are the script's arguments. Throws InputError.
ShellReading read_shell_script(std::string_view text, const std::string& file,
                               const std::map<std::string, std::string>& environment);

}  // namespace clustersim
