#pragma once

#include <functional>
#include <vector>

#include "models/cost/bill.hpp"
#include "models/cost/power.hpp"
#include "sim/components/run/run.hpp"
#include "sim/metrics/step_result.hpp"

namespace clustersim {

struct Replicas {
  // Means. Of the storage, only each tier's bytes and hit rate are; the rest is the first replica's.
  RunOutcome mean;
  Bill bill;
  // One for each replica, or just one where they are all alike.
  std::vector<double> wall_times_s;
  std::vector<double> totals;
  double short_probability = 0;  // Of ever having more nodes down than spares.
};

/// What `work` gives for each replica, wherever the options have it done. Unless `random`, one may stand for
/// all.
std::vector<std::vector<double>> run_each_replica(
    const Options& options, bool random, const std::function<std::vector<double>(std::size_t)>& work);
std::vector<double> mean_of(const std::vector<std::vector<double>>& all);

/// Runs and bills the replicas that the plan's options ask for. No figure depends on the threads.
Replicas run_replicas(const RunPlan& plan, const PricesSpec& prices, const SitePower& power);

/// Equally likely wall times, however few the replicas were.
std::vector<double> luck_of(const RunPlan& plan, const Replicas& replicas);

/// The percentiles and the chance of the deadline, by the replicas alone.
void add_spread_of_replicas(const JobSpec& job, const std::vector<double>& wall_times_s, RunResult& run);
RunResult summarise_run(const RunPlan& plan, const StepResult& step, const Replicas& replicas,
                        Seconds lead_time);

}  // namespace clustersim
