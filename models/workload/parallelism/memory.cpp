#include "models/workload/parallelism/memory.hpp"

#include <algorithm>
#include <cmath>

#include "models/catalog/traits.hpp"
#include "models/units/lists.hpp"
#include "models/workload/layers/chain.hpp"
#include "models/workload/parallelism/memory_floor.hpp"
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
  if (recompute == Recompute::none) return layer.sum(&Operation::kept);
  const std::span<const Module> modules = recomputed_modules(layout.job);
  if (modules.empty()) return layer.sum(&Operation::kept_alternately);
  return summed(layer.operations, [&](const Operation& operation) {
    return operation.is_in(modules) ? operation.kept_if_redone : operation.kept;
  });
}

/// Of one micro-batch through a layer.
struct Activations {
  Bytes kept;
  Bytes offloaded;
  Bytes working;  // Its backward pass holds what it recomputes or fetches, and the gradients of its widest
                  // tensors.
};

std::vector<Activations> activations_of(const Layout& layout) {
  return by_layer(layout.kinds, [&](LayerKind kind) {
    const Part layer = layer_part(layout, kind);
    const Bytes whole = kept_by(layer, Recompute::none);
    const Bytes saved = kind.spared_recompute ? whole : kept_by(layer, layout.job.recompute);
    const Bytes kept = kind.offloaded ? Bytes{} : saved;
    return Activations{kept, saved - kept, whole * 1.5 - std::min(whole, kept)};
  });
}

Bytes chunk_sum(const Chunk& chunk, const std::vector<Activations>& layers, Bytes Activations::* figure) {
  return summed(std::span(layers).subspan(chunk.first_layer, chunk.layers), figure);
}

/// The most that is live at once under the schedule, of chunks of these sizes. Of two paired passes, one
/// frees a layer as the other fills one.
Bytes peak_in_flight(const Layout& layout, int stage, const std::vector<Bytes>& sizes) {
  const ParallelismSpec& parallelism = layout.job.parallelism;
  if (parallelism.schedule == Schedule::gpipe) return summed(sizes) * layout.micro_batches;
  const bool pairs = layout.pairs_passes();
  Bytes live;
  Bytes peak;
  for (const Pass& pass : schedule_of(
           parallelism, stage, shortest_like_schedule(parallelism, layout.micro_batches, pairs), pairs)) {
    if (pass.kind == PassKind::forward) live += sizes[pass.chunk];
    if (pass.finishes()) live -= sizes[pass.chunk];
    if (!pass.paired) peak = std::max(peak, live);
  }
  return peak;
}

/// Memory must hold the longest sample of a step, of log-normal lengths.
Layout at_its_longest(Layout layout) {
  const DocumentsSpec& documents = *layout.job.documents;
  const double sigma = std::sqrt(std::log1p(documents.spread * documents.spread));
  const double longest =
      documents.mean_length * std::exp(sigma * (expected_maximum(*layout.job.global_batch) - sigma / 2));
  layout.sequence = std::clamp<double>(std::ceil(longest), layout.sequence, *layout.job.sequence_length);
  return layout;
}

Bytes logits_of(const Layout& layout) {
  const StackSpec& stack = layout.job.stack;
  const double logits =
      layout.predictions() * layout.model.vocab / (stack.splits_loss ? layout.tensor : 1) / stack.loss_chunks;
  // The logits and their gradient, which an unfused loss keeps in fp32. PyTorch's also keeps the
  // log-softmax and its gradient.
  const double peak = (stack.fused_loss ? 4 : 6) + (stack.fp32_logits ? 8 : 0);
  const double kept = stack.fused_loss && !stack.fp32_logits ? 2 : 4;
  const double waiting = layout.job.parallelism.schedule == Schedule::gpipe ? layout.micro_batches - 1 : 0;
  return {logits * (peak + kept * waiting)};
}

