#include "models/workload/parallelism/memory.hpp"

#include <algorithm>

#include "models/catalog/traits.hpp"
#include "models/units/lists.hpp"
#include "models/workload/layers/part.hpp"
#include "models/workload/parallelism/model_state.hpp"
#include "models/workload/schedules/schedule.hpp"

namespace clustersim {
namespace {

// The CUDA context with NCCL's buffers, and the allocator's free but unusable blocks. Unfused
// operators leave more of those, with their many short-lived tensors.
constexpr Bytes runtime_reserve = gibibytes(2);
constexpr double fused_fragmentation = 0.03;
constexpr double unfused_fragmentation = 0.09;

Bytes kept_by(const Part& layer, Recompute recompute) {
  const Layout& layout = layer.layout;
  if (recompute == Recompute::full) return {2.0 * layout.model.hidden * layout.own_tokens()};
  if (recompute == Recompute::selective &&
      layout.job.stack.selective_recompute != SelectiveRecompute::attention)
    return layer.sum(&Operation::kept_alternately);
  Bytes sum;
  for (const Operation& operation : layer.operations) {
    if (recompute == Recompute::none || operation.role != Operation::Role::scores) sum += operation.kept;
  }
  return sum;
}

/// Of one micro-batch.
struct Activations {
  Bytes kept;
  Bytes whole;  // With nothing recomputed.
};

/// The most that is live at once under the schedule.
Bytes peak_activations(const Layout& layout, int stage, const std::vector<Activations>& layers) {
  const ParallelismSpec& parallelism = layout.job.parallelism;
  std::vector<Bytes> sizes(layout.virtual_stages());
  for (int index = 0; index < layout.virtual_stages(); ++index) {
    const Chunk& chunk = layout.chunk(stage, index);
    if (chunk.head) sizes[index] = head_part(layout).sum(&Operation::kept);
    for (int layer = 0; layer < chunk.layers; ++layer) sizes[index] += layers[chunk.first_layer + layer].kept;
  }
  if (parallelism.schedule == Schedule::gpipe) return summed(sizes) * layout.micro_batches;
  const PassKind frees =
      parallelism.schedule == Schedule::zero_bubble ? PassKind::weights : PassKind::backward;
  Bytes live;
  Bytes peak;
  for (const Pass& pass :
       schedule_of(parallelism, stage, shortest_like_schedule(parallelism, layout.micro_batches))) {
    if (pass.kind == PassKind::forward) live += sizes[pass.chunk];
    if (pass.kind == frees) live -= sizes[pass.chunk];
    peak = std::max(peak, live);
  }
  return peak;
}

Bytes logits_of(const Layout& layout) {
  const StackSpec& stack = layout.job.stack;
  const double logits = layout.predictions() * layout.model.vocab / (stack.splits_loss ? layout.tensor : 1);
  // The logits and their gradient, which an unfused loss keeps in fp32. PyTorch's also keeps the
  // log-softmax and its gradient.
  const double peak = (stack.fused_loss ? 4 : 6) + (stack.fp32_logits ? 8 : 0);
  const double kept = stack.fused_loss && !stack.fp32_logits ? 2 : 4;
  const double waiting = layout.job.parallelism.schedule == Schedule::gpipe ? layout.micro_batches - 1 : 0;
  return {logits * (peak + kept * waiting)};
}

void add_state(const Layout& layout, int stage, StageMemory& memory) {
  const Held held = layout.held_by_stage(stage);
  const double shard = layout.shard_of(held);
  memory.weights = weight_size * (layout.zero() == 3 ? shard : held.total());
  memory.gradients = layout.gradient_size() * (layout.zero() >= 2 ? shard : held.total());
  memory.optimizer = optimizer_state_size * shard;
  // Each weight is also kept in a narrow format, and transposed, for all the micro-batches.
  const NumberFormat& format = traits_of(layout.job.precision);
  if (format.is_cast() && layout.zero() < 3 && !layout.job.stack.fp8_weights)
    memory.buffers += Bytes{2 * format.bytes * held.total()};
  if (layout.zero() < 2 || shard == held.total()) return;

  double unit = std::max(layout.held(layout.layer_parameters.back()).total(),
                         layout.held(layout.embedding_parameters).total());
  if (layout.pipeline > 1) unit = held.total() / (layout.zero() == 2 ? layout.virtual_stages() : 1);
  memory.buffers += layout.gradient_size() * unit;
  if (layout.zero() == 3) memory.buffers += weight_size * (layout.pipeline > 1 ? held.total() : 2 * unit);
}

StageMemory stage_memory(const Layout& layout, int stage, const std::vector<Activations>& layers) {
  StageMemory memory;
  add_state(layout, stage, memory);
  memory.activations = peak_activations(layout, stage, layers);
  // A layer's backward pass holds what it recomputes, and the gradients of its widest tensors.
  const auto [kept, whole] = layers.back();
  const Bytes working = whole * 1.5 - std::min(whole, kept);
  // The logits are gone by the time that a layer's backward pass starts.
  const Bytes logits = stage == layout.pipeline - 1 ? logits_of(layout) : Bytes{};
  (logits > working ? memory.logits : memory.buffers) += std::max(logits, working);
  return memory;
}

}  // namespace

Bytes kept_activations(const Layout& layout, LayerKind kind, Recompute recompute) {
  return kept_by(layer_part(layout, kind), recompute);
}

MemoryUse memory_use(const Layout& layout, const GpuSpec& gpu) {
  const double fragmentation = layout.job.stack.fused_pointwise ? fused_fragmentation : unfused_fragmentation;
  MemoryUse use{.usable = std::max(Bytes{}, gpu.memory - runtime_reserve) * (1 - fragmentation)};
  const std::vector<Activations> layers = by_layer(layout.model, [&](LayerKind kind) {
    const Part layer = layer_part(layout, kind);
    return Activations{kept_by(layer, layout.job.recompute), kept_by(layer, Recompute::none)};
  });
  for (int stage = 0; stage < layout.pipeline; ++stage) {
    use.stages.push_back(stage_memory(layout, stage, layers));
    if (use.stages.back().total() > use.peak()) use.fullest_stage = stage;
  }
  return use;
}

}  // namespace clustersim
