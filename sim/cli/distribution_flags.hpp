#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "sim/batch/journal.hpp"
#include "sim/cli/command.hpp"

namespace clustersim {

/// `flags`, and then --work-dir, --shard, --merge, --slurm and their like.
std::vector<Flag> with_distribution_flags(std::vector<Flag> flags);
[[nodiscard]] bool wants_distribution(const Arguments& arguments);

// Each throws InputError.
void check_distribution_flags(const Arguments& arguments);
std::optional<Shard> shard_flag(const Arguments& arguments);
int slurm_tasks_flag(const Arguments& arguments);

/// Shards need a folder that all can see. A study on one machine leaves nothing among the user's files.
std::filesystem::path work_folder(const Arguments& arguments);

}  // namespace clustersim
