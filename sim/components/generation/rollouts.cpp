#include "sim/components/generation/rollouts.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/network/scrambled.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "models/workload/generation/lengths.hpp"
#include "sim/components/generation/batching.hpp"

namespace clustersim {
namespace {

constexpr double most_unskipped_passes = 2e8;

/// The same for any seed, since a healthy step is not a matter of luck.
void shuffle_for_good(std::vector<int>& lengths) {
  for (std::size_t last = lengths.size() - 1; last > 0; --last)
    std::swap(lengths[last], lengths[scrambled(last) % (last + 1)]);
}

void add_outcome(const BatchingOutcome& outcome, double rounds, GenerationFigures& figures) {
  figures.largest_batch = std::max(figures.largest_batch, outcome.largest_batch);
  figures.evictions += outcome.evictions / rounds;
  figures.cache_was_full = figures.cache_was_full || outcome.cache_was_full;
}

/// Forward only. A prompt counts once, however many responses it has.
Flops needed_flops(const JobSpec& job, const Layout& engine) {
  const GenerationSpec& generation = *job.generation;
  return training_flops_per_token(engine.job, Mask::causal) / 3 *
         (generation.prompts * generation.prompt_tokens + generation.samples() * generation.response_tokens);
}

}  // namespace

IsolatedCalls::IsolatedCalls(const ClusterSpec& cluster, const NetworkConstants& constants,
                             const StepCondition& condition, std::uint64_t seed)
    : topology_(cluster, constants,
                {.seed = seed,
                 .background = condition.background,
                 .slow_link = condition.slow_link,
                 .foreign_spare = condition.foreign_spare,
                 .crowding = condition.crowding}),
      planner_(topology_) {}

Seconds IsolatedCalls::time(CollectiveOp op, Bytes bytes, int first, int size) {
  if (size == 1) return {};
  const auto [place, added] = callers_.try_emplace({first, size});
  Callers& callers = place->second;
  if (added) {
    callers.gpus.resize(size);
    std::iota(callers.gpus.begin(), callers.gpus.end(), first);
    callers.survey = planner_.survey(callers.gpus);
  }
  return planner_.plan(callers.gpus, callers.survey, op, bytes, callers.routed).time();
}

Seconds Rollouts::mean_busy() const { return summed(busy) / static_cast<double>(busy.size()); }

/// A generator that runs several rounds ahead has their responses in flight together, and so waits for the
/// longest only once in so many rounds.
Rollouts generate(const JobSpec& job, const ClusterSpec& cluster, const Calibration& calibration,
                  const StepCondition& condition, const Options& options) {
  const GenerationSpec spec = effective_generation(job);
  const int gpus = job.generating_gpus(cluster.gpus());
  const int groups = gpus / spec.tensor;
  const int rounds = job.rl ? std::max(1, job.rl->rounds_ahead()) : 1;
  const auto count = static_cast<int>(spec.samples() * rounds);
  if (!options.shortcuts.skip && count * spec.response_tokens > most_unskipped_passes) {
    throw InputError(
        "job.generation.prompts",
        "without skipping, {} tokens per step exceed the limit of {}; use fewer, or leave out --exact",
        readable_count(count * spec.response_tokens), readable_count(most_unskipped_passes));
  }
  std::vector<int> lengths = response_lengths(spec, calibration.compute.generation, count);
  const Generator generator(job, cluster.node, calibration.compute);
  const BatchLimits limits = generator.limits();
  Rollouts rollouts{
      .figures = {.replicas = gpus / spec.gpus_per_replica(), .longest_response = std::ranges::max(lengths)},
      .needed = needed_flops(job, generator.layout())};
  shuffle_for_good(lengths);

  IsolatedCalls calls(cluster, calibration.network, condition, options.seed);
  // Groups whose traffic takes as long share their passes' times.
  std::map<std::array<Seconds, 2>, Generator> by_traffic;
  Bytes most_cached = generator.least_cache();
  for (int group = 0; group < groups; ++group) {
    const Generator::CallTimer call_time = [&](const Exchange& call) {
      const int size = call.peers == Peers::tensor ? spec.tensor : spec.expert;
      return calls.time(call.op, call.size, cluster.gpus() - gpus + group * spec.tensor / size * size, size);
    };
    const std::array traffic{call_time({Peers::tensor, CollectiveOp::all_reduce, mebibytes(16)}),
                             spec.expert > spec.tensor
                                 ? call_time({Peers::expert, CollectiveOp::all_to_all, mebibytes(16)})
                                 : Seconds{}};
    Generator& timer = by_traffic.try_emplace(traffic, job, cluster.node, calibration.compute).first->second;
    const PassTime pass_time = [&](double tokens, double responses) {
      return timer.pass_time(tokens, responses, call_time);
    };
    const auto start_of = [&](long long index) {
      return static_cast<int>((index * count + groups - 1) / groups);
    };
    const Requests requests{
        std::span(lengths).subspan(start_of(group), start_of(group + 1) - start_of(group)),
        static_cast<int>(std::lround(spec.prompt_tokens)), *spec.max_response_tokens, spec.samples_per_prompt,
        start_of(group)};
    const BatchingOutcome outcome =
        run_batches(requests, limits, generator.attention(), pass_time, options.shortcuts.skip);
    // A degraded node is the first, which generates unless the generator has GPUs of its own.
    const bool degraded = gpus == cluster.gpus() && group * spec.tensor < cluster.node.gpus;
    const double slowness = degraded ? condition.slow_node * (group == 0 ? condition.slow_gpu : 1) : 1;
    rollouts.busy.push_back(outcome.time * slowness / rounds);
    add_outcome(outcome, rounds, rollouts.figures);
    most_cached = std::max(most_cached, outcome.most_cached);
  }
  std::ranges::sort(rollouts.busy, std::greater{});
  rollouts.memory = generator.memory(generator.fits() ? most_cached : generator.least_cache());
  rollouts.figures.cache_size = std::max(Bytes{}, rollouts.memory.usable - generator.memory({}).peak());
  return rollouts;
}

}  // namespace clustersim
