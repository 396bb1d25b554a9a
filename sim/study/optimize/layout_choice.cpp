#include <algorithm>
#include <cmath>

#include "models/catalog/traits.hpp"
#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/workload/parallelism/layout.hpp"
#include "models/workload/parallelism/placement.hpp"
#include "sim/study/optimize/layout_search.hpp"

namespace clustersim {
namespace {

using enum LayoutField;

constexpr int largest_micro_batch = 1024;
/// Attention kernels work in tiles of this many queries, so a shorter piece of a sequence cannot pay.
constexpr int shortest_context_piece = 128;

std::vector<int> divisors(int whole, int most) {
  std::vector<int> found;
  for (int divisor = 1; divisor <= std::min(whole, most); ++divisor) {
    if (whole % divisor == 0) found.push_back(divisor);
  }
  return found;
}

template <class T>
std::vector<T> unless_kept(const LayoutSpace& space, LayoutField field, T present, std::vector<T> all) {
  return space.kept.contains(field) ? std::vector{present} : std::move(all);
}

/// Each way to split the GPUs among the dimensions.
std::vector<ParallelismSpec> shapes(const LayoutSpace& space, const JobSpec& job, int gpus) {
  const Transformer model(job.model);
  const ParallelismSpec& present = job.parallelism;
  std::vector<ParallelismSpec> found;
  ParallelismSpec shape = present;
  shape.virtual_stages = 1;
  shape.chunk_layers.reset();
  shape.shard_group.reset();
  for (const int tp : unless_kept(space, tensor, present.tensor, divisors(model.heads, gpus))) {
    const auto pieces =
        divisors(*job.sequence_length, std::max(1, *job.sequence_length / shortest_context_piece));
    for (const int cp : unless_kept(space, context, present.context, pieces)) {
      if (gpus % tp != 0 || gpus / tp % cp != 0) continue;
      for (const int pp :
           unless_kept(space, pipeline, present.pipeline, divisors(gpus / tp / cp, model.layers + 2))) {
        if (gpus / tp / cp % pp != 0) continue;
        for (const int ep :
             unless_kept(space, expert, present.expert, divisors(std::max(1, model.experts), gpus / pp))) {
          shape.tensor = tp;
          shape.context = cp;
          shape.pipeline = pp;
          shape.expert = ep;
          found.push_back(shape);
        }
      }
    }
  }
  return found;
}

/// Between sites either the pipeline crosses or data parallelism does, whichever is outermost.
std::vector<ParallelismSpec> placed_shapes(const LayoutSpace& space, const JobSpec& job,
                                           const ClusterSpec& cluster) {
  std::vector<ParallelismSpec> found;
  for (ParallelismSpec shape : shapes(space, job, cluster.gpus())) {
    std::set orders{shape.order};
    if (cluster.sites() > 1 && shape.pipeline > 1 && !space.kept.contains(order))
      orders.insert({RankOrder::tp_cp_dp_pp, RankOrder::tp_cp_pp_dp});
    for (const RankOrder ranks : orders) {
      shape.order = ranks;
      if (!space.inside_racks || !leaves_racks(shape, cluster)) found.push_back(shape);
    }
  }
  return found;
}

int replicas_of(const ParallelismSpec& shape, int gpus) {
  return gpus / shape.tensor / shape.context / shape.pipeline;
}

void add_sets(const Techniques& now, const Techniques& before, Sets& sets) {
  if (now.recompute_modules != before.recompute_modules) {
    const auto names = mapped(now.recompute_modules, name_of<Module>);
    add_text(sets, "job.recompute_modules={}",
             names.empty() ? "null" : fmt::format(R"(["{}"])", joined_by(names, R"(",")")));
  }
  if (now.recompute_layers != before.recompute_layers)
    add_text(sets, "job.recompute_layers={}",
             now.recompute_layers ? std::to_string(*now.recompute_layers) : "null");
  if (now.dispatcher != before.dispatcher) add_text(sets, "job.stack.dispatcher={}", name_of(now.dispatcher));
  if (now.overlap_experts != before.overlap_experts)
    add_text(sets, "job.stack.overlap_experts={}", now.overlap_experts);
  if (now.cuda_graphs != before.cuda_graphs) add_text(sets, "job.stack.cuda_graphs={}", now.cuda_graphs);
  if (now.graph_scope != before.graph_scope)
    add_text(sets, "job.stack.graph_scope={}", name_of(now.graph_scope));
}

}  // namespace

std::vector<std::string> paths_of(LayoutField field) {
  if (field == recompute) return {"job.recompute", "job.recompute_modules", "job.recompute_layers"};
  if (field == cuda_graphs) return {"job.stack.cuda_graphs", "job.stack.graph_scope"};
  if (field == order) return {"job.parallelism.order"};
  const char* const within = field < micro_batch ? "parallelism." : field > recompute ? "stack." : "";
  return {fmt::format("job.{}{}", within, name_of(field))};
}

Techniques Techniques::of(const JobSpec& job) {
  const StackSpec& stack = job.stack;
  return {job.recompute_modules, job.recompute_layers, stack.dispatcher,
          stack.overlap_experts, stack.cuda_graphs,    stack.graph_scope};
}

JobSpec LayoutChoice::applied_to(JobSpec job) const {
  job.parallelism = parallelism;
  job.micro_batch = micro_batch;
  job.recompute = recompute;
  if (!techniques) return job;
  job.recompute_modules = techniques->recompute_modules;
  job.recompute_layers = techniques->recompute_layers;
  job.stack.dispatcher = techniques->dispatcher;
  job.stack.overlap_experts = techniques->overlap_experts;
  job.stack.cuda_graphs = techniques->cuda_graphs;
  job.stack.graph_scope = techniques->graph_scope;
  return job;
}

Sets LayoutChoice::sets_over(const Scenario& scenario) const {
  const JobSpec& job = *scenario.job;
  const ParallelismSpec& before = job.parallelism;
  Sets sets;
  const auto set = [&](const char* key, auto ParallelismSpec::* member) {
    if (parallelism.*member != before.*member)
      add_text(sets, "job.parallelism.{}={}", key, parallelism.*member);
  };
  set("tensor", &ParallelismSpec::tensor);
  set("pipeline", &ParallelismSpec::pipeline);
  set("context", &ParallelismSpec::context);
  set("expert", &ParallelismSpec::expert);
  set("virtual_stages", &ParallelismSpec::virtual_stages);
  set("zero", &ParallelismSpec::zero);
  set("sequence_parallel", &ParallelismSpec::sequence_parallel);
  set("tensor_overlap", &ParallelismSpec::tensor_overlap);
  if (parallelism.order != before.order)
    add_text(sets, "job.parallelism.order={}", name_of(parallelism.order));
  if (parallelism.shard_group != before.shard_group)
    sets.push_back("job.parallelism.shard_group=" +
                   (parallelism.shard_group ? std::to_string(*parallelism.shard_group) : "null"));
  if (before.chunk_layers && !parallelism.chunk_layers)
    sets.emplace_back("job.parallelism.chunk_layers=null");
  if (micro_batch != job.micro_batch) add_text(sets, "job.micro_batch={}", micro_batch);
  if (recompute != job.recompute) add_text(sets, "job.recompute={}", name_of(recompute));
  if (techniques) add_sets(*techniques, Techniques::of(job), sets);
  // A search's layout is as much a guess as the one that it replaces.
  if (scenario.assumed.contains("job.parallelism") && parallelism.tensor != before.tensor &&
      parallelism.pipeline != before.pipeline)
    sets.emplace_back("assumed.job.parallelism=the fastest layout of a search.");
  // A batch that was left out would follow the layout.
  const double by_default = std::ceil(scenario.cluster.gpus() / before.gpus_per_replica()) * job.micro_batch;
  if (!sets.empty() && by_default == *job.global_batch)
    add_text(sets, "job.global_batch={}", *job.global_batch);
  return sets;
}

bool LayoutChoice::megatron_launches(int global_batch, int gpus) const {
  const int micro_batches = global_batch / replicas_of(parallelism, gpus) / micro_batch;
  return (parallelism.pipeline == 1 || parallelism.zero <= 1) &&
         (parallelism.virtual_stages == 1 || micro_batches % parallelism.pipeline == 0);
}

std::string_view megatron_objection(const JobSpec& job, const LayoutChoice& choice, int gpus) {
  const ParallelismSpec& split = choice.parallelism;
  if (!choice.megatron_launches(*job.global_batch, gpus)) {
    return split.pipeline > 1 && split.zero > 1
               ? "its FSDP does not support pipeline parallelism"
               : "with interleaving, the number of micro-batches must be a multiple of the pipeline size";
  }
  if (split.tensor > 1 && !split.sequence_parallel && (job.model.experts > 0 || split.tensor_overlap))
    return "experts and tensor overlap both need sequence parallelism";
  const int instances =
      split.shard_group && split.zero > 0 ? replicas_of(split, gpus) / *split.shard_group : 1;
  if (job.model.experts > 0 &&
      gpus / split.pipeline / split.expert / expert_tensor_of(split, gpus) % instances != 0)
    return "the number of distributed optimizer instances must divide the expert data-parallel size";
  const bool narrow_weights = traits_of(job.precision).is_cast() && job.stack.fp8_weights;
  if (split.zero == 0 && (narrow_weights || job.optimizer.moment_bytes < 4 || job.offload.optimizer))
    return "FP8 weights, low-precision optimizer moments and optimizer offload need the distributed "
           "optimizer";
  if (split.zero > 1 && job.optimizer.kind == OptimizerKind::muon) return "its FSDP does not support Muon";
  if (job.offload.activation_layers > 0 && (split.pipeline > 1 || choice.recompute != Recompute::none))
    return "it offloads activations only without a pipeline or recompute";
  if (split.pipeline == 2 && split.virtual_stages > 1 && !job.stack.overlap_pipeline &&
      job.stack.tuned_matmuls)
    return "interleaving with a pipeline size of 2 needs overlapped pipeline communication";
  const Techniques own = choice.techniques.value_or(Techniques::of(job));
  if (own.cuda_graphs && own.graph_scope == GraphScope::layers && choice.recompute == Recompute::full)
    return "per-layer CUDA graphs cannot be used with full recompute";
  return "";
}

bool megatron_blocks_sends(const StackSpec& stack, const ParallelismSpec& parallelism) {
  return stack.tuned_matmuls && stack.overlap_pipeline && parallelism.pipeline > 1 &&
         parallelism.virtual_stages == 1 && parallelism.schedule == Schedule::one_f_one_b;
}

std::string LayoutChoice::summary() const {
  std::string text = fmt::format("tensor {}", parallelism.tensor);
  if (parallelism.tensor > 1 && parallelism.tensor_overlap) text += " overlapped";
  if (parallelism.tensor > 1 && !parallelism.sequence_parallel) text += " without sequence parallelism";
  text += fmt::format(", pipeline {}", parallelism.pipeline);
  if (parallelism.virtual_stages > 1) text += fmt::format(" x {}", parallelism.virtual_stages);
  if (parallelism.context > 1) text += fmt::format(", context {}", parallelism.context);
  if (parallelism.expert > 1) text += fmt::format(", expert {}", parallelism.expert);
  if (parallelism.order != ParallelismSpec{}.order)
    text += fmt::format(", order {}", name_of(parallelism.order));
  text += fmt::format(", ZeRO {}", parallelism.zero);
  if (parallelism.shard_group) text += fmt::format(" over {}", *parallelism.shard_group);
  text += fmt::format(", micro-batch {}", micro_batch);
  if (recompute != Recompute::none) text += fmt::format(", {} recompute", name_of(recompute));
  if (!techniques) return text;
  if (recompute == Recompute::selective && !techniques->recompute_modules.empty())
    text += " of " + joined_by(mapped(techniques->recompute_modules, name_of<Module>), " + ");
  if (const std::optional<int> layers = techniques->recompute_layers; layers && recompute == Recompute::full)
    text += fmt::format(" of {} layer{}", *layers, *layers == 1 ? "" : "s");
  if (parallelism.expert > 1)
    text += fmt::format(", {}{}", name_of(techniques->dispatcher),
                        techniques->overlap_experts ? " overlapped" : "");
  return techniques->cuda_graphs ? text + ", graphs" : text;
}

std::vector<LayoutChoice> LayoutSpace::families(const JobSpec& job, const ClusterSpec& cluster) const {
  const ParallelismSpec& present = job.parallelism;
  std::vector<LayoutChoice> found;
  JobSpec trial = job;
  trial.micro_batch = 1;
  const auto recomputes =
      unless_kept(*this, recompute, job.recompute, {Recompute::none, Recompute::selective, Recompute::full});
  for (const ParallelismSpec& placed : placed_shapes(*this, job, cluster)) {
    ParallelismSpec shape = placed;
    trial.parallelism = shape;
    if (!layout_problems(trial, cluster).empty()) continue;
    const bool two_way = shape.schedule == Schedule::dualpipe;
    const int samples = *job.global_batch / replicas_of(shape, cluster.gpus());
    const auto sizes =
        unless_kept(*this, micro_batch, job.micro_batch, divisors(samples, largest_micro_batch));
    const bool split = shape.tensor > 1;
    for (const bool sp : unless_kept(*this, sequence_parallel, present.sequence_parallel, {true, false})) {
      for (const bool overlap : unless_kept(*this, tensor_overlap, present.tensor_overlap, {false, true})) {
        // Only the gathers and scatters of sequence parallelism can be overlapped, and one GPU has neither.
        if (!kept.contains(tensor_overlap) && overlap && !(split && sp)) continue;
        if (!kept.contains(sequence_parallel) && !sp && (!split || overlap)) continue;
        shape.sequence_parallel = sp;
        shape.tensor_overlap = overlap;
        for (const int size : sizes) {
          for (const Recompute redone : recomputes) {
            const bool fills_both_ways = samples / size % 2 == 0 && samples / size >= 2 * shape.pipeline;
            if (samples % size == 0 && (!two_way || fills_both_ways)) found.push_back({shape, size, redone});
          }
        }
      }
    }
  }
  return found;
}

std::vector<LayoutChoice> LayoutSpace::members(const JobSpec& job, const LayoutChoice& family,
                                               const ClusterSpec& cluster) const {
  std::vector<LayoutChoice> found;
  for (const LayoutChoice& choice : interleavings(job, family))
    append(found, shardings(job, choice, cluster));
  return found;
}

std::vector<LayoutChoice> LayoutSpace::interleavings(const JobSpec& job, const LayoutChoice& family) const {
  const ParallelismSpec& present = job.parallelism;
  const int stages = family.parallelism.pipeline;
  const bool two_way = present.schedule == Schedule::dualpipe;
  const int most_chunks = stages == 1 || two_way ? 1 : (*job.model.layers + 2) / stages;
  std::vector<LayoutChoice> found;
  found.reserve(most_chunks);
  for (int chunks = 1; chunks <= most_chunks; ++chunks) {
    if (kept.contains(virtual_stages) && chunks != present.virtual_stages) continue;
    ParallelismSpec& interleaved = found.emplace_back(family).parallelism;
    interleaved.virtual_stages = chunks;
    const bool same_split = stages == present.pipeline && chunks == present.virtual_stages;
    interleaved.chunk_layers = same_split ? present.chunk_layers : std::nullopt;
  }
  return found;
}

std::vector<LayoutChoice> LayoutSpace::shardings(const JobSpec& job, LayoutChoice choice,
                                                 const ClusterSpec& cluster) const {
  const ParallelismSpec& present = job.parallelism;
  const int replicas = replicas_of(choice.parallelism, cluster.gpus());
  const bool keeps_group = kept.contains(shard_group);
  std::vector groups{keeps_group ? present.shard_group : std::nullopt};
  for (const int group : divisors(replicas, keeps_group ? 0 : replicas / 2)) {
    if (group > 1) groups.emplace_back(group);
  }
  std::vector<LayoutChoice> found;
  for (const int level : unless_kept(*this, zero, present.zero, {1, 0, 2, 3})) {
    for (const std::optional<int>& group : groups) {
      if (group && (replicas % *group != 0 || (level == 0 && !keeps_group))) continue;
      if (present.schedule == Schedule::dualpipe && level > 1) continue;
      choice.parallelism.zero = level;
      choice.parallelism.shard_group = group;
      if (megatron_only && !megatron_objection(job, choice, cluster.gpus()).empty()) continue;
      if (!allowed || allowed(choice)) found.push_back(choice);
    }
  }
  return found;
}

}  // namespace clustersim
