#include "sim/study/optimize/step_bound.hpp"

#include <algorithm>
#include <ranges>

#include "models/catalog/traits.hpp"
#include "models/units/lists.hpp"
#include "models/workload/layers/part.hpp"
#include "models/workload/parallelism/model_state.hpp"
#include "models/workload/parallelism/placement.hpp"
#include "sim/study/optimize/call_times.hpp"

namespace clustersim {
namespace {

constexpr Bytes largest_message = terabytes(1);
/// Past this many passes, the simulation is the quicker, since it skips what repeats.
constexpr double most_rehearsed_passes = 50'000;

/// Where the pipeline is the outer dimension, it does not move the GPUs of a layer's groups.
int stages_that_matter(const Layout& layout) {
  const RankOrder order = layout.job.parallelism.order;
  return order == RankOrder::tp_cp_dp_pp ? 0 : layout.pipeline;
}

/// Which layers are recomputed depends on the stages, so each is worked out both ways.
std::vector<LayerKind> kinds_if(const Layout& layout, bool spared) {
  return mapped(layout.kinds, [&](LayerKind kind) {
    kind.spared_recompute = spared && layout.job.recompute == Recompute::full && layout.job.recompute_layers;
    kind.offloaded = false;
    return kind;
  });
}

/// As if no replica had longer documents than another.
void even_out_documents(JobSpec& job) {
  if (!job.documents) return;
  if (!job.pads_documents()) job.documents->mean_length = document_length(job);
  job.documents->spread = 0;
}

/// No other level has cheaper kernels. Without a pipeline, though, it waits longest for uneven documents.
void shard_cheapest(JobSpec& job) {
  job.parallelism.zero = 2;
  job.parallelism.shard_group.reset();
  if (job.parallelism.pipeline == 1) even_out_documents(job);
}

int stage_of_gpu(const Layout& layout, int gpu) {
  return gpu / stride_of(layout, ParallelDimension::pipeline) % layout.pipeline;
}

/// Only the first replica has the job's slowest GPU, and so only it is held up in every kernel.
std::vector<Program> without_waiting(std::vector<Program> programs) {
  for (Program& program : programs) {
    for (Op& op : program.blocks | std::views::join) op.waiting = {};
  }
  return programs;
}

}  // namespace

void StepBound::Passes::add(const Passes& other) {
  *this = {forward + other.forward, backward + other.backward, weights + other.weights,
           traffic + other.traffic};
}

StepBound::StepBound(const Scenario& scenario, std::uint64_t seed)
    : gpus_(scenario.cluster.gpus()),
      kernels_(scenario.cluster.node, scenario.calibration.compute, scenario.job->stack.release),
      calls_(std::make_unique<CallTimes>(scenario, seed)) {}

StepBound::~StepBound() = default;

Seconds StepBound::streaming(const Layout& layout, const std::vector<Exchange>& traffic,
                             std::optional<int> gpu) {
  return summed(traffic, [&](const Exchange& call) {
    const Exchange largest{call.peers, call.op, largest_message};
    const Seconds healthy = calls_->healthy(layout, largest);
    return (gpu ? std::max(healthy, calls_->degraded(layout, largest, *gpu)) : healthy) *
           (call.size / largest_message);
  });
}

Seconds StepBound::time_of(const Layout& layout, const Work& work, double lag, Seconds& all_traffic) {
  const ComputeConstants& constants = kernels_.constants();

  const double stretch = 1 + constants.overlap_slowdown;
  Seconds time;
  for (const Segment& segment : work.segments()) {
    const Seconds kernels = (segment.kernels.time + segment.kernels.throttled) * (1 + lag) + segment.waiting;
    const Seconds traffic = summed(segment.traffic, [&](const Exchange& call) {
      const Seconds delay = segment.overlapped ? call.size / kernels_.busy_rate() : Seconds{};
      return (calls_->healthy(layout, call) + delay) * call.repeat;
    });
    all_traffic += traffic;
    if (segment.ends_turn) continue;  // The other pass may hide it all.
    // Kernels run slower for as long as a collective runs beside them.
    time += segment.overlapped
                ? std::max(traffic, kernels + std::min(kernels, traffic / stretch) * (stretch - 1))
                : kernels + traffic;
  }
  return time;
}

StepBound::WorksKey StepBound::key_of(const Layout& layout) {
  const JobSpec& job = layout.job;
  const bool adds_up_shards = !job.stack.fused_accumulation && layout.accumulates_shards();
  const bool casts_weights = traits_of(job.precision).is_cast() && layout.zero() == 3;
  const double uneven = layout.attention_excess() + layout.padding_excess();
  return {layout.tensor,
          layout.context,
          layout.expert,
          layout.expert_tensor,
          stages_that_matter(layout),
          static_cast<int>(job.parallelism.order),
          job.micro_batch,
          layout.pairs_passes(),
          static_cast<int>(job.recompute),
          job.parallelism.sequence_parallel,
          job.parallelism.tensor_overlap,
          adds_up_shards,
          casts_weights,
          job.recompute_layers.has_value(),
          static_cast<int>(summed(job.recompute_modules, bit_of)),
          static_cast<int>(job.stack.dispatcher),
          job.stack.cuda_graphs ? 1 + static_cast<int>(job.stack.graph_scope) : 0,
          static_cast<int>(layout.sequence),
          static_cast<int>(std::min(1e9, 1e6 * uneven))};
}

StepBound::Works StepBound::works_of(const Layout& layout) const {
  const ModelWork work(layout, kernels_);
  Works works{work.embedding(), work.head()};
  for (const bool spared : {false, true}) {
    for (const LayerKind kind : kinds_if(layout, spared)) {
      if (!works.layers.contains(kind)) works.layers[kind] = work.layer(kind);
    }
    if (!layout.job.recompute_layers) break;
  }
  return works;
}

StepBound::Parts StepBound::timed(const Layout& layout, const Works& works, double lag) {
  const auto passes_of = [&](const PartWork& part) {
    Passes passes;
    passes.forward = time_of(layout, part.forward, lag, passes.traffic);
    passes.backward = time_of(layout, part.backward, lag, passes.traffic);
    passes.weights = time_of(layout, part.weights, lag, passes.traffic);
    return passes;
  };
  const auto of_layer = [&](LayerKind kind) { return passes_of(works.layers.at(kind)); };
  Parts parts{passes_of(works.embedding), passes_of(works.head), by_layer(kinds_if(layout, false), of_layer)};
  parts.spared_layers =
      layout.job.recompute_layers ? by_layer(kinds_if(layout, true), of_layer) : parts.layers;
  return parts;
}

const StepBound::Parts& StepBound::parts_of(const Layout& layout) {
  const auto [known, is_new] = works_.try_emplace(key_of(layout));
  Works& works = known->second;
  if (is_new) works = works_of(layout);
  const auto [parts, added] = works.by_replicas.try_emplace(layout.data);
  if (added) parts->second = timed(layout, works, ModelWork(layout, kernels_).lag());
  return parts->second;
}

/// No kernel or call takes longer than its pieces would one by one, so a sample is quickest in a micro-batch
/// of the whole batch. Padding is the exception, since it grows with the micro-batch.
Seconds StepBound::of_split(JobSpec job) {
  if (job.pads_documents()) return {};
  shard_cheapest(job);
  even_out_documents(job);
  job.micro_batch = *job.global_batch;
  Layout layout(job, gpus_);
  layout.micro_batches = 2;  // Enough to pair them.
  const auto [per_sample, added] = per_sample_.try_emplace(key_of(layout));
  if (added) {
    Layout one_replica = layout;  // It lags least, so the figure holds for any number of stages.
    one_replica.data = 1;
    const Parts parts = timed(layout, works_of(layout), ModelWork(one_replica, kernels_).lag());
    per_sample->second =
        (parts.embedding.total() + parts.head.total() + summed(parts.spared_layers, &Passes::total)) /
        job.micro_batch;
  }
  return per_sample->second * *job.global_batch / layout.data / layout.pipeline;
}

/// Some stage has at least the mean share of the work and of the whole layers, and one micro-batch must go
/// all the way and back.
Seconds StepBound::of_family(JobSpec job) {
  shard_cheapest(job);
  const Layout layout(job, gpus_);
  const Parts& parts = parts_of(layout);
  Passes all = parts.embedding;
  all.add(parts.head);
  for (const Passes& layer : parts.spared_layers) all.add(layer);
  const int most_layers = layout.two_way() ? 0 : (layout.model.layers - 1) / layout.pipeline + 1;
  const Seconds busiest =
      std::max({all.total() / layout.pipeline, parts.head.total(),
                std::ranges::min(parts.spared_layers, {}, &Passes::total).total() * most_layers});
  return std::max(busiest * layout.micro_batches, all.forward + all.backward);
}

Seconds StepBound::of_interleaving(JobSpec job, const Layout* like) {
  shard_cheapest(job);
  const CriticalStage critical = critical_stage(Layout(job, gpus_, like), {});
  return std::max(critical.time, critical.one_micro_batch) +
         milliseconds(kernels_.constants().step_overhead_ms);
}

/// What a stage does between its last backward pass and the end of the step.
Seconds StepBound::state_tail(const Layout& layout, int stage) {
  const StackSpec& stack = layout.job.stack;
  const Chunk& first = layout.chunk(stage, 0);
  const Held last =  // Whose gradients nothing is left to hide.
      stack.overlap_gradients || layout.reduces_every_pass()
          ? layout.held_by(
                {first.first_layer, first.embedding ? 0 : std::min(1, first.layers), first.embedding})
          : layout.held_by_stage(stage);
  return streaming(layout, gradient_reduction(layout, last));
}

/// How long a stage's gradients and weights are on the wire, outside the optimizer.
Seconds StepBound::state_traffic(const Layout& layout, int stage, std::optional<int> gpu) {
  const Held held = layout.held_by_stage(stage);
  const StackSpec& stack = layout.job.stack;
  const double passes = layout.reduces_every_pass() ? layout.micro_batches : 1;
  // Interleaved, ZeRO 2 reduces each chunk in every round of micro-batches.
  const bool each_round = layout.zero() == 2 && layout.virtual_stages() > 1 && stack.overlap_gradients;
  const double reductions = each_round ? std::max(1, layout.micro_batches / layout.pipeline) : passes;
  return streaming(layout, gradient_reduction(layout, held), gpu) * reductions +
         streaming(layout, weight_gathering(layout, held), gpu) * (layout.zero() == 3 ? passes : 1);
}

/// A stage starts once the first micro-batch reaches it, does all its work, and then the last gradient goes
/// back through the stages before it.
StepBound::CriticalStage StepBound::critical_stage(const Layout& layout, Seconds tail) {
  const Parts& parts = parts_of(layout);
  const bool drains = !layout.job.parallelism.splits_backward();
  std::vector<Passes> chunks;
  Passes all;
  for (const Chunk& chunk : layout.chunks) {
    Passes& passes = chunks.emplace_back(chunk.embedding ? parts.embedding : Passes{});
    if (chunk.head) passes.add(parts.head);
    for (int layer = chunk.first_layer; layer < chunk.first_layer + chunk.layers; ++layer)
      passes.add((layout.kinds[layer].spared_recompute ? parts.spared_layers : parts.layers)[layer]);
    all.add(passes);
  }
  CriticalStage critical{.one_micro_batch = all.forward + all.backward + tail};
  Passes ahead;
  for (int stage = 0; stage < layout.pipeline; ++stage) {
    const auto send = [&](Peers peers) {
      const bool counted = layout.pipeline > 1 && !layout.two_way();
      return counted ? calls_->healthy(layout, pipeline_send(layout, peers), stage) : Seconds{};
    };
    const Seconds to_next = send(Peers::next_stage);
    const Seconds to_previous = send(Peers::previous_stage);
    Passes own;
    for (int index = 0; index < layout.virtual_stages(); ++index) {
      own.add(chunks[layout.chunk_number(stage, index)]);
      if (layout.job.stack.overlap_pipeline) continue;
      const Chunk& chunk = layout.chunk(stage, index);
      const Seconds sends = (chunk.head ? Seconds{} : to_next) + (chunk.embedding ? Seconds{} : to_previous);
      own.add({.forward = sends, .traffic = sends});
    }
    const double passes = layout.micro_batches / (layout.two_way() ? 2.0 : 1.0);
    const Seconds idle =
        layout.two_way() ? Seconds{} : ahead.forward + (drains ? ahead.backward + tail : Seconds{});
    if (const Seconds time = idle + own.total() * passes; time > critical.time)
      critical = {stage, time, idle + own.traffic * passes, critical.one_micro_batch};
    ahead.add(chunks[stage]);
    ahead.add({to_next, stage > 0 ? to_previous : Seconds{}});
  }
  return critical;
}

/// The critical stage's gradients and weights must also travel, and what of that does not fall in its idle
/// time or beside other traffic slows its kernels.
Seconds StepBound::of_layout(const Layout& layout) {
  const CriticalStage critical = critical_stage(layout, state_tail(layout, 0));
  const ComputeConstants& constants = kernels_.constants();
  const Seconds state = state_traffic(layout, critical.stage);
  const Seconds slowed =
      std::max(Seconds{}, state - critical.free_for_state) * (1 - 1 / (1 + constants.overlap_slowdown));
  const std::optional<int> gpu = calls_->degraded_gpu();
  const Seconds degraded = gpu ? state_traffic(layout, stage_of_gpu(layout, *gpu), gpu) : Seconds{};
  const Seconds optimizer = Operators(layout, kernels_).optimizer(layout.held_by_stage(0)).time +
                            milliseconds(constants.step_overhead_ms);
  return std::max({critical.time + slowed, state, degraded, critical.one_micro_batch}) + optimizer;
}

/// The first replica is the slowest. Where a link is degraded, the replica that has it may be slower still.
Seconds StepBound::rehearsed(const Layout& layout) {
  const double blocks =
      layout.reduces_every_pass() ? layout.model.layers : 1.0 * layout.pipeline * layout.virtual_stages();
  if (2 * blocks * layout.micro_batches > most_rehearsed_passes) return {};
  std::vector<Program> programs = compile_programs(layout, kernels_, std::array{layout.micro_batches});
  const std::optional<int> degraded = calls_->degraded_gpu();
  const int degraded_stage = stage_of_gpu(layout, degraded.value_or(0));
  const int stride = stride_of(layout, ParallelDimension::pipeline);
  // Of the ranks, one in each stage, that share a pipeline with `gpu` of the degraded stage.
  const auto rehearsal_of = [&](std::optional<int> gpu) {
    const auto call_time = [&](int stage, const Exchange& call) {
      const Seconds healthy = calls_->healthy(layout, call, stage);
      const int hop = call.peers == Peers::next_stage ? 1 : call.peers == Peers::previous_stage ? -1 : 0;
      const int receiver = (stage + hop + layout.pipeline) % layout.pipeline;
      if (!gpu || (stage != degraded_stage && receiver != degraded_stage)) return healthy;
      return std::max(healthy, calls_->degraded(layout, call, *gpu + (stage - degraded_stage) * stride));
    };
    return rehearse(programs, call_time, kernels_.constants());
  };
  if (!degraded) return rehearsal_of({});
  const int replica_stride = stride_of(layout, ParallelDimension::data);
  const Seconds slowest = rehearsal_of(*degraded - *degraded / replica_stride % layout.data * replica_stride);
  programs = without_waiting(std::move(programs));
  return std::max(slowest, rehearsal_of(degraded));
}

}  // namespace clustersim
