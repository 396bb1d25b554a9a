#include "models/workload/layers/mixers.hpp"

#include <algorithm>

namespace clustersim {

namespace {

using Role = Operation::Role;
using Split = Linear::Split;

/// Queries, keys and values, which latent attention makes from two narrow projections.
Needs project(Part& part, Needs gathered, bool biased) {
  const Transformer& model = part.model;
  const Layout& layout = part.layout;
  const double width = model.hidden;
  const double queries = 1.0 * model.heads * model.query_dim();
  const double local_keys = layout.local_kv_heads() * model.head_dim;
  const auto& latent = model.spec.latent_attention;
  if (!latent) {
    const double local = queries / layout.tensor + 2 * local_keys;
    return part.linear({.name = "qkv", .needs = gathered, .redone = local_keys / local},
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
                                               .redone = redone},
                                              down, biased);
  const Needs query = part.linear({.name = "q", .needs = narrow, .redone = redone},
                                  {query_rank > 0 ? query_rank : width, queries, Split::outputs}, biased);
  return query | part.linear({.name = "kv", .needs = narrow, .redone = redone},
                             {kv_rank, 2.0 * model.heads * model.head_dim, Split::outputs}, biased);
}

/// Keys and values go round the context group, and backward their gradients too (Liu et al.,
/// arXiv:2310.01889).
Needs ring(Part& part, Needs keys) {
  const Layout& layout = part.layout;
  if (layout.context == 1) return 0;
  const Bytes size{2 * layout.tokens() * layout.local_kv_heads() *
                   (part.model.query_dim() + part.model.head_dim)};
  const auto round = [&](Bytes each) {
    return Exchange{Peers::context, CollectiveOp::send_recv, each, layout.context - 1};
  };
  return part.add({.name = "ring",
                   .needs = keys,
                   .role = Role::ring,
                   .forward = round(size),
                   .backward = round(size * 2),
                   .redone = 0});
}

/// What it keeps follows Korthikanti et al., arXiv:2205.05198, section 4.
Needs attention(Part& part, Needs input, LayerKind kind) {
  const Transformer& model = part.model;
  const Layout& layout = part.layout;
  const int sequence = *layout.job.sequence_length;
  const Biases biases = model.spec.biases.value_or(Biases::none);
  const bool biased = biases == Biases::all || biases == Biases::attention;
  const double heads = 1.0 * model.heads / layout.tensor;
  const Bytes a_head{2 * layout.tokens() * model.head_dim};

  const Needs prepared = part.add(
      {.name = "rotate",
       .needs = project(part, part.gather(input), biased || biases == Biases::qkv),
       .parameters = {.replicated = model.spec.qk_norm.value_or(false) ? 2.0 * model.query_dim() : 0},
       .kernels = part.operators.attention_preparation(),
       .kept_alternately = a_head * (heads + layout.local_kv_heads())});
  const auto multiplies = [&](Mask mask) {
    return model.keys_per_query(kind, sequence, mask) * model.heads * (model.query_dim() + model.head_dim);
  };
  const double score_size = layout.job.stack.dropout ? 5 : 2;
  const Needs mixed =
      part.add({.name = "scores",
                .needs = prepared | ring(part, prepared),
                .role = Role::scores,
                .parameters = {.split = model.spec.attention_sinks.value_or(false) ? 1.0 * model.heads : 0},
                .multiplies = multiplies(Mask::causal),
                .masked = multiplies(Mask::square) - multiplies(Mask::causal),
                .kernels = part.operators.attention_core(kind),
                .kept = {layout.job.flash_attention ? 0 : score_size * heads * layout.tokens() * sequence},
                .redone = 0});
  return part.scatter(part.linear(
      {.name = "output", .needs = mixed, .kept = a_head * heads, .kept_alternately = a_head * heads},
      {1.0 * model.heads * model.head_dim, 1.0 * model.hidden, Split::inputs}, biased));
}

}  // namespace

std::span<const Mixer> mixers() {
  static const std::vector<Mixer> all{{attention}};
  return all;
}

}  // namespace clustersim
