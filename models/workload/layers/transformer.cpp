#include "models/workload/layers/transformer.hpp"

#include <algorithm>
#include <numeric>

#include "models/workload/layers/mixers.hpp"

namespace clustersim {

namespace {

/// `of(part)` added up over the whole model, which is what one GPU would hold.
double summed(const Transformer& model, int sequence, auto of) {
  const JobSpec job{.model = model.spec, .sequence_length = sequence, .global_batch = 1};
  Layout alone(job, 1);
  alone.model = model;
  const std::vector<double> layers =
      by_layer(model, [&](LayerKind kind) { return of(layer_part(alone, kind)); });
  return std::accumulate(layers.begin(), layers.end(), of(embedding_part(alone)) + of(head_part(alone)));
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
  LayerKind kind{.sparse = experts > 0 && layer >= spec.dense_layers.value_or(0),
                 .windowed = spec.sliding_window && !global};
  for (int mixer = 1; mixer < std::ssize(mixers()); ++mixer) {
    const std::optional<int> every = spec.mixer_size(mixers()[mixer].fields.front().key);
    if (every && (layer + 1) % *every == 0) kind.mixer = mixer;
  }
  return kind;
}

int Transformer::query_dim() const {
  return head_dim + (spec.latent_attention ? spec.latent_attention->rope_head_dim : 0);
}

double Transformer::keys_per_query(LayerKind kind, int sequence, Mask mask) const {
  const double window = kind.windowed ? std::min(*spec.sliding_window, sequence) : sequence;
  return mask == Mask::causal && causal() ? window - window * window / (2.0 * sequence) : window;
}

double Transformer::patch_values() const {
  return spec.vision ? 3.0 * spec.vision->patch_size * spec.vision->patch_size : 0;
}

double Transformer::parameters() const {
  return summed(*this, 1, [](const Part& part) { return part.sum(&Operation::parameters).total(); });
}

double Transformer::active_parameters() const {
  if (experts == 0) return parameters();
  const double routed =
      summed(*this, 1, [](const Part& part) { return part.sum(&Operation::parameters).experts; });
  return parameters() - routed / experts * (experts - top_k);
}

Flops Transformer::training_flops_per_token(int sequence, Mask mask) const {
  return {6 * summed(*this, sequence, [&](const Part& part) {
            return part.sum(&Operation::multiplies) +
                   (mask == Mask::square ? part.sum(&Operation::masked) : 0);
          })};
}

}  // namespace clustersim
