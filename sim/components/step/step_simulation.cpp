#include "sim/components/step/step_simulation.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "models/network/transport.hpp"
#include "models/units/readable.hpp"
#include "models/workload/schedules/schedule.hpp"
#include "sim/components/step/gpus.hpp"
#include "sim/components/step/step_recorder.hpp"

namespace clustersim {
namespace {

constexpr double most_passes = 2e7;
constexpr double negligible_drift = 0.005;

/// Of one class of ranks.
double passes_in(const Layout& layout, double micro_batches) {
  if (layout.pairs_passes()) return 4.0 * layout.model.layers / layout.pipeline * micro_batches;
  return 2 * (layout.reduces_every_pass() ? layout.model.layers : layout.virtual_stages()) * micro_batches;
}

void check_size(const Layout& layout, const RankClasses& ranks, double micro_batches,
                const Shortcuts& shortcuts) {
  const double passes = static_cast<double>(ranks.classes().size()) * passes_in(layout, micro_batches);
  if (passes <= most_passes) return;
  throw InputError("job.global_batch", "a step has {} passes to simulate, which exceeds the limit of {}; {}",
                   with_commas(passes), with_commas(most_passes),
                   shortcuts.fold && shortcuts.skip ? "use fewer stages or micro-batches"
                                                    : "leave out --exact, or use a smaller batch");
}

/// The time that the busiest stage needs for a micro-batch, were it never to wait for another.
Seconds busiest(const std::vector<Seconds>& before, const std::vector<Seconds>& after) {
  Seconds most;
  for (std::size_t rank = 0; rank < before.size(); ++rank) most = std::max(most, after[rank] - before[rank]);
  return most;
}

/// The GPUs and the fabric of one condition, on an engine of their own.
struct Rig {
  Rig(const ClusterSpec& cluster, const Calibration& calibration, const StepCondition& condition,
      const Options& options, const RankClasses& ranks, const std::vector<Program>& programs)
      : fabric(engine, cluster, calibration.network,
               {.fold = options.shortcuts.fold,
                .seed = options.seed,
                .background = condition.background,
                .slow_link = condition.slow_link,
                .foreign_spare = condition.foreign_spare,
                .excerpt = ranks.excerpt(),
                .crowding = condition.crowding}),
        gpus(engine, fabric, ranks, programs, calibration.compute) {
    if (options.shortcuts.skip) gpus.skip_repeats();
  }

