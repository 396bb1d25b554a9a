#include "sim/components/generation/round.hpp"

#include <algorithm>

#include "models/catalog/traits.hpp"
#include "models/network/fabric_layout.hpp"
#include "models/workload/generation/generator.hpp"
#include "models/workload/generation/trainer.hpp"
#include "models/workload/parallelism/model_state.hpp"
#include "sim/components/generation/rollouts.hpp"
#include "sim/metrics/recording.hpp"

namespace clustersim {
namespace {

/// What the trainer does with a round's responses.
struct Learning {
  SimulatedStep update;
  double updates = 0;
  StepTiming scoring;  // By the policy, and by any reference model.
  Seconds sync;
  Flops needed;
  MemoryUse memory;

  [[nodiscard]] Seconds training() const { return update.timing.time * updates; }
  [[nodiscard]] Seconds time() const { return scoring.time + training(); }
};

/// The trainer's GPUs gather each whole matrix, rearrange it for the engine, and hand it over: on the same
/// GPUs, or by a broadcast to the generator's. Co-located, the trainer's state also leaves for the host and
/// comes back.
Seconds sync_time(const JobSpec& job, const Layout& trainer, const MemoryUse& memory,
                  const ClusterSpec& cluster, const GenerationConstants& constants, IsolatedCalls& calls) {
  const double parameters = trainer.model.parameters();
  const int holders = trainer.zero() == 3 ? trainer.dense_sharing.shards * trainer.tensor * trainer.pipeline
                                          : std::max(trainer.tensor, trainer.expert * trainer.expert_tensor) *
                                                trainer.pipeline;
  const Bytes weights = weight_size * parameters;
  const Seconds handover{constants.handover_s};
  Seconds gathering;
  for (int first = 0; first + holders <= trainer.gpus; first += holders)
    gathering = std::max(gathering, calls.time(CollectiveOp::all_gather, weights, first, holders));
  if (job.rl->separate()) {
    const int senders = std::min(trainer.gpus, cluster.node.gpus);
    const int ranks = senders + *job.rl->generation_gpus;
    const Bytes sent{traits_of(job.generation->precision.value_or(job.precision)).bytes * parameters};
    const Seconds traffic =
        gathering + calls.time(CollectiveOp::broadcast, sent, trainer.gpus - senders, ranks);
    return handover + std::max(traffic, weights / gigabytes_per_second(constants.sending_gb_per_s));
  }
  const StageMemory& state = memory.stages[memory.fullest_stage];
  return handover + gathering + weights / gigabytes_per_second(constants.conversion_gb_per_s) +
         (state.weights + state.optimizer) * 2 / cluster.node.host.pcie_bandwidth;
}

void add_host_time(Seconds time, StepTiming& timing) {
  timing.time += time;
  timing.breakdown[Cause::slowdown] += time;
  timing.host_wait += time;
}

Learning learn(const JobSpec& job, const ClusterSpec& cluster, const Calibration& calibration,
               const StepCondition& condition, const Options& options, Counters counters) {
  const RlTrainer trainer(job, cluster, calibration.compute.generation);
  const int gpus = trainer.cluster.gpus();
  const JobSpec update = trainer.update();
  const JobSpec scoring = trainer.scoring();
  const JobSpec fullest = trainer.fullest_update();
  const Layout layout(update, gpus);
  Learning learning{
      .update = simulate_step(layout, trainer.cluster, calibration, condition, options, counters),
      .updates = trainer.updates(),
      .memory = peak_memory(fullest, trainer.cluster)};

  const StepTiming pass =
      simulate_step(Layout(scoring, gpus), trainer.cluster, calibration, condition, options).timing;
  const double passes = job.rl->reference_model ? 2 : 1;
  learning.scoring.breakdown.add(pass.breakdown, passes);
  learning.scoring.host_wait = pass.host_wait * passes;
  // The reference model waits on the host, unless it is the policy without its adapters.
  if (job.rl->reference_model && !job.adapter) {
    learning.scoring.breakdown[Cause::weight_sync] =
        learning.memory.stages[learning.memory.fullest_stage].weights * 2 / cluster.node.host.pcie_bandwidth;
  }
  learning.scoring.time = learning.scoring.breakdown.total();
  const Seconds controlling = milliseconds(calibration.compute.generation.sample_ms) * job.samples_per_step();
  add_host_time(controlling / learning.updates, learning.update.timing);
  add_host_time(controlling * passes / 3, learning.scoring);

  IsolatedCalls calls(cluster, calibration.network, condition, options.seed);
  learning.sync = sync_time(job, layout, learning.memory, cluster, calibration.compute.generation, calls);
  const Flops forward = layout.model.training_flops_per_token(document_length(update), Mask::causal) / 3;
  learning.needed =
      (training_flops_per_token(update, Mask::causal) + forward * passes) * *job.tokens_per_step();
  return learning;
}

struct Round {
  Rollouts rollouts;
  Learning learning;
  double trainer_share = 0;  // Of the GPUs.
  double generator_share = 1;
  bool separate = false;
  bool overlapped = false;

