#include <cctype>

#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/simulation/run_notes.hpp"

namespace clustersim {
namespace {

/// What lies behind a stall, or what would shrink it.
std::string detail(Cause cause, const Scenario& scenario, const Result& result) {
  const ParallelismSpec& parallelism = scenario.job->parallelism;
  const NicsSpec& nics = scenario.cluster.node.nics;
  switch (cause) {
    case Cause::recompute: return "keep more activations if memory allows";
    case Cause::slowdown:
      return scenario.cluster.node.gpu.power_limit() < scenario.cluster.node.gpu.power
                 ? "the power cap and overlapped traffic hold kernels back"
                 : "kernels share the GPU with the traffic that they hide";
    case Cause::imbalance: return "every collective waits for its slowest GPU";
    case Cause::tensor_comm:
      if (parallelism.tensor > scenario.cluster.gpus_per_domain())
        return "the tensor group is wider than the NVLink domain";
      return parallelism.tensor_overlap ? "try a smaller tensor group"
                                        : "try tensor_overlap, or a smaller tensor group";
    case Cause::context_comm: return "attention is too short to hide its keys' trip round the group";
    case Cause::expert_comm: return "tokens travel to their experts and back in every layer";
    case Cause::pipeline_comm: return "activations are slow to pass between stages";
    case Cause::pipeline_bubble:
      return fmt::format(
          "{} micro-batches fill {} stages; try more of them, more virtual_stages or evener stages",
          result.step.model->micro_batches, parallelism.pipeline);
    case Cause::data_parallel_comm:
      if (scenario.cluster.gpus() <= scenario.cluster.gpus_per_domain())
        return "weights and gradients outlast the kernels that could hide them";
      return fmt::format(
          "weights and gradients cross {:g} Gb/s a node, and pay a latency for each rank of their ring",
          nics.bandwidth * nics.count / gigabits_per_second(1));
    case Cause::data_wait: {
      std::string verdict = data_verdict(result.storage);
      if (verdict.ends_with('.')) verdict.pop_back();
      if (!verdict.empty()) verdict.front() = static_cast<char>(std::tolower(verdict.front()));
      return verdict;
    }
    case Cause::ingest: return ingest_verdict(result.storage);
    default: return run_stall_detail(cause, scenario, result.run);
  }
}

}  // namespace

std::optional<Cause> largest_stall(const Breakdown& breakdown, Seconds wall_time) {
  Cause largest = Cause::recompute;
  for (const Cause cause : each<Cause>()) {
    const bool stall = cause != Cause::compute && cause != Cause::optimizer && cause != Cause::startup;
    if (stall && breakdown[cause] > breakdown[largest]) largest = cause;
  }
  const bool counts = wall_time > Seconds{} && breakdown[largest] / wall_time >= least_stall_share;
  return counts ? std::optional(largest) : std::nullopt;
}

Bottleneck bottleneck_of(const Scenario& scenario, const Result& result) {
  const std::optional<Cause> found = largest_stall(result.run.breakdown, result.run.wall_time);
  if (!found) return {.summary = no_stall};
  const Cause largest = *found;
  const double share = result.run.breakdown[largest] / result.run.wall_time;
  const std::string why = detail(largest, scenario, result);
  return {largest, fmt::format("The largest stall is {}, at {} of the time{}{}.", in_words(largest),
                               percent(share), why.empty() ? "" : ": ", why)};
}

}  // namespace clustersim
