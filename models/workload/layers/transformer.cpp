#include "models/workload/layers/transformer.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "models/workload/layers/mixers.hpp"

namespace clustersim {

namespace {

/// `of(part)` added up over the whole model, which is what one GPU would hold.
double summed(const Transformer& model, int sequence, auto of, const JobSpec& like = {}) {
  const JobSpec job{.model = model.spec,
                    .stack = {.merged_projections = like.stack.merged_projections},
                    .sequence_length = sequence,
                    .global_batch = 1,
                    .adapter = like.adapter};
  Layout alone(job, 1);
  alone.model = model;
  alone.kinds = model.kinds();
  const std::vector<double> layers =
      by_layer(alone.kinds, [&](LayerKind kind) { return of(layer_part(alone, kind)); });
  return std::accumulate(layers.begin(), layers.end(), of(embedding_part(alone)) + of(head_part(alone)));
}

auto multiplies_under(Mask mask) {
  return [mask](const Part& part) {
    return part.sum(&Operation::multiplies) + (mask == Mask::square ? part.sum(&Operation::masked) : 0);
  };
}

}  // namespace

Parameters& Parameters::operator+=(const Parameters& other) {
  split += other.split;
  replicated += other.replicated;
  experts += other.experts;
  adapters += other.adapters;
  expert_adapters += other.expert_adapters;
  outside_layers += other.outside_layers;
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
  if (layer >= layers) return {.sparse = experts > 0, .predicts_ahead = true};
  const auto letter_of = [&](const std::string& pattern) { return pattern[layer % pattern.size()]; };
  const bool global = spec.full_attention_every && (layer + 1) % *spec.full_attention_every == 0;
  LayerKind kind{.sparse = experts > 0 && layer >= spec.dense_layers.value_or(0),
                 .windowed = (spec.sliding_window || spec.attention_chunk) && !global};
  if (spec.mlp_pattern) {
    kind.sparse = letter_of(*spec.mlp_pattern) == 'E';
    kind.has_mlp = letter_of(*spec.mlp_pattern) != '-';
  }
  if (!spec.mixer_pattern) return kind;
  const char letter = letter_of(*spec.mixer_pattern);
  kind.windowed = letter == 'W';
  kind.has_mixer = letter != '-';
  if (const auto found = std::ranges::find(mixers(), letter, &Mixer::letter); found != mixers().end())
    kind.mixer = static_cast<int>(found - mixers().begin());
  return kind;
}

std::vector<LayerKind> Transformer::kinds() const {
  return mapped(std::views::iota(0, layers + mtp_layers()), [&](int layer) { return kind_of(layer); });
}

int Transformer::query_dim() const {
  const auto& latent = spec.latent_attention;
  return latent ? latent->key_head_dim.value_or(head_dim) + latent->rope_head_dim : head_dim;
}

double Transformer::keys_per_query(LayerKind kind, int sequence, Mask mask) const {
  const bool halved = mask == Mask::causal && causal();
  if (kind.windowed && spec.attention_chunk) {
    const double rest = sequence % *spec.attention_chunk;
    return ((sequence - rest) * *spec.attention_chunk + rest * rest) / sequence / (halved ? 2 : 1);
  }
  double window = kind.windowed ? std::min(*spec.sliding_window, sequence) : sequence;
  if (spec.sparse_attention) window = std::min<double>(window, spec.sparse_attention->top_k);
  return halved ? window - window * window / (2.0 * sequence) : window;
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
  return {6 * summed(*this, sequence, multiplies_under(mask))};
}

Flops training_flops_per_token(const JobSpec& job, Mask mask) {
  return {6 * summed(Transformer(job.model), document_length(job), multiplies_under(mask), job)};
}

double trained_parameters(const JobSpec& job) {
  const auto trained = [&](const Part& part) {
    const Parameters all = part.sum(&Operation::parameters);
    return job.adapter ? all.adapters + all.expert_adapters : all.total();
  };
  return summed(Transformer(job.model), 1, trained, job);
}

}  // namespace clustersim
