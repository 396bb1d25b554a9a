#include "models/workload/parallelism/memory.hpp"

#include <algorithm>

#include "models/workload/parallelism/model_state.hpp"
#include "models/workload/schedules/schedule.hpp"

// Activations follow Korthikanti et al., arXiv:2205.05198, section 4, widened to other layer shapes.

namespace clustersim {
namespace {

// The CUDA context with NCCL's buffers, and the allocator's free but unusable blocks. Unfused
// operators leave more of those, with their many short-lived tensors.
constexpr Bytes runtime_reserve = gibibytes(2);
constexpr double fused_fragmentation = 0.03;
constexpr double unfused_fragmentation = 0.09;

/// Bytes a token: the outputs of the first matmul, and the input of the second.
double mlp_activations(const Layout& layout, const std::vector<Linear>& mlp, double input_size) {
  if (mlp.empty()) return 0;
  const bool keeps_gate = layout.model.gated && !layout.job.stack.fused_pointwise;
  return 2 * mlp.front().outputs + (input_size + (keeps_gate ? 2 : 0)) * mlp.back().inputs;
}

Bytes attention_scores(const Layout& layout) {
  if (layout.job.flash_attention) return {};
  const double heads = 1.0 * layout.model.heads / layout.tensor;
  return {(layout.job.stack.dropout ? 5 : 2) * heads * layout.tokens() * *layout.job.sequence_length};
}

Bytes all_activations(const Layout& layout, LayerKind kind) {
  const Transformer& model = layout.model;
  const StackSpec& stack = layout.job.stack;
  const double input_size = layout.job.precision == Precision::fp8 ? 1 : 2;
  const double norm = model.norm == Norm::rms && !stack.fused_norms ? 6 : 2;
  const double per_own_token = 2.0 * model.hidden * (norm + input_size + (stack.dropout ? 1 : 0));

  double per_token = mlp_activations(layout, layout.local_mlp(kind), input_size);
  const std::vector<Linear> attention = layout.local_attention();
  for (const Linear& linear : attention)
    per_token += 2 * (&linear == &attention.back() ? linear.inputs : linear.outputs);
  const double per_visit =
      4.0 * model.hidden / layout.expert_tensor + mlp_activations(layout, layout.local_expert(), input_size);
  return Bytes{per_own_token * layout.own_tokens() + per_token * layout.tokens() +
               (kind.sparse ? per_visit * layout.routed_tokens() : 0)} +
         attention_scores(layout);
}

/// The layer's input, attention's output, and the outputs of every second matmul: Q, V, the gate and the
/// last.
Bytes alternate_activations(const Layout& layout, LayerKind kind) {
  const std::vector<Linear> mlp = layout.local_mlp(kind);
  const double per_token = 2 * layout.local_attention().back().inputs +
                           layout.local_kv_heads() * layout.model.head_dim +
                           (mlp.empty() ? 0 : mlp.back().inputs);
  const double routed = kind.sparse ? layout.local_expert().back().inputs * layout.routed_tokens() : 0;
  return {2 * (2.0 * layout.model.hidden * layout.own_tokens() + per_token * layout.tokens() + routed)};
}

Bytes chunk_activations(const Layout& layout, const Chunk& chunk) {
  const Bytes dense = kept_activations(layout, {}, layout.job.recompute);
  const Bytes sparse =
      layout.model.experts > 0 ? kept_activations(layout, {.sparse = true}, layout.job.recompute) : dense;
  Bytes sum{chunk.head ? 4.0 * layout.model.hidden * layout.own_tokens() : 0};
  for (int layer = 0; layer < chunk.layers; ++layer) {
    sum += layout.model.kind_of(chunk.first_layer + layer).sparse ? sparse : dense;
  }
  return sum;
}

/// The most that is live at once under the schedule.
Bytes peak_activations(const Layout& layout, int stage) {
  const ParallelismSpec& parallelism = layout.job.parallelism;
  std::vector<Bytes> sizes(layout.virtual_stages());
  for (int index = 0; index < layout.virtual_stages(); ++index)
    sizes[index] = chunk_activations(layout, layout.chunk(stage, index));
  if (parallelism.schedule == Schedule::gpipe) {
    Bytes sum;
    for (const Bytes size : sizes) sum += size;
    return sum * layout.micro_batches;
  }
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
  // Each weight is also kept in FP8, and transposed, for all the micro-batches.
  if (layout.job.precision == Precision::fp8 && layout.zero() < 3 && !layout.job.stack.fp8_weights)
    memory.buffers += Bytes{2 * held.total()};
  if (layout.zero() < 2 || shard == held.total()) return;

  const Transformer& model = layout.model;
  double unit = std::max(layout.held(model.layer_parameters(model.kind_of(model.layers - 1))).total(),
                         layout.held(model.embedding_parameters()).total());
  if (layout.pipeline > 1) unit = held.total() / (layout.zero() == 2 ? layout.virtual_stages() : 1);
  memory.buffers += layout.gradient_size() * unit;
  if (layout.zero() == 3) memory.buffers += weight_size * (layout.pipeline > 1 ? held.total() : 2 * unit);
}

StageMemory stage_memory(const Layout& layout, int stage) {
  StageMemory memory;
  add_state(layout, stage, memory);
  memory.activations = peak_activations(layout, stage);
  // A layer's backward pass holds what it recomputes, and the gradients of its widest tensors.
  const LayerKind kind = layout.model.kind_of(layout.model.layers - 1);
  const Bytes whole = all_activations(layout, kind);
  const Bytes working = whole * 1.5 - std::min(whole, kept_activations(layout, kind, layout.job.recompute));
  // The logits are gone by the time that a layer's backward pass starts.
  const Bytes logits = stage == layout.pipeline - 1 ? logits_of(layout) : Bytes{};
  (logits > working ? memory.logits : memory.buffers) += std::max(logits, working);
  return memory;
}

}  // namespace

Bytes kept_activations(const Layout& layout, LayerKind kind, Recompute recompute) {
  if (recompute == Recompute::none) return all_activations(layout, kind);
  if (recompute == Recompute::full) return {2.0 * layout.model.hidden * layout.own_tokens()};
  return layout.job.stack.selective_recompute == SelectiveRecompute::attention
             ? all_activations(layout, kind) - attention_scores(layout)
             : alternate_activations(layout, kind);
}

MemoryUse memory_use(const Layout& layout, const GpuSpec& gpu) {
  const double fragmentation = layout.job.stack.fused_pointwise ? fused_fragmentation : unfused_fragmentation;
  MemoryUse use{.usable = std::max(Bytes{}, gpu.memory - runtime_reserve) * (1 - fragmentation)};
  for (int stage = 0; stage < layout.pipeline; ++stage) {
    use.stages.push_back(stage_memory(layout, stage));
    if (use.stages.back().total() > use.peak()) use.fullest_stage = stage;
  }
  return use;
}

}  // namespace clustersim
