#pragma once

#include <span>

#include "sim/import/shell/script.hpp"
#include "sim/import/trainers/settings.hpp"

// The flags of a command, and the nodes and GPUs that a launch script asks for.

namespace clustersim {

using Words = std::span<const std::string>;
using Lines = std::vector<std::string_view>;

bool is_flag(const std::string& word);
/// With the script's `lines`, each knows its own.
Settings flags_in(Words words, const Lines& lines, Draft& draft);

struct Allocation {
  std::optional<double> nodes;
  std::optional<double> gpus_per_node;
  std::string gpu;
  std::optional<double> tasks_per_node;
};

/// The `#SBATCH` lines of some scripts, and over them the flags of the commands that hand the trainer's on.
Settings directives_in(std::initializer_list<std::string_view> scripts, const ShellCommand& trainer,
                       Draft& draft);
Allocation allocation_in(Settings& slurm);
/// What --env gives, and what Slurm would.
std::map<std::string, std::string> environment_of(const Allocation& allocation, const ImportOptions& options,
                                                  const Draft& draft);
/// `launch` is the words before the trainer's program.
void read_cluster(const Allocation& allocation, Words launch, Draft& draft);

}  // namespace clustersim
