#pragma once

#include <functional>

#include "sim/cli/command.hpp"
#include "sim/cli/distribution_flags.hpp"
#include "sim/study/runner/study_runner.hpp"

namespace clustersim {

/// A runner that works on this machine, behind a progress bar.
StudyRunner local_runner(const Arguments& arguments);

/// Runs a study whose tasks are kept as they finish, so that it resumes, and shared out as the flags ask. A
/// shard stops once its tasks are done. The study may hand the runner's runner one batch of tasks.
Outcome run_distributed(const Arguments& arguments, const std::function<Outcome(const StudyRunner&)>& study);

}  // namespace clustersim
