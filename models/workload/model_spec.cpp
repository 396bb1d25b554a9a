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
        {.key = "query_rank", .help = "Rank of the compressed queries; 0 if uncompressed.", .max = widest});
  field(attention.kv_rank, {.key = "kv_rank",
                            .help = "Rank of the compressed keys and values.",
                            .required = true,
                            .min = 1,
                            .max = widest});
  field(attention.rope_head_dim, {.key = "rope_head_dim",
                                  .help = "Rotary (RoPE) dimensions added to each query and key head.",
                                  .max = widest});
  field(attention.key_head_dim,
        size("key_head_dim",
             "Dimension of a query or key head, without the rotary part; `head_dim` if left out."));
}

void describe(SparseAttentionSpec& attention, Fields& field) {
  const auto required = [](Field size) { return size.required = true, size; };
  field(attention.top_k, required(size("top_k", "Keys that a query attends to.", 1 << 26)));
  field(attention.index_heads, required(size("index_heads", "Heads of the indexer.")));
  field(attention.index_head_dim, required(size("index_head_dim", "Dimension of an indexer head.")));
}

void describe(VisionSpec& vision, Fields& field) {
  field(vision.image_size, size("image_size", "Side of a square RGB image, in pixels.", 16384));
  field(vision.patch_size, size("patch_size", "Side of a patch, in pixels.", 16384));
  field(vision.classes, size("classes", "Number of output classes."));
}

void describe(ModelSpec& model, Fields& field) {
  field(model.layers, size("layers", "Transformer layers.", 4096));
  field(model.hidden, size("hidden", "Hidden size."));
  field(model.heads, size("heads", "Query heads."));
  field(model.kv_heads, size("kv_heads", "Key and value heads; `heads` if left out."));
  field(model.head_dim, size("head_dim", "Dimension of an attention head; hidden / heads if left out."));
  field(model.ffn, size("ffn", "Intermediate size of the dense MLP; 4 x hidden if left out."));
  field(model.gated_mlp, {"gated_mlp", "Three matrices (SwiGLU) in place of two; false if left out."});
  field(model.vocab, size("vocab", "Vocabulary size.", 1 << 24));
  field(model.tied_embeddings,
        {"tied_embeddings", "The output head shares the embedding; false if left out."});
  field(model.experts,
        {.key = "experts", .help = "Routed experts per layer; a dense model if left out.", .max = 65536});
  field(model.top_k, size("top_k", "Routed experts that are active per token.", 65536));
  field(model.expert_ffn, size("expert_ffn", "Intermediate size of an expert; `ffn` if left out."));
  field(model.shared_experts,
        {.key = "shared_experts", .help = "Shared experts, which are active for every token.", .max = 1024});
  field(model.shared_expert_ffn,
        size("shared_expert_ffn",
             "Total intermediate size of the shared experts, in place of `shared_experts`."));
  field(model.shared_expert_gate,
        {"shared_expert_gate", "A learned gate scales the shared experts' output."});
  field(model.expert_latent,
        size("expert_latent", "Tokens are projected to this width for the routed experts, and back."));
  field(model.expert_groups,
        size("expert_groups", "Number of groups of neighbouring experts, for group-limited routing.", 65536));
  field(model.top_groups, size("top_groups", "The most expert groups that one token is routed to.", 65536));
  field(model.mlp_pattern,
        {"mlp_pattern", "One letter per layer, repeated: D for a dense MLP, E for experts, - for neither."});
  field(model.mixer_pattern, {"mixer_pattern",
                              "One letter per layer, repeated: A for attention, W for windowed or chunked "
                              "attention, M for Mamba-2, L for linear attention, - for none."});
  field(model.mtp_layers, {.key = "mtp_layers",
                           .help = "Multi-token prediction layers that are trained; 0 if left out.",
                           .max = 16});
  field(model.dense_layers,
        {.key = "dense_layers", .help = "Number of initial layers that have no experts.", .max = 4096});
  field(model.expert_skew,
        {.key = "expert_skew",
         .help = "Standard deviation of expert load under learned routing, beyond random variation, as a "
                 "fraction of the mean; from the calibration's `routing_skew` if left out.",
         .max = 4});
  field(model.latent_attention,
        {"latent_attention", "Multi-head latent attention (MLA): compressed queries, keys and values."});
  field(model.sliding_window, size("sliding_window", "Sliding attention window, in tokens.", 1 << 26));
  field(model.attention_chunk,
        size("attention_chunk", "Chunked attention: a query sees only its own chunk of this many tokens.",
             1 << 26));
  field(model.sparse_attention, {"sparse_attention", "An indexer picks the keys of latent attention."});
  field(model.output_gate, {"output_gate", "A second query projection gates attention's output."});
  field(model.full_attention_every,
        size("full_attention_every", "One layer in this many uses full attention, with no window or chunk.",
             4096));
  field(model.biases, {"biases", "Which linear layers have a bias; none if left out."});
  field(
      model.norm,
      {"norm",
       "The kind of norm; a layer norm has a bias. If left out, rms with a gated MLP and otherwise layer."});
  field(model.qk_norm, {"qk_norm", "Queries and keys are normalised per head."});
  field(model.wide_qk_norm,
        {"wide_qk_norm", "Queries and keys are normalised across all heads, in place of `qk_norm`."});
  field(model.rotary,
        {"rotary", "Rotary position embeddings; if left out, on for a model with a gated MLP."});
  field(model.activation_scalars,
        {.key = "activation_scalars",
         .help = "Learned scalars in each MLP's activation function, such as xIELU's 2.",
         .max = 1024});
  field(model.norms_per_layer,
        {.key = "norms_per_layer", .help = "Norms with weights in each layer; 2 if left out.", .max = 8});
  field(
      model.outer_norms,
      {.key = "outer_norms", .help = "Norms outside the layers; 1 (the final norm) if left out.", .max = 8});
  field(model.attention_sinks, {"attention_sinks", "Each head learns one more attention logit."});
  field(model.embedding_width,
        size("embedding_width",
             "Width of the embedding and the output head, if they are projected to and from `hidden`."));
  field(model.learned_positions,
        {.key = "learned_positions", .help = "Rows of a learned position embedding table.", .max = 1 << 26});
  field(model.vision,
        {"vision", "Makes the model an image encoder, which has no `vocab` and a fixed sequence length."});
  for (std::size_t index = 0; const Field& own : mixer_fields()) field(model.mixer_sizes.at(index++), own);
  field(model.step_time, {.key = "step_time",
                          .help = "Emulates the model by a fixed step time, which includes communication.",
                          .min = 1e-6,
                          .max = years(10).si});
  field(model.state_size,
        {"state_size", "Size of one checkpoint; for a transformer, it replaces the computed size."});
}

}  // namespace clustersim
