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

/// Bytes a value: one read, and two narrow copies written, one of them transposed.
double cast_traffic(const JobSpec& job) {
  const NumberFormat& format = traits_of(job.precision);
  return format.is_cast() ? value_size.si + 2 * format.bytes : 0;
}

bool multiple_of_8(double size) { return std::fmod(size, 8) == 0; }

}  // namespace

Operators::Operators(const Layout& layout, const KernelModel* kernels)
    : layout_(layout), model_(layout.model), stack_(layout.job.stack), kernels_(kernels) {}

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

Operator Operators::matmuls(const Linear& matrix, double tokens, double copies, Precision precision) const {
  if (!kernels_) return {};
  const bool aligned = multiple_of_8(matrix.inputs) && multiple_of_8(matrix.outputs);
  const Bytes accumulating = layout_.gradient_size() * 2;
  const auto product = [&](double rows, double columns, double depth, Bytes output) {
    return kernels_->matmul({rows, columns, depth, copies, false, aligned, output, stack_.tuned_matmuls},
                            traits_of(precision));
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

Operator Operators::linear(const Linear& matrix, double tokens, double copies) const {
  return matmuls(matrix, tokens, copies, layout_.job.precision);
}

Operator Operators::casts(const Linear& matrix, double tokens, double copies) const {
  if (!kernels_ || cast_traffic(layout_.job) == 0) return {};
  // Whole weights are cast once a step.
  const Bytes per_value{cast_traffic(layout_.job) * kernels_->constants().fp8_cast_traffic * copies};
  const double weights = layout_.zero() == 3 ? matrix.weights() : 0;
  return {kernels_->streaming(per_value * (tokens * matrix.inputs + weights), 2),
          kernels_->streaming(per_value * (tokens * matrix.outputs + weights), 2)};
}

Operator Operators::unfused_attention() const {
  const double heads = 1.0 * layout_.job.micro_batch * model_.heads / layout_.tensor;
  const double keys = *layout_.job.sequence_length;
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
  // With context parallelism there is one kernel for each rank's keys, and the partial outputs are merged.
  const int sequence = *layout_.job.sequence_length;
  const double ranks = layout_.context;
  const Attention shape{.heads = 1.0 * layout_.job.micro_batch * model_.heads / layout_.tensor,
                        .queries = sequence / ranks,
                        .keys = model_.keys_per_query(kind, sequence, Mask::causal) / ranks,
                        .query_dim = static_cast<double>(model_.query_dim()),
                        .value_dim = static_cast<double>(model_.head_dim),
                        .kernel = stack_.attention};
  return Operator{kernels_->flash_attention(shape, AttentionPass::forward) * ranks,
                  kernels_->flash_attention(shape, AttentionPass::backward) * ranks} +
         pointwise(shape.heads * shape.queries * shape.value_dim,
                   {3 * (ranks - 1), 3 * ranks, 3 * ranks - 2});
}

Operator Operators::attention_preparation() const {
  const double heads = 1.0 * model_.heads / layout_.tensor + layout_.local_kv_heads();
  const double values = layout_.tokens() * heads * model_.query_dim();
  Operator sum;
  if (model_.rotary) sum += pointwise(values, stack_.fused_pointwise, {2, 2, 2}, {10, 10, 8});
  if (model_.spec.qk_norm.value_or(false)) sum += norm(values);
  return sum;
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

Operator Operators::routing() const {
  const double tokens = std::ceil(layout_.tokens() / layout_.tensor);
  const Linear router{static_cast<double>(model_.hidden), static_cast<double>(model_.experts)};
  // Tokens are sorted by rank before the all-to-all and by expert after it, and both are undone.
  return matmuls(router, tokens) + pointwise(tokens * model_.experts, {16, 16, 16}) +
         pointwise(layout_.routed_tokens() * model_.hidden, {8, 8, 8});
}

Operator Operators::embedding() const {
  if (!kernels_) return {};
  Operator lookup = pointwise(layout_.tokens() * model_.hidden, {2, 2, 3});
  if (model_.patch_values() > 0) {
    const Operator patches =
        matmuls({model_.patch_values(), static_cast<double>(model_.hidden)}, layout_.tokens());
    return lookup + Operator{patches.forward, {}, patches.weights};
  }
  // The table's gradient is dense: it is cleared, and then added to the others.
  const double table = 1.0 * model_.vocab * model_.hidden / layout_.tensor;
  lookup.weights = kernels_->streaming((value_size + layout_.gradient_size()) * 2 * table, 2);
  return lookup;
}

Operator Operators::prediction() const {
  const double tokens = layout_.predictions();
  const double unit = stack_.pads_vocabulary ? 128 : 1;
  const double classes = std::ceil(model_.vocab / unit / layout_.tensor) * unit;
  return matmuls({static_cast<double>(model_.embedding_width), classes}, tokens) +
         pointwise(tokens * classes * (stack_.splits_loss ? 1 : layout_.tensor),
                   stack_.fused_loss ? Passes{3, 3, 3} : Passes{7, 11, 6});
}

Kernels Operators::optimizer(Held held) const {
  const double shard = layout_.shard_of(held);
  const Bytes gradient = layout_.gradient_size();
  const Bytes adam = optimizer_state_size * (stack_.fused_optimizer ? 2 : 6) + gradient;
  const Bytes clip_and_copy = gradient * 3 + Bytes{4} + weight_size;
  const double cleared = layout_.zero() >= 2 ? shard : held.total();
  const double recast = layout_.zero() < 3 ? cast_traffic(layout_.job) * held.total() : 0;
  return kernels_->streaming((adam + clip_and_copy) * shard + gradient * cleared + Bytes{recast}, 0);
}

}  // namespace clustersim
