#pragma once

#include <string>
#include <vector>

#include "sim/scenario/scenario.hpp"
#include "sim/simulation/result.hpp"

namespace clustersim {

/// What a reader of the run and its bill should not miss.
std::vector<std::string> run_warnings(const Scenario& scenario, const Result& result);

/// That the forecast gives it less than the confidence asked for, if it does.
void warn_of_deadline(const JobSpec& job, Result& result);
/// That the total leaves out the GPUs, if it does.
void warn_of_cost(const CostResult& cost, std::vector<std::string>& warnings);

/// Why `cause` takes its share of the run, and what would help. For checkpoint, straggler, lost_work,
/// restart, waiting_for_nodes and stopped; empty for any other.
std::string run_stall_detail(Cause cause, const Scenario& scenario, const RunResult& run);

inline constexpr double least_stall_share = 0.02;
inline constexpr const char* no_stall = "No stall takes 2% of the time or more.";

/// None if it takes less than that share of the time.
std::optional<Cause> largest_stall(const Breakdown& breakdown, Seconds wall_time);

/// Half a sentence on an RL job with a separate generator.
std::string starving_side(const JobSpec& job, const StepPhases& phases);

/// The largest stall of a finished result, with one sentence on it.
Bottleneck bottleneck_of(const Scenario& scenario, const Result& result);

}  // namespace clustersim
