#include "models/workload/layers/mixers.hpp"

#include <algorithm>

#include "models/catalog/traits.hpp"

namespace clustersim {

namespace {

using Role = Operation::Role;
using Split = Linear::Split;

/// Queries, keys and values, which latent attention makes from two narrow projections.
Needs project(Part& part, Needs gathered, bool biased) {
  const Transformer& model = part.model;
  const Layout& layout = part.layout;
  const double width = model.hidden;
  const double gates = model.spec.output_gate.value_or(false) ? model.head_dim : 0;
  const double queries = model.heads * (model.query_dim() + gates);
  const double local_keys = layout.local_kv_heads() * model.head_dim;
  const auto& latent = model.spec.latent_attention;
  if (!latent) {
    const double local = queries / layout.tensor + 2 * local_keys;
    return part.linear({.name = "qkv",
                        .needs = gathered,
                        .redone = local_keys / local,
                        .target = AdapterTargets::qkv,
                        .projections = 3},
                       {width, queries + 2.0 * model.kv_heads * model.head_dim, Split::outputs}, biased,
                       {{layout.tensor, layout.tokens(), 1, local}});
  }
  const double query_rank = latent->query_rank;
  const double kv_rank = latent->kv_rank;
  const Linear down{width, query_rank + kv_rank + latent->rope_head_dim};
  const double redone = std::min(local_keys / down.outputs, 1.0);
  const Needs narrow = gathered | part.linear({.name = "down",
                                               .needs = gathered,
                                               .parameters = {.replicated = query_rank + kv_rank},
                                               .redone = redone,
                                               .target = AdapterTargets::qkv,
                                               .projections = query_rank > 0 ? 2 : 1},
                                              down, biased);
  const std::size_t first = part.operations.size();
  const double keys_and_values =
      1.0 * model.heads * (model.query_dim() - latent->rope_head_dim + model.head_dim);
  Needs wide = part.linear({.name = "q", .needs = narrow, .redone = redone, .target = AdapterTargets::qkv},
                           {query_rank > 0 ? query_rank : width, queries, Split::outputs}, biased);
  wide |= part.linear({.name = "kv", .needs = narrow, .redone = redone, .target = AdapterTargets::qkv},
                      {kv_rank, keys_and_values, Split::outputs}, biased);
  part.mark_since(first, Module::mla_up_proj);
  return wide;
}

/// Each GPU of the context group gives `values` a token, and gets all the tokens of some of the heads
/// (Jacobs et al., arXiv:2309.14509).
Needs swap_heads(Part& part, Needs input, double values) {
  if (part.layout.context == 1) return input;
  const Exchange swap{Peers::context, CollectiveOp::all_to_all, Bytes{2 * part.layout.tokens() * values}};
  return part.add(
      {.name = "swap heads", .needs = input, .role = Role::exchange, .forward = swap, .backward = swap});
}

/// Keys and values go round the context group, and backward their gradients too (Liu et al.,
/// arXiv:2310.01889). Gathered, they are gathered again for the backward pass (Llama 3, arXiv:2407.21783).
Needs share_keys(Part& part, Needs keys) {
  const Layout& layout = part.layout;
  const Transformer& model = part.model;
  if (layout.context == 1) return keys;
  const double values = layout.local_kv_heads() * (model.query_dim() + model.head_dim);
  const Bytes size{2 * layout.tokens() * values};
  switch (layout.job.parallelism.context_kind) {
    case ContextKind::all_to_all:
      return swap_heads(part, keys, values + 1.0 * model.heads / layout.tensor * model.query_dim());
    case ContextKind::all_gather:
      return part.add(
          {.name = "gather keys",
           .needs = keys,
           .role = Role::exchange,
           .forward = {{Peers::context, CollectiveOp::all_gather, size * layout.context}},
           .backward = {{Peers::context, CollectiveOp::reduce_scatter, size * layout.context, 2}}});
    case ContextKind::ring: break;
  }
  const auto round = [&](Bytes each) {
    return Exchange{Peers::context, CollectiveOp::send_recv, each, layout.context - 1};
  };
  return keys | part.add({.name = "ring",
                          .needs = keys,
                          .role = Role::ring,
                          .forward = round(size),
                          .backward = round(size * 2)});
}

Needs index_keys(Part& part, Needs input) {
  const Transformer& model = part.model;
  const SparseAttentionSpec& index = *model.spec.sparse_attention;
  const double queries = 1.0 * index.index_heads * index.index_head_dim;
  const int rank = model.spec.latent_attention->query_rank;
  Needs ready = part.linear({.name = "index queries", .needs = input},
                            {1.0 * (rank > 0 ? rank : model.hidden), queries, Split::outputs}, false);
  ready |= part.linear(
      {.name = "index keys", .needs = input, .parameters = {.replicated = 2.0 * index.index_head_dim}},
      {1.0 * model.hidden, 1.0 * index.index_head_dim + index.index_heads}, false);
  // The forward pass scores every key, which is a third of the products that a token counts for.
  const double keys = part.layout.attended_length() / 2.0;
  return part.add({.name = "index",
                   .needs = ready,
                   .multiplies = queries * (keys + 2 * std::min<double>(keys, index.top_k)) / 3,
                   .kernels = part.operators.indexing(),
                   .kept = {4 * part.layout.tokens() * std::min<double>(2 * keys, index.top_k)},
                   .recall = {1.0 * index.index_head_dim, queries}});
}

/// Latent attention caches its narrow projection, whole on each GPU, and multiplies every head with that
/// (DeepSeek-V2, arXiv:2405.04434, section 2.1). FlashAttention pads the query heads that share a key to a
/// tile of 64 rows.
Recall recall_of(const Layout& layout, LayerKind kind) {
  const Transformer& model = layout.model;
  const ModelSpec& spec = model.spec;
  const auto& latent = spec.latent_attention;
  const double groups = latent ? 1 : layout.local_kv_heads();
  const double heads = groups * std::ceil(1.0 * model.heads / layout.tensor / groups / 64) * 64;
  const double width = latent ? latent->kv_rank + latent->rope_head_dim : model.query_dim() + model.head_dim;
  Recall recall{groups * width, heads * (width + (latent ? latent->kv_rank : 0))};
  if (kind.windowed) recall.most_kept = spec.attention_chunk.value_or(spec.sliding_window.value_or(0));
  recall.most_read = spec.sparse_attention ? spec.sparse_attention->top_k : recall.most_kept;
  return recall;
}

/// What it keeps follows Korthikanti et al., arXiv:2205.05198, section 4.
Needs attention(Part& part, Needs input, LayerKind kind) {
  const Transformer& model = part.model;
  const ModelSpec& spec = model.spec;
  const Layout& layout = part.layout;
  const Biases biases = spec.biases.value_or(Biases::none);
  const bool biased = biases == Biases::all || biases == Biases::attention;
  const double heads = 1.0 * model.heads / layout.tensor;
  const Bytes a_head{2 * layout.tokens() * model.head_dim};

  const Needs gathered = part.gather(input);
  Needs ready =
      part.add({.name = "rotate",
                .needs = project(part, gathered, biased || biases == Biases::qkv),
                .parameters = {.split = spec.wide_qk_norm.value_or(false)
                                            ? 1.0 * (model.heads + model.kv_heads) * model.query_dim()
                                            : 0,
                               .replicated = spec.qk_norm.value_or(false) ? 2.0 * model.query_dim() : 0},
                .kernels = part.operators.attention_preparation(),
                .kept_alternately = a_head * (heads + layout.local_kv_heads()),
                .modules = spec.latent_attention ? bit_of(Module::mla_up_proj) : 0});
  if (spec.sparse_attention) ready |= index_keys(part, gathered);
  const auto multiplies = [&](Mask mask) {
    return model.keys_per_query(kind, layout.attended_length(), mask) * model.heads *
           (model.query_dim() + model.head_dim);
  };
  const double score_size = layout.job.stack.dropout ? 5 : 2;
  const std::size_t first = part.operations.size();
  Needs mixed = part.add(
      {.name = "scores",
       .needs = share_keys(part, ready),
       .role = Role::scores,
       .parameters = {.split = spec.attention_sinks.value_or(false) ? 1.0 * model.heads : 0},
       .multiplies = multiplies(Mask::causal),
       .masked = multiplies(Mask::square) - multiplies(Mask::causal),
       .kernels = part.operators.attention_core(kind),
       .excess = kind.windowed || spec.sparse_attention ? 0 : layout.attention_excess(),
       .kept = {layout.job.flash_attention ? 0 : score_size * heads * layout.tokens() * layout.sequence},
       .recall = recall_of(layout, kind)});
  if (layout.job.parallelism.context_kind == ContextKind::all_to_all)
    mixed = swap_heads(part, mixed, heads * model.head_dim);
  part.mark_since(first, Module::core_attn);
  for (Operation& operation : part.since(first)) operation.redone = 0;
  if (spec.output_gate.value_or(false)) {
    mixed = part.add({.name = "gate",
                      .needs = mixed,
                      .kernels = part.operators.pointwise(a_head.si / 2 * heads, {3, 5, 1}),
                      .kept = a_head * heads});
  }
  return part.scatter(part.linear({.name = "output",
                                   .needs = mixed,
                                   .kept = a_head * heads,
                                   .kept_alternately = a_head * heads,
                                   .target = AdapterTargets::attention},
                                  {1.0 * model.heads * model.head_dim, 1.0 * model.hidden, Split::inputs},
                                  biased));
}

/// A mixer that carries a state from token to token, in chunks that are matmuls inside.
struct Recurrence {
  double values;     // Of all heads.
  double keys;       // Those that write the state, and as many that read it.
  double state;      // For each value.
  double steps;      // The scalars a token that pace its heads.
  double taps;       // Of the convolution over values and keys.
  double constants;  // Its other parameters.
};

Needs recur(Part& part, Needs input, const Recurrence& shape) {
  constexpr double chunk = 64;
  const Layout& layout = part.layout;
  const double hidden = part.model.hidden;
  const double convolved = shape.values + 2 * shape.keys;
  const double projected = convolved + shape.values + shape.steps;  // With the gate.
  const double values = layout.tokens() * shape.values / layout.tensor;
  const Needs in = part.linear({.name = "in", .needs = part.gather(input), .target = AdapterTargets::qkv},
                               {hidden, projected, Split::outputs}, false);
  const Needs scanned = part.add({.name = "scan",
                                  .needs = swap_heads(part, in, projected / layout.tensor),
                                  .parameters = {.split = shape.taps * convolved + shape.constants},
                                  .multiplies = shape.taps * convolved + 2 * shape.values * shape.state +
                                                chunk / 2 * (shape.values + shape.keys),
                                  .kernels = part.operators.scan(values),
                                  .kept = {(2 + part.format().bytes) * values},
                                  .kept_alternately = {2 * values},
                                  .recall = {.state = {4 * shape.values * shape.state / layout.tensor}}});
  return part.scatter(part.linear({.name = "out",
                                   .needs = swap_heads(part, scanned, shape.values / layout.tensor),
                                   .target = AdapterTargets::attention},
                                  {shape.values, hidden, Split::inputs}, false));
}

/// Mamba-2 (Dao and Gu, arXiv:2405.21060).
Needs mamba(Part& part, Needs input, LayerKind /*kind*/) {
  const auto size = [&](std::string_view key) -> double { return *part.model.spec.mixer_size(key); };
  const double heads = size("mamba_heads");
  const double values = heads * size("mamba_head_dim");
  const double keys = size("mamba_groups") * size("mamba_state");
  // The convolution's bias, the norm, and three scalars a head.
  return recur(
      part, input,
      {values, keys, size("mamba_state"), heads, size("mamba_conv"), 2 * values + 2 * keys + 3 * heads});
}

/// Gated DeltaNet (Yang et al., arXiv:2412.06464).
Needs linear_attention(Part& part, Needs input, LayerKind /*kind*/) {
  const auto size = [&](std::string_view key) -> double { return *part.model.spec.mixer_size(key); };
  const double heads = size("linear_value_heads");
  // One head's norm, and two scalars a head.
  return recur(
      part, input,
      {heads * size("linear_value_dim"), size("linear_key_heads") * size("linear_key_dim"),
       size("linear_key_dim"), 2 * heads, size("linear_conv"), size("linear_value_dim") + 2 * heads});
}

Field mixer_field(std::string_view key, std::string_view help) {
  return {.key = key, .help = help, .min = 1, .max = 65536};
}

}  // namespace

std::span<const Mixer> mixers() {
  static const std::vector<Mixer> all{
      {'A', attention},
      {'M',
       mamba,
       {mixer_field("mamba_heads", "Heads per Mamba-2 layer."),
        mixer_field("mamba_head_dim", "Dimension of a Mamba-2 head."),
        mixer_field("mamba_state", "Mamba-2 state size (d_state)."),
        mixer_field("mamba_groups", "Groups of heads that share B and C."),
        mixer_field("mamba_conv", "Kernel size of the Mamba-2 convolution.")}},
      {'L',
       linear_attention,
       {mixer_field("linear_key_heads", "Query and key heads of a linear attention layer."),
        mixer_field("linear_value_heads", "Value heads of a linear attention layer."),
        mixer_field("linear_key_dim", "Dimension of a linear attention key head."),
        mixer_field("linear_value_dim", "Dimension of a linear attention value head."),
        mixer_field("linear_conv", "Kernel size of the linear attention convolution.")}}};
  return all;
}

}  // namespace clustersim
