#pragma once

#include "sim/batch/batch_runner.hpp"
#include "sim/cli/command.hpp"

namespace clustersim {

/// --work-dir, --shard, --merge, --slurm and their like.
std::vector<Flag> batch_flags();
/// Throws InputError.
BatchPlan batch_plan(const Arguments& given);

}  // namespace clustersim
