#include "sim/components/step/steps.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "models/catalog/traits.hpp"
#include "models/workload/generation/generator.hpp"
#include "models/workload/generation/trainer.hpp"
#include "models/workload/layers/model_work.hpp"
#include "sim/components/generation/round.hpp"

namespace clustersim {
namespace {

ModelFigures figures_of(const Layout& layout, const ClusterSpec& cluster, const SimulatedStep& step) {
  const JobSpec& job = layout.job;
  const GpuSpec& gpu = cluster.node.gpu;
  const auto per_gpu = [&](Flops flops) { return flops / layout.gpus / step.timing.time; };
  const auto needed = [&](Mask mask) { return training_flops_per_token(job, mask) * *job.tokens_per_step(); };
  const FlopRate peak = traits_of(job.precision).peak(gpu);
  const FlopRate rate = per_gpu(needed(Mask::causal));
  return {.parameters = layout.model.parameters(),
          .active_parameters = layout.model.active_parameters(),
          .mfu = rate / peak,
          .mfu_bf16 = rate / gpu.bf16_flops,
          .mfu_full_attention = per_gpu(needed(Mask::square)) / peak,
          .hfu = (rate + per_gpu(step.recomputed)) / peak,
          .flop_rate = rate,
          .data_parallel = layout.data,
          .micro_batches = layout.micro_batches,
          .memory = memory_use(layout, gpu)};
}

StepResult training_result(const JobSpec& job, const ClusterSpec& cluster, const ComputeConstants& constants,
                           const SimulatedStep& step) {
  const Layout layout(job, cluster.gpus());
  const KernelModel kernels(cluster.node, constants, job.stack.release);
  StepResult result{.model = figures_of(layout, cluster, step),
                    .lateness = ModelWork(layout, kernels).lateness()};
  if (!result.model->memory.fits()) result.ways_to_fit = ways_to_fit(job, cluster);
  return result;
}

/// Its MFU counts the forward passes that generate and score too, over all the GPUs.
StepResult round_result(const JobSpec& job, const ClusterSpec& cluster, const ComputeConstants& constants,
                        const SimulatedStep& step) {
  const RoundFigures& round = *step.round;
  const Transformer model(job.model);
  StepResult result{.model = {{model.parameters(), model.active_parameters()}}};
  result.model->data_parallel = round.generation.replicas;
  if (job.rl) {
    const RlTrainer trainer(job, cluster, constants.generation);
    result = training_result(trainer.fullest_update(), trainer.cluster, constants, step);
  }
  if (!round.generator_memory.fits())
    result.ways_to_fit =
        ways_to_fit_generator(job, cluster.node, job.generating_gpus(cluster.gpus()), constants);
  const GpuSpec& gpu = cluster.node.gpu;
  const FlopRate peak = traits_of(job.rated_precision()).peak(gpu);
  const auto length = static_cast<int>(job.generation->prompt_tokens + job.generation->response_tokens);
  ModelFigures& figures = *result.model;
  figures.flop_rate = round.needed / cluster.gpus() / step.timing.time;
  figures.mfu = figures.flop_rate / peak;
  figures.mfu_bf16 = figures.flop_rate / gpu.bf16_flops;
  figures.mfu_full_attention = figures.mfu * (model.training_flops_per_token(length, Mask::square) /
                                              model.training_flops_per_token(length, Mask::causal));
  figures.hfu = figures.mfu + step.recomputed / cluster.gpus() / step.timing.time / peak;
  figures.memory = round.memory();
  result.round = round;
  return result;
}

}  // namespace

const SimulatedStep& KnownSteps::find(const StepCondition& condition,
                                      const std::function<SimulatedStep()>& simulate) {
  std::unique_lock all(mutex_);
  Entry& entry = entries_[condition];
  all.unlock();
  const std::scoped_lock own(entry.mutex);
  if (!entry.step) entry.step = simulate();
  return *entry.step;
}

Steps::Steps(const ClusterSpec& cluster, const JobSpec& job, const Calibration& calibration,
             const Options& options, std::shared_ptr<KnownSteps> known)
    : cluster_(cluster),
      job_(job),
      calibration_(calibration),
      options_(options),
      known_(known ? std::move(known) : std::make_shared<KnownSteps>()) {}

StepResult Steps::healthy() {
  StepResult result;
  if (job_.model.emulated()) {
    result.timing = step({});
  } else {
    const SimulatedStep step = found({});
    result = (job_.generation ? round_result : training_result)(job_, cluster_, calibration_.compute, step);
    result.timing = step.timing;
    result.fabric = step.fabric;
    result.lock_step_doubt = step.lock_step_doubt;
    result.sampled_replicas = step.by_luck.empty() ? 0 : step.parts;
    result.spread_evenly = step.spread_evenly;
    result.uncovered = uncovered(calibration_.validated, cluster_, job_);
    result.error_band = calibration_.validated.error_band *
                        calibration_.validated.band_factors.*BandFactors::of(job_) *
                        (result.uncovered.empty() ? 1 : 2);
    result.fits_in_memory = result.model->memory.fits();
  }
  if (const auto tokens = job_.tokens_per_step()) result.tokens_per_s = *tokens / result.timing.time.si;
  result.samples_per_s = job_.samples_per_step() / result.timing.time.si;
  return result;
}

StepTiming Steps::step(const StepCondition& condition) { return found(condition).timing; }

SimulatedStep Steps::found(const StepCondition& condition) const {
  if (!options_.shortcuts.reuse) return simulated(condition);
  return known_->find(condition, [&] { return simulated(condition); });
}

SimulatedStep Steps::simulated(const StepCondition& condition) const {
  ClusterSpec left = cluster_;
  left.nodes -= condition.nodes_missing;
  const Counters counters = condition == StepCondition{} ? Counters::kept : Counters::dropped;
  if (job_.generation) return simulate_round(job_, left, calibration_, condition, options_, counters);
  if (!job_.model.emulated())
    return simulate_step(Layout(job_, left.gpus()), left, calibration_, condition, options_, counters);
  StepTiming timing{*job_.model.step_time * condition.slow_gpu * condition.slow_node * cluster_.nodes /
                    left.nodes};
  timing.breakdown[Cause::compute] = timing.time;
  // An emulated step is all arithmetic, timed at the GPU's rated power.
  const GpuSpec& gpu = cluster_.node.gpu;
  timing.time = timing.time * std::pow(gpu.power / gpu.power_limit(), calibration_.compute.power_exponent);
  timing.breakdown[Cause::slowdown] = timing.time - timing.breakdown[Cause::compute];
  return {timing};
}

int Steps::nodes_per_replica() const {
  const ParallelismSpec& parallelism = job_.parallelism;
  int gpus_a_stage = parallelism.tensor * parallelism.context;
  if (!job_.model.emulated()) {
    gpus_a_stage =
        std::lcm(gpus_a_stage * parallelism.shard_group.value_or(1),
                 parallelism.expert * expert_tensor_of(parallelism, job_.training_gpus(cluster_.gpus())));
  }
  // A separate generator keeps its GPUs, and the trainer sheds.
  const int generating =
      job_.generation && !(job_.rl && job_.rl->separate()) ? job_.generation->gpus_per_replica() : 1;
  return std::lcm(std::lcm(gpus_a_stage * parallelism.pipeline, generating), cluster_.node.gpus) /
         cluster_.node.gpus;
}

bool Steps::fits_without(int nodes_missing) const {
  const int gpus = (cluster_.nodes - nodes_missing) * cluster_.node.gpus;
  if (job_.model.emulated() || job_.only_generates()) return true;
  if (!job_.rl) return memory_use(Layout(job_, gpus), cluster_.node.gpu).fits();
  if (job_.training_gpus(gpus) < job_.parallelism.gpus_per_replica()) return false;
  const RlTrainer trainer(job_, part_of(cluster_, gpus), calibration_.compute.generation);
  return peak_memory(trainer.fullest_update(), trainer.cluster).fits();
}

}  // namespace clustersim