void add_state(const Layout& layout, int stage, StageMemory& memory) {
  const Held held = layout.held_by_stage(stage);
  const Held stored = stored_weights(layout, held);
  const Held trained = layout.trained(held);
  const double shard = layout.shard_of(trained);
  memory.weights = weight_size * (layout.zero() == 3 ? layout.shard_of(stored) : stored.total());
  memory.gradients = layout.gradient_size() * (layout.zero() >= 2 ? shard : trained.total());
  (layout.job.offload.optimizer ? memory.on_host : memory.optimizer) +=
      layout.job.optimizer.state_size() * shard;
  // Each weight is also kept in a narrow format, and transposed, for all the micro-batches.
  const NumberFormat& format = traits_of(layout.job.precision);
  if (format.is_cast() && layout.zero() < 3 && !layout.job.stack.fp8_weights)
    memory.buffers += Bytes{2 * format.bytes * held.total()};
  if (layout.zero() < 2 || layout.shard_of(held) == held.total()) return;

  double gradients = 0;
  double weights = 0;
  const auto unshard = [&](const Parameters& part) {
    gradients = std::max(gradients, layout.trained(layout.held(part)).total());
    weights = std::max(weights, stored_weights(layout, layout.held(part)).total());
  };
  unshard(layout.embedding_parameters);
  std::ranges::for_each(layout.layer_parameters, unshard);
  if (layout.pipeline > 1) gradients = trained.total() / (layout.zero() == 2 ? layout.virtual_stages() : 1);
  memory.buffers += layout.gradient_size() * gradients;
  if (layout.zero() == 3)
    memory.buffers += weight_size * (layout.pipeline > 1 ? stored.total() : 2 * weights);
}

StageMemory stage_memory(const Layout& layout, int stage, const std::vector<Activations>& layers) {
  StageMemory memory;
  add_state(layout, stage, memory);
  std::vector<Bytes> kept;
  std::vector<Bytes> offloaded;
  kept.reserve(layout.virtual_stages());
  offloaded.reserve(layout.virtual_stages());
  bool has_head = false;
  for (int index = 0; index < layout.virtual_stages(); ++index) {
    const Chunk& chunk = layout.chunk(stage, index);
    kept.push_back(chunk_sum(chunk, layers, &Activations::kept) +
                   (chunk.head ? head_part(layout).sum(&Operation::kept) : Bytes{}));
    offloaded.push_back(chunk_sum(chunk, layers, &Activations::offloaded));
    has_head = has_head || chunk.head;
  }
  memory.activations = peak_in_flight(layout, stage, kept);
  if (layout.job.offload.activation_layers > 0) memory.on_host += peak_in_flight(layout, stage, offloaded);
  const Bytes working = std::ranges::max(layers, {}, &Activations::working).working;
  // The logits are gone by the time that a layer's backward pass starts.
  const Bytes logits = has_head ? logits_of(layout) : Bytes{};
  (logits > working ? memory.logits : memory.buffers) += std::max(logits, working);
  return memory;
}

}  // namespace

Bytes kept_activations(const Layout& layout, LayerKind kind, Recompute recompute) {
  return kept_by(layer_part(layout, kind), recompute);
}

std::vector<Bytes> offloaded_by_chunk(const Layout& layout) {
  if (layout.job.offload.activation_layers == 0) return std::vector<Bytes>(layout.chunks.size());
  const std::vector<Activations> layers = activations_of(layout);
  return mapped(layout.chunks,
                [&](const Chunk& chunk) { return chunk_sum(chunk, layers, &Activations::offloaded); });
}

StageMemory memory_floor(const Layout& layout) {
  const std::vector<Activations> layers = activations_of(layout);
  const StageMemory first = stage_memory(layout, 0, layers);
  if (layout.pipeline == 1) return first;
  const StageMemory second = stage_memory(layout, 1, layers);
  return second.total() > first.total() ? second : first;
}

Bytes usable_memory(const JobSpec& job, const GpuSpec& gpu) {
  const double fragmentation = job.stack.fused_pointwise ? fused_fragmentation : unfused_fragmentation;
  return std::max(Bytes{}, gpu.memory - runtime_reserve) * (1 - fragmentation);
}

MemoryUse memory_use(const Layout& average, const GpuSpec& gpu) {
  const std::optional<Layout> longest =
      average.job.pads_documents() ? std::optional(at_its_longest(average)) : std::nullopt;
  const Layout& layout = longest ? *longest : average;
  MemoryUse use{.usable = usable_memory(layout.job, gpu)};
  const std::vector<Activations> layers = activations_of(layout);
  for (int stage = 0; stage < layout.pipeline; ++stage) {
    use.stages.push_back(stage_memory(layout, stage, layers));
    if (use.stages.back().total() > use.peak()) use.fullest_stage = stage;
  }
  return use;
}

}  // namespace clustersim
