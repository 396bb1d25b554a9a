#include <algorithm>
#include <array>
#include <cctype>

#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "models/workload/parallelism/placement.hpp"
#include "sim/simulation/run_notes.hpp"

namespace clustersim {
namespace {

std::string imbalance_detail(const Lateness& late) {
  const std::array<std::pair<Seconds, const char*>, 4> causes{
      {{late.gpu_speeds,
        "some GPUs are consistently slower (cluster.node.gpu.speed_spread); benchmark them, and replace the "
        "slowest"},
       {late.documents,
        "some ranks get longer documents (job.documents.spread); pack them, and balance them across ranks by "
        "length"},
       {late.routing,
        "some experts get more tokens (job.model.expert_skew); strengthen the router's load balancing, or "
        "use a smaller expert group"},
       {late.host_pauses,
        "hosts pause at different times (cluster.node.host.pause_spread); collect garbage on all ranks at "
        "once (job.stack.manual_gc), and pin each rank to its cores"}}};
  return std::ranges::max(causes, {}, &std::pair<Seconds, const char*>::first).second;
}

std::string slowdown_detail(const Scenario& scenario, const StepTiming& step) {
  const JobSpec& job = *scenario.job;
  if (step.host_wait * 2 > step.breakdown[Cause::slowdown]) {
    if (job.rl) return "the trainer's GPUs wait for their hosts to prepare samples and launch kernels";
    return fmt::format(
        "the host cannot launch kernels as fast as the GPU runs them; try a larger micro_batch, or {}",
        job.stack.cuda_graphs ? "CUDA graphs of the whole step" : "cuda_graphs");
  }
  if (scenario.cluster.node.gpu.power_limit() < scenario.cluster.node.gpu.power)
    return "the power cap and overlapped communication slow the kernels down";
  return job.offload.activation_layers > 0
             ? "kernels wait for offloaded activations, or run slower while communication overlaps them"
             : "kernels run slower while communication overlaps them";
}

bool crosses_sites(Cause cause, const ParallelismSpec& parallelism, const ClusterSpec& cluster) {
  if (cluster.sites() == 1) return false;
  if (cause == Cause::expert_comm)
    return cluster.gpus() / cluster.sites() % expert_span(parallelism, cluster.gpus()) != 0;
  constexpr std::array causes{Cause::tensor_comm, Cause::context_comm, Cause::data_parallel_comm,
                              Cause::pipeline_comm};
  return cause == causes[static_cast<std::size_t>(outermost_dimension(parallelism, cluster.gpus()))];
}

/// A link inside a site can explain a stall only if it is busier than the one between them, and is busy for
/// much of the stall.
bool stalls_inside_sites(Cause cause, const StepResult& step) {
  const auto busy = [&](LinkKind kind) {
    return step.fabric.links[static_cast<std::size_t>(kind)].mean_utilization;
  };
  const double inside = std::max({busy(LinkKind::nic), busy(LinkKind::uplink), busy(LinkKind::core)});
  return inside > std::max(busy(LinkKind::site), step.timing.breakdown[cause] / step.timing.time / 2);
}

/// Where the traffic leaves a rack or a site.
std::string placement_detail(Cause cause, const Scenario& scenario, const StepResult& step) {
  const ClusterSpec& cluster = scenario.cluster;
  if (scenario.job->generation) return "";
  const ParallelismSpec& parallelism = scenario.job->parallelism;
  if (crosses_sites(cause, parallelism, cluster) && !stalls_inside_sites(cause, step)) {
    return "it crosses between the sites; `audit` checks its window size, and `optimize` finds which "
           "parallel dimension should cross";
  }
  if (const auto groups = straddling_racks(parallelism, cluster);
      groups && cause == (groups->field == "tensor" ? Cause::tensor_comm : Cause::expert_comm))
    return fmt::format("some groups straddle racks of {} GPUs, and so use the fabric",
                       cluster.gpus_per_domain());
  return "";
}

/// What lies behind a stall, or what would shrink it.
std::string detail(Cause cause, const Scenario& scenario, const Result& result) {
  const ParallelismSpec& parallelism = scenario.job->parallelism;
  const NicsSpec& nics = scenario.cluster.node.nics;
  if (std::string placed = placement_detail(cause, scenario, result.step); !placed.empty()) return placed;
  switch (cause) {
    case Cause::recompute: return "recompute less (job.recompute) if memory allows";
    case Cause::slowdown: return slowdown_detail(scenario, result.step.timing);
    case Cause::imbalance: return imbalance_detail(result.step.lateness);
    case Cause::tensor_comm:
      if (parallelism.tensor > scenario.cluster.gpus_per_domain())
        return "the tensor group is wider than the NVLink domain";
      return parallelism.tensor_overlap ? "try a smaller tensor group"
                                        : "try tensor_overlap, or a smaller tensor group";
    case Cause::context_comm:
      return "attention is too short to hide the exchange of keys and values in the context group";
    case Cause::expert_comm:
      if (!scenario.job->stack.fuses_dispatch())
        return "each token is sent once for every expert that it is routed to; try the deepep or hybridep "
               "dispatcher";
      return scenario.job->stack.overlap_experts || parallelism.schedule == Schedule::dualpipe
                 ? "the expert all-to-all takes longer than the compute that overlaps it; try a smaller "
                   "expert group"
                 : "every layer waits for the expert all-to-all; try overlap_experts";
    case Cause::pipeline_comm: return "sending activations between stages is slow";
    case Cause::pipeline_bubble:
      return fmt::format(
          "there are {} micro-batches for {} stages; try more micro-batches, more virtual_stages or better "
          "balanced stages",
          result.step.model->micro_batches, parallelism.pipeline);
    case Cause::data_parallel_comm:
      if (scenario.cluster.gpus() <= scenario.cluster.gpus_per_domain())
        return "exchanging weights and gradients takes longer than the compute that could overlap it";
      return fmt::format(
          "weights and gradients are exchanged at {:g} Gb/s per node, with added latency for each rank in "
          "the ring",
          nics.bandwidth * nics.count / gigabits_per_second(1));
    case Cause::data_wait: {
      std::string verdict = data_verdict(result.storage);
      if (verdict.ends_with('.')) verdict.pop_back();
      if (!verdict.empty()) verdict.front() = static_cast<char>(std::tolower(verdict.front()));
      return verdict;
    }
    case Cause::generation_tail:
      return fmt::format(
          "replicas idle until a response of {} tokens ends; {}lower job.generation.max_response_tokens",
          with_commas(result.step.round->generation.longest_response),
          scenario.job->rl ? "let a separate generator run more steps_ahead, or "
                           : "give each replica more prompts, or ");
    case Cause::waiting_for_rollouts:
    case Cause::waiting_for_training: return starving_side(*scenario.job, result.step.phases());
    case Cause::weight_sync: return "it happens once per round; try more prompts per round";
    case Cause::ingest: return ingest_verdict(result.storage);
    default: return run_stall_detail(cause, scenario, result.run);
  }
}

}  // namespace

std::string starving_side(const JobSpec& job, const StepPhases& phases) {
  if (job.rl->rounds_ahead() == 0)
    return "generation and training take turns; job.rl.steps_ahead=1 overlaps them";
  const Seconds learning = phases.logprob + phases.training;
  const bool trainer = phases.trainer_starves();
  return fmt::format(
      "the {} waits, since a round takes {} to generate and {} to score and train; {} job.rl.generation_gpus",
      trainer ? "trainer" : "generator", readable(phases.generation), readable(learning),
      trainer ? "raise" : "lower");
}

std::optional<Cause> largest_stall(const Breakdown& breakdown, Seconds wall_time) {
  Cause largest = Cause::recompute;
  for (const Cause cause : each<Cause>()) {
    const bool stall = !is_useful(cause) && cause != Cause::startup;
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
