#include "sim/study/optimize/round_search.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "models/units/lists.hpp"
#include "models/workload/generation/generator.hpp"
#include "models/workload/generation/trainer.hpp"
#include "sim/components/generation/rollouts.hpp"
#include "sim/components/generation/round.hpp"

namespace clustersim {
namespace {

constexpr SearchEffort effort_per_split{.most_simulations = 8};
constexpr int widest_generator = 64;
constexpr std::size_t generators_per_split = 3;

/// The GPUs that may generate: whole nodes, unless there are only one or two.
std::set<std::optional<int>> generator_sizes(const Scenario& scenario, bool keeps_split) {
  constexpr int parts = 8;
  const std::optional<RlSpec>& rl = scenario.job->rl;
  if (!rl || !rl->separate()) return {std::nullopt};
  const ClusterSpec& cluster = scenario.cluster;
  std::set<std::optional<int>> sizes;
  if (rl->generation_gpus && *rl->generation_gpus < cluster.gpus()) sizes.insert(rl->generation_gpus);
  const int unit = cluster.nodes > 2 || splits_only_by_node(cluster) ? cluster.node.gpus : 1;
  for (int part = 1; part < parts && !keeps_split; ++part) {
    const int gpus = static_cast<int>(std::lround(1.0 * cluster.gpus() / unit * part / parts)) * unit;
    if (gpus > 0 && gpus < cluster.gpus()) sizes.insert(gpus);
  }
  return sizes;
}

/// Those that fit, the quickest to generate first.
std::vector<GenerationSpec> generators_of(const Scenario& scenario, const Options& options, bool kept,
                                          std::size_t& simulated) {
  JobSpec job = *scenario.job;
  const GenerationSpec own = *job.generation;
  const int gpus = job.generating_gpus(scenario.cluster.gpus());
  const auto widths = [&](int stated) {
    std::vector<int> all;
    for (int width = 1; width <= std::min(gpus, widest_generator); ++width) {
      if (gpus % width == 0) all.push_back(width);
    }
    return kept ? std::vector{stated} : all;
  };
  std::vector<std::pair<Seconds, GenerationSpec>> timed;
  for (const int tensor : widths(own.tensor)) {
    for (const int expert : widths(own.expert)) {
      job.generation->tensor = tensor;
      job.generation->expert = expert;
      const bool launches = expert == 1 || expert >= tensor || expert == own.expert;
      if (!launches || !generator_problems(job, gpus).empty() ||
          !Generator(job, scenario.cluster.node, scenario.calibration.compute).fits())
        continue;
      timed.emplace_back(generate(job, scenario.cluster, scenario.calibration, {}, options).time(),
                         *job.generation);
    }
  }
  simulated += timed.size();
  std::ranges::stable_sort(timed, {}, &std::pair<Seconds, GenerationSpec>::first);
  timed.resize(std::min(timed.size(), generators_per_split));
  return mapped(timed, [](const auto& entry) { return entry.second; });
}

RoundChoice choice_of(const JobSpec& job, const Scenario& before) {
  const GenerationSpec& generation = *job.generation;
  RoundChoice choice{.summary = fmt::format("generator tensor {}", generation.tensor)};
  add_text(choice.sets, "job.generation.tensor={}", generation.tensor);
  if (generation.expert != before.job->generation->expert)
    add_text(choice.sets, "job.generation.expert={}", generation.expert);
  if (generation.expert > 1) choice.summary += fmt::format(", expert {}", generation.expert);
  if (!job.rl) return choice;
  if (const std::optional<int> gpus = job.rl->generation_gpus) {
    add_text(choice.sets, "job.rl.generation_gpus={}", *gpus);
    choice.summary += fmt::format(" on {} GPUs", *gpus);
  }
  const LayoutChoice trainer = LayoutChoice::of(job);
  append(choice.sets, trainer.sets_over(before));
  choice.summary += "; trainer " + trainer.summary();
  return choice;
}

}  // namespace

int divisible_batch(int gpus, double wanted) {
  int batch = gpus;
  while (batch * std::numbers::sqrt2 < std::min(wanted, 1e9)) batch *= 2;
  while (batch > wanted * std::numbers::sqrt2 && batch % 2 == 0) batch /= 2;
  return batch;
}

Scenario trainer_scenario(const Scenario& scenario) {
  const JobSpec& job = *scenario.job;
  const RlTrainer trainer(job, scenario.cluster, scenario.calibration.compute.generation);
  Scenario training{
      .cluster = trainer.cluster, .job = trainer.fullest_update(), .calibration = scenario.calibration};
  const double samples = job.samples_per_step() / trainer.updates();
  training.job->global_batch =
      divisible_batch(trainer.cluster.gpus(), samples * *job.tokens_per_sample() / *job.sequence_length);
  return training;
}

RoundSearch search_rounds(const Scenario& scenario, const Options& options, LayoutSpace space, RoundKept kept,
                          const TaskProgress& progress) {
  space.megatron_only = space.megatron_only || scenario.job->stack.tuned_matmuls;
  space.spare_memory = usual_spare_memory;
  RoundSearch search;
  const std::set<std::optional<int>> sizes = generator_sizes(scenario, kept.split);
  for (std::size_t done = 0; const std::optional<int> gpus : sizes) {
    if (progress && sizes.size() > 1) progress("GPU splits", done++, sizes.size());
    Scenario trial = scenario;
    JobSpec& job = *trial.job;
    if (job.rl) job.rl->generation_gpus = gpus;
    const std::vector<GenerationSpec> generators =
        generators_of(trial, options, kept.generator, search.simulated);
    if (job.rl && !generators.empty()) {
      const LayoutSearch layouts = search_layouts(trainer_scenario(trial), options, space, effort_per_split,
                                                  sizes.size() == 1 ? progress : nullptr);
      search.simulated += layouts.simulated;
      if (layouts.best.empty()) continue;
      job = layouts.best.front().choice.applied_to(job);
    }
    for (const GenerationSpec& generator : generators) {
      job.generation = generator;
      search.best.push_back(choice_of(job, scenario));
      search.best.back().step_time =
          simulate_round(job, trial.cluster, trial.calibration, {}, options).timing.time;
      if (gpus) break;  // The other splits are the runners-up.
    }
  }
  std::ranges::stable_sort(search.best, {}, &RoundChoice::step_time);
  return search;
}

}  // namespace clustersim
