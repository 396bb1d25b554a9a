#include "models/workload/model_spec.hpp"

#include <ranges>

#include "models/fields/fields.hpp"
#include "models/workload/layers/mixers.hpp"

namespace clustersim {
namespace {

constexpr double widest = 1 << 22;

Field size(std::string_view key, std::string_view help, double max = widest) {
  return {.key = key, .help = help, .min = 1, .max = max};
}

auto mixer_fields() { return mixers() | std::views::transform(&Mixer::fields) | std::views::join; }

}  // namespace

std::optional<int> ModelSpec::mixer_size(std::string_view key) const {
  for (std::size_t index = 0; const Field& field : mixer_fields()) {
    if (field.key == key) return mixer_sizes.at(index);
    ++index;
  }
  return std::nullopt;
}

void describe(LatentAttentionSpec& attention, Fields& field) {
  field(attention.query_rank,
        {.key = "query_rank", .help = "Of the queries; 0 if uncompressed.", .max = widest});
  field(attention.kv_rank,
        {.key = "kv_rank", .help = "Of the keys and values.", .required = true, .min = 1, .max = widest});
  field(attention.rope_head_dim,
        {.key = "rope_head_dim", .help = "Rotary width added to each query and key head.", .max = widest});
  field(attention.key_head_dim,
        size("key_head_dim", "Of a query or key head, before the rotary width; `head_dim` if left out."));
}

void describe(SparseAttentionSpec& attention, Fields& field) {
  const auto required = [](Field size) { return size.required = true, size; };
  field(attention.top_k, required(size("top_k", "Keys that a query attends to.", 1 << 26)));
  field(attention.index_heads, required(size("index_heads", "Heads of the indexer.")));
  field(attention.index_head_dim, required(size("index_head_dim", "Width of one of them.")));
}

void describe(VisionSpec& vision, Fields& field) {
  field(vision.image_size, size("image_size", "Side of a square RGB image, in pixels.", 16384));
  field(vision.patch_size, size("patch_size", "Side of a patch, in pixels.", 16384));
  field(vision.classes, size("classes", "Width of the output."));
}

void describe(ModelSpec& model, Fields& field) {
  field(model.layers, size("layers", "Transformer layers.", 4096));
  field(model.hidden, size("hidden", "Width of the residual stream."));
  field(model.heads, size("heads", "Query heads."));
  field(model.kv_heads, size("kv_heads", "Key and value heads; `heads` if left out."));
  field(model.head_dim, size("head_dim", "Width of a head; hidden / heads if left out."));
  field(model.ffn, size("ffn", "Width of the dense MLP; 4 x hidden if left out."));
  field(model.gated_mlp, {"gated_mlp", "Three matrices (SwiGLU) in place of two; false if left out."});
  field(model.vocab, size("vocab", "Vocabulary size.", 1 << 24));
  field(model.tied_embeddings,
        {"tied_embeddings", "The output head shares the embedding; false if left out."});
  field(model.experts,
        {.key = "experts", .help = "Routed experts a layer; dense if left out.", .max = 65536});
  field(model.top_k, size("top_k", "Routed experts that a token visits.", 65536));
  field(model.expert_ffn, size("expert_ffn", "Width of an expert; `ffn` if left out."));
  field(model.shared_experts,
        {.key = "shared_experts", .help = "Experts that every token visits.", .max = 1024});
  field(model.shared_expert_ffn,
        size("shared_expert_ffn", "Their width together, in place of `shared_experts`."));
  field(model.shared_expert_gate, {"shared_expert_gate", "A learned gate scales their output."});
  field(model.expert_latent,
        size("expert_latent", "Tokens are projected to this width for the routed experts, and back."));
  field(model.expert_groups, size("expert_groups", "Groups of neighbouring experts.", 65536));
  field(model.top_groups, size("top_groups", "Of those, the most that one token visits.", 65536));
  field(model.mlp_pattern,
        {"mlp_pattern", "A letter a layer, repeated: D a dense MLP, E experts, - neither."});
  field(model.mixer_pattern,
        {"mixer_pattern",
         "A letter a layer, repeated: A attention, W attention in a window or chunk, M Mamba-2, L linear "
         "attention, - none."});
  field(model.mtp_layers,
        {.key = "mtp_layers", .help = "Multi-token prediction layers that train; 0 if left out.", .max = 16});
  field(model.dense_layers,
        {.key = "dense_layers", .help = "First layers that have no experts.", .max = 4096});
  field(
      model.expert_skew,
      {.key = "expert_skew",
       .help = "Standard deviation of an expert's load over its mean, beyond chance, under learned routing; "
               "from the calibration's `routing_skew` if left out.",
       .max = 4});
  field(model.latent_attention, {"latent_attention", "Compressed queries, keys and values."});
  field(model.sliding_window, size("sliding_window", "Tokens that a query sees.", 1 << 26));
  field(model.attention_chunk,
        size("attention_chunk", "A query sees only its own chunk of so many tokens.", 1 << 26));
  field(model.sparse_attention, {"sparse_attention", "An indexer picks the keys of latent attention."});
  field(model.output_gate, {"output_gate", "A second query projection gates attention's output."});
  field(model.full_attention_every,
        size("full_attention_every", "Every so many layers, one has no window or chunk.", 4096));
  field(model.biases, {"biases", "Which linear layers have a bias; none if left out."});
  field(model.norm,
        {"norm", "A layer norm has a bias; if left out, rms with a gated MLP and otherwise layer."});
  field(model.qk_norm, {"qk_norm", "Queries and keys are normalised per head."});
  field(model.wide_qk_norm, {"wide_qk_norm", "They are normalised across all heads, in place of `qk_norm`."});
  field(model.rotary, {"rotary", "Queries and keys are rotated; if left out, with a gated MLP."});
  field(model.activation_scalars, {.key = "activation_scalars",
                                   .help = "That the activation of each MLP learns, such as xIELU's 2.",
                                   .max = 1024});
  field(model.norms_per_layer,
        {.key = "norms_per_layer", .help = "Those with weights; 2 if left out.", .max = 8});
  field(model.outer_norms,
        {.key = "outer_norms", .help = "Norms outside the layers; 1, the final one, if left out.", .max = 8});
  field(model.attention_sinks, {"attention_sinks", "Each head learns one more attention logit."});
  field(model.embedding_width,
        size("embedding_width",
             "Of the embedding and the output head, if they are projected to and from `hidden`."));
  field(model.learned_positions,
        {.key = "learned_positions", .help = "Rows of a position table.", .max = 1 << 26});
  field(model.vision,
        {"vision", "Makes it an image encoder, which has no `vocab` and fixes the sequence length."});
  for (std::size_t index = 0; const Field& own : mixer_fields()) field(model.mixer_sizes.at(index++), own);
  field(model.step_time, {.key = "step_time",
                          .help = "Makes it an emulated model: the whole step, traffic included.",
                          .min = 1e-6,
                          .max = years(10).si});
  field(model.state_size,
        {"state_size", "Of one checkpoint; for a transformer, in place of the computed size."});
}

}  // namespace clustersim
