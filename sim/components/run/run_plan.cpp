#include "sim/components/run/run_plan.hpp"

#include <algorithm>
#include <cmath>

#include "models/reliability/daly.hpp"
#include "models/units/readable.hpp"
#include "models/workload/parallelism/model_state.hpp"

namespace clustersim {
namespace {

CheckpointLayout layout_of(const RunPlan& plan) {
  const CheckpointSpec& spec = *plan.job.checkpoint;
  const ClusterSpec& cluster = plan.cluster;
  CheckpointLayout layout{
      .size = checkpoint_size(plan.job),
      .nodes = cluster.nodes,
      .writing_nodes = (plan.job.training_gpus(cluster.gpus()) - 1) / cluster.node.gpus + 1,
      .on_nodes = plan.tiers.at(spec.to).on_nodes()};
  if (!spec.parallel_save) {
    layout.writing_nodes = (gpus_holding_state(plan.job, cluster.gpus()) - 1) / cluster.node.gpus + 1;
  }
  const Bytes share = layout.size / layout.writing_nodes;
  if (spec.mode == CheckpointMode::async && share > cluster.node.host.memory) {
    throw Infeasible(
        R"(an async checkpoint copies {} to each node's {} of host memory; set job.checkpoint.mode to "sync", or use more nodes)",
        readable(share), readable(cluster.node.host.memory));
  }
  return layout;
}

Task save_and_restore(Checkpointer* checkpointer, int nodes) {
  co_await checkpointer->save({}, nodes);
  co_await checkpointer->settle(false);
  co_await checkpointer->restore(nodes);
}

/// One checkpoint, with the storage to itself.
CheckpointFigures rehearse(const RunPlan& plan, const CheckpointLayout& layout) {
  Engine engine;
  StorageSystem storage(engine, plan.cluster, plan.tiers);
  Checkpointer checkpointer(storage, *plan.job.checkpoint, layout, {});
  const Task rehearsal = save_and_restore(&checkpointer, layout.nodes);
  rehearsal.start();
  engine.run(to_ticks(longest_run));
  if (!rehearsal.done()) {
    throw Infeasible(
        "the job never finishes: one checkpoint of {} takes more than {}; raise the "
        "bandwidth of its tiers",
        readable(layout.size), readable(longest_run));
  }
  const CheckpointTally& tally = checkpointer.tally();
  return {.size = layout.size,
          .pause = tally.pauses.total,
          .write_time = tally.writes.total,
          .drain_time = tally.drains.total,
          .restore_time = tally.restores.total};
}

/// Between the failures that a checkpoint is of use against, scripted ones included.
std::optional<Seconds> recoverable_mtbf(const RunPlan& plan, const CheckpointLayout& layout,
                                        const CheckpointFigures& figures, Seconds work) {
  const CheckpointSpec& spec = *plan.job.checkpoint;
  const bool fragile = layout.on_nodes && !spec.peer_copy && !spec.drain_to;
  const Seconds to_safety = plan.healthy.time + figures.write_time +
                            (layout.on_nodes && !spec.peer_copy ? figures.drain_time : Seconds{});
  const auto recoverable = [&](FaultKind kind) {
    // A preemption with notice enough gets a checkpoint of its own.
    if (kind == FaultKind::preemption &&
        (!plan.reliability.preemptible || plan.reliability.preemptible->notice >= to_safety))
      return false;
    return !is_slow(kind) && !(fragile && plan.faults.lost(kind, 0).count > 0);
  };
  const std::optional<Seconds> random = plan.faults.mean_gap(recoverable);
  const auto scripted = std::ranges::count_if(plan.reliability.script, [&](const FaultEvent& event) {
    return event.at < work && recoverable(event.kind);
  });
  const double failures = (random ? work / *random : 0) + static_cast<double>(scripted) +
                          work.si * plan.operations.incident_rate();
  return failures > 0 ? std::optional(work / failures) : std::nullopt;
}

CheckpointPlan plan_checkpoints(const RunPlan& plan) {
  const CheckpointSpec& spec = *plan.job.checkpoint;
  const CheckpointLayout layout = layout_of(plan);
  CheckpointFigures figures = rehearse(plan, layout);
  const Seconds step = plan.healthy.time;
  const double steps = std::ceil(plan.span.healthy_steps(step));
  const std::optional<Seconds> mtbf = recoverable_mtbf(plan, layout, figures, step * steps);

  const Seconds writing = figures.write_time - figures.pause;
  const double slowdown = spec.mode == CheckpointMode::async ? spec.background_slowdown : 0;
  const Seconds slowed = writing * (slowdown / (1 + slowdown));
  const CheckpointEconomy economy{.mtbf = mtbf.value_or(Seconds{}),
                                  .cost = figures.pause + slowed,
                                  .background = writing + figures.drain_time - slowed};
  const double best = mtbf ? best_interval_steps(steps, step, economy) : steps;
  figures.interval_steps =
      spec.every.time ? std::max(1.0, std::round(*spec.every.time / step)) : spec.every.steps.value_or(best);
  if (mtbf) {
    figures.best_interval = step * best;
    const Seconds at_best = relative_wall_time(step * steps, step * best, economy);
    const Seconds chosen = relative_wall_time(step * steps, step * figures.interval_steps, economy);
    if (chosen > at_best) figures.best_interval_saves = 1 - at_best / chosen;
  }
  if (!plan.options.shortcuts.skip && steps / figures.interval_steps > most_unskipped_checkpoints) {
    throw InputError(
        "job.checkpoint.every", "without skipping, {} checkpoints exceed the limit of {}; shorten the run",
        readable_count(steps / figures.interval_steps), readable_count(most_unskipped_checkpoints));
  }
  return {layout, figures};
}

}  // namespace

RunPlan::RunPlan(const RunInputs& inputs, const StepTiming& healthy_step)
    : RunInputs(inputs), healthy(healthy_step), span(span_of(job)), faults(reliability, cluster) {
  const Seconds work = healthy.time * span.healthy_steps(healthy.time);
  if (work > longest_run * (1 + 1e-9)) {
    throw InputError(
        "job.target", "{} steps of {} take {}, which exceeds the limit of {}; lower it, or use more GPUs",
        readable_count(span.steps), readable(healthy.time), readable(work), readable(longest_run));
  }
  const std::optional<Seconds> gap = faults.mean_gap([](FaultKind) { return true; });
  random = gap || operations.random();
  if (const double stops = work.si * operations.stop_rate(); stops > most_faults) {
    throw InputError("operations", "{} stops in the run exceed the limit of {}; make them rarer",
                     readable_count(stops), readable_count(most_faults));
  }
  if (gap && span.duration && work / *gap > most_faults) {
    throw InputError("reliability",
                     "a fault every {} makes {} in the run, which exceeds the limit of {}; shorten the run",
                     readable(*gap), readable_count(work / *gap), readable_count(most_faults));
  }
  shares_fabric = cluster.node.nics.count == 0 ||
                  (job.checkpoint && job.checkpoint->peer_copy && tiers.at(job.checkpoint->to).on_nodes()) ||
                  std::ranges::any_of(
                      tiers, [](const auto& tier) { return tier.second.network == StorageNetwork::fabric; });
  if (job.checkpoint) checkpoint = plan_checkpoints(*this);
}

}  // namespace clustersim
