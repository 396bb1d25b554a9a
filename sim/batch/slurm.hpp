#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

namespace clustersim {

/// This same command, once a shard, as a Slurm job array.
struct JobArray {
  std::vector<std::string> words;  // As typed, after the program's name.
  std::size_t shards = 1;
  std::vector<std::size_t> unfinished;  // Those to submit.
  std::filesystem::path folder;         // Absolute.
  std::string stem;                     // Of the script and the logs.
  std::string sbatch_options;
};

/// Leaves the script and a log a task in the folder. The journals tell which tasks succeeded, since sbatch
/// does not. Throws InputError if sbatch is not there or refuses the job.
void submit_and_wait(const JobArray& array);

}  // namespace clustersim
