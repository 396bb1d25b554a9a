#include <algorithm>

#include "models/units/lists.hpp"
#include "sim/components/run/run.hpp"
#include "sim/simulation/replicas.hpp"

namespace clustersim {
namespace {

constexpr double rare_share = 0.01;

/// The fewest that are exceeded only rarely.
int usual_most(const std::vector<Seconds>& time_by_nodes_down) {
  Seconds rare = summed(time_by_nodes_down) * rare_share;
  for (std::size_t down = time_by_nodes_down.size(); down-- > 0;) {
    rare -= time_by_nodes_down[down];
    if (rare < Seconds{}) return static_cast<int>(down);
  }
  return 0;
}

NodesDown nodes_down(const RunPlan& plan, const Replicas& replicas) {
  const RunTally& tally = replicas.mean.tally;
  NodesDown figures{.short_probability = replicas.short_probability};
  const int spares = all_spares(plan.cluster);
  double at_least = 0;
  for (auto down = static_cast<int>(tally.time_with_nodes_down.size()) - 1; down > 0; --down) {
    const double share = tally.time_with_nodes_down[static_cast<std::size_t>(down)] / tally.wall_time();
    at_least += share;
    figures.mean += share * down;
    figures.peak = std::max(figures.peak, down);
    if (down > spares) figures.short_share = std::min(1.0, at_least);
  }
  const Seconds running = tally.wall_time() - tally.breakdown[Cause::waiting_for_nodes];
  figures.p99 = figures.short_share > rare_share && plan.random
                    ? usual_most(nodes_down_without_waits(plan, plan.span.duration.value_or(running)))
                    : usual_most(tally.time_with_nodes_down);
  return figures;
}

CheckpointFigures checkpoint_figures(CheckpointFigures figures, const CheckpointTally& tally) {
  figures.pause = tally.pauses.mean_or(figures.pause);
  figures.write_time = tally.writes.mean_or(figures.write_time);
  figures.drain_time = tally.drains.mean_or(figures.drain_time);
  figures.restore_time = tally.restores.mean_or(figures.restore_time);
  figures.held_back = tally.holds.count;
  figures.hold_time = tally.holds.mean_or({});
  return figures;
}

}  // namespace

void add_spread_of_replicas(const JobSpec& job, const std::vector<double>& wall_times_s, RunResult& run) {
  const bool telling = !run.random || run.replicas > 1;
  if (telling) run.wall_time_spread = spread_of(wall_times_s, job.confidence);
  if (!job.deadline) return;
  const auto in_time = std::ranges::count_if(
      wall_times_s, [&](double time) { return run.lead_time.si + time <= job.deadline->si * (1 + 1e-9); });
  const double chance = static_cast<double>(in_time) / static_cast<double>(wall_times_s.size());
  run.meets_deadline = chance >= job.confidence;
  if (telling) run.deadline_probability = chance;
}

RunResult summarise_run(const RunPlan& plan, const StepResult& step, const Replicas& replicas,
                        Seconds lead_time) {
  const RunTally& tally = replicas.mean.tally;
  const ClusterSpec& cluster = plan.cluster;
  RunResult run{.wall_time = tally.wall_time(),
                .lead_time = lead_time,
                .steps = tally.steps,
                .samples = tally.steps * plan.job.samples_per_step(),
                .breakdown = tally.breakdown,
                .failures = tally.failures,
                .faults = {.job_mtbf = plan.faults.job_mtbf(),
                           .by_kind = tally.faults,
                           .nodes_drained = tally.nodes_drained,
                           .restarts_from_start = tally.restarts_from_start,
                           .nodes_down = nodes_down(plan, replicas)},
                .checkpoints = tally.checkpoints.writes.count,
                .replicas = plan.options.replicas,
                .random = plan.random,
                .stops = tally.stops,
                .incidents = tally.incidents,
                .time_preempted = tally.time_preempted};
  if (const auto tokens = plan.job.tokens_per_step()) run.tokens = run.steps * *tokens;
  run.gpu_seconds = run.wall_time.si * (cluster.nodes + all_spares(cluster)) * cluster.node.gpus;
  run.useful_gpu_seconds = step.timing.time.si * run.steps * cluster.gpus();
  run.goodput = std::min(1.0, step.timing.time * run.steps / run.wall_time);
  run.gpu_utilization = (run.breakdown[Cause::compute] + run.breakdown[Cause::generation]) / run.wall_time;
  if (step.model) {
    run.mfu = step.model->mfu * run.goodput;
    run.mfu_bf16 = step.model->mfu_bf16 * run.goodput;
  }
  if (plan.checkpoint) {
    run.checkpoint = checkpoint_figures(plan.checkpoint->figures, tally.checkpoints);
    run.checkpoint_interval = step.timing.time * run.checkpoint->interval_steps;
  }
  add_spread_of_replicas(plan.job, replicas.wall_times_s, run);
  return run;
}

}  // namespace clustersim