  [[nodiscard]] Seconds before_sync() const {
    return overlapped ? std::max(rollouts.time(), learning.time()) : rollouts.time() + learning.time();
  }
};

Round round_of(const JobSpec& job, const ClusterSpec& cluster, const Calibration& calibration,
               const StepCondition& condition, const Options& options, Counters counters) {
  Round round{generate(job, cluster, calibration, condition, options)};
  if (!job.rl) return round;
  round.learning = learn(job, cluster, calibration, condition, options, counters);
  round.trainer_share = 1.0 * job.training_gpus(cluster.gpus()) / cluster.gpus();
  round.generator_share = 1.0 * job.generating_gpus(cluster.gpus()) / cluster.gpus();
  round.separate = job.rl->separate();
  round.overlapped = job.rl->rounds_ahead() > 0;
  return round;
}

StepTiming timing_of(const Round& round) {
  const Rollouts& rollouts = round.rollouts;
  const Learning& learning = round.learning;
  StepTiming timing{.time = round.before_sync() + learning.sync};
  Breakdown& booked = timing.breakdown;
  booked.add(learning.update.timing.breakdown, learning.updates * round.trainer_share);
  booked.add(learning.scoring.breakdown, round.trainer_share);
  booked[Cause::generation] = rollouts.mean_busy() * round.generator_share;
  booked[Cause::generation_tail] =
      std::max(Seconds{}, rollouts.time() - rollouts.mean_busy()) * round.generator_share;
  booked[Cause::weight_sync] += learning.sync;
  if (round.separate) {
    booked[Cause::waiting_for_rollouts] = (round.before_sync() - learning.time()) * round.trainer_share;
    booked[Cause::waiting_for_training] = (round.before_sync() - rollouts.time()) * round.generator_share;
  }
  timing.host_wait = (learning.update.timing.host_wait * learning.updates + learning.scoring.host_wait) *
                     round.trainer_share;
  return timing;
}

/// Adds a span that lasts until `end`, if that is later than the track's last.
void extend(RankTrack& track, Cause cause, Seconds end, int pass = -1) {
  const Seconds start = track.spans.empty() ? Seconds{} : track.spans.back().end;
  if (end > start) track.spans.push_back({.start = start, .end = end, .cause = cause, .pass = pass});
}

void add_learning(const Round& round, RankTrack& track) {
  const Seconds start = round.overlapped ? Seconds{} : round.rollouts.time();
  track.passes = {{.kind = PassKind::forward}};
  extend(track, Cause::waiting_for_rollouts, start);
  extend(track, Cause::compute, start + round.learning.scoring.time, 0);
  extend(track, Cause::compute, start + round.learning.time());
  if (round.separate) extend(track, Cause::waiting_for_rollouts, round.before_sync());
}

}  // namespace

SimulatedStep simulate_round(const JobSpec& job, const ClusterSpec& cluster, const Calibration& calibration,
                             const StepCondition& condition, const Options& options, Counters counters) {
  const Round round = round_of(job, cluster, calibration, condition, options, counters);
  const Learning& learning = round.learning;
  const Rollouts& rollouts = round.rollouts;
  SimulatedStep step = learning.update;
  step.timing = timing_of(round);
  if (round.separate && counters == Counters::kept) {
    step.fabric.inventory = inventory_of(cluster);
    step.fabric.bisection = bisection_bandwidth(cluster, options.seed);
  }
  step.recomputed = step.recomputed * learning.updates;
  step.round = {.phases = {rollouts.time(), learning.scoring.time, learning.training(), learning.sync},
                .generation = rollouts.figures,
                .needed = rollouts.needed + learning.needed,
                .generator_memory = rollouts.memory,
                .trainer_memory = job.rl ? std::optional(learning.memory) : std::nullopt};
  return step;
}

StepRecording record_round(const JobSpec& job, const ClusterSpec& cluster, const Calibration& calibration,
                           const Options& options) {
  constexpr std::size_t most_groups_shown = 8;
  constexpr int slices = 100;
  const Round round = round_of(job, cluster, calibration, {}, options, Counters::dropped);
  const std::vector<Seconds>& busy = round.rollouts.busy;
  StepRecording step{.time = round.before_sync() + round.learning.sync};
  const auto add_track = [&](std::string name, int gpus) -> RankTrack& {
    const auto number = static_cast<int>(step.ranks.size());
    return step.ranks.emplace_back(
        RankTrack{.number = number, .stage = number, .gpus = gpus, .name = std::move(name)});
  };
  const std::size_t shown = std::min(busy.size(), most_groups_shown);
  for (std::size_t index = 0; index < shown; ++index) {
    const std::size_t group = index * busy.size() / shown;
    const std::size_t alike = (index + 1) * busy.size() / shown - group;
    RankTrack& track = add_track(fmt::format("Generator {}", group),
                                 static_cast<int>(alike) * effective_generation(job).tensor);
    extend(track, Cause::generation, busy[group]);
    extend(track, Cause::generation_tail, round.rollouts.time());
    if (round.separate) extend(track, Cause::waiting_for_training, round.before_sync());
    if (job.rl && !round.separate) add_learning(round, track);
  }
  if (round.separate) add_learning(round, add_track("Trainer", job.training_gpus(cluster.gpus())));
  for (RankTrack& track : step.ranks) extend(track, Cause::weight_sync, step.time);
  step.rank_classes = step.ranks.size();
  for (int slice = 1; slice <= slices; ++slice) step.slice_ends.push_back(step.time * (1.0 * slice / slices));
  return step;
}

}  // namespace clustersim
