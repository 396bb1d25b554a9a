#pragma once

#include <optional>
#include <vector>

#include "models/units/units.hpp"
#include "models/workload/model_spec.hpp"

namespace clustersim {

/// A weight matrix, and which of its sides a tensor group splits.
struct Linear {
  enum class Split { none, outputs, inputs };
  double inputs = 0;
  double outputs = 0;
  Split split = Split::none;

  [[nodiscard]] double weights() const { return inputs * outputs; }
};

/// A model's values, by how they are spread over GPUs.
struct Parameters {
  double split = 0;       // Over the tensor group.
  double replicated = 0;  // On each of its GPUs.
  double experts = 0;     // Routed.
  // Of adapters, which are no part of the model or its total.
  double adapters = 0;
  double expert_adapters = 0;
  double outside_layers = 0;  // Of `split`: the embedding and the head, which stay in 16 bits.

  [[nodiscard]] double total() const { return split + replicated + experts; }
  Parameters& operator+=(const Parameters& other);
};

struct LayerKind {
  bool sparse = false;  // Has routed experts.
  bool windowed = false;
  int mixer = 0;  // Attention.
  bool has_mixer = true;
  bool has_mlp = true;
  bool predicts_ahead = false;  // A multi-token prediction layer.
  // What the job makes of it.
  bool in_16_bits = false;
  bool spared_recompute = false;
  bool offloaded = false;

  auto operator<=>(const LayerKind&) const = default;
};

struct JobSpec;

/// Which of the attention scores count as work.
enum class Mask { causal, square };

/// A valid ModelSpec that is not emulated, with every default filled in.
struct Transformer {
  explicit Transformer(const ModelSpec& model);

  int layers;
  int hidden;
  int heads;
  int kv_heads;
  int head_dim;
  int ffn;
  bool gated;
  int vocab;            // Or an image encoder's classes.
  int embedding_width;  // The output head multiplies by embedding_width x vocab.
  bool tied;
  int experts;
  int top_k;
  int expert_ffn;
  int shared_experts;
  Norm norm;
  bool rotary;
  ModelSpec spec;

  /// Multi-token prediction layers follow the others.
  [[nodiscard]] LayerKind kind_of(int layer) const;
  [[nodiscard]] std::vector<LayerKind> kinds() const;
  [[nodiscard]] int mtp_layers() const { return spec.mtp_layers.value_or(0); }
  [[nodiscard]] double shared_width() const {
    return spec.shared_expert_ffn ? *spec.shared_expert_ffn : 1.0 * shared_experts * expert_ffn;
  }
  [[nodiscard]] bool causal() const { return !spec.vision; }
  [[nodiscard]] int query_dim() const;  // Of one head; `head_dim` is that of its values.
  /// The mean number of keys that a query meets.
  [[nodiscard]] double keys_per_query(LayerKind kind, int sequence, Mask mask) const;

  /// Values in an image patch; 0 for text, whose embedding is a lookup.
  [[nodiscard]] double patch_values() const;

  [[nodiscard]] double parameters() const;
  /// Less the routed experts that a token does not visit.
  [[nodiscard]] double active_parameters() const;

  /// Forward and backward: 6 x the weights that a token is multiplied by, and the attention scores.
  [[nodiscard]] Flops training_flops_per_token(int sequence, Mask mask) const;

  // For released programs, in sim/compat. A Part has these.
  [[nodiscard]] std::vector<Linear> attention_linears() const;
  [[nodiscard]] std::vector<Linear> mlp_linears(double width) const;
  [[nodiscard]] double dense_width(LayerKind kind) const;
  [[nodiscard]] Parameters layer_parameters(LayerKind kind) const;
  [[nodiscard]] Parameters embedding_parameters() const;
  [[nodiscard]] Parameters head_parameters(bool beside_embedding) const;
};

/// What the job's backward pass needs too: a frozen matrix has no gradient, and so counts 4 times.
Flops training_flops_per_token(const JobSpec& job, Mask mask);
/// Its adapters' parameters, or else the model's.
double trained_parameters(const JobSpec& job);

}  // namespace clustersim
