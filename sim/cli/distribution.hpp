#pragma once

#include <functional>

#include "sim/cli/command.hpp"
#include "sim/cli/distribution_flags.hpp"
#include "sim/study/lab.hpp"

namespace clustersim {

/// A lab that works on this machine, behind a progress bar.
Lab local_lab(const Arguments& arguments);

/// Runs a study whose tasks are kept as they finish, so that it resumes, and shared out as the flags ask. A
/// shard stops once its tasks are done. The study may hand the lab's runner one batch of tasks.
Outcome run_distributed(const Arguments& arguments, const std::function<Outcome(const Lab&)>& study);

}  // namespace clustersim
