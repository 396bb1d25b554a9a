#include "models/workload/layers/operators.hpp"

#include <cmath>
#include <utility>

#include "models/catalog/traits.hpp"
#include "models/workload/parallelism/model_state.hpp"

// The passes of a memory-bound operator follow the kernels that PyTorch launches for the usual way of
// writing it.

namespace clustersim {
namespace {

constexpr Bytes value_size{2};

/// Bytes a value: its reads, and two narrow copies written, one of them transposed.
double cast_traffic(Precision precision) {
  const NumberFormat& format = traits_of(precision);
  return format.is_cast() ? format.cast_reads * value_size.si + 2 * format.bytes : 0;
}

/// Five Newton-Schulz steps of three products each, on matrices about twice as long as they are `narrow`
/// (Jordan et al., Muon, 2024).
Kernels orthogonalising(const KernelModel& kernels, double parameters, double narrow) {
  const double matrices = parameters / (2 * narrow * narrow);
  Kernels steps =
      (kernels.matmul({narrow, narrow, 2 * narrow}) * 2 + kernels.matmul({narrow, narrow, narrow})) *
      (5 * matrices);
  steps.flops = {};
  return steps;
}

bool multiple_of_8(double size) { return std::fmod(size, 8) == 0; }

}  // namespace

Operators::Operators(const Layout& layout, const KernelModel* kernels, Precision precision)
    : layout_(layout),
      model_(layout.model),
      stack_(layout.job.stack),
      kernels_(kernels),
      precision_(precision) {}

Operator Operators::pointwise(double values, Passes passes) const {
  if (!kernels_) return {};
  return {kernels_->streaming(value_size * values * passes.forward, passes.launches),
          kernels_->streaming(value_size * values * passes.backward, passes.launches)};
}

Operator Operators::pointwise(double values, bool fused, Passes if_fused, Passes if_not) const {
  if (fused || !kernels_) return pointwise(values, if_fused);
  const double extra = kernels_->constants().unfused_traffic;
  return pointwise(values, {std::lerp(if_fused.forward, if_not.forward, extra),
                            std::lerp(if_fused.backward, if_not.backward, extra), if_not.launches});
}

/// Transformer Engine issues a kernel for each expert; PyTorch has one for them all.
Kernels Operators::launches_for(double experts) const {
  const bool one_by_one = stack_.tuned_matmuls && !stack_.fused_experts && !stack_.graphs(GraphScope::step);
  return {.launches = one_by_one ? kernels_->constants().expert_launches * experts : 0};
}

Operator Operators::matmuls(const Linear& matrix, double tokens, double copies, Precision precision,
                            bool routed) const {
  if (!kernels_) return {};
  const bool aligned = multiple_of_8(matrix.inputs) && multiple_of_8(matrix.outputs);
  const Bytes accumulating = layout_.gradient_size() * 2;
  const auto product = [&](double rows, double columns, double depth, Bytes output) {
    return kernels_->matmul(
               {rows, columns, depth, copies, false, aligned, output, stack_.tuned_matmuls,
                routed && copies > 1 && !stack_.fused_experts, layout_.job.purpose == Purpose::generate},
               traits_of(precision)) +
           launches_for(routed ? copies : 0);
  };
  Operator linear{
      product(tokens, matrix.outputs, matrix.inputs, value_size),
      product(tokens, matrix.inputs, matrix.outputs, value_size),
      product(matrix.outputs, matrix.inputs, tokens, stack_.fused_accumulation ? accumulating : value_size)};
  if (!stack_.fused_accumulation && !layout_.accumulates_shards()) {
    linear.weights += kernels_->streaming((value_size + accumulating) * matrix.weights() * copies, 1);
  }
  return linear;
}

Operator Operators::linear(const Linear& matrix, double tokens, double copies, bool routed) const {
  Operator product = unless_frozen(matmuls(matrix, tokens, copies, precision_, routed));
  if (!layout_.job.quantizes_weights()) return product;
  const double widening = 1 + quantized_weight_size / value_size;
  return product + pointwise(matrix.weights() * copies, {widening, widening, 2});
}

Operator Operators::unless_frozen(Operator all) const {
  if (layout_.job.adapter) all.weights = {};
  return all;
}

/// Each one's output is scaled and added to the frozen matrix's, and backward its input's gradient likewise.
Operator Operators::adapters(const Linear& matrix, int apart, double tokens, double copies) const {
  const double rank = layout_.job.adapter->rank;
  const double outputs = matrix.outputs / apart;
  const Operator one = matmuls({matrix.inputs, rank}, tokens, copies) +
                       matmuls({rank, outputs}, tokens, copies) +
                       pointwise(tokens * copies * outputs, stack_.fused_pointwise, {3, 0, 1}, {5, 2, 2}) +
                       pointwise(tokens * copies * matrix.inputs, {0, 3, 1});
  return {one.forward * apart, one.backward * apart, one.weights * apart};
}

Operator Operators::casts(const Linear& matrix, double tokens, double copies, bool routed) const {
  if (!kernels_ || cast_traffic(precision_) == 0) return {};
  const ComputeConstants& constants = kernels_->constants();
  // Only the weights' gradients need a transposed copy.
  const double unneeded =
      layout_.job.adapter || layout_.job.purpose >= Purpose::score ? traits_of(precision_).bytes : 0;
  const Bytes per_value{
      (cast_traffic(precision_) - unneeded) * copies *
      (traits_of(precision_).block_scaled ? constants.block_cast_traffic : constants.fp8_cast_traffic)};
  // Whole weights are cast once a step. Fused experts cast what lies between their matmuls as they write it.
  const double weights = layout_.zero() == 3 && !layout_.job.adapter ? matrix.weights() : 0;
  const auto cast = [&](double width, bool between) {
    const double values = routed && stack_.fused_experts && between ? 0 : tokens * width;
    return kernels_->streaming(per_value * (values + weights), 2) + launches_for(routed ? copies : 0);
  };
  return {cast(matrix.inputs, matrix.split == Linear::Split::inputs),
          cast(matrix.outputs, matrix.split == Linear::Split::outputs)};
}

Operator Operators::unfused_attention() const {
  const double heads = 1.0 * layout_.job.micro_batch * model_.heads / layout_.tensor;
  const double keys = layout_.sequence;
  const double queries = keys / layout_.context;
  const auto both_products = [&](double width) {
    const Kernels scores = kernels_->matmul({queries, keys, width, heads, false, multiple_of_8(width)});
    return std::pair(scores, kernels_->matmul({queries, width, keys, heads, false, multiple_of_8(width)}));
  };
  const auto [scores, query_gradient] = both_products(model_.query_dim());
  const auto [score_gradient, values] = both_products(model_.head_dim);
  const double dropout = stack_.dropout ? 2.5 : 0;
  const double scores_moved = heads * queries * keys * kernels_->constants().score_traffic;
  Operator core = pointwise(scores_moved, {2 + dropout, 3 + dropout, stack_.dropout ? 2.0 : 1.0});
  if (!stack_.fused_pointwise) core += pointwise(scores_moved, {4, 4, 2});  // Scaling and masking.
  core += pointwise(heads * queries * model_.head_dim, {2, 8, 2});          // Transposing the heads.
  return core + Operator{scores + values, score_gradient + values + query_gradient * 2};
}

Operator Operators::attention_core(LayerKind kind) const {
  if (!kernels_) return {};
  if (!layout_.job.flash_attention) return unfused_attention();
  // A ring runs one kernel for each rank's keys, and merges their partial outputs.
  const ContextKind context = layout_.job.parallelism.context_kind;
  const double rounds = context == ContextKind::ring ? layout_.context : 1;
  const double by_head = context == ContextKind::all_to_all ? layout_.context : 1;
  const Attention shape{.heads = 1.0 * layout_.job.micro_batch * model_.heads / layout_.tensor / by_head,
                        .queries = layout_.sequence * by_head / layout_.context,
                        .keys = model_.keys_per_query(kind, layout_.attended_length(), Mask::causal) / rounds,
                        .query_dim = static_cast<double>(model_.query_dim()),
                        .value_dim = static_cast<double>(model_.head_dim),
                        .kernel = stack_.attention,
                        .fp8 = stack_.fp8_attention};
  const double outputs = shape.heads * shape.queries * shape.value_dim;
  Operator core{kernels_->flash_attention(shape, AttentionPass::forward) * rounds,
                kernels_->flash_attention(shape, AttentionPass::backward) * rounds};
  if (shape.fp8) core += pointwise(outputs, {2, 2, 2});  // Its casts.
  return core + pointwise(outputs, {3 * (rounds - 1), 3 * rounds, 3 * rounds - 2});
}

Operator Operators::attention_preparation() const {
  const double heads = 1.0 * model_.heads / layout_.tensor + layout_.local_kv_heads();
  const double values = layout_.tokens() * heads * model_.query_dim();
  Operator sum;
  if (model_.rotary) sum += pointwise(values, stack_.fused_pointwise, {2, 2, 2}, {10, 10, 8});
  if (model_.spec.qk_norm.value_or(false) || model_.spec.wide_qk_norm.value_or(false)) sum += norm(values);
  // The two narrow projections are split and normalised, and the rotary parts joined to each head.
  if (model_.spec.latent_attention && kernels_)
    sum += pointwise(0, {0, 0, kernels_->constants().latent_launches});
  return sum;
}

Operator Operators::indexing() const {
  if (!kernels_) return {};
  const SparseAttentionSpec& index = *model_.spec.sparse_attention;
  const double keys = layout_.attended_length() / 2.0;
  const Kernels scores = kernels_->matmul({.rows = layout_.tokens() * index.index_heads / layout_.tensor,
                                           .columns = keys,
                                           .depth = 1.0 * index.index_head_dim,
                                           .output_traffic = Bytes{4.0 / index.index_heads}},
                                          traits_of(precision_));
  // Only the chosen keys have gradients.
  return Operator{scores, scores * (2 * std::min(1.0, index.top_k / keys))} +
         pointwise(layout_.tokens() * keys, {4, 0, 4});
}

/// The states between chunks are written and read again, in fp32 (Dao and Gu, arXiv:2405.21060, section 6).
Operator Operators::scan(double values) const {
  return pointwise(kernels_ ? values * kernels_->constants().scan_traffic : 0, {20, 60, 12});
}

Operator Operators::norm(double values) const {
  // PyTorch has always had a fused layer norm; an RMS norm is usually written out, in fp32.
  return pointwise(values, stack_.fused_norms || model_.norm == Norm::layer, {2, 4, 1.5}, {18, 36, 8});
}

Operator Operators::residual() const {
  return pointwise(layout_.own_tokens() * model_.hidden,
                   stack_.dropout ? Passes{3.5, 5.5, 2} : Passes{3, 3, 1});
}

Operator Operators::activation(double values) const {
  return model_.gated ? pointwise(values, stack_.fused_pointwise, {3, 5, 1}, {5, 9, 2.5})
                      : pointwise(values, {2, 3, 1});
}

Operator Operators::expert_biases(double values) const {
  const double scale = kernels_ ? kernels_->constants().expert_bias_cost : 0;
  return pointwise(values, {4 * scale, 4 * scale, 16 * scale});
}

Operator Operators::routing() const {
  const double tokens = std::ceil(layout_.tokens() / layout_.tensor);
  const Linear router{static_cast<double>(model_.hidden), static_cast<double>(model_.experts)};
  return unless_frozen(matmuls(router, tokens)) +
         pointwise(tokens * model_.experts, {16, 16, kernels_ ? kernels_->constants().routing_launches : 0});
}

/// Tokens are sorted by rank before an all-to-all and by expert after it, and both are undone. The other
/// dispatchers need only the second.
Operator Operators::permutation(double width) const {
  if (!kernels_) return {};
  const ComputeConstants& constants = kernels_->constants();
  const bool twice = layout_.expert > 1 && stack_.dispatcher == Dispatcher::all_to_all;
  const double passes = twice ? 7 : 3;
  Operator sorting = pointwise(layout_.routed_tokens() * width * constants.permute_traffic,
                               {passes, passes, twice ? 4.0 : 2.0});
  if (stack_.graphs(GraphScope::step)) return sorting;
  // The host splits an all-to-all by rank, sorts the pieces and joins them, where the others have one call.
  const Kernels issued{.launches = constants.dispatch_launches * (twice ? 1 : 0.25)};
  sorting += {issued, issued};
  if (!stack_.fused_experts) sorting.forward.time += microseconds(constants.host_sync_us);
  return sorting;
}

Operator Operators::embedding() const {
  if (!kernels_) return {};
  Operator lookup = pointwise(layout_.tokens() * model_.hidden, {2, 2, 3});
  if (model_.patch_values() > 0) {
    const Operator patches =
        matmuls({model_.patch_values(), static_cast<double>(model_.hidden)}, layout_.tokens());
    return unless_frozen(lookup + Operator{patches.forward, {}, patches.weights});
  }
  // The table's gradient is dense: it is cleared, and then added to the others.
  const double table = 1.0 * model_.vocab * model_.hidden / layout_.tensor;
  lookup.weights = kernels_->streaming((value_size + layout_.gradient_size()) * 2 * table, 2);
  return unless_frozen(lookup);
}

Operator Operators::prediction() const {
  const double tokens = layout_.predictions();
  const double unit = stack_.pads_vocabulary ? 128 : 1;
  const double classes = std::ceil(model_.vocab / unit / layout_.tensor) * unit;
  const bool rewarded = layout_.job.purpose == Purpose::reinforce || layout_.job.purpose == Purpose::score;
  const double passes = rewarded && kernels_ ? kernels_->constants().generation.logprob_passes : 0;
  return unless_frozen(matmuls({static_cast<double>(model_.embedding_width), classes}, tokens)) +
         pointwise(tokens * classes, {passes, passes, 0}) +
         pointwise(tokens * classes * (stack_.splits_loss ? 1 : layout_.tensor),
                   stack_.fused_loss ? Passes{3, 3, 3} : Passes{7, 11, 6});
}

Kernels Operators::optimizer(Held held) const {
  held = layout_.trained(held);
  const double shard = layout_.shard_of(held);
  const Bytes gradient = layout_.gradient_size();
  const OptimizerSpec& optimizer = layout_.job.optimizer;
  const Bytes update = optimizer.state_size() * (stack_.fused_optimizer ? 2 : 6) + gradient;
  const Bytes clip_and_copy = gradient * 3 + Bytes{4} + weight_size;
  const double cleared = layout_.zero() >= 2 ? shard : held.total();
  const double recast =
      layout_.zero() < 3 && !layout_.job.adapter ? cast_traffic(precision_) * held.total() : 0;
  const Kernels streamed =
      kernels_->streaming((update + clip_and_copy) * shard + gradient * cleared + Bytes{recast}, 0);
  if (optimizer.kind == OptimizerKind::adam) return streamed;
  if (layout_.job.adapter) return streamed + orthogonalising(*kernels_, shard, layout_.job.adapter->rank);
  return streamed + orthogonalising(*kernels_, layout_.shard_of({.dense = held.dense}), model_.hidden) +
         orthogonalising(*kernels_, layout_.shard_of({.experts = held.experts}),
                         std::min(model_.hidden, model_.expert_ffn));
}

}  // namespace clustersim