  Engine engine;
  Fabric fabric;
  Gpus gpus;
};

struct Sample {
  StepTiming timing;
  std::vector<Seconds> busy;
  FabricReport fabric;  // Since the first sample began.
};

/// The counters of a step `periods` longer than the first of two that ran one after the other.
FabricReport extended(const Sample& shorter, const Sample& longer, double periods, Seconds time) {
  const Seconds first = shorter.timing.time;
  const Seconds both = first + longer.timing.time;
  const auto extend = [&](double in_first, double in_both) {
    return std::max(0.0, in_first + periods * (in_both - 2 * in_first));
  };
  const auto share = [&](double in_first, double in_both) {
    return std::min(1.0, extend(in_first * first.si, in_both * both.si) / time.si);
  };
  FabricReport report = longer.fabric;
  for (std::size_t kind = 0; kind < link_kinds; ++kind) {
    LinkCounters& links = report.links[kind];
    links.carried = {extend(shorter.fabric.links[kind].carried.si, links.carried.si)};
    links.mean_utilization = share(shorter.fabric.links[kind].mean_utilization, links.mean_utilization);
    links.paused = {extend(shorter.fabric.links[kind].paused.si, links.paused.si)};
    links.paused_share = share(shorter.fabric.links[kind].paused_share, links.paused_share);
  }
  if (report.hottest && shorter.fabric.hottest && report.hottest->name == shorter.fabric.hottest->name) {
    report.hottest->utilization = share(shorter.fabric.hottest->utilization, report.hottest->utilization);
  }
  return report;
}

/// The most micro-batches, in whole periods of the schedule, whose operations a recording has room for.
int recordable_micro_batches(const Layout& layout, const KernelModel& kernels, const RankClasses& ranks) {
  const int all = layout.micro_batches;
  const int few = shortest_like_schedule(layout.job.parallelism, all, layout.pairs_passes());
  if (few == all) return all;
  const std::vector<Program> programs =
      compile_programs(layout, kernels, std::array{few, few + layout.pipeline});
  std::array<double, 2> operations{};
  for (const int rank : StepRecorder::followed(ranks)) {
    const Program& program = programs[ranks.classes()[rank].stage];
    for (std::size_t sequence = 0; sequence < operations.size(); ++sequence) {
      for (const int block : program.sequences[sequence])
        operations[sequence] += static_cast<double>(program.blocks[block].size());
    }
  }
  const double periods =
      std::floor((StepRecording::most_operations - operations[0]) / (operations[1] - operations[0]));
  return static_cast<int>(std::clamp<double>(few + periods * layout.pipeline, few, all));
}

/// A long step is two short ones, a period of the schedule apart, and their difference repeated. The short
/// ones grow until that difference is the steady state's, which no stage's own work can exceed.
SimulatedStep step_in_parts(int parts, const Layout& layout, const ClusterSpec& cluster,
                            const Calibration& calibration, const StepCondition& condition,
                            const Options& options, Counters counters, const std::vector<int>& by_luck = {}) {
  const KernelModel kernels(cluster.node, calibration.compute, layout.job.stack.release);
  const RankClasses ranks(layout, cluster, condition, options.shortcuts.fold, parts, by_luck);
  const int all = layout.micro_batches;
  const int period = layout.pipeline;
  int few = shortest_like_schedule(layout.job.parallelism, all, layout.pairs_passes());
  for (;; few += few / period * period) {
    const bool skips = options.shortcuts.skip && 2.0 * few + period < all;
    const std::vector<int> counts = skips ? std::vector{few, few + period} : std::vector{all};
    check_size(layout, ranks, skips ? 2.0 * few + period : all, options.shortcuts);
    const std::vector<Program> programs = compile_programs(layout, kernels, counts);
    Rig rig(cluster, calibration, condition, options, ranks, programs);
    const auto sample = [&](std::size_t sequence) {
      return Sample{rig.gpus.step(sequence), rig.gpus.busy_times(),
                    counters == Counters::kept ? rig.fabric.report() : FabricReport{}};
    };

    const Sample shorter = sample(0);
    SimulatedStep step{
        .timing = shorter.timing, .fabric = shorter.fabric, .parts = parts, .by_luck = by_luck};
    for (const Program& program : programs)
      step.recomputed += program.recomputed * all * layout.gpus / layout.pipeline;
    if (!skips) return step;

    const Sample longer = sample(1);
    if (longer.timing.time - shorter.timing.time < busiest(shorter.busy, longer.busy) * 0.999) continue;
    const double periods = static_cast<double>(all - few) / period;
    Breakdown& breakdown = step.timing.breakdown;
    breakdown.add(shorter.timing.breakdown, -periods);
    breakdown.add(longer.timing.breakdown, periods);
    // What shrinks as the step grows cannot go below nothing, and then the wait for slower ranks, which took
    // its place, grows no faster than they lag.
    const Seconds time = breakdown.total();
    for (Seconds& amount : breakdown.amounts) amount = std::max(amount, Seconds{});
    breakdown[Cause::imbalance] -=
        std::clamp(breakdown.total() - time, Seconds{}, breakdown[Cause::imbalance]);
    step.timing.time = breakdown.total();
    step.timing.host_wait = {
        std::clamp(std::lerp(shorter.timing.host_wait.si, longer.timing.host_wait.si, periods), 0.0,
                   breakdown[Cause::slowdown].si)};
    step.fabric = extended(shorter, longer, periods, step.timing.time);
    return step;
  }
}

/// In lock step, and again with the replicas apart where that could be over 0.5% quicker.
SimulatedStep drifting_step(const Layout& layout, const ClusterSpec& cluster, const Calibration& calibration,
                            const StepCondition& condition, const Options& options, Counters counters) {
  SimulatedStep step = step_in_parts(1, layout, cluster, calibration, condition, options, counters);
  if (!options.shortcuts.fold || !replicas_may_drift(layout, cluster)) return step;

  // Lock step can add no more than the uneven fabric adds in all, less the gradients' wait for every replica.
  const auto drifting = [](const StepTiming& timing) {
    return timing.time - timing.breakdown[Cause::data_parallel_comm];
  };
  const Seconds on_even = drifting(
      step_in_parts(1, layout, evened(cluster), calibration, condition, options, Counters::dropped).timing);
  const auto doubt = [&] { return (drifting(step.timing) - on_even) / step.timing.time; };
  if (doubt() <= negligible_drift) return step;
  const int few = shortest_like_schedule(layout.job.parallelism, layout.micro_batches, layout.pairs_passes());
  const int simulated = std::min(2 * few + layout.pipeline, layout.micro_batches);
  const double passes = layout.pipeline * passes_in(layout, simulated);
  const int parts = affordable_parts(layout, passes);
  const int sample = parts > 1 ? 1 : affordable_sample(layout, cluster, passes);
  if (parts > 1) step = step_in_parts(parts, layout, cluster, calibration, condition, options, counters);
  if (sample > 1) {
    const Topology topology(cluster, calibration.network,
                            {.seed = options.seed, .slow_link = condition.slow_link});
    const FabricReport lock_step = step.fabric;
    step = step_in_parts(sample, layout, cluster, calibration, condition, options, counters,
                         replicas_by_luck(layout, topology, sample));
    // The engine meters no follower's load.
    for (std::size_t kind = 0; kind < link_kinds; ++kind)
      step.fabric.links[kind].peak_utilization = lock_step.links[kind].peak_utilization;
  }
  const bool in_lock_step = sample > 1 ? layer_groups_leave_nvlink(layout, cluster) : parts < layout.data;
  if (in_lock_step && doubt() > negligible_drift) step.lock_step_doubt = doubt();
  return step;
}

ClusterSpec spread_evenly(ClusterSpec cluster) {
  cluster.fabric->routing = Routing::adaptive;
  return cluster;
}

}  // namespace

int most_gpus_unfolded(const ClusterSpec& cluster) {
  return cluster.fabric && cluster.fabric->congestion_control ? 256 : most_unfolded_gpus;
}

SimulatedStep simulate_step(const Layout& layout, const ClusterSpec& cluster, const Calibration& calibration,
                            const StepCondition& condition, const Options& options, Counters counters) {
  if (!options.shortcuts.fold && layout.gpus > most_gpus_unfolded(cluster)) {
    throw InputError("cluster.nodes",
                     "{} GPUs exceed the limit of {} without folding{}; leave out --exact and --no-fold",
                     with_commas(layout.gpus), with_commas(most_gpus_unfolded(cluster)),
                     most_gpus_unfolded(cluster) < most_unfolded_gpus ? " under congestion_control" : "");
  }
  SimulatedStep step = drifting_step(layout, cluster, calibration, condition, options, counters);
  if (transport_of(cluster).routing != Routing::ecmp) return step;

  // Collisions stagger the replicas' bursts, which can help a pipeline. Jitter, which is not simulated rank
  // by rank, would do the same under any routing, so hashing is not credited with it.
  const ClusterSpec adaptive = spread_evenly(cluster);
  const Seconds tie = step.timing.time * (1 + 1e-3);
  if (step_in_parts(1, layout, adaptive, calibration, condition, {options.seed}, Counters::dropped)
          .timing.time <= tie)
    return step;
  SimulatedStep even = drifting_step(layout, adaptive, calibration, condition, options, counters);
  even.spread_evenly = true;
  return even.timing.time > tie ? even : step;
}

StepRecording record_step(const Layout& layout, const ClusterSpec& cluster, const Calibration& calibration,
                          const Options& options) {
  const KernelModel kernels(cluster.node, calibration.compute, layout.job.stack.release);
  const SimulatedStep healthy = replicas_may_drift(layout, cluster)
                                    ? simulate_step(layout, cluster, calibration, {}, options)
                                    : SimulatedStep{};
  const RankClasses ranks(layout, cluster, {}, options.shortcuts.fold, healthy.parts, healthy.by_luck);
  const int count = recordable_micro_batches(layout, kernels, ranks);
  const std::vector<Program> programs = compile_programs(layout, kernels, std::array{count});
  Rig rig(healthy.spread_evenly ? spread_evenly(cluster) : cluster, calibration, {}, options, ranks,
          programs);
  StepRecorder recorder(rig.engine, rig.fabric, ranks, programs);
  rig.gpus.report_to(recorder);
  rig.gpus.step(0);
  StepRecording step = recorder.finish(layout.job.parallelism, count, layout.pairs_passes());
  step.all_micro_batches = layout.micro_batches;
  return step;
}

}  // namespace clustersim
