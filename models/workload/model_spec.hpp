#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "models/units/units.hpp"

namespace clustersim {

class Fields;

enum class Biases { none, qkv, attention, mlp, all };
constexpr std::array<std::string_view, 5> names_of(Biases) {
  return {"none", "qkv", "attention", "mlp", "all"};
}

enum class Norm { rms, layer };
constexpr std::array<std::string_view, 2> names_of(Norm) { return {"rms", "layer"}; }

/// Multi-head latent attention (DeepSeek-V2, arXiv:2405.04434).
struct LatentAttentionSpec {
  int query_rank = 0;
  int kv_rank = 0;
  int rope_head_dim = 0;
  std::optional<int> key_head_dim;
};

/// An indexer scores every key, and a query attends to the best (DeepSeek-V3.2, arXiv:2512.02556).
struct SparseAttentionSpec {
  int top_k = 0;
  int index_heads = 0;
  int index_head_dim = 0;
};

/// An image encoder: patches in place of a vocabulary, no causal mask, and one prediction an image.
struct VisionSpec {
  int image_size = 224;
  int patch_size = 16;
  int classes = 1000;

  [[nodiscard]] int tokens() const { return (image_size / patch_size) * (image_size / patch_size) + 1; }
};

/// A transformer's shape, or an emulated model that has only a step time.
struct ModelSpec {
  static constexpr std::string_view preset_family = "model";
  std::optional<int> layers;
  std::optional<int> hidden;
  std::optional<int> heads;
  std::optional<int> kv_heads;
  std::optional<int> head_dim;
  std::optional<int> ffn;
  std::optional<bool> gated_mlp;
  std::optional<int> vocab;
  std::optional<bool> tied_embeddings;
  std::optional<int> experts;
  std::optional<int> top_k;
  std::optional<int> expert_ffn;
  std::optional<int> shared_experts;
  std::optional<int> dense_layers;
  std::optional<double> expert_skew;
  std::optional<LatentAttentionSpec> latent_attention;
  std::optional<int> sliding_window;
  std::optional<int> full_attention_every;
  std::optional<Biases> biases;
  std::optional<Norm> norm;
  std::optional<bool> qk_norm;
  std::optional<int> norms_per_layer;
  std::optional<int> outer_norms;
  std::optional<bool> attention_sinks;
  std::optional<int> embedding_width;
  std::optional<bool> rotary;
  std::optional<int> learned_positions;
  std::optional<VisionSpec> vision;

  std::optional<Seconds> step_time;
  std::optional<Bytes> state_size;

  std::optional<std::string> mixer_pattern;
  std::optional<std::string> mlp_pattern;
  std::optional<int> mtp_layers;
  std::optional<int> attention_chunk;
  std::optional<SparseAttentionSpec> sparse_attention;
  std::optional<bool> output_gate;
  std::optional<bool> wide_qk_norm;
  std::optional<int> shared_expert_ffn;
  std::optional<bool> shared_expert_gate;
  std::optional<int> expert_latent;
  std::optional<int> expert_groups;
  std::optional<int> top_groups;
  std::array<std::optional<int>, 24> mixer_sizes;  // The fields that the kinds of mixer declare, in order.
  std::optional<int> activation_scalars;

  [[nodiscard]] bool emulated() const { return step_time.has_value(); }
  [[nodiscard]] std::optional<int> mixer_size(std::string_view key) const;
};

void describe(LatentAttentionSpec& attention, Fields& field);
void describe(SparseAttentionSpec& attention, Fields& field);
void describe(VisionSpec& vision, Fields& field);
void describe(ModelSpec& model, Fields& field);

}  // namespace clustersim
