#include "models/workload/layers/transformer.hpp"

#include <algorithm>

namespace clustersim {
namespace {

using Split = Linear::Split;

double weights_of(const std::vector<Linear>& linears) {
  double sum = 0;
  for (const Linear& linear : linears) sum += linear.weights();
  return sum;
}

Parameters parameters_of(const Linear& linear, bool bias) {
  Parameters count;
  (linear.split == Split::none ? count.replicated : count.split) += linear.weights();
  if (bias) (linear.split == Split::outputs ? count.split : count.replicated) += linear.outputs;
  return count;
}

double norm_parameters(const Transformer& model) {
  return (model.norm == Norm::layer ? 2.0 : 1.0) * model.hidden;
}

/// Of one of the two matrices between a narrower embedding and the layers.
double projection_weights(const Transformer& model) {
  return model.embedding_width == model.hidden ? 0 : 1.0 * model.embedding_width * model.hidden;
}

}  // namespace

Parameters& Parameters::operator+=(const Parameters& other) {
  split += other.split;
  replicated += other.replicated;
  experts += other.experts;
  return *this;
}

Transformer::Transformer(const ModelSpec& model)
    : layers(*model.layers),
      hidden(*model.hidden),
      heads(*model.heads),
      kv_heads(model.kv_heads.value_or(heads)),
      head_dim(model.head_dim.value_or(hidden / heads)),
      ffn(model.ffn.value_or(4 * hidden)),
      gated(model.gated_mlp.value_or(false)),
      vocab(model.vision ? model.vision->classes : *model.vocab),
      embedding_width(model.embedding_width.value_or(hidden)),
      tied(model.tied_embeddings.value_or(false)),
      experts(model.experts.value_or(0)),
      top_k(experts > 0 ? *model.top_k : 0),
      expert_ffn(model.expert_ffn.value_or(ffn)),
      shared_experts(model.shared_experts.value_or(0)),
      norm(model.norm.value_or(gated ? Norm::rms : Norm::layer)),
      rotary(model.rotary.value_or(gated && !model.vision && model.learned_positions.value_or(0) == 0)),
      spec(model) {}

LayerKind Transformer::kind_of(int layer) const {
  const bool global = spec.full_attention_every && (layer + 1) % *spec.full_attention_every == 0;
  return {.sparse = experts > 0 && layer >= spec.dense_layers.value_or(0),
          .windowed = spec.sliding_window && !global};
}

int Transformer::query_dim() const {
  return head_dim + (spec.latent_attention ? spec.latent_attention->rope_head_dim : 0);
}

double Transformer::keys_per_query(LayerKind kind, int sequence, Mask mask) const {
  const double window = kind.windowed ? std::min(*spec.sliding_window, sequence) : sequence;
  return mask == Mask::causal && causal() ? window - window * window / (2.0 * sequence) : window;
}

std::vector<Linear> Transformer::attention_linears() const {
  const double width = hidden;
  const double queries = static_cast<double>(heads) * query_dim();
  const double values = static_cast<double>(heads) * head_dim;
  const Linear output{values, width, Split::inputs};
  if (!spec.latent_attention) return {{width, queries + 2.0 * kv_heads * head_dim, Split::outputs}, output};

  const double query_rank = spec.latent_attention->query_rank;
  const double kv_rank = spec.latent_attention->kv_rank;
  return {{width, query_rank + kv_rank + spec.latent_attention->rope_head_dim, Split::none},
          {query_rank > 0 ? query_rank : width, queries, Split::outputs},
          {kv_rank, 2 * values, Split::outputs},
          output};
}

std::vector<Linear> Transformer::mlp_linears(double width) const {
  if (width == 0) return {};
  return {{static_cast<double>(hidden), gated ? 2 * width : width, Split::outputs},
          {width, static_cast<double>(hidden), Split::inputs}};
}

double Transformer::dense_width(LayerKind kind) const {
  return kind.sparse ? static_cast<double>(shared_experts) * expert_ffn : ffn;
}

double Transformer::patch_values() const {
  return spec.vision ? 3.0 * spec.vision->patch_size * spec.vision->patch_size : 0;
}

Parameters Transformer::layer_parameters(LayerKind kind) const {
  const Biases biases = spec.biases.value_or(Biases::none);
  const bool attention_biased = biases == Biases::all || biases == Biases::attention;
  const bool mlp_biased = biases == Biases::all || biases == Biases::mlp;
  Parameters count{.replicated = spec.norms_per_layer.value_or(2) * norm_parameters(*this)};
  if (spec.attention_sinks.value_or(false)) count.split += heads;
  for (const Linear& linear : attention_linears()) {
    count +=
        parameters_of(linear, attention_biased || (biases == Biases::qkv && linear.split != Split::inputs));
  }
  if (spec.latent_attention)
    count.replicated += spec.latent_attention->query_rank + spec.latent_attention->kv_rank;
  if (spec.qk_norm.value_or(false)) count.replicated += 2.0 * query_dim();
  for (const Linear& linear : mlp_linears(dense_width(kind))) count += parameters_of(linear, mlp_biased);
  if (kind.sparse) {
    count += parameters_of({static_cast<double>(hidden), static_cast<double>(experts)}, mlp_biased);
    for (const Linear& linear : mlp_linears(expert_ffn)) {
      count.experts += experts * parameters_of(linear, mlp_biased).total();
    }
  }
  return count;
}

Parameters Transformer::embedding_parameters() const {
  const double width = hidden;
  // An image encoder has the patch matrix and its bias, the class token, and a position table.
  if (spec.vision) return {.replicated = (patch_values() + 2 + spec.vision->tokens()) * width};
  return {.split = 1.0 * vocab * embedding_width,
          .replicated = spec.learned_positions.value_or(0) * width + projection_weights(*this)};
}

Parameters Transformer::head_parameters(bool beside_embedding) const {
  Parameters count{.replicated =
                       spec.outer_norms.value_or(1) * norm_parameters(*this) + projection_weights(*this)};
  if (!tied || !beside_embedding) {
    count += parameters_of({static_cast<double>(embedding_width), static_cast<double>(vocab), Split::outputs},
                           spec.vision.has_value());
  }
  return count;
}

double Transformer::parameters() const {
  double sum = embedding_parameters().total() + head_parameters(true).total();
  for (int layer = 0; layer < layers; ++layer) sum += layer_parameters(kind_of(layer)).total();
  return sum;
}

double Transformer::active_parameters() const {
  if (experts == 0) return parameters();
  const double one_expert = layer_parameters({.sparse = true}).experts / experts;
  return parameters() - one_expert * (experts - top_k) * (layers - spec.dense_layers.value_or(0));
}

Flops Transformer::training_flops_per_token(int sequence, Mask mask) const {
  const double predictions = spec.vision ? 1.0 / sequence : 1;
  double multiplies =
      predictions * vocab * embedding_width + patch_values() * hidden + 2 * projection_weights(*this);
  for (int layer = 0; layer < layers; ++layer) {
    const LayerKind kind = kind_of(layer);
    multiplies += weights_of(attention_linears()) + weights_of(mlp_linears(dense_width(kind)));
    if (kind.sparse) multiplies += top_k * weights_of(mlp_linears(expert_ffn)) + 1.0 * experts * hidden;
    multiplies += keys_per_query(kind, sequence, mask) * heads * (query_dim() + head_dim);
  }
  return {6 * multiplies};
}

}  // namespace clustersim
